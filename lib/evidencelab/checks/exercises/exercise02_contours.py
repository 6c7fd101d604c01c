"""Assertions for step 12 of exercise 2: contours of the prior, likelihood and posterior."""

from collections.abc import Callable

import numpy as np
from matplotlib.contour import ContourSet
from scipy.interpolate import interpn

from ..._typing import Array
from ..assertions import fail_if
from ..figures import assert_parameter_labels, call_plot_function, create_temporary_axes


def assert_contours_plotted(
    student_function: Callable, alphas: Array, betas: Array, *notebook_tables: Array
) -> None:
    """Assert that the function contours a prior, a likelihood and their posterior.

    It is given log densities with well separated peaks. `notebook_tables` are the notebook's own
    log prior and log likelihood. A contour may follow either pair, since the function can compute
    `notebook_tables` with earlier steps.
    """

    def make_log_density(alpha: float, beta: float, precision: float) -> Array:
        return -precision * ((alphas - alpha) ** 2 + ((betas[:, None] - beta) / 4) ** 2)

    def compute_median_change(line: Array, log_density: Array) -> float:
        """Return the median absolute change in `log_density` between adjacent points of `line`."""
        heights = interpn((alphas, betas), log_density.T, line, bounds_error=False)
        changes = np.nan_to_num(np.abs(np.diff(heights)), nan=np.inf)
        return float(np.median(changes))

    test_tables = make_log_density(-1, 8, 0.25) - 4, make_log_density(5, 32, 0.5) - 6
    with create_temporary_axes(1) as (ax,):
        call_plot_function(student_function, alphas, betas, *test_tables, ax, ax=ax)
    contours = [artist for artist in ax.collections if isinstance(artist, ContourSet)]
    lines = [line for artist in contours for level in artist.allsegs for line in level]
    lines = [line for line in lines if len(line) > 8]
    fail_if(not lines, "There are no contours. Draw on `ax` itself, at levels that are reached.")
    names = ["prior", "likelihood", "posterior"]
    tables = [*test_tables, np.add(*test_tables), *notebook_tables, np.add(*notebook_tables)]
    contoured_names = set()
    for line in lines:
        changes = [compute_median_change(line, log_density) for log_density in tables]
        min_change, name = min(zip(changes, [*names, *names], strict=True))
        if min_change < 0.008:
            contoured_names.add(name)
    for name in names:
        fail_if(
            name not in contoured_names,
            f"No contour rings the peak of the {name}, with α across and β up. Work from the two "
            "tables that are passed in, `prior` and `likelihood`, which hold logs.",
        )
    assert_parameter_labels(ax)
