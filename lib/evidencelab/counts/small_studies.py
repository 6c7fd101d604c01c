"""Harbord's test for small-study effects: whether trial size predicts the result (chapter 10).

    Z / sqrt(V) = intercept + slope * sqrt(V) + error

Z is a trial's score, the observed minus the expected events among the treated, and V is its
hypergeometric variance. If size does not matter, the slope is about the log odds ratio and the
intercept is 0. Student's t tests that intercept.
"""

from collections.abc import Iterable

import numpy as np
from scipy import special

from .data import Counts

MIN_TRIALS = 10
SIGNIFICANCE_LEVEL = 0.05
MIN_RESIDUAL_SD = 0.1  # sampling error alone gives about 1; duplicated or rescaled tables give 0


def compute_score(trial: Counts) -> tuple[float, float]:
    """Return the score Z and its variance V, at an odds ratio of 1."""
    n = trial.n_treated + trial.n_control
    events = trial.events_treated + trial.events_control
    score = trial.events_treated - events * trial.n_treated / n
    variance = trial.n_treated * trial.n_control * events * (n - events) / (n**2 * (n - 1))
    return score, variance


def compute_harbord_p_value(trials: Iterable[Counts]) -> float | None:
    """Return the intercept's two-sided p-value, or None if the test does not apply.

    Trials with V = 0 are excluded. The test does not apply if fewer than MIN_TRIALS remain, if
    they all have the same number of patients or the same V, or if the fit is too close to perfect
    to estimate the error variance.
    """
    informative = [trial for trial in trials if not trial.is_empty]
    sizes = {trial.n_treated + trial.n_control for trial in informative}
    if len(informative) < MIN_TRIALS or len(sizes) == 1:
        return None
    scores, variances = np.array([compute_score(trial) for trial in informative]).T
    x, y = np.sqrt(variances), scores / np.sqrt(variances)
    if np.allclose(x, x[0]):
        return None

    x_centred = x - x.mean()
    x_sum_of_squares = x_centred @ x_centred
    slope = x_centred @ y / x_sum_of_squares
    intercept = y.mean() - slope * x.mean()
    residuals = y - intercept - slope * x
    degrees_of_freedom = len(x) - 2
    residual_sd = np.sqrt(residuals @ residuals / degrees_of_freedom)
    if residual_sd < MIN_RESIDUAL_SD:
        return None

    standard_error = residual_sd * np.sqrt(1 / len(x) + x.mean() ** 2 / x_sum_of_squares)
    return float(2 * special.stdtr(degrees_of_freedom, -abs(intercept) / standard_error))
