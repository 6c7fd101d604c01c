"""Validate the arrays, sample sizes and seeds that a grid's functions take."""

import reprlib
from typing import Any

import numpy as np

from .._typing import Array
from .._validation import MAX_COUNT, validate_int


def validate_array(name: str, values: Any) -> Array:
    """Return `values` as a float64 array of any shape."""
    try:
        if values is not None:  # which NumPy would convert to NaN
            return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a number or an array of numbers, got {reprlib.repr(values)}.")


def validate_function(name: str, value: Any) -> None:
    """Raise ValueError unless `value` is callable."""
    if not callable(value):
        raise ValueError(f"{name} must be a function of x and y, got {reprlib.repr(value)}.")


def validate_size(size: Any) -> int:
    """Return a number of draws as an int."""
    return validate_int("size", size, 0, MAX_COUNT)


def create_generator(seed: Any) -> np.random.Generator:
    """Return `np.random.default_rng(seed)`, or raise a ValueError that names `seed`."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ValueError(
            f"seed must be a non-negative integer, a Generator or None, got {seed!r}."
        ) from None
