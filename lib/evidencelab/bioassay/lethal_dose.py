"""The lethal dose that a summary reports: the posterior interval, or one that contains it.

The interval is widened to contain that of each alternative model, and the counts' bracket if that
excludes the posterior median. Nothing narrows it. chapters/defaults.md gives the reasons.
"""

from typing import NamedTuple

import numpy as np

from .._formatting import percent
from .._numerics import INTERVAL_QUANTILES
from .._typing import Array
from . import model
from .bracket import Bracket, find_bracket
from .links import LINKS
from .posterior import Posterior

LINK_FREE_LEVELS = (0.1, 0.9)  # between these, logit and probit curves nearly agree


class DoseEstimate(NamedTuple):
    """A lethal dose from the curve. Each array is (low, median, high) in log dose."""

    posterior: Array
    reported: Array  # infinite beyond the doses tested, and NaN for a median that is left out
    reasons: list[str]  # for which the reported interval is wider than the posterior's
    bracket: Bracket
    falls: bool

    @property
    def is_extrapolated(self) -> bool:
        return bool(np.isinf(self.reported).any())

    @property
    def has_median(self) -> bool:
        return not np.isnan(self.reported[1])

    @property
    def differs_from_posterior(self) -> bool:
        return bool(self.reasons) or not self.has_median


class DoseBound(NamedTuple):
    """The result when the direction is unknown: every dose is on one side of `bracket.rate`."""

    bracket: Bracket
    falls: bool  # the direction that the bracket assumes


type LethalDose = DoseEstimate | DoseBound | None


def estimate_lethal_dose(fit: Posterior, level: float) -> LethalDose:
    """Return the lethal dose to report at `level`, or None if the data support no statement."""
    posterior = fit.log_lethal_dose(level)  # first, since it validates level
    if diagnose_direction(fit):
        return _find_bound(fit, level)
    if not fit.sign_is_known and (bound := _find_bound(fit, level)):
        return bound

    intervals = {
        reason: censor_log_doses(fit, _compute_interval(alternative, level, fit.falls))
        for reason, alternative in get_alternatives(fit, level).items()
    }
    low, median, high = censor_log_doses(fit, posterior)
    bracket = find_bracket(fit.data, level, fit.falls, _get_zero_dose_rate(fit))
    if bracket.excludes(posterior[1]):
        intervals["the counts' bracket"], median = np.array([bracket.low, bracket.high]), np.nan
    reasons = [reason for reason, ends in intervals.items() if ends[0] < low or ends[1] > high]
    all_ends = np.array([(low, high), *intervals.values()])
    reported = np.array([all_ends.min(), median, all_ends.max()])
    return DoseEstimate(posterior, reported, reasons, bracket, fit.falls)


def get_alternatives(fit: Posterior, level: float) -> dict[str, Posterior]:
    """Return the other models that the call has not ruled out, keyed by what each allows for."""
    alternatives = {}
    if fit.heterogeneity_option is None and fit.scatter > 1:
        alternatives["overdispersion"] = fit.with_estimated_heterogeneity
    lowest, highest = LINK_FREE_LEVELS
    if not lowest <= round(level, 9) <= highest:
        other = fit.with_other_link
        alternatives[f"a {LINKS[other.link].curve_name} curve"] = other
    return alternatives


def censor_log_doses(fit: Posterior, log_doses: Array) -> Array:
    """Replace log doses below those tested by -inf, and those above by inf."""
    tested = fit.data.pooled.x
    return np.select([log_doses < tested[0], log_doses > tested[-1]], [-np.inf, np.inf], log_doses)


def get_direction_probability(fit: Posterior) -> float:
    """Return the probability that the curve rises, or that it falls if it is taken to."""
    return fit.prob_slope_not_positive if fit.falls else 1 - fit.prob_slope_not_positive


def diagnose_direction(fit: Posterior) -> str:
    """Return why the curve has no direction in which to estimate a dose, or "" if it has one."""
    if get_direction_probability(fit) < model.MIN_DIRECTION_PROBABILITY:
        rising = percent(1 - fit.prob_slope_not_positive)
        return f"the slope's sign is in doubt, with p(beta > 0) = {rising}"
    if fit.data.has_controls and fit.falls != fit.data.trends_down:
        return "the curve fits badly at zero dose, as it runs away from the controls' rate"
    return ""


def _compute_interval(fit: Posterior, level: float, falls: bool) -> Array:
    side = fit.grid.side(-1 if falls else 1)
    return side.quantiles(
        model.make_log_dose_function(level, LINKS[fit.link]), INTERVAL_QUANTILES[::2]
    )


def _find_bound(fit: Posterior, level: float) -> DoseBound | None:
    """With a background, the rate at `level` depends on the direction that is assumed.

    Try the table's trend from the controls, and then the direction with the wider range of rates.
    """
    zero_dose_rate = _get_zero_dose_rate(fit)
    directions = [False]
    if zero_dose_rate is not None:
        directions = [fit.data.trends_down, bool(zero_dose_rate > 0.5)]
    for falls in directions:
        bracket = find_bracket(fit.data, level, falls, zero_dose_rate)
        if not bracket.is_one_sided:
            continue
        if zero_dose_rate is None:
            return DoseBound(bracket, falls)
        # The bracket takes the controls' rate as exact, so the posterior must agree with it.
        censored_value = np.inf if bracket.high == np.inf else -np.inf
        if np.all(censor_log_doses(fit, _compute_interval(fit, level, falls)) == censored_value):
            return DoseBound(bracket, falls)
    return None


def _get_zero_dose_rate(fit: Posterior) -> float | None:
    n, y = fit.data.controls
    if not fit.background:
        return None
    return y / n if n else fit.rate_at_zero_dose
