"""The verdict and the probabilities that `Result` and `Pooled` derive from an odds ratio."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from .. import verdicts
from .._typing import Array

DEFAULT_EFFECT_SD = 1.0  # for the Bayes factor attributes; no verdict or printout uses it


@dataclass(frozen=True, eq=False, repr=False)
class OddsRatioEstimate:
    """The posterior of an odds ratio, with the options that its verdict depends on."""

    odds_ratio: Array
    """The odds ratio, treated against control. For several trials, the typical trial's."""
    estimate_sd: float
    """The prior sd of the log odds ratio in the intervals and the verdict."""
    worthwhile: float | None
    """The odds ratio of the smallest effect worth having, or None if it was not given."""
    _effect_sd: float | None = field(kw_only=True)
    _cdf: Callable[[float], float] = field(kw_only=True)  # of the log odds ratio

    @property
    def verdict(self) -> str:
        """Evidence of fewer events, or of more; or else no clear direction.

        If `worthwhile` was given, no clear direction becomes evidence of no effect, evidence of no
        worthwhile benefit, or inconclusive. Pooled trials can also get "the large and the small
        trials disagree".
        """
        return self._verdict.name

    @property
    def verdict_detail(self) -> str:
        """The phrase on the effect's size that is printed after `verdict`, or an empty string."""
        return self._verdict.detail

    @property
    def has_effect_sd(self) -> bool:
        """Whether `effect_sd` was given. The Bayes factors are printed only if it was."""
        return self._effect_sd is not None

    @property
    def effect_sd(self) -> float:
        """The prior sd of the log odds ratio in the Bayes factors, or 1 if none was given."""
        return self._effect_sd or DEFAULT_EFFECT_SD

    @property
    def prob_fewer_events(self) -> float:
        """The probability that the odds ratio is under 1."""
        return float(self._cdf(0))

    @property
    def prob_benefit(self) -> float:
        """The probability that the odds ratio is on the same side of 1 as `worthwhile`.

        Raises ValueError if `worthwhile` was not given.
        """
        events_are_good = self._get_worthwhile("prob_benefit") > 1
        return 1 - self.prob_fewer_events if events_are_good else self.prob_fewer_events

    @property
    def prob_not_worthwhile(self) -> float:
        """The probability that the effect falls short of `worthwhile`.

        Raises ValueError if `worthwhile` was not given.
        """
        worthwhile = self._get_worthwhile("prob_not_worthwhile")
        prob_below = float(self._cdf(np.log(worthwhile)))
        return prob_below if worthwhile > 1 else 1 - prob_below

    @property
    def _verdict(self) -> verdicts.IntervalVerdict:
        low, _, high = np.log(self.odds_ratio)
        effects = "fewer events", "more events"
        if self.worthwhile is None:
            return verdicts.classify_interval(low, high, effects, margin=None)
        benefit = 1 if self.worthwhile > 1 else -1
        return verdicts.classify_interval(low, high, effects, abs(np.log(self.worthwhile)), benefit)

    def _get_worthwhile(self, attribute: str) -> float:
        if self.worthwhile is None:
            raise ValueError(
                f"{attribute} requires worthwhile=, the odds ratio of the smallest effect worth "
                "having: under 1 if events are bad, and over 1 if they are good. For the direction "
                "alone, use prob_fewer_events."
            )
        return self.worthwhile


def get_ratio_direction(ratios: Array) -> int:
    """Return -1 if the interval of `ratios` is under 1, 1 if it is over 1, and otherwise 0."""
    return verdicts.get_direction(*np.log(ratios[::2]))
