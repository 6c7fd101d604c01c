"""The dose-response likelihood, and the priors that go with it (chapters 1, 2 and 4).

y ~ Binomial(n, p),   logit p = alpha + beta * x,   at each log dose x
log p(y | alpha, beta) = the sum of  y log p + (n - y) log(1 - p)
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .._numerics import evaluate_in_blocks
from .._typing import Array
from .._validation import validate_float, validate_type
from ..grid.validation import validate_array
from ..quadrature import log_normal
from .background import BACKGROUND_PRIOR, BackgroundPosterior, BetaShapes
from .data import DoseResponse
from .links import LOGIT, Link, get_link
from .validation import validate_background, validate_shapes

INTERCEPT_SD, SLOPE_SCALE = 10.0, 2.5  # of the weak prior, for standardised log doses
CONFLICT_THRESHOLD = 2.5  # in prior standard deviations
MIN_DIRECTION_PROBABILITY = 0.9  # of the slope's sign, to estimate a dose from the curve


def binomial_log_likelihood(z: Array, n: Array, y: Array, link: Link) -> Array:
    """Return chapter 2's sum of logs. `z` has a row per dose and a column per curve."""
    log_p, log_not_p = link.to_log_probabilities(z)
    return y @ log_p + (n - y) @ log_not_p


class Prior(Protocol):
    """The protocol of a prior: any object with a log density over (alpha, beta).

    Examples
    --------
    >>> from scipy import stats
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> prior = stats.multivariate_normal([0, 10], [[4, 10], [10, 100]])
    >>> bioassay.fit(data, prior).background
    True
    """

    def logpdf(self, points: Any, /) -> Any:
        """Return the log density, up to a constant.

        Parameters
        ----------
        points : ndarray
            Pairs of (alpha, beta), shaped (N, 2).

        Returns
        -------
        array_like
            The N log densities.
        """


class FlatPrior:
    """The type of `FLAT`."""

    def logpdf(self, points: Array) -> Array:
        """Return 0 for each (alpha, beta) pair."""
        return np.zeros(np.shape(points)[:-1])

    def __repr__(self) -> str:
        return "the flat prior"


FLAT: Prior = FlatPrior()
"""p(alpha, beta) is constant. It is improper, so some tables have no posterior under it."""


@dataclass(frozen=True)
class WeakPrior:
    """The prior that `weak_prior` returns, for log doses with this mean and sd."""

    centre: float
    dose_sd: float
    sd: float | None

    def logpdf(self, points: ArrayLike) -> Array:
        """Return the log density of each (alpha, beta) pair."""
        alpha, beta = np.asarray(points)[..., 0], np.asarray(points)[..., 1]
        intercept, slope = alpha + beta * self.centre, beta * self.dose_sd
        if self.sd is None:
            log_density = log_normal(intercept, INTERCEPT_SD) + _log_t3(slope, SLOPE_SCALE)
        else:
            log_density = log_normal(intercept, self.sd) + log_normal(slope, self.sd)
        return log_density + np.log(self.dose_sd)  # since d(slope) = dose_sd * d(beta)

    def conflicts_with(self, alpha: float, beta: float) -> bool:
        """Return whether the curve at the mean log dose is in the tail of its normal prior."""
        return abs(alpha + beta * self.centre) > CONFLICT_THRESHOLD * (self.sd or INTERCEPT_SD)

    def __repr__(self) -> str:
        return "the weak prior" if self.sd is None else f"the weak prior with sd={self.sd:g}"


@dataclass(frozen=True)
class ScaledPrior:
    """The prior of (alpha, beta) / factor, up to a constant, where (alpha, beta) has `prior`."""

    prior: Prior
    factor: float

    def logpdf(self, points: Array) -> Array:
        """Return the log density of each (alpha, beta) pair."""
        return self.prior.logpdf(self.factor * points)


def weak_prior(data: DoseResponse, sd: float | None = None) -> Prior:
    """Return a weakly informative prior that is the same in any unit of dose.

    The log odds at the mean of the distinct log doses are Normal(0, 10^2). Their change over one
    standard deviation of those (over one log unit, if there is only one dose) is Student's t, with
    3 degrees of freedom and scale 2.5: that favours a gentle curve, and allows a very steep one.
    Under ``link="probit"``, read probits for log odds.

    Parameters
    ----------
    data : DoseResponse
        The table. Only its doses are used, and never its responses.
    sd : float, optional
        If given, both distributions are Normal(0, sd^2). In log odds, from 0.01 to 1000.

    Returns
    -------
    Prior
        The prior, to pass to `fit`.

    Raises
    ------
    ValueError
        If `data` is not a DoseResponse, or `sd` is out of range.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> bioassay.weak_prior(data, sd=2.5)
    the weak prior with sd=2.5
    """
    validate_data(data)
    sd = None if sd is None else validate_float("sd", sd, 0.01, 1000)
    return WeakPrior(*compute_dose_moments(data), sd)


def validate_level(level: Any) -> float:
    """Return `level` as a float, if it is a probability that a curve reaches at a finite dose."""
    return validate_float("level", level, 1e-9, 1 - 1e-9)


def validate_data(data: Any) -> None:
    """Raise ValueError unless `data` is a DoseResponse."""
    validate_type("data", data, DoseResponse, "use DoseResponse or read_table.")


def _log_t3(x: Array, scale: float) -> Array:
    """Return the log density of Student's t on 3 degrees of freedom."""
    return np.log(2 / (np.pi * np.sqrt(3) * scale)) - 2 * np.log1p((x / scale) ** 2 / 3)


def compute_dose_moments(data: DoseResponse) -> tuple[float, float]:
    """Return the mean and the standard deviation of the distinct log doses."""
    x = data.pooled.x
    return float(x.mean()), float(x.std()) or 1.0


def compute_predictor(alpha: Array, beta: Array, x: Array, data: DoseResponse) -> Array:
    """Return alpha + beta * x, with a row per log dose and a column per curve.

    At zero dose it is -inf, or +inf if the data trend down.
    """
    at_zero_dose = np.inf if data.trends_down else -np.inf
    return np.where(np.isinf(x)[:, None], at_zero_dose, alpha + np.outer(x, beta))


def make_log_dose_function(level: float, link: Link = LOGIT) -> Callable[[Array, Array], Array]:
    """Return the function of alpha and beta that gives the log dose at `level`."""
    z = link.from_probability(validate_level(level))
    return lambda alpha, beta: (z - alpha) / beta


def log_likelihood(
    alpha: ArrayLike,
    beta: ArrayLike,
    data: DoseResponse,
    background: bool | None = None,
    heterogeneity: float = 1,
    *,
    background_prior: BetaShapes = BACKGROUND_PRIOR,
    link: str = "logit",
) -> Array:
    """Return log p(y | alpha, beta), without the binomial coefficients.

    It is the likelihood of one curve, which any runs would share.

    Parameters
    ----------
    alpha : array_like
        Intercepts, in log odds (or probits) at a log dose of 0.
    beta : array_like
        Slopes, in log odds (or probits) per unit of log dose.
    data : DoseResponse
        The table.
    background : bool, optional
        Whether to integrate out a background rate. By default, True if there are controls.
    heterogeneity : float, default 1
        The factor h that divides the dosed groups' log likelihood.
    background_prior : (float, float), default (0.25, 5)
        The shapes of the background rate's Beta prior.
    link : {"logit", "probit"}, default "logit"
        The link function.

    Returns
    -------
    ndarray
        The log likelihood, in the shape to which `alpha` and `beta` broadcast.

    Raises
    ------
    ValueError
        If `alpha` and `beta` do not broadcast together, or another argument is invalid.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> bioassay.log_likelihood([0, -5], 7, data, background=False).round()
    array([-456., -121.])
    """
    validate_data(data)
    validate_background(background)
    alpha, beta = validate_array("alpha", alpha), validate_array("beta", beta)
    try:
        np.broadcast(alpha, beta)
    except ValueError:
        raise ValueError(
            f"alpha and beta must broadcast together, got shapes {alpha.shape} and {beta.shape}."
        ) from None
    if background is None:
        background = data.has_controls
    heterogeneity = validate_float("heterogeneity", heterogeneity, 1e-15, 1e15)
    shapes = validate_shapes(background_prior)
    return compute_log_likelihood(
        alpha, beta, data, background, heterogeneity, shapes, get_link(link)
    )


def compute_log_likelihood(
    alpha: Array,
    beta: Array,
    data: DoseResponse,
    background: bool,
    heterogeneity: float,
    shapes: BetaShapes,
    link: Link,
) -> Array:
    """Return `log_likelihood` for arguments that are already validated."""
    x, n, y = data.pooled

    def evaluate_curves(alpha: Array, beta: Array) -> Array:
        z = alpha + beta * x[:, None]
        if background:
            return BackgroundPosterior(z, data, heterogeneity, shapes, link).integrate()
        return binomial_log_likelihood(z, n, y, link) / heterogeneity

    return evaluate_in_blocks(evaluate_curves, alpha, beta, cost=len(x))


def diagnose_separation(data: DoseResponse) -> str:
    """Return why the likelihood's integral is infinite even with no background, or ""."""
    x, n, y = data.pooled
    responded, not_responded = x[y > 0], x[y < n]
    if responded.size == 0:
        return "no subject responded at any dose"
    if not_responded.size == 0:
        return "every subject responded at every dose"
    if x.size == 1:
        return "there is only one dose"
    if not_responded.max() <= responded.min() or responded.max() <= not_responded.min():
        return "responses and non-responses are separated by dose, so no curve is too steep"
    return ""
