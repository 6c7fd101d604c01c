"""Bands, heat maps, draws and intervals."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._typing import Array
from .fonts import add_fallback_fonts
from .style import ALPHA, BETA, TEAL, get_axes, wrap_text


def band(
    x: ArrayLike,
    low: ArrayLike,
    middle: ArrayLike,
    high: ArrayLike,
    label: str | None = None,
    color: str = TEAL,
    ax: Axes | None = None,
) -> Axes:
    """Draw a line with a shaded band around it.

    Parameters
    ----------
    x : array_like
        The horizontal coordinates.
    low, middle, high : array_like
        The band's lower edge, the line and the upper edge, at each `x`.
    label : str, optional
        The line's entry in a legend.
    color : str, default TEAL
        The colour of the line and the band.
    ax : Axes, optional
        Where to draw. The default is pyplot's current axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = plots.band([1, 2], low=[0, 1], middle=[1, 2], high=[3, 3])
    """
    ax = get_axes(ax)
    ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
    ax.plot(x, middle, color=color, label=label)
    return ax


def heatmap(
    alphas: Array, betas: Array, table: Array, title: str = "", ax: Axes | None = None
) -> Axes:
    """Draw a function of (alpha, beta) on a grid, darker where it is higher.

    Parameters
    ----------
    alphas, betas : ndarray
        The grid's intercepts and slopes. Each cell is centred on its point.
    table : ndarray
        Non-negative values, with a row per beta and a column per alpha.
    title : str, default ""
        The title of the axes.
    ax : Axes, optional
        Where to draw. The default is pyplot's current axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = plots.heatmap(np.arange(3), np.arange(2), np.eye(2, 3))
    """
    ax = get_axes(ax)
    ax.pcolormesh(alphas, betas, table, shading="nearest", cmap="GnBu", vmin=0)
    ax.set(xlabel=ALPHA, ylabel=BETA, title=title)
    return add_fallback_fonts(ax)


def draws(alpha: ArrayLike, beta: ArrayLike, title: str = "", ax: Axes | None = None) -> Axes:
    """Draw a scatter plot of draws of (alpha, beta).

    Parameters
    ----------
    alpha, beta : array_like
        The intercepts and the slopes, of equal length.
    title : str, default ""
        The title of the axes.
    ax : Axes, optional
        Where to draw. The default is pyplot's current axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("bda3"))
    >>> fit = bioassay.fit(data, bioassay.FLAT)
    >>> ax = plots.draws(*fit.sample(1000, seed=1))
    """
    ax = get_axes(ax)
    ax.scatter(alpha, beta, s=6, color=TEAL, alpha=0.5, linewidths=0)
    ax.set(xlabel=ALPHA, ylabel=BETA, title=title)
    return add_fallback_fonts(ax)


def intervals(rows: Mapping[str, ArrayLike], xlabel: str, ax: Axes | None = None) -> Axes:
    """Draw a labelled horizontal interval for each row, from the top down.

    Parameters
    ----------
    rows : mapping of str to array_like
        Each label, with its (low, middle, high).
    xlabel : str
        The label of the horizontal axis.
    ax : Axes, optional
        Where to draw. The default is pyplot's current axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = plots.intervals({"males": [3.5, 4.7, 6.2]}, xlabel="LD50 (µg)")
    """
    ax = get_axes(ax)
    low, middle, high = np.array(list(rows.values())).T
    ax.hlines(range(len(rows)), low, high, color=TEAL, linewidth=2)
    ax.plot(middle, range(len(rows)), "o", color=TEAL, markersize=5)
    ax.set_yticks(range(len(rows)), [wrap_text(str(name), 26) for name in rows], parse_math=False)
    ax.set_xlabel(wrap_text(xlabel, 48), parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    return add_fallback_fonts(ax)
