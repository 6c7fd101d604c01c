"""The posterior averaged over all possible null trials, with no simulation (chapter 6)."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from .._display import Report, add_repr, table
from .._export import build_frame
from .analysis import analyse_sums
from .model import BASELINE, PRIOR, Prior
from .sums import sum_distribution

if TYPE_CHECKING:
    from pandas import DataFrame


def _build_report(average: "NullAverage") -> Report:
    return table({"over all null trials": "", "value": ".4f"}, asdict(average).items())


@add_repr(_build_report)
@dataclass(frozen=True, repr=False)
class NullAverage:
    """Averages over every trial in which both arms have mode 50, with the baseline known.

    Examples
    --------
    >>> round(trial.null_average(100).share_where_prob_no_effect_falls, 2)
    0.1
    """

    mean_prob_no_effect: float
    """The mean of p(no effect)."""
    sd_prob_no_effect: float
    """The standard deviation of p(no effect)."""
    mean_prob_negligible: float
    """The mean of p(negligible)."""
    mean_log_odds_no_effect: float
    """The mean of the natural log of the posterior odds of no effect."""
    share_where_prob_no_effect_falls: float
    """The proportion of trials in which p(no effect) is below its prior probability."""

    def to_dataframe(self) -> "DataFrame":
        """Return the averages as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            One row, with a column for each attribute.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> trial.null_average(100).to_dataframe().shape
        (1, 5)
        """
        return build_frame([asdict(self)])


def null_average(n_patients: int, *, prior: Prior = PRIOR) -> NullAverage:
    """Average the posterior over the exact null distribution of the treated arm's sum of logits.

    Parameters
    ----------
    n_patients : int
        The size of each arm, from 1 to 10^9.
    prior : Prior, default PRIOR
        The prior on the effect.

    Returns
    -------
    NullAverage
        The averages when the drug has no effect and the baseline is known.

    Raises
    ------
    ValueError
        If `n_patients` is out of range, or `prior` is not a `Prior`.

    Examples
    --------
    >>> round(trial.null_average(10_000).mean_prob_no_effect, 3)
    0.979
    """
    distribution = sum_distribution(BASELINE, n_patients)
    sums, probabilities = distribution
    result = analyse_sums(n_patients, sums, sums, known_baseline=True, prior=prior)

    mean = probabilities @ result.prob_no_effect
    variance = probabilities @ (result.prob_no_effect - mean) ** 2
    log_odds = special.logit(prior.weights[0]) - result.log_bf10
    # Low sums favour an effect, so p(no effect) falls below the sum at which BF10 is 1.
    neutral_sum = np.interp(0, -result.log_bf10, sums)
    return NullAverage(
        mean_prob_no_effect=float(mean),
        sd_prob_no_effect=float(np.sqrt(variance)),
        mean_prob_negligible=float(min(1, probabilities @ result.prob_negligible)),
        mean_log_odds_no_effect=float(probabilities @ log_odds),
        share_where_prob_no_effect_falls=distribution.cdf(neutral_sum),
    )
