"""An adaptive grid that locates the posterior and is refined to convergence (chapter 3)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .._validation import validate_float, validate_int
from ..quadrature import LOG_ZERO, Span, log_sum, zoom
from .cells import BivariateFunction, Grid, broadcast_to_grid, concatenate_grids, normalise
from .validation import validate_array, validate_function

SEARCH_X = np.array([-3e10, 3e10])
SEARCH_LOG_Y = (-60.0, 16.0)  # |y| is sought up to about 10^7
SEARCH_ROWS, SEARCH_COLUMNS = 12, 12
SEARCH_SLACK = 0.2  # a row far below the highest is narrowed less; see `zoom`
MAX_LOG_DROP = 25.0  # a grid extends to where the density is exp(-25) of its peak
CORE_FRACTION = 1 / 3  # cells are nearly uniform over this much of the way to the nearer end
MIN_CORE_WIDTH = 1e-14  # the limit that rounding error sets
TOLERANCE = 1e-3  # for each of the checks in `GridErrors`
TAIL_MASS = 1e-4  # a side with a smaller proportion of the mass has a coarser grid
TAIL_SHAPE, TAIL_TOLERANCE = (24, 16), 2e-2
MIN_MASS_TO_CONVERGE = 1e-10  # a side with less is refined, but never raises an error
MIN_MASS_TO_REFINE = 1e-50  # a side with less keeps its initial grid
MAX_CELLS = 2_000_000
EPSILON = 1e-100  # replaces a width or a weight of zero


class CellRows(NamedTuple):
    """Rows of cells. The last axis runs along a row."""

    x: Array
    y: Array
    width: Array
    log_weight: Array  # of density times width


class HalfPlane(NamedTuple):
    """The location of the mass on one side of y = 0, as the search estimates it."""

    sign: int
    log_y: Span  # of abs(y)
    x: Array  # the lower and upper bounds of the search
    proportion: float  # of the total mass, approximately


class HalfGrid(NamedTuple):
    """The cells on one side of y = 0, as a grid and as the rows that it was made from."""

    grid: Grid
    rows: CellRows


class GridErrors(NamedTuple):
    """Chapter 3's checks, as proportions of the total."""

    border: float
    rows: float  # the difference between the odd and the even rows' sums
    columns: float


def place(
    log_density: BivariateFunction,
    pivot: float = 0.0,
    scale: float = 1.0,
    shape: tuple[int, int] = (192, 96),
    signs: tuple[int, ...] = (-1, 1),
) -> Grid:
    """Locate the mass of exp(log_density(x, y)), and cover it with an adaptive grid.

    Each side of y = 0 has its own grid, so even a tiny tail keeps its relative accuracy. Rows are
    spaced in log(abs(y)), and each row has its own range of x, so the grid follows a ridge.

    Parameters
    ----------
    log_density : callable
        Maps arrays of x and y, which broadcast together, to the unnormalised log density.
    pivot : float, default 0
        The search is fastest if x + pivot * y is of order 1.
    scale : float, default 1
        The search is fastest if scale * y is of order 1. It must be positive.
    shape : (int, int), default (192, 96)
        The initial numbers of rows and columns on each side. They are doubled as needed.
    signs : tuple of int, default (-1, 1)
        The signs of y to cover. ``(1,)`` keeps y positive.

    Returns
    -------
    Grid
        The cells of all sides.

    Raises
    ------
    ValueError
        If an argument is invalid, the density is zero wherever it was evaluated, or the grid does
        not converge.

    Examples
    --------
    >>> cells = grid.place(lambda x, y: -(x - 100) ** 2 - (y - 2) ** 2)
    >>> cells.mean.round(2)
    array([100.,   2.])
    """
    validate_function("log_density", log_density)
    pivot = validate_float("pivot", pivot, -1e300, 1e300)
    scale = validate_float("scale", scale, 1e-300, 1e300)
    shape = _validate_shape(shape)
    if validate_array("signs", signs).tolist() not in ([-1], [1], [-1, 1], [1, -1]):
        raise ValueError(f"signs must be (1,), (-1,) or (-1, 1), got {signs!r}.")

    def standardised_log_density(x: Array, y: Array) -> Array:
        return log_density(x - pivot * y / scale, y / scale)

    sides = []
    for half_plane in _search_half_planes(standardised_log_density, signs):
        build_grid = partial(_build_half_grid, standardised_log_density, half_plane)
        n_rows, n_columns = shape if half_plane.proportion > TAIL_MASS else TAIL_SHAPE
        sides.append((build_grid(n_rows, n_columns), build_grid))
    log_total = np.logaddexp.reduce([side.grid.log_total for side, _ in sides])
    if not np.isfinite(log_total):
        raise ValueError("The posterior is zero wherever the grid looked. Try a wider prior.")
    grids = [_refine_grid(side, build_grid, log_total) for side, build_grid in sides]
    return _unstandardise(concatenate_grids(grids), pivot, scale)


def _validate_shape(shape: tuple[int, int]) -> tuple[int, int]:
    if validate_array("shape", shape).shape != (2,):
        raise ValueError(f"shape must be a pair (rows, columns), got {shape!r}.")
    n_rows = validate_int("shape[0]", shape[0], 2, MAX_CELLS)
    n_columns = validate_int("shape[1]", shape[1], 1, MAX_CELLS)
    return n_rows, n_columns


def _unstandardise(grid: Grid, pivot: float, scale: float) -> Grid:
    """Transform the cells back to the caller's x and y."""
    y, height = grid.y / scale, grid.height / scale
    x, lean = grid.x - pivot * y, grid.lean - pivot * height
    log_weight = grid.log_weight - np.log(scale)
    return replace(grid, x=x, y=y, height=height, lean=lean, log_weight=log_weight)


def _search_half_planes(log_density: BivariateFunction, signs: tuple[int, ...]) -> list[HalfPlane]:
    """Find the range of rows that holds each side's mass."""
    iterations = []  # the last is accurate enough to estimate each side's mass and to bound x

    def compute_row_log_masses(log_y: Array) -> Array:
        y = np.array(signs)[:, None] * np.exp(log_y)
        rows = _fill_rows(log_density, y, SEARCH_X, SEARCH_COLUMNS, SEARCH_SLACK)
        log_masses = log_sum(rows.log_weight) + log_y  # since dy = y d(log y)
        iterations.append((rows.x, log_masses))
        return log_masses

    low, high = (np.full(len(signs), end) for end in SEARCH_LOG_Y)
    span = zoom(compute_row_log_masses, low, high, SEARCH_ROWS, MAX_LOG_DROP)
    x, log_masses = iterations[-1]
    x_min, x_max = x.min(axis=(1, 2)), x.max(axis=(1, 2))
    bounds = np.column_stack([x_min - (x_max - x_min), x_max + (x_max - x_min)])
    log_masses = log_sum(log_masses).clip(LOG_ZERO) + np.log(span.high - span.low + EPSILON)
    spans = map(Span, span.low, span.peak, span.high)
    return list(map(HalfPlane, signs, spans, bounds, normalise(log_masses)))


def _fill_rows(
    log_density: BivariateFunction, y: Array, bounds: Array, n_columns: int, slack: float = 0
) -> CellRows:
    """At each y, find the range of x that holds the mass, and divide it into cells."""
    low, high = (np.full(y.shape, end) for end in np.arcsinh(bounds))
    y = y[..., None]
    span = zoom(
        lambda u: log_density(np.sinh(u), y), low, high, SEARCH_COLUMNS, MAX_LOG_DROP, slack
    )
    x, width = divide_span(Span(*np.sinh(span)), n_columns)
    return CellRows(x, y, width, log_density(x, y) + np.log(width))


def divide_span(span: Span, count: int) -> tuple[Array, Array]:
    """Return the centres and widths of `count` cells: uniform near the peak, wider in the tails."""
    low, peak, high = (np.asarray(part)[..., None] for part in span)
    core = np.maximum(CORE_FRACTION * np.minimum(peak - low, high - peak), MIN_CORE_WIDTH)
    start, stop = np.arcsinh((low - peak) / core), np.arcsinh((high - peak) / core)
    step = (stop - start) / count
    t = start + step * (np.arange(count) + 0.5)
    return peak + core * np.sinh(t), core * np.cosh(t) * step + EPSILON


def _build_half_grid(
    log_density: BivariateFunction, half_plane: HalfPlane, n_rows: int, n_columns: int
) -> HalfGrid:
    log_y, height_in_log_y = divide_span(half_plane.log_y, n_rows)
    rows = _fill_rows(log_density, half_plane.sign * np.exp(log_y), half_plane.x, n_columns)
    height = (np.exp(log_y) * height_in_log_y)[:, None]
    log_weight = rows.log_weight + np.log(height)
    lean = half_plane.sign * np.gradient(_compute_row_means(rows))[:, None]
    return HalfGrid(broadcast_to_grid(rows.x, rows.y, rows.width, height, lean, log_weight), rows)


def _refine_grid(
    side: HalfGrid, build_grid: Callable[[int, int], HalfGrid], log_total: float
) -> Grid:
    """Double the side's rows and columns until its grid passes every check."""
    proportion = np.exp(side.grid.log_total - log_total)
    tolerance = TOLERANCE if proportion > TAIL_MASS else TAIL_TOLERANCE
    while proportion > MIN_MASS_TO_REFINE:
        n_rows, n_columns = side.rows.x.shape
        errors = _estimate_errors(side.rows, side.grid.mass.reshape(n_rows, n_columns))
        if errors.rows > tolerance:
            n_rows *= 2
        if errors.columns > tolerance:
            n_columns *= 2
        if side.grid.x.size < n_rows * n_columns <= MAX_CELLS:
            side = build_grid(n_rows, n_columns)
        elif max(errors) <= tolerance or proportion < MIN_MASS_TO_CONVERGE:
            break
        else:
            raise ValueError(
                "The grid did not converge: the posterior has a hard edge, or tails too heavy for "
                "a finite standard deviation. Use a smooth, light-tailed prior, such as a normal."
            )
    return side.grid


def _compute_row_means(rows: CellRows) -> Array:
    """Return each row's mean x."""
    maximum = rows.log_weight.max(axis=1, keepdims=True).clip(LOG_ZERO)
    weights = np.exp(rows.log_weight - maximum) + EPSILON
    return np.sum(weights * rows.x, axis=1) / weights.sum(axis=1)


def _estimate_errors(rows: CellRows, mass: Array) -> GridErrors:
    """Return each check's maximum over three sums: the mass, and the variances of x and y."""
    x_squares = mass * (rows.x - np.sum(mass * rows.x)) ** 2
    y_squares = mass * (rows.y - np.sum(mass * rows.y)) ** 2
    proportions = np.array([terms / terms.sum() for terms in (mass, x_squares, y_squares)])

    interior = proportions[:, 1:-1, 1:-1].sum(axis=(1, 2))
    even_columns, odd_columns = (
        proportions[:, :, ::2].sum(axis=2),
        proportions[:, :, 1::2].sum(axis=2),
    )
    by_row = even_columns + odd_columns
    row_gap = by_row[:, ::2].sum(axis=1) - by_row[:, 1::2].sum(axis=1)
    # Within each row, so that one row's error can't cancel another's.
    column_gaps = even_columns - odd_columns
    return GridErrors(
        1 - interior.min(), np.abs(row_gap).max(), np.abs(column_gaps).sum(axis=1).max()
    )
