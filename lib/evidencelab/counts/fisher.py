"""Fisher's exact interval for the odds ratio (a / b) / (c / d) of a two-by-two table."""

import numpy as np
from scipy import optimize

from ..grid import normalise

HALF_WIDTH_SDS = 12  # tables and odds ratios further than this from the observed are negligible
SD_OFFSET = 3  # added to the standard deviation of a cell, to cover small counts
TAIL_PROBABILITY = 0.025


def compute_interval(a: int, b: int, c: int, d: int) -> tuple[float, float]:
    """Return the lower and upper limits of the 95% confidence interval."""
    with np.errstate(divide="ignore"):
        # Swapping the rows inverts the odds ratio, so the upper limit is 1 / a lower limit.
        return _compute_lower_limit(a, b, c, d), 1 / _compute_lower_limit(c, d, a, b)


def _compute_lower_limit(a: int, b: int, c: int, d: int) -> np.float64:
    """Return the odds ratio at which p(first cell >= a) = 2.5%, given the row and column totals.

    SciPy's version sums over every possible table, which is too slow for large counts.
    """
    if a == 0 or d == 0:
        return np.float64(0)
    half_width = round(HALF_WIDTH_SDS * (SD_OFFSET + min(a, b, c, d) ** 0.5))
    shifts = np.arange(-min(a, d, half_width), min(b, c, half_width) + 1)  # added to a and d
    k = shifts[1:].astype(float)
    log_weight_ratios = np.log((b - k + 1) * (c - k + 1)) - np.log((a + k) * (d + k))
    log_weights = np.append(0, log_weight_ratios.cumsum())  # hypergeometric, up to a constant

    def compute_upper_tail(log_odds_ratio: float) -> float:
        return normalise(log_weights + log_odds_ratio * shifts)[shifts >= 0].sum()

    cells = np.array([a, b, c, d]) + 0.5
    estimate, standard_error = np.log(cells) @ [1, -1, -1, 1], np.sqrt(np.sum(1 / cells))
    bracket = estimate - HALF_WIDTH_SDS * standard_error, estimate
    return np.exp(optimize.brentq(lambda psi: compute_upper_tail(psi) - TAIL_PROBABILITY, *bracket))
