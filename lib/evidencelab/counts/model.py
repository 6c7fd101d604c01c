"""A trial's likelihood for the log odds ratio psi, with the mean log odds mu integrated out.

events_treated ~ Binomial(n_treated, expit(mu + psi/2))
events_control ~ Binomial(n_control, expit(mu - psi/2))
mu ~ Normal(0, mu_sd^2)
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import expit

from .._typing import Array
from ..quadrature import log_integral_near_peak, log_normal, log_probabilities
from .data import Counts
from .validation import validate_psi, validate_trial_dict

MU_SD = 10.0
MAX_LOG_ODDS = 45.0  # no valid counts imply a larger log odds or log odds ratio
PRIOR_HALF_WIDTH_SDS = 8  # a normal prior is negligible beyond this many standard deviations
DEFAULT_KNOT_COUNT = 140
BISECTION_STEPS = 28  # in the search for the peak in mu


class LikelihoodCurve(NamedTuple):
    """A trial's log likelihood in psi, up to a constant, with its approximate peak and sd."""

    log_likelihood: CubicSpline
    peak: float
    sd: float
    log_offset: float  # the constant that was subtracted from the log likelihood


def compute_max_psi(max_prior_sd: float) -> float:
    """Return a bound on abs(psi) for any counts, under priors with sd up to `max_prior_sd`."""
    return MAX_LOG_ODDS + PRIOR_HALF_WIDTH_SDS * max_prior_sd


def log_likelihood(mu: Array, psi: Array, a: Any, b: Any, c: Any, d: Any) -> Array:
    """Return the log likelihood, without the binomial coefficients.

    a and b count the treated with and without the event. c and d count the controls likewise.
    """
    log_p, log_not_p = log_probabilities(mu + psi / 2)  # treated
    log_q, log_not_q = log_probabilities(mu - psi / 2)  # control
    return a * log_p + b * log_not_p + c * log_q + d * log_not_q


def log_curve(psi: ArrayLike, trial: Mapping[str, int]) -> Array:
    """Return one trial's log likelihood at each log odds ratio.

    The mean log odds, mu, is integrated out under the default prior of `analyse`.

    Parameters
    ----------
    psi : array_like
        Natural logs of the odds ratio, treated against control, in any shape.
    trial : dict
        The counts `events_treated`, `n_treated`, `events_control` and `n_control`.

    Returns
    -------
    numpy.ndarray
        The log likelihood without the binomial coefficients, in the shape of `psi`.

    Raises
    ------
    ValueError
        If `psi` is not numeric, `trial` has other keys, or a count is impossible.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> counts.log_curve([-2, -1, 0], bcg["Aronson 1948"]).round(1)
    array([-61.1, -59.8, -61.1])
    """
    observed = validate_trial_dict("trial", trial)
    return _integrate_over_mu(validate_psi(psi), observed.cells, MU_SD)


def build_curves(
    trials: Sequence[Counts],
    max_psi: float,
    mu_sd: float = MU_SD,
    knot_count: int = DEFAULT_KNOT_COUNT,
) -> list[LikelihoodCurve]:
    """Return each trial's curve for abs(psi) <= `max_psi`. The knots are densest at its peak."""
    cells = np.array([trial.cells for trial in trials]).T
    peaks, sds = np.array([trial.normal_approximation for trial in trials]).T
    first, last = np.arcsinh((-max_psi - peaks) / sds), np.arcsinh((max_psi - peaks) / sds)
    psi = peaks + sds * np.sinh(np.linspace(first, last, knot_count))  # a column per trial
    log_likelihoods = _integrate_over_mu(psi, cells, mu_sd)
    log_offsets = log_likelihoods.max(axis=0)
    splines = map(CubicSpline, psi.T, (log_likelihoods - log_offsets).T)
    return list(map(LikelihoodCurve, splines, peaks, sds, log_offsets))


def _integrate_over_mu(psi: Array, cells: Sequence[ArrayLike] | Array, mu_sd: float) -> Array:
    """Return the log of the integral over mu of the likelihood times the prior of mu."""

    def log_joint(mu: Array, psi: Array, *cells: Array) -> Array:
        return log_likelihood(mu, psi, *cells) + log_normal(mu, mu_sd)

    columns = [array.astype(float).ravel() for array in np.broadcast_arrays(psi, *cells)]
    peak, sd = find_peak_in_mu(*columns, mu_sd=mu_sd)
    return log_integral_near_peak(log_joint, peak, sd, *columns).reshape(psi.shape)


def find_peak_in_mu(
    psi: Array, a: Array, b: Array, c: Array, d: Array, *, mu_sd: float
) -> tuple[Array, Array]:
    """Return the mode of mu given psi, by bisection on the slope, and the approximate sd of mu.

    The likelihood increases with mu while the observed events exceed the expected events.
    """
    mu, step = np.zeros_like(psi), MAX_LOG_ODDS + np.abs(psi) / 2
    for _ in range(BISECTION_STEPS):
        p, q = expit(mu + psi / 2), expit(mu - psi / 2)
        slope = a + c - (a + b) * p - (c + d) * q - mu / mu_sd**2
        step = step / 2
        mu = mu + step * np.sign(slope)
    curvature = (a + b) * p * (1 - p) + (c + d) * q * (1 - q) + 1 / mu_sd**2
    return mu, curvature**-0.5
