"""Validate arguments. Each error names the parameter, its value and the bound that it breaks."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ._typing import Array

MAX_COUNT = 10**9


def validate_vector(name: str, values: ArrayLike) -> Array:
    """Return a read-only float64 copy of a non-empty, one-dimensional sequence of numbers."""
    try:
        array: Array = np.array(np.ma.asarray(values, dtype=float).filled(np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a flat list of numbers: {error}") from None
    if array.ndim != 1 or array.size == 0:
        raise ValueError(
            f"{name} must be a flat list with at least one number, got shape {array.shape}."
        )
    array.flags.writeable = False
    return array


def validate_float(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a float, if it is one number from `low` to `high` inclusive."""
    if not _is_within(value, low, high):
        raise ValueError(_describe_range(name, "a number", value, low, high))
    return float(value)


def validate_int(name: str, value: Any, low: float, high: float) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`. 1e6 is one."""
    if not _is_within(value, low, high) or value % 1:
        raise ValueError(_describe_range(name, "a whole number", value, low, high))
    return int(value)


def validate_elements(is_valid: Array, name: str, values: Array, requirement: str) -> None:
    """Raise ValueError for the first value at which `is_valid` is False."""
    if not is_valid.all():
        index = int(np.argmin(is_valid))
        label = f"{name}[{index}]" if is_valid.size > 1 else name
        raise ValueError(f"{label} is {values[index]:.12g}: {requirement}")


def validate_type(name: str, value: Any, expected: type, advice: str) -> None:
    """Raise ValueError, ending with `advice`, unless `value` is an instance of `expected`."""
    if not isinstance(value, expected):
        actual = type(value).__name__
        raise ValueError(f"{name} must be of type {expected.__name__}, got {actual}; {advice}")


def validate_counts(n: Array, y: Array, names: tuple[str, str] = ("n", "y")) -> None:
    """Raise ValueError unless each y is a possible count out of its n."""
    for name, index, error in find_count_errors(n, y, names):
        raise ValueError(f"{name}[{index}] {error}" if len(n) > 1 else f"{name} {error}")


def find_count_errors(n: Array, y: Array, names: tuple[str, str]) -> Iterator[tuple[str, int, str]]:
    """Yield the name and the index of each impossible count, and what is wrong with it."""
    n_name, y_name = names
    for name, values, minimum in ((n_name, n, 1), (y_name, y, 0)):
        for i in np.flatnonzero(~((values >= minimum) & (values <= MAX_COUNT))).tolist():
            yield name, i, f"is {values[i]:.12g}: give a count from {minimum} to {MAX_COUNT:,}."
    advice, max_y = "", np.fmax.reduce(y)
    if np.any(y % 1 == 0.5) and not np.any(y % 0.5 > 0):
        advice = " If 0.5 was added as a continuity correction, take it off: zeros need none."
    elif max_y <= 1:
        advice = f" These look like proportions, and counts are needed: multiply by {n_name}."
    elif max_y <= 100:
        advice = f" If these are percentages, convert them to counts out of {n_name}."
    for i in np.flatnonzero(y % 1).tolist():
        yield y_name, i, f"is {y[i]:.12g}: a count is a whole number.{advice}"
    for i in np.flatnonzero(n % 1).tolist():
        yield n_name, i, f"is {n[i]:.12g}: give a whole number of subjects."
    for i in np.flatnonzero(y > n).tolist():
        yield y_name, i, f"is {y[i]:.12g}: that is more than {n_name} = {n[i]:.0f}.{advice}"


def _is_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= cast(float, value) <= high


def _describe_range(name: str, kind: str, value: Any, low: float, high: float) -> str:
    python_value = value.item() if isinstance(value, np.generic) else value
    return f"{name} must be {kind} from {low:.12g} to {high:.12g}, got {python_value!r}."
