"""Numerical constants and helpers that every subject uses."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ._typing import Array

INTERVAL_QUANTILES = (0.025, 0.5, 0.975)  # those that the book reports
MAX_BLOCK_VALUES = 2**15  # held at once, so that memory stays small
MIN_BLOCK_PAIRS = 32  # since NumPy is slow on very short rows


def evaluate_in_blocks(
    f: Callable[[Array, Array], Array], x: ArrayLike, y: ArrayLike, cost: int
) -> Array:
    """Return f(x, y) in their broadcast shape. `cost` is how many values f holds for each pair."""
    x, y = np.broadcast_arrays(x, y)
    xs, ys, size = x.ravel(), y.ravel(), max(MIN_BLOCK_PAIRS, MAX_BLOCK_VALUES // cost)
    blocks = (slice(start, start + size) for start in range(0, max(1, x.size), size))
    return np.concatenate([f(xs[block], ys[block]) for block in blocks]).reshape(x.shape)
