"""Validate the counts and the options that `analyse`, `pool` and `log_curve` receive."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from .._typing import Array
from .._validation import MAX_COUNT, validate_counts, validate_float
from .data import Counts

MAX_POOLED_TRIALS = 500
COUNT_KEYS = tuple(field.name for field in fields(Counts))
OPTION_RANGES = {
    "effect_sd": (1e-4, 100),
    "estimate_sd": (1e-4, 100),
    "spread_sd": (1e-3, 5),
    "mu_sd": (0.01, 100),
    "worthwhile": (1e-6, 1e6),
}
NULLABLE_OPTIONS = ("effect_sd", "worthwhile")


def validate_trial(
    events_treated: Any, n_treated: Any, events_control: Any, n_control: Any
) -> Counts:
    """Return the four counts as Python integers, if each arm's pair is possible."""
    _validate_arm("treated", events_treated, n_treated)
    _validate_arm("control", events_control, n_control)
    return Counts(int(events_treated), int(n_treated), int(events_control), int(n_control))


def _validate_arm(arm: str, events: Any, n: Any) -> None:
    n_name, events_name = f"n_{arm}", f"events_{arm}"
    n = validate_float(n_name, n, 1, MAX_COUNT)
    events = validate_float(events_name, events, 0, MAX_COUNT)
    validate_counts(np.array([n]), np.array([events]), (n_name, events_name))


def validate_trial_dict(name: str, trial: Any) -> Counts:
    """Return the counts in `trial`, a mapping with exactly COUNT_KEYS. Errors call it `name`."""
    if not isinstance(trial, Mapping) or set(trial) != set(COUNT_KEYS):
        raise ValueError(f"{name} must be a dict of {', '.join(COUNT_KEYS)}, got {trial!r:.200}.")
    try:
        return validate_trial(**trial)
    except ValueError as error:
        raise ValueError(f"In {name}, {error}") from None


def validate_trials(trials: Any) -> dict[str, Counts]:
    """Return each trial's counts, keyed by the trial's name."""
    if not isinstance(trials, Mapping) or not trials:
        raise ValueError(
            "trials must be a non-empty dict of each trial's four counts, as counts.read_table "
            f"returns, got {trials!r:.80}."
        )
    if len(trials) > MAX_POOLED_TRIALS:
        raise ValueError(
            f"trials must have at most {MAX_POOLED_TRIALS} entries, got {len(trials):,}."
        )
    return {name: validate_trial_dict(f"trials[{name!r}]", trial) for name, trial in trials.items()}


def validate_options(**options: Any) -> None:
    """Raise ValueError if an option is outside its range in OPTION_RANGES."""
    for name, value in options.items():
        if value is not None or name not in NULLABLE_OPTIONS:
            validate_float(name, value, *OPTION_RANGES[name])
    if options["worthwhile"] == 1:
        raise ValueError(
            "worthwhile must be under 1 if events are bad, or over 1 if they are good, got 1."
        )


def validate_psi(psi: Any) -> Array:
    """Return log odds ratios of any shape as a float64 array."""
    try:
        return np.asarray(psi, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"psi must be a number or an array of numbers, got {psi!r:.80}.") from None
