"""Assertions for step 9 of exercise 2: a scatter plot of draws and a histogram of LD50s."""

from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from matplotlib.axes import Axes

from ..._typing import Array
from ..assertions import fail_if
from ..figures import (
    assert_parameter_labels,
    call_plot_function,
    create_temporary_axes,
    matches_label,
)

LD50_PATTERN = r"ld|dose|lethal|g/ml|α|alpha"
COUNT_PATTERN = r"^(draws|counts?|frequency|density)$"


class HistogramCall(NamedTuple):
    """The bar heights, bin edges and keyword arguments of one call to `Axes.hist`."""

    heights: Array
    edges: Array
    options: dict[str, Any]

    def matches_draws(self, draws: Array) -> bool:
        """Return whether this shows `draws`, with any bins or scale. Outliers may be omitted."""
        counts = np.histogram(draws, self.edges)[0]
        candidates = self.heights, self.heights * np.diff(self.edges)  # counts, or a density
        l1_distance = min(
            np.abs(weights / weights.sum() - counts / len(draws)).sum() for weights in candidates
        )
        return bool(l1_distance < 0.3)


def assert_draws_plotted(student_function: Callable, alpha: Array, beta: Array) -> None:
    """Assert that the function plots these draws, and a histogram of their LD50s."""
    ld50 = -alpha / beta
    histograms: list[HistogramCall] = []

    def record_histogram(*arguments: Any, **options: Any) -> Any:
        output = Axes.hist(right_ax, *arguments, **options)
        histograms.append(HistogramCall(np.atleast_2d(output[0]).sum(axis=0), output[1], options))
        return output

    with (
        create_temporary_axes(2) as (left_ax, right_ax),
        mock.patch.object(right_ax, "hist", record_histogram),
    ):
        call_plot_function(student_function, alpha, beta, ld50, left_ax, right_ax, ax=left_ax)
    markers = [
        line
        for line in left_ax.lines
        if line.get_linestyle() == "None" or line.get_linewidth() == 0
    ]
    point_arrays = [collection.get_offsets() for collection in left_ax.collections]
    point_arrays += [line.get_xydata() for line in markers]
    points = {
        tuple(xy)
        for point_array in point_arrays
        for xy in np.round(np.asarray(point_array), 6).tolist()
    }

    def contains_points(x: Array, y: Array) -> bool:
        """Return whether every (x, y) is plotted. Their order and extra points are ignored."""
        return points.issuperset(map(tuple, np.round(np.column_stack([x, y]), 6).tolist()))

    fail_if(len(points) < len(alpha), "The left axes have no scatter plot of all the draws.")
    fail_if(contains_points(beta, alpha), "Put α across and β up, as in the chapter.")
    fail_if(not contains_points(alpha, beta), "The dots aren't the (α, β) draws.")
    fail_if(
        not (right_ax.patches or right_ax.collections or right_ax.lines),
        "The right axes have no histogram. Draw on `right` itself.",
    )
    if not any(histogram.matches_draws(ld50) for histogram in histograms):
        # The histogram may have been drawn as bars or steps, without a call to `hist`.
        is_of_other_data = any(not histogram.options.get("cumulative") for histogram in histograms)
        fail_if(
            is_of_other_data,
            "The histogram isn't of the LD50 draws, or it leaves out many of them.",
        )
        is_peaked = _has_peak_within(right_ax, *np.quantile(ld50, [0.1, 0.9]))
        fail_if(not is_peaked, "The histogram doesn't peak where the LD50 draws are thickest.")
    assert_parameter_labels(left_ax)
    value_label, count_label = right_ax.get_xlabel(), right_ax.get_ylabel()
    if any(histogram.options.get("orientation") == "horizontal" for histogram in histograms):
        value_label, count_label = count_label, value_label
    fail_if(not value_label, "Label the axes.")
    value_label_names_ld50 = matches_label(value_label, LD50_PATTERN)
    is_swapped = matches_label(count_label, LD50_PATTERN) and not value_label_names_ld50
    fail_if(
        is_swapped or matches_label(value_label, COUNT_PATTERN),
        f'The label "{value_label}" should name the LD50.',
    )


def _has_peak_within(ax: Axes, low: float, high: float) -> bool:
    """Return whether the tallest bar or step on `ax` overlaps the range from `low` to `high`."""
    bars = [bar for bar in ax.patches if bar.get_data_transform() == ax.transData]
    areas = [area for area in ax.collections if area.get_transform() == ax.transData]
    outlines = [bar.get_patch_transform().transform(bar.get_path().vertices) for bar in bars]
    outlines += [np.asarray(path.vertices) for area in areas for path in area.get_paths()]
    lines = [np.asarray(line.get_xydata()) for line in ax.lines]
    steps = [line for line in lines if len(np.unique(line[:, 0])) > 2]
    x, height = np.concatenate([np.zeros((1, 2)), *outlines, *steps]).T
    peak_x = x[height == height.max()]
    return bool(peak_x.min() < high and peak_x.max() > low)
