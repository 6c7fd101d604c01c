"""Validate dose-response tables, priors, options and comparisons."""

import re
from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._typing import Array
from .._validation import (
    validate_counts,
    validate_elements,
    validate_float,
    validate_vector,
)

MAX_DOSES, MAX_RUNS = 5_000, 200

type Heterogeneity = float | Literal["estimate"] | None


def validate_columns(
    log_dose: ArrayLike | None,
    dose: ArrayLike | None,
    n: ArrayLike,
    y: ArrayLike,
) -> tuple[Array, Array, Array]:
    """Return whichever of the doses was given, n and y, as read-only arrays."""
    values = log_dose if dose is None else dose
    if values is None or (dose is not None and log_dose is not None):
        raise ValueError("Give either dose or log_dose, and not both.")
    name = "log_dose" if dose is None else "dose"
    x, n, y = validate_vector(name, values), validate_vector("n", n), validate_vector("y", y)
    if not len(x) == len(n) == len(y):
        raise ValueError(
            f"{name}, n and y have lengths {len(x)}, {len(n)} and {len(y)}; "
            "give one of each for every group."
        )
    validate_elements(x < np.inf, name, x, "give a finite number.")
    validate_counts(n, y)
    if dose is not None:
        advice = "doses can't be negative. If these are logs, call the column log_dose."
        validate_elements(x >= 0, name, x, advice)
    dose_count = np.count_nonzero(np.unique(x) > (-np.inf if dose is None else 0))
    if not 1 <= dose_count <= MAX_DOSES:
        raise ValueError(
            f"{name} has {dose_count:,} distinct doses above zero; give 1 to {MAX_DOSES:,}. "
            "Rounding the doses pools them."
        )
    return x, n, y


def validate_runs(run: Iterable[Any], log_dose: Array) -> Array | None:
    """Return a label for each row, or None if the dosed rows are all of one run."""
    labels = np.fromiter(run, object) if np.iterable(run) and not isinstance(run, str) else None
    if labels is None or len(labels) != len(log_dose):
        actual = repr(run) if labels is None else len(labels)
        raise ValueError(
            f"run must give a label for each of the {len(log_dose)} rows, got {actual}."
        )
    dosed = labels[np.isfinite(log_dose)]
    if not all(isinstance(label, Hashable) for label in labels):
        raise ValueError("run must be a flat list of labels, such as dates or letters.")
    if any(map(_is_missing, dosed)):
        raise ValueError("run has a blank or NaN. Give every dosed row the label of its run.")
    if (run_count := len(set(dosed))) > MAX_RUNS:
        advice = "Leave out run=, or give a file's column of runs to ignore=."
        raise ValueError(f"there are {run_count:,} runs, and the limit is {MAX_RUNS}. {advice}")
    return labels if run_count > 1 else None


def _is_missing(label: Any) -> bool:
    """NaN and NaT do not equal themselves, and comparing pandas's NA gives NA."""
    equals_itself = label == label
    return (
        label is None
        or not isinstance(equals_itself, bool | np.bool_)
        or not equals_itself
        or label == ""
    )


def validate_base(base: float | None) -> float:
    """Return the base of a table's logs, which must be known to convert them to doses."""
    if base is None:
        raise ValueError(
            "The base of this table's logs is unknown. Give it when you make or read the table, "
            "as in base=10, or use log_lethal_dose."
        )
    return base


def validate_shapes(shapes: Any) -> tuple[float, float]:
    """Return the two shapes of a background rate's Beta prior."""
    try:
        a, b = shapes
    except (TypeError, ValueError):
        raise ValueError(
            f"background_prior must be a Beta's two shapes, as in (1, 1), got {shapes!r}."
        ) from None
    a = validate_float("background_prior[0]", a, 0.1, 1e9)
    b = validate_float("background_prior[1]", b, 0.5, 1e9)
    return a, b


def validate_heterogeneity(value: Any) -> Heterogeneity:
    """Return None, "estimate", or a factor of at least 1."""
    if not isinstance(value, str):
        return None if value is None else validate_float("heterogeneity", value, 1, 1e15)
    if value != "estimate":
        raise ValueError(f'heterogeneity must be "estimate" or a number, got {value!r}.')
    return "estimate"


def validate_prior(prior: Any) -> None:
    """Raise ValueError unless `prior` has a log density."""
    if not hasattr(prior, "logpdf"):
        raise ValueError(
            f"prior must have a logpdf method, got {prior!r}; try FLAT or weak_prior(data)."
        )


def validate_background(background: Any) -> None:
    """Raise ValueError if `background` is not a flag: a rate is the usual mistake."""
    if np.ndim(background) or background not in (None, True, False):
        raise ValueError(
            f"background must be True (to fit a rate), False or None, got {background!r}."
        )


def evaluate_log_prior(prior: Any, alpha: Array, beta: Array) -> Array:
    """Return a prior's validated log density, in the shape to which alpha and beta broadcast."""
    points = np.stack(np.broadcast_arrays(alpha, beta), axis=-1)
    logs = np.asarray(prior.logpdf(points.reshape(-1, 2)))
    if logs.size != points.size // 2 or not np.all(logs < np.inf):
        raise ValueError(
            "prior.logpdf must give one log density, not NaN, for each (alpha, beta) pair. "
            "Use a two-dimensional distribution, such as MvNormal."
        )
    return logs.reshape(points.shape[:-1])


def validate_units(*units: str) -> None:
    """Raise ValueError if the units differ. "log10 CFU" is in CFU, and ml is mL."""
    base_units = {re.sub(r"^(log|ln|lg)(10|2|e)?\b ?", "", unit) for unit in units} - {""}
    if len({unit.replace("l", "L") for unit in base_units}) > 1:
        raise ValueError(
            f"The doses are in {' and in '.join(sorted(base_units))}. Put them in one unit."
        )


def validate_key(name: str, key: Any, keys: Iterable[Any]) -> None:
    """Raise ValueError unless `key` is one of `keys`."""
    if not isinstance(key, Hashable) or key not in keys:
        raise ValueError(f"{name} must be one of {list(keys)}, got {key!r}.")
