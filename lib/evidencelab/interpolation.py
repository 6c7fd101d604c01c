"""Evaluate a smooth, expensive function at many points, by interpolating a small lattice."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from ._typing import Array
from ._validation import validate_float

# Maps rows of coordinates to rows of results, with a column per point.
type Function = Callable[[Array], Array]

LATTICE_SIZES = (18, 32, 64)  # of the lattices to try, along each axis
BLOCK_SIZE = 2048  # points at which a series is summed at once


def evaluate(f: Function, points: Array, widest: float = np.inf, tolerance: float = 1e-5) -> Array:
    """Return f(points), interpolated wherever `f` is smooth.

    The points are partitioned into tiles, and `f` is approximated in each by a Chebyshev series.
    Where no series converges, `f` is called on a few points at a time.

    Parameters
    ----------
    f : callable
        Maps rows of coordinates to rows of results, with a column per point.
    points : ndarray
        One or two rows of coordinates, with a column per point.
    widest : float, default inf
        The maximum width of a tile, in the units of `points`.
    tolerance : float, default 1e-5
        The bound on a series' last terms, in the units of the results.

    Returns
    -------
    ndarray
        A row for each result of `f`, and a column per point.

    Raises
    ------
    ValueError
        If `points` has another shape, `widest` is not positive, or `tolerance` is negative.

    Examples
    --------
    >>> points = np.linspace(0, 1, 100_000)[None]
    >>> interpolation.evaluate(np.exp, points)[0, -1].round(4).item()
    2.7183
    """
    points = np.asarray(points)
    if points.dtype.kind not in "iuf" or points.shape[:-1] not in ((1,), (2,)) or not points.size:
        raise ValueError(
            "points must be numbers shaped (1, N) or (2, N), with N >= 1, "
            f"got {points.dtype} shaped {points.shape}."
        )
    widest = validate_float("widest", widest, 1e-300, np.inf)
    tolerance = validate_float("tolerance", tolerance, 0, np.inf)
    evaluate_tile = partial(_evaluate_tile, f, tolerance=tolerance)
    if np.ptp(points, axis=1).max() <= widest:
        return evaluate_tile(points)
    tile_indices = (points - points.min(axis=1, keepdims=True)) // widest
    order = np.lexsort(tile_indices)
    starts = np.flatnonzero(np.diff(tile_indices[:, order]).any(axis=0)) + 1
    values = np.hstack(list(map(evaluate_tile, np.split(points[:, order], starts, axis=1))))
    return values[:, np.argsort(order)]


def _evaluate_tile(f: Function, points: Array, tolerance: float) -> Array:
    dimension_count, point_count = points.shape
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    centre, radius = (low + high) / 2, (high - low) / 2 + 1e-9
    for size in (size for size in LATTICE_SIZES if size < point_count):
        nodes = chebyshev.chebpts1(size)
        lattice = np.reshape(
            np.meshgrid(*[nodes] * dimension_count, indexing="ij"), (dimension_count, -1)
        )
        values = f(centre + radius * lattice).reshape(-1, *[size] * dimension_count)
        to_series = np.linalg.inv(chebyshev.chebvander(nodes, size - 1))
        series = values @ to_series.T if dimension_count == 1 else to_series @ values @ to_series.T
        last_terms = max(np.abs(series[:, -2:]).max(), np.abs(series[..., -2:]).max())
        if last_terms < tolerance:
            scaled_points = (points - centre) / radius
            return _apply_in_blocks(partial(_sum_series, series), scaled_points, BLOCK_SIZE)
    return _apply_in_blocks(f, points, LATTICE_SIZES[0])


def _apply_in_blocks(f: Callable, points: Array, size: int) -> Array:
    starts = range(0, points.shape[1], size)
    return np.hstack([f(points[:, start : start + size]) for start in starts])


def _sum_series(series: Array, points: Array) -> Array:
    terms = [chebyshev.chebvander(row, series.shape[-1] - 1).T for row in points]
    along_last_axis = series @ terms[-1]
    return along_last_axis if len(terms) == 1 else np.sum(along_last_axis * terms[0], axis=1)
