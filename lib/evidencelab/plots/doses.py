"""Figures of dose and response."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from .._typing import Array
from ..bioassay import DoseResponse, Fit, report
from ..bioassay.fitting import validate_fit, validate_fits
from ..bioassay.lethal_dose import DoseBound, DoseEstimate, LethalDose, estimate_lethal_dose
from ..bioassay.model import validate_data
from .fonts import add_fallback_fonts
from .general import band
from .style import COLORS, GREY, ORANGE, TEAL, get_axes, set_log_axis, set_title, wrap_text

MARKERS = "osD^vPX"
LINE_WIDTH, LINE_HEIGHT = 80, 0.17  # of a note under a figure, in characters and in inches
MAX_TICKS = 9


def observed(data: DoseResponse, ax: Axes | None = None) -> Axes:
    """Plot the proportion that responded in each group, with a marker for each run.

    Controls have no log dose, so they are a dotted line.

    Parameters
    ----------
    data : bioassay.DoseResponse
        The table.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, pyplot's current axes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `data` is not a DoseResponse.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> plots.observed(data).get_xlabel()
    'log10 dose'
    """
    validate_data(data)
    ax = get_axes(ax)
    for run, marker in zip(data.runs.values() or [data], cycle(MARKERS)):
        ax.plot(*_compute_proportions(run), marker, color=ORANGE, zorder=3)
    n, y = data.controls
    if n:
        ax.axhline(y / n, color=ORANGE, linestyle=":", label="controls")
    _label_axes(data.scale, ax)
    if data.source:
        set_title(data.source.group, ax)
    return add_fallback_fonts(ax)


def fitted(fit: Fit, ax: Axes | None = None) -> Axes:
    """Plot the data, the posterior mean curve, and its 95% band.

    Parameters
    ----------
    fit : bioassay.Fit
        The result of `bioassay.fit`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, pyplot's current axes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `fit` is not a Fit.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> fit = bioassay.fit(data, bioassay.FLAT)
    >>> ax = plots.fitted(fit)
    """
    validate_fit("fit", fit)
    ax = observed(fit.data, ax)
    x = _make_dose_range(fit.data)
    low, mean, high = fit.band(x)
    band(x, low, mean, high, label="mean and 95% band", ax=ax)
    ax.legend(loc="best")
    return ax


def predictive(fit: Fit, ax: Axes | None = None) -> Axes:
    """Plot each dose's observed proportion against its 95% posterior predictive interval.

    Parameters
    ----------
    fit : bioassay.Fit
        The result of `bioassay.fit`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, pyplot's current axes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `fit` is not a Fit.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> fit = bioassay.fit(data, bioassay.FLAT)
    >>> ax = plots.predictive(fit)
    """
    validate_fit("fit", fit)
    ax = get_axes(ax)
    check, positions = fit.predictive, np.arange(len(fit.predictive.log_dose))
    low, _, high = check.replicated
    ax.vlines(positions, low, high, color=TEAL, alpha=0.4, linewidth=7, label="95% of replicates")
    is_inside = (low <= check.observed) & (check.observed <= high)
    ax.plot(
        positions[is_inside], check.observed[is_inside], "o", color=GREY, ms=4, label="observed"
    )
    if not is_inside.all():
        ax.plot(
            positions[~is_inside],
            check.observed[~is_inside],
            "X",
            color=ORANGE,
            label="outside them",
        )
    tick_positions = positions[:: len(positions) // MAX_TICKS + 1]
    doses = fit.data.to_dose_scale(check.log_dose[tick_positions])
    ax.set_xticks(tick_positions, [f"{dose:.4g}".replace("-inf", "controls") for dose in doses])
    _label_axes(fit.data.own_scale, ax)
    ax.legend(loc="best")
    return add_fallback_fonts(ax)


def curves(
    fits: Fit | Mapping[Any, Fit], level: float = 0.5, name: str = "LD", ax: Axes | None = None
) -> Axes:
    """Plot fitted curves in the table's own doses, with each lethal dose's interval.

    Bands are 95% posterior intervals, and each bar is the interval in a summary's first line. A bar
    that extends beyond the doses tested ends in an arrow. The summaries' notes are below the
    legend.

    Parameters
    ----------
    fits : bioassay.Fit or dict
        One fit, or ``{group: fit}``.
    level : float, default 0.5
        The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.
    name : str, default "LD"
        The label of the dose, such as "LC50", "EC" or "TCID50".
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `fits` is not one or more fits on one scale of doses, or `level` is out of range or
        contradicts `name`.

    Examples
    --------
    >>> sexes = bioassay.read_groups(tables.example("budworms"))
    >>> fits = {sex: bioassay.fit(sexes[sex], bioassay.FLAT) for sex in sexes}
    >>> ax = plots.curves(fits, name="LC50")
    >>> ax.figure.savefig("budworms.png")
    """
    fits = {"": fits} if isinstance(fits, Fit) else fits
    validate_fits(fits)
    scales = {fit.data.own_scale for fit in fits.values()}
    if len(scales) != 1:
        raise ValueError(f"fits must have one scale of doses for the x axis, got {sorted(scales)}.")
    lethal_doses = {group: estimate_lethal_dose(fit, level) for group, fit in fits.items()}
    name = report.format_dose_name(name, level, lethal_doses.values())
    labels = []
    for group, fit in fits.items():
        dose_text = report.format_lethal_dose(fit, lethal_doses[group])
        labels.append(wrap_text(f"{group}: {dose_text}" if len(fits) > 1 else dose_text))
    legend_title = wrap_text(f"{name}, with 95% posterior intervals as bands and bars", 56)
    if any(fit.data.has_controls for fit in fits.values()):
        legend_title += "\ndotted lines: controls"
    notes = report.collect_group_notes(fits, lethal_doses, name)
    footnote = "\n".join(wrap_text(note, LINE_WIDTH, indent="   ") for note in notes)

    line_count = 1.4 * len("\n".join([legend_title, *labels]).splitlines()) + len(
        footnote.splitlines()
    )
    ax = ax or plt.subplots(figsize=(6.4, 3.8 + LINE_HEIGHT * line_count), layout="constrained")[1]
    points = [
        _draw_group(fit, lethal_doses[group], color, marker, ax)
        for (group, fit), color, marker in zip(fits.items(), cycle(COLORS), cycle(MARKERS))
    ]
    _add_legend_below(points, labels, legend_title, footnote, ax)
    _label_axes(scales.pop(), ax)
    if all(fit.data.dose is not None for fit in fits.values()):
        set_log_axis(ax)
    return add_fallback_fonts(ax)


def _draw_group(fit: Fit, dose: LethalDose, color: str, marker: str, ax: Axes) -> Line2D:
    """Draw one group's band, interval and points. Return the points, for the legend."""
    data, x = fit.data, _make_dose_range(fit.data)
    if len(data.pooled.x) > 1:
        low, mean, high = fit.band(x)
        band(data.to_dose_scale(x), low, mean, high, color=color, ax=ax)
    n, y = data.controls
    if n:
        ax.axhline(y / n, color=color, linestyle=":", linewidth=1)
    if dose:
        _draw_interval_bar(fit, dose, ax)
    tested, proportions = _compute_proportions(data)
    return ax.plot(data.to_dose_scale(tested), proportions, marker, color=color, ms=5)[0]


def _draw_interval_bar(fit: Fit, lethal_dose: DoseEstimate | DoseBound, ax: Axes) -> None:
    """Draw a lethal dose's interval, clipped to the doses tested."""
    bracket, tested = lethal_dose.bracket, fit.data.pooled.x
    log_doses, height = np.array([bracket.low, np.nan, bracket.high]), bracket.rate
    if isinstance(lethal_dose, DoseEstimate):
        log_doses, height = lethal_dose.reported, np.median(fit.curves(lethal_dose.posterior[1]))
    doses = fit.data.to_dose_scale(log_doses.clip(tested[0], tested[-1]))
    ax.plot(doses[[0, -1]], [height, height], color="black", zorder=4, gid="bar")
    for log_dose, dose, size in zip(log_doses, doses, (8, 13, 8), strict=True):
        marker = "|"
        if np.isinf(log_dose):  # it lies beyond the doses tested
            marker = "<" if log_dose < 0 else ">"
            size = 6
        ax.plot(dose, height, marker, color="black", ms=size, zorder=4)


def _add_legend_below(
    points: list[Line2D], labels: list[str], legend_title: str, note: str, ax: Axes
) -> None:
    """Add a legend under the axis label, then a footnote. Labels are not parsed as mathtext."""
    offset = ScaledTranslation(0, -0.55, ax.figure.dpi_scale_trans)  # in inches
    anchor = {"bbox_to_anchor": (0.5, 0), "bbox_transform": ax.transAxes + offset}
    blanks = [""] * len(labels)
    legend = ax.legend(
        points, blanks, title=legend_title, loc="upper center", frameon=False, **anchor
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    legend.get_title().set(parse_math=False, fontsize=11, multialignment="center")
    footnote = ax.annotate(note, (0.5, 0), xycoords=legend, fontsize=9, parse_math=False)
    footnote.set(ha="center", va="top", ma="left")


def _label_axes(scale: str, ax: Axes) -> None:
    ax.set_xlabel(wrap_text(scale), parse_math=False)
    ax.set(ylabel="share responding, y / n", ylim=(-0.05, 1.05))


def _compute_proportions(data: DoseResponse) -> tuple[Array, Array]:
    """Return each dosed group's log dose and y / n. Single subjects are pooled by dose."""
    x, n, y = data.pooled if data.n.max() == 1 else (data.log_dose, data.n, data.y)
    is_dosed = np.isfinite(x)
    return x[is_dosed], (y / n)[is_dosed]


def _make_dose_range(data: DoseResponse) -> Array:
    """Return log doses that span those tested, with a margin at each end."""
    tested = data.pooled.x
    margin = 0.1 * np.ptp(tested) or 0.5
    return np.linspace(tested[0] - margin, tested[-1] + margin, 200)
