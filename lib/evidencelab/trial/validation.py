"""Validate the arguments of `trial`'s functions. `diagnostics` tests the model's fit to scores."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import Array
from .._validation import validate_elements, validate_float, validate_int, validate_vector

MAX_PATIENTS = 10**9  # per arm; beyond it, rounding in float64 would reach the fourth digit
MAX_TRIALS = 5 * 10**6
MAX_LOGIT = 37  # bounds the logit of any float64 score under 100
PRIOR_RANGES = {"weights": (0, 1), "modes": (0, 1), "concentrations": (2, 1e6)}
MEANS_ADVICE = "For scores of any other kind, use means.analyse"


def validate_prior(prior: Any) -> None:
    """Validate a new Prior's fields, and store its sequences as tuples."""
    for name, (low, high) in PRIOR_RANGES.items():
        values = validate_vector(name, getattr(prior, name)).tolist()
        for index, value in enumerate(values):
            validate_float(f"{name}[{index}]", value, low, high)
        object.__setattr__(prior, name, tuple(values))
    validate_float("negligible", prior.negligible, 0, 100)
    if not len(prior.weights) - 1 == len(prior.modes) == len(prior.concentrations):
        raise ValueError(
            "weights must have one entry for no effect, and then one for each entry of modes and "
            f"concentrations, got {len(prior.weights)} weights, {len(prior.modes)} modes and "
            f"{len(prior.concentrations)} concentrations."
        )
    if abs(sum(prior.weights) - 1) > 1e-9 or not any(prior.weights[1:]):
        raise ValueError(
            f"weights must sum to 1, with a positive weight after the first, got {prior.weights}."
        )


def validate_options(known_baseline: Any, prior: Any) -> None:
    """Raise ValueError unless `known_baseline` is a boolean and `prior` is a Prior."""
    if np.size(known_baseline) != 1 or known_baseline not in (True, False):
        raise ValueError(
            f"known_baseline must be True (a baseline of 50) or False, got {known_baseline!r}."
        )
    if not hasattr(prior, "concentrations"):
        raise ValueError(f"prior must be a trial.Prior, got {prior!r}.")


def validate_mode(mode: Any) -> float:
    """Return one mode as a float, if it is a proportion and not a number of points."""
    if getattr(mode, "shape", None) == ():  # a zero-dimensional array or tensor
        mode = mode.item()
    return validate_float("mode (points / 100)", mode, 0, 1)


def validate_operands(**operands: Any) -> None:
    """Raise ValueError unless the operands are numbers, arrays or tensors that broadcast."""
    shapes = {}
    for name, value in operands.items():
        if hasattr(value, "shape"):
            shapes[name] = tuple(value.shape)
        elif not isinstance(value, Real):
            raise ValueError(f"{name} must be a number or an array, got {value!r:.80}.")
    if len(shapes) > 1:
        try:
            np.broadcast_shapes(*shapes.values())
        except ValueError:
            raise ValueError(f"The shapes must broadcast together, got {shapes}.") from None


def validate_scores(name: str, scores: ArrayLike) -> Array:
    """Return the scores as an array, if each is strictly between 0 and 100, and so has a logit."""
    points = validate_vector(name, scores)
    requirement = f"this model's scores lie strictly between 0 and 100. {MEANS_ADVICE}."
    validate_elements((points > 0) & (points < 100), name, points, requirement)
    return points


def validate_arm_size(n_patients: Any) -> int:
    """Return the number of patients in one arm as an int."""
    return validate_int("n_patients", n_patients, 1, MAX_PATIENTS)


def validate_sums(n_patients: Any, control: Any, treated: Any) -> tuple[tuple[int, int], Array]:
    """Return the arms' sizes, and their sums with a row per arm. The control arm is first."""
    sizes = n_patients if isinstance(n_patients, tuple) else (n_patients, n_patients)
    if len(sizes) != 2:
        raise ValueError(
            f"n_patients must be one number or a pair (control, treated), got {n_patients!r}."
        )
    n_control, n_treated = map(validate_arm_size, sizes)
    control_sums = _validate_arm_sums("control", control, n_control)
    treated_sums = _validate_arm_sums("treated", treated, n_treated)
    if np.shape(control) != np.shape(treated):
        raise ValueError(
            "control and treated must have the same shape, with one sum for each trial, got "
            f"{np.shape(control)} and {np.shape(treated)}."
        )
    return (n_control, n_treated), np.stack([control_sums, treated_sums])


def _validate_arm_sums(name: str, sums: Any, n_patients: int) -> Array:
    try:
        flattened = np.ravel(sums)
    except ValueError:
        raise ValueError(f"{name} must be a number or an array, got {sums!r:.80}.") from None
    values = validate_vector(name, flattened)
    is_possible = np.isfinite(values) & (values < MAX_LOGIT * n_patients)
    validate_elements(is_possible, name, values, "give a finite sum of logits, and not of scores.")
    return values


def validate_simulation(n_patients: Any, n_trials: Any, seed: Any) -> tuple[int, int, int | None]:
    """Return a simulation's sizes and seed as ints."""
    seed = None if seed is None else validate_int("seed", seed, 0, 2**128)
    return validate_arm_size(n_patients), validate_int("n_trials", n_trials, 1, MAX_TRIALS), seed


def validate_true_values(true_baseline: float, true_effect: float) -> None:
    """Raise ValueError unless both arms' modes are from 0 to 100 points."""
    baseline = validate_float("true_baseline", true_baseline, 0, 100)
    if 0 < baseline < 1:
        raise ValueError(
            f"true_baseline must be 0, or from 1 to 100 points, got {baseline:g}. If that is a "
            "proportion, multiply it by 100."
        )
    validate_float("true_effect", true_effect, baseline - 100, baseline)
