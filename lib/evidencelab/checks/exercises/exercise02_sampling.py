"""The check for step 7 of exercise 2: jittered draws from a grid."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from ..._typing import Array
from ..assertions import IncorrectAnswerError, call_function, fail_if, to_vector_pair

TRANSPOSED_MESSAGE = "The grid is transposed: it needs a row for each β and a column for each α."
MIN_DRAW_COUNT = 20_000
INCORRECT_DISTRIBUTIONS: dict[str, Callable[[Array], Array]] = {
    "Every cell is equally likely. Use the mass.": lambda mass: np.full_like(mass, 1 / mass.size),
    "α and β are drawn separately, so their correlation is lost. Draw whole cells.": (
        lambda mass: np.outer(mass.sum(axis=1), mass.sum(axis=0))
    ),
    TRANSPOSED_MESSAGE: lambda mass: mass.T.reshape(mass.shape),
    "Rows and columns are swapped, as if the grid were transposed.": (
        lambda mass: mass.reshape(mass.shape[::-1]).T
    ),
    "Rows pick α and columns pick β, as if the grid were transposed.": (
        lambda mass: np.pad(mass.T, (0, max(mass.shape)))[: mass.shape[0], : mass.shape[1]]
    ),
}


def sample(student_function: Callable) -> None:
    """Check that the draws follow the mass of three small grids, with uniform jitter."""
    one_cell, rectangular, square = np.zeros((3, 3)), np.zeros((6, 5)), np.zeros((4, 4))
    one_cell[2, 1] = 1
    rectangular[[1, 1, 2, 4], [1, 2, 2, 3]] = 0.4, 0.1, 0.2, 0.3
    square[[0, 0, 3, 2], [0, 3, 1, 2]] = 0.1, 0.5, 0.15, 0.25
    grids = [
        (np.array([0.0, 1.0, 2.0]), np.array([10.0, 20.0, 30.0]), one_cell),
        (np.linspace(-4, 2, 4), np.linspace(-0.3, 0.6, 4), square),
        (np.linspace(-1, 1, 5), np.linspace(0, 15, 6), rectangular),
    ]
    frequencies: list[Array] = []
    for alphas, betas, mass in grids:
        size = MIN_DRAW_COUNT + mass.size
        try:
            draws = to_vector_pair(
                call_function(student_function, alphas, betas, mass, size),
                "the α draws and the β draws",
            )
        except IncorrectAnswerError:
            fail_if(frequencies and _matches_mass(frequencies[0], one_cell.T), TRANSPOSED_MESSAGE)
            raise
        fail_if({len(part) for part in draws} != {size}, "Return `size` draws of each.")
        for name, values in zip("αβ", draws, strict=True):
            has_jitter = len(np.unique(values)) > 100
            fail_if(not has_jitter, f"There is no jitter in {name}, or one for all the draws.")
        alpha, beta = draws
        columns = (alpha - alphas[0]) / (alphas[1] - alphas[0])
        rows = (beta - betas[0]) / (betas[1] - betas[0])
        edges = [np.arange(count + 1) - 0.5 for count in mass.shape]
        frequencies.append(np.histogram2d(rows, columns, edges)[0] / size)
        if mass is one_cell:
            one_cell_draws = alpha, beta
        if _matches_mass(frequencies[-1], mass):
            _assert_uniform_jitter(columns - columns.round(), rows - rows.round())

    def matches_distribution(get_expected_mass: Callable[[Array], Array]) -> bool:
        return all(
            _matches_mass(observed, get_expected_mass(grid[2]))
            for observed, grid in zip(frequencies, grids, strict=True)
        )

    if matches_distribution(lambda mass: mass):
        return
    for message, get_incorrect_mass in INCORRECT_DISTRIBUTIONS.items():
        fail_if(matches_distribution(get_incorrect_mass), message)
    fail_if(
        _matches_mass(frequencies[0], one_cell),
        "The cells are not drawn in proportion to their mass.",
    )
    alpha, beta = one_cell_draws
    raise IncorrectAnswerError(
        "Try this case by hand. Given alphas=[0, 1, 2], betas=[10, 20, 30] and all the mass in "
        f"mass[2, 1]: your α runs from {alpha.min():.3g} to {alpha.max():.3g}, and your β from "
        f"{beta.min():.3g} to {beta.max():.3g}. They should reach half a cell each way: 0.5 to "
        "1.5, and 25 to 35."
    )


def _matches_mass(frequencies: Array, mass: Array) -> bool:
    return bool(np.abs(frequencies - mass).max() < 0.025)  # seven standard errors


def _assert_uniform_jitter(x_offsets: Array, y_offsets: Array) -> None:
    for offsets in (x_offsets, y_offsets):
        is_uniform = stats.kstest(offsets + 0.5, "uniform").statistic < 0.025
        fail_if(not is_uniform, "The jitter should fill each cell evenly, half a cell each way.")
    is_correlated = abs(stats.pearsonr(x_offsets, y_offsets).statistic) > 0.1
    fail_if(is_correlated, "α and β share a jitter. Give each its own.")
