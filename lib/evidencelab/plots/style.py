"""The book's look, and the axes and labels that several figures share."""

import textwrap
import warnings
from unicodedata import east_asian_width

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from numpy.typing import ArrayLike

TEAL, ORANGE, PURPLE, GREY = "#008b92", "#d95f02", "#5d3a9b", "#575352"
COLORS = [TEAL, ORANGE, PURPLE, GREY, "#56b4e9", "#cc79a7"]
ALPHA, BETA = "intercept α (log odds)", "slope β (log odds per log dose)"


def use_style() -> None:
    """Set Matplotlib's defaults to the book's style.

    Figures are sized for the page, and their colours suit colour-blind readers.

    Examples
    --------
    >>> plots.use_style()
    """
    plt.rc("figure", figsize=(6.4, 3.6), dpi=130, facecolor="white")
    plt.rc("figure.constrained_layout", use=True, w_pad=0.08, h_pad=0.06)
    plt.rc("axes", labelsize=12, titlesize=12, titleweight="bold", edgecolor=GREY, axisbelow=True)
    plt.rc("axes", prop_cycle=plt.cycler(color=COLORS))
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("xtick", labelsize=11)
    plt.rc("ytick", labelsize=11)
    plt.rc("legend", fontsize=11, frameon=False)
    warnings.filterwarnings("ignore", message="PyMC not installed")  # from PreliZ


def get_axes(ax: Axes | None) -> Axes:
    """Return `ax`, or else pyplot's current axes. A new figure gets a constrained layout."""
    if ax is None and not plt.get_fignums():
        plt.figure(layout="constrained")
    return ax or plt.gca()


def wrap_text(text: str, width: int = 44, indent: str = "") -> str:
    """Wrap `text` to `width` columns, so that a long name is not clipped."""
    wide_count = sum(east_asian_width(character) in "WF" for character in text)  # two columns each
    if wide_count:
        width = width * len(text) // (len(text) + wide_count)
    return textwrap.fill(text, width, subsequent_indent=indent)


def set_title(text: str, ax: Axes) -> None:
    """Set a title that is never parsed as mathematics, since it may hold a user's text."""
    ax.set_title(wrap_text(text, 40), parse_math=False)


def set_log_axis(ax: Axes, relative_width: float = 1) -> None:
    """Make x logarithmic, with plain numbers as labels. Narrower axes get fewer ticks."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    span = (high / low) ** (1 / relative_width)
    multiples_by_span = {10: (1, 1.5, 2, 3, 5, 7), 100: (1, 2, 5), 1000: (1, 3)}
    multiples = next((subs for limit, subs in multiples_by_span.items() if span < limit), (1,))
    linear_locator = MaxNLocator(round(6 * relative_width))
    ax.xaxis.set_major_locator(linear_locator if high / low < 3 else LogLocator(subs=multiples))
    ax.xaxis.set_major_formatter("{x:,.7g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def size_axis(ax: Axes | None = None) -> Axes:
    """Make the x axis a logarithmic count of patients per arm.

    Parameters
    ----------
    ax : Axes, optional
        Where to draw. The default is pyplot's current axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> plots.size_axis().get_xscale()
    'log'
    """
    ax = ax or plt.gca()
    ax.set(xscale="log", xlabel="patients per arm")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return ax


def bayes_factor_axis(ticks: ArrayLike, ax: Axes | None = None) -> Axes:
    """Make the y axis a logarithmic scale of BF10, shaded from 1/3 to 3.

    Parameters
    ----------
    ticks : array_like
        The Bayes factors to label. Those under 1 are shown as fractions.
    ax : Axes, optional
        Where to draw. The default is pyplot's current axes.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = plots.bayes_factor_axis(ticks=[1 / 10, 1, 10])
    """
    ax = ax or plt.gca()
    ax.axhspan(1 / 3, 3, color=GREY, alpha=0.12, linewidth=0)
    ax.set(yscale="log", yticks=ticks, ylabel="BF$_{10}$ (above 1 favours an effect)")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:g}" if y >= 1 else f"1/{1 / y:g}"))
    ax.yaxis.set_minor_locator(NullLocator())
    return ax
