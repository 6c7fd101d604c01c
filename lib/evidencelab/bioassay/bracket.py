"""The tested doses that enclose a lethal dose, from the counts alone (chapter 4).

Each dose's rate is Beta(y + 1/2, n - y + 1/2). If the rate at zero dose is c, a dose reaches the
level q when its rate is c + q (1 - c). Where y falls with dose, it does so when its rate is c q.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from .data import DoseResponse

CERTAINTY_THRESHOLD = 0.975  # the probability at which an inequality is treated as known


class Bracket(NamedTuple):
    """The highest log dose known not to reach `rate`, and the lowest known to pass it."""

    low: float  # -inf if there is none
    high: float  # inf if there is none
    rate: float
    is_one_sided: bool  # whether all doses are known to be on the same side of `rate`

    def excludes(self, log_dose: float) -> bool:
        """Return whether `log_dose` is outside the bracket. Ends that cross exclude nothing."""
        return self.low < self.high and not self.low <= log_dose <= self.high


def find_bracket(
    data: DoseResponse, level: float, falls: bool, zero_dose_rate: float | None
) -> Bracket:
    """Bracket the dose at `level`. `zero_dose_rate` is c, or None if there is no background."""
    c = float(falls) if zero_dose_rate is None else zero_dose_rate
    rate = c * level if falls else c + level * (1 - c)
    x, n, y = data.pooled
    prob_under = betainc(y + 0.5, n - y + 0.5, rate)
    under, over = x[prob_under >= CERTAINTY_THRESHOLD], x[prob_under <= 1 - CERTAINTY_THRESHOLD]
    before, after = (over, under) if falls else (under, over)
    is_one_sided = 0 < rate < 1 and len(x) in (len(before), len(after))
    return Bracket(before.max(initial=-np.inf), after.min(initial=np.inf), rate, is_one_sided)
