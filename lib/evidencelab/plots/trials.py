"""The forest plot and the funnel plot of several trials."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from .._formatting import format_ratio, join_interval
from .._typing import Array
from .._validation import validate_type
from ..counts import Pooled
from .fonts import add_fallback_fonts
from .style import GREY, ORANGE, PURPLE, TEAL, get_axes, set_log_axis, wrap_text

FIGURE_WIDTH, LINE_HEIGHT = 4.8, 0.175  # inches; a narrow figure is shrunk less on a phone
LINES_PER_TRIAL = 3.3  # its counts, its two intervals, and a gap
AXIS_MARGIN = 3  # the axis extends by this factor beyond the pooled intervals
POOL_ADVICE = "give the result of counts.pool."


def forest(pooled: Pooled, ax: Axes | None = None) -> Axes:
    """Plot each trial's counts and observed and pooled odds ratios, then the overall ones.

    The last two rows are the typical trial and a new trial. An observed odds ratio has Fisher's 95%
    confidence interval, and the others have 95% posterior intervals. Each interval is also printed,
    and ends in an arrow if it extends beyond the axis.

    Parameters
    ----------
    pooled : counts.Pooled
        The result of `counts.pool`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. The default is a new figure, sized to fit the trials.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `pooled` is not a `counts.Pooled`.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> ax = plots.forest(counts.pool(bcg))
    """
    validate_type("pooled", pooled, Pooled, POOL_ADVICE)
    longest_word = max(
        (len(word) for name in pooled.observed for word in str(name).split()), default=0
    )
    label_width = int(np.clip(longest_word, 12, 16))
    names = [wrap_text(str(name), label_width) for name in pooled.observed]
    trial_heights = [max(LINES_PER_TRIAL, name.count("\n") + 1.3) for name in names]
    heights = np.array([*trial_heights, 1.5, 1.5])  # then the typical trial, and a new one
    row_centres = heights.cumsum() - heights / 2
    size = FIGURE_WIDTH, 1.1 + LINE_HEIGHT * heights.sum()
    ax = ax or plt.subplots(figsize=size, layout="constrained")[1]

    observed_ratios = np.array([trial.odds_ratio for trial in pooled.observed.values()])
    shrunk_ratios = np.array(list(pooled.trials.values()))
    overall_ratios = np.array([pooled.odds_ratio, pooled.next_trial])
    visible_ratios = np.append([*shrunk_ratios, *overall_ratios], 1)
    ax.set(
        xlim=(visible_ratios.min() / AXIS_MARGIN, visible_ratios.max() * AXIS_MARGIN),
        ylim=(heights.sum(), 0),
    )
    _draw_intervals(
        observed_ratios, row_centres[:-2], "x", ORANGE, "by itself: 95% confidence interval", ax
    )
    _draw_intervals(
        shrunk_ratios, row_centres[:-2] + 1, "o", TEAL, "pooled: 95% posterior interval", ax
    )
    _draw_intervals(overall_ratios, row_centres[-2:], "D", PURPLE, "", ax)
    for trial, y in zip(pooled.observed.values(), row_centres[:-2] - 1, strict=True):
        treated = f"{trial.events_treated:,}/{trial.n_treated:,} treated"
        control = f"{trial.events_control:,}/{trial.n_control:,} controls"
        _draw_text(f"{treated}, {control}", 0.02, y, GREY, ax)

    ax.axvline(1, color=GREY, linewidth=1, zorder=0)
    for edge in np.cumsum(trial_heights):
        ax.axhline(edge, color="0.85", linewidth=0.8)
    ax.set_yticks(
        row_centres, [*names, "typical trial", "new trial"], parse_math=False, fontsize=10
    )
    set_log_axis(ax, relative_width=0.4)
    ax.set_xlabel("odds ratio")
    ax.legend(loc="lower center", bbox_to_anchor=(0.6, 1), fontsize=10, frameon=False)
    return add_fallback_fonts(ax)


def funnel(pooled: Pooled, ax: Axes | None = None) -> Axes:
    """Plot each trial's odds ratio against its standard error, with the most precise at the top.

    If all the trials shared the common effect, 95% would lie in the grey funnel, evenly on both
    sides. Each count has 0.5 added. A trial whose patients all had the same outcome is omitted.

    Parameters
    ----------
    pooled : counts.Pooled
        The result of `counts.pool`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. The default is the current axes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `pooled` is not a `counts.Pooled`.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> ax = plots.funnel(counts.pool(bcg))
    """
    validate_type("pooled", pooled, Pooled, POOL_ADVICE)
    ax = get_axes(ax)
    informative = [
        trial.normal_approximation for trial in pooled.observed.values() if not trial.is_empty
    ]
    estimates, standard_errors = np.reshape(informative, (-1, 2)).T
    common, bottom = pooled.common[1], 1.1 * max(standard_errors, default=1)
    edges = common * np.exp(1.96 * bottom * np.array([-1, 0, 1]))
    ax.fill(edges, [bottom, 0, bottom], color=GREY, alpha=0.12, linewidth=0)
    ax.axvline(common, color=GREY, linewidth=1, label="common effect")
    ax.axvline(pooled.odds_ratio[1], color=PURPLE, linestyle="--", label="typical trial")
    ax.plot(np.exp(estimates), standard_errors, "o", color=TEAL)
    set_log_axis(ax)
    ax.set(xlabel="observed odds ratio", ylabel="standard error of its log")
    ax.set_ylim(bottom, -0.05 * bottom)
    ax.legend(loc="upper right", frameon=False)
    return ax


def _draw_text(text: str, x: float, y: float, color: str, ax: Axes) -> None:
    """Draw `text` in the forest plot. `x` is a fraction of the axes' width, and `y` a row."""
    artist = ax.text(x, y, text, transform=ax.get_yaxis_transform())
    artist.set(color=color, fontsize=10, va="center", bbox={"color": "white", "pad": 0})


def _format_short_ratio(ratio: float) -> str:
    """Format to about two decimals, or more if the ratio would otherwise round to 1."""
    texts = (format_ratio(ratio, digits) for digits in range(2 if ratio < 1 else 3, 12))
    return next((text for text in texts if float(text) != 1), "1").replace("infinity", "∞")


def _draw_intervals(rows: Array, ys: Array, marker: str, color: str, label: str, ax: Axes) -> None:
    """Draw a line for each (low, middle, high), except an empty trial's, whose middle is NaN."""
    left, right = ax.get_xlim()
    has_ratio = ~np.isnan(rows[:, 1])
    (low, middle, high), ys = rows[has_ratio].T, ys[has_ratio]
    ax.hlines(ys, low.clip(left, right), high.clip(left, right), color=color, linewidth=1.5)
    for row, y in zip(rows[has_ratio], ys, strict=True):
        _draw_text(join_interval(map(_format_short_ratio, row), ""), 1.06, y, "black", ax)
    is_inside = (left < middle) & (middle < right)
    ax.plot(middle[is_inside], ys[is_inside], marker, color=color, markersize=5, label=label)
    for is_clipped, edge, arrow in (low < left, left, "<"), (high > right, right, ">"):
        arrows = ax.plot([edge] * is_clipped.sum(), ys[is_clipped], arrow, color=color, ms=4)
        plt.setp(arrows, clip_on=False, in_layout=False)
