"""Two arms and a measured outcome, from the means and standard deviations that papers report.

Each arm's mean is taken to be normally distributed, and each arm has its own variance. Under a
flat prior, the posterior of the difference between the true means is then close to

    estimate + standard error * Student's t, on Welch's degrees of freedom (chapter 9).
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from . import verdicts
from ._display import Report, add_repr
from ._export import build_quantile_frame
from ._formatting import format_odds, format_quantiles, join_interval, percent
from ._numerics import INTERVAL_QUANTILES
from ._typing import Array
from ._validation import MAX_COUNT, validate_float, validate_int
from .quadrature import Distribution, log_integral, log_normal, zoom

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Result", "analyse"]

DEFAULT_EFFECT_SCALE = 0.5**0.5  # for log_bf10, in sds; no verdict or printout uses it
MIN_RELIABLE_N = 10
MAX_MAGNITUDE = 1e50  # of any measurement; its fourth power must not overflow float64
SINH_POINTS = np.sinh(np.linspace(-12, 12, 8001))  # dense near 0, and sparse in the tails
MIN_LOG_G = -10  # the prior of log g is negligible below this
LOG_G_MARGIN = 40  # the integral extends this far beyond the maximum-likelihood log g


class ArmSummary(NamedTuple):
    """One arm's measurements, as a paper reports them."""

    mean: float
    sd: float
    n: int


class WelchPosterior(NamedTuple):
    """The posterior under a flat prior."""

    estimate: float
    standard_error: float
    degrees_of_freedom: float

    def cdf(self, difference: float) -> float:
        """Return the posterior probability that the true difference is below `difference`."""
        t = (difference - self.estimate) / self.standard_error
        return float(special.stdtr(self.degrees_of_freedom, t))

    def quantiles(self, levels: ArrayLike) -> Array:
        """Return the difference at each cumulative probability in `levels`."""
        t = special.stdtrit(self.degrees_of_freedom, levels)
        return self.estimate + self.standard_error * t


def _apply_normal_prior(welch: WelchPosterior, sd: float) -> Distribution:
    """Return the posterior under a Normal(0, sd^2) prior: Welch's density times the prior's."""

    def log_density(difference: Array) -> Array:
        t = (difference - welch.estimate) / welch.standard_error
        return _log_t_density(t, welch.degrees_of_freedom) + log_normal(difference, sd)

    # The mass lies near the estimate, near 0, or at a peak between. Put points around each.
    low, peak, high = zoom(log_density, min(0, welch.estimate), max(0, welch.estimate))
    near_peak = peak + (high - low) / 12 * SINH_POINTS  # the span is about 12 sds wide
    near_estimate = welch.estimate + welch.standard_error * SINH_POINTS
    points = np.unique([near_estimate, sd * SINH_POINTS, near_peak])
    return Distribution(points, special.softmax(log_density(points) + np.log(np.gradient(points))))


def _describe_verdict(result: "Result") -> list[str]:
    """Return the verdict's line, then p(negligible) or else a prompt to give `margin`."""
    margin, (low, _, high) = result.margin or 0, result.difference
    texts = format_quantiles(result.difference, thresholds=(0, -margin, margin))
    verdict = "".join(result._verdict)
    first_line = f"Verdict: {verdict}; treatment minus control is {join_interval(texts)}"
    if result.prob_negligible is None:
        ends = (f"{end[1:]} lower" if end[0] == "-" else f"{end} higher" for end in texts[::2])
        return [
            f"{first_line}, or a mean from {' to '.join(ends)}",
            "  To judge the size, give the largest difference that would not matter as margin=.",
        ]
    by_margin = f"by the margin of {margin:g}"
    ruled_out = {
        (True, True): f"a mean that is lower or higher {by_margin}",
        (True, False): f"a mean that is lower {by_margin}, but not one that much higher",
        (False, True): f"a mean that is higher {by_margin}, but not one that much lower",
        (False, False): f"neither side of the margin of {margin:g}",
    }
    return [
        f"{first_line}, which rules out {ruled_out[-margin < low, high < margin]}",
        f"  p(negligible: within {margin:g} of zero) = {percent(result.prob_negligible)}",
    ]


def _build_report(result: "Result") -> Report:
    arms = (f"{arm.mean:g} (sd {arm.sd:g}) in {arm.n:,}" for arm in result.observed)
    prior = f"normal, with estimate_sd={result.estimate_sd:g}" if result.estimate_sd else "flat"
    lines = [
        *_describe_verdict(result),
        "Observed means: {} treated, {} controls".format(*arms),
        "Assumes: independent patients, and means that are normal despite any skew (Welch's t)",
        f"Prior: {prior}",
    ]
    if result._effect_scale:
        odds = format_odds(result.log_bf10, second="exactly none")
        lines.append(f"Bayes factor, with a Cauchy effect_scale={result.effect_scale:.3g}: {odds}")
    small_sample_note = (
        f"An arm has under {MIN_RELIABLE_N} patients, or no spread. Its sd is then poorly known. "
        "If it is too low by chance, the interval and the verdict are both too sure."
    )
    return Report(*lines, notes=[small_sample_note] if result.is_rough else [])


@add_repr(_build_report)
@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The posterior of the difference between two arms' means: treatment minus control.

    Examples
    --------
    >>> result = means.analyse(
    ...     mean_treated=13.6, sd_treated=9.8, n_treated=32,
    ...     mean_control=17.1, sd_control=8.0, n_control=33, margin=2,
    ... )
    >>> round(result.prob_negligible, 2), round(result.prob_below(2), 2)
    (0.24, 0.99)
    """

    difference: Array
    """The 2.5%, 50% and 97.5% posterior quantiles of the difference, in the outcome's units."""
    prob_below: Callable[[float], float]
    """The posterior probability that the difference is below a given value."""
    log_bf10: float
    """The natural log of the Bayes factor for an effect, in either direction, against none."""
    observed: tuple[ArmSummary, ArmSummary]
    """The mean, sd and n of the treated, and of the controls."""
    margin: float | None
    """The largest negligible difference, or None if it was not given."""
    estimate_sd: float | None
    """The sd of the normal prior of the difference, or None if the prior is flat."""
    _effect_scale: float | None = field(kw_only=True)

    @property
    def verdict(self) -> str:
        """Evidence of a lower mean, or of a higher one; or else no clear direction.

        If `margin` was given, no clear direction becomes evidence of no effect, or inconclusive.
        """
        return self._verdict.name

    @property
    def effect_scale(self) -> float:
        """The scale of the Bayes factor's Cauchy prior, or 0.707 if none was given."""
        return self._effect_scale or DEFAULT_EFFECT_SCALE

    @property
    def verdict_margin(self) -> float:
        """The margin that the verdict uses. Raises ValueError if `margin` was not given."""
        if self.margin is None:
            raise ValueError(
                "verdict_margin requires margin=, the largest difference that would not matter, in "
                "the outcome's units."
            )
        return self.margin

    @property
    def prob_negligible(self) -> float | None:
        """The probability that the difference lies within `margin` of zero; None without one."""
        return self.margin and self.prob_below(self.margin) - self.prob_below(-self.margin)

    @property
    def is_rough(self) -> bool:
        """Whether an arm has under 10 patients or an sd of 0, so that Welch's t is unreliable."""
        return any(arm.n < MIN_RELIABLE_N or arm.sd == 0 for arm in self.observed)

    def to_dataframe(self) -> "DataFrame":
        """Return the posterior quantiles as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            The columns `lower`, `median` and `upper` are the 2.5%, 50% and 97.5% quantiles. The one
            row is `difference`.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> result = means.analyse(
        ...     mean_treated=13.6, sd_treated=9.8, n_treated=32,
        ...     mean_control=17.1, sd_control=8.0, n_control=33,
        ... )
        >>> result.to_dataframe().loc["difference"].round(1).tolist()
        [-7.9, -3.5, 0.9]
        """
        return build_quantile_frame({"difference": self.difference})

    @property
    def _verdict(self) -> verdicts.IntervalVerdict:
        low, _, high = self.difference
        return verdicts.classify_interval(low, high, ("a lower mean", "a higher mean"), self.margin)


def analyse(
    *,
    mean_treated: float,
    sd_treated: float,
    n_treated: int,
    mean_control: float,
    sd_control: float,
    n_control: int,
    margin: float | None = None,
    estimate_sd: float | None = None,
    effect_scale: float | None = None,
) -> Result:
    """Return the verdict, interval and Bayes factor for a difference between two arms' means.

    The Bayes factor is Rouder and colleagues' (2009), with Welch's t instead of Student's.

    Parameters
    ----------
    mean_treated : float
        The treated arm's mean, in the outcome's units.
    sd_treated : float
        The standard deviation of the treated patients, not the standard error of the mean.
    n_treated : int
        The number of treated patients, from 2 to 10^9.
    mean_control : float
        The control arm's mean, in the outcome's units.
    sd_control : float
        The standard deviation of the controls, not the standard error of the mean.
    n_control : int
        The number of controls, from 2 to 10^9.
    margin : float, optional
        The largest negligible difference, in the outcome's units. By default, the verdict is on the
        direction alone.
    estimate_sd : float, optional
        The sd of a normal prior on the difference, in the outcome's units, for the interval and the
        verdict. By default, the prior is flat.
    effect_scale : float, optional
        The scale of the Bayes factor's Cauchy prior: half of the effects that it expects are under
        this many standard deviations. It affects nothing else. By default the Bayes factor uses
        0.707, the usual choice, and is not printed.

    Returns
    -------
    Result
        Print it for a summary whose first line is the verdict.

    Raises
    ------
    ValueError
        If an argument is not a number in its range, or both standard deviations are 0.

    Examples
    --------
    >>> means.analyse(
    ...     mean_treated=13.6, sd_treated=9.8, n_treated=32,
    ...     mean_control=17.1, sd_control=8.0, n_control=33,
    ... ).difference.round(1)
    array([-7.9, -3.5,  0.9])
    """
    treated = _validate_arm("treated", mean_treated, sd_treated, n_treated)
    control = _validate_arm("control", mean_control, sd_control, n_control)
    if max(treated.sd, control.sd) < 1 / MAX_MAGNITUDE:
        raise ValueError(
            f"sd_treated or sd_control must be at least {1 / MAX_MAGNITUDE:g}, "
            f"got {treated.sd:g} and {control.sd:g}."
        )
    scale = DEFAULT_EFFECT_SCALE if effect_scale is None else effect_scale
    validate_float("effect_scale", scale, 1e-4, 100)
    for name, size in (("margin", margin), ("estimate_sd", estimate_sd)):
        if size is not None:
            validate_float(name, size, 1 / MAX_MAGNITUDE, MAX_MAGNITUDE)

    estimate = treated.mean - control.mean
    variances = np.array([arm.sd**2 / arm.n for arm in (treated, control)])  # of each mean
    standard_error = np.sqrt(variances.sum())
    degrees_of_freedom = standard_error**4 / np.sum(variances**2 / [treated.n - 1, control.n - 1])
    welch = WelchPosterior(estimate, standard_error, degrees_of_freedom)
    posterior = welch if estimate_sd is None else _apply_normal_prior(welch, estimate_sd)

    effective_n = treated.n * control.n / (treated.n + control.n)
    return Result(
        difference=posterior.quantiles(INTERVAL_QUANTILES),
        prob_below=posterior.cdf,
        log_bf10=_compute_log_bf10(
            estimate / standard_error, degrees_of_freedom, effective_n, scale
        ),
        observed=(treated, control),
        margin=margin,
        estimate_sd=estimate_sd,
        _effect_scale=effect_scale,
    )


def _compute_log_bf10(
    t: float, degrees_of_freedom: float, effective_n: float, effect_scale: float
) -> float:
    """Return the log of the density of `t` with an effect, over its density with none.

    The Cauchy prior is Normal(0, g * effect_scale^2), averaged over g, where 1/g is chi-square on
    one degree of freedom. Given g, an effect only rescales the distribution of t.
    """

    def log_integrand(log_g: Array) -> Array:
        g = np.exp(log_g)
        log_prior = -(np.log(2 * np.pi) + log_g + 1 / g) / 2  # the density of log g
        t_scale = np.sqrt(1 + effective_n * effect_scale**2 * g)
        return log_prior + _log_t_density(t / t_scale, degrees_of_freedom) - np.log(t_scale)

    max_log_g = np.log1p(t**2 / effect_scale**2) + LOG_G_MARGIN
    log_with_effect = log_integral(log_integrand, MIN_LOG_G, max_log_g)
    return float(log_with_effect - _log_t_density(t, degrees_of_freedom))


def _log_t_density(t: Array | float, degrees_of_freedom: float) -> Array:
    """Return the log density of Student's t, up to a constant."""
    return -(degrees_of_freedom + 1) / 2 * np.log1p(t**2 / degrees_of_freedom)


def _validate_arm(arm: str, mean: Any, sd: Any, n: Any) -> ArmSummary:
    return ArmSummary(
        validate_float(f"mean_{arm}", mean, -MAX_MAGNITUDE, MAX_MAGNITUDE),
        validate_float(f"sd_{arm}", sd, 0, MAX_MAGNITUDE),
        validate_int(f"n_{arm}", n, 2, MAX_COUNT),
    )
