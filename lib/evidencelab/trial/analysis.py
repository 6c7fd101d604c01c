"""The posterior for one trial's scores, or for many trials' sums (chapter 6)."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from .. import interpolation
from .._display import Report, add_repr
from .._export import build_frame
from .._typing import Array
from . import diagnostics, report, validation
from .exact import compute_log_bayes_factor
from .model import BASELINE, PRIOR, Prior, logit_sum

if TYPE_CHECKING:
    from pandas import DataFrame

TIE_TOLERANCE = 1e-9  # arms that differ by less than this differ only by rounding
MAX_SUM_SPAN = 12  # times sqrt(n): the widest range of sums that one interpolation covers
LOG_BF_TOLERANCE = 1e-5  # the interpolation error allowed in log BF10
ROUNDING_PER_PATIENT = 2e-14  # the error that float64 rounding adds to log BF10


def _build_report(result: "Result") -> Report:
    return report.describe_posterior(
        prob_no_effect=result.prob_no_effect,
        prob_negligible=result.prob_negligible,
        log_bf10=result.log_bf10,
        is_worse=result.worse,
        observed=result.observed,
        notes=result.notes,
    )


@add_repr(_build_report)
@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The posterior: numbers for one trial, or arrays with one entry for each trial.

    Examples
    --------
    >>> trial.analyse_sums(1000, control=0, treated=0)
    p(no effect): 96.2%
    p(negligible): 99.0%
    Bayes factor: 6.3 to 1 for no effect
    """

    prob_no_effect: Any
    """The probability that the effect is exactly zero."""
    prob_negligible: Any
    """The probability that the effect is under the prior's `negligible`, zero included."""
    log_bf10: Any
    """The natural log of the Bayes factor for an effect against none."""
    worse: bool = False
    """Whether the treated did worse. The model has no harm, so "no effect" is then "no benefit"."""
    observed: str = ""
    """From `analyse`: a summary of the scores and of the model's assumptions."""
    notes: tuple[str, ...] = ()
    """From `analyse`: any assumption that the scores put in doubt."""

    def to_dataframe(self) -> "DataFrame":
        """Return the probabilities and the Bayes factor as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row for each `trial`, numbered from 0, with the columns `prob_no_effect`,
            `prob_negligible` and `log_bf10`.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> frame = trial.analyse_sums(100, [0, 0], [0, -30]).to_dataframe()
        >>> frame["prob_no_effect"].round(2).tolist()
        [0.91, 0.19]
        """
        names = "prob_no_effect", "prob_negligible", "log_bf10"
        return build_frame({name: np.ravel(getattr(self, name)) for name in names}).rename_axis(
            "trial"
        )


def analyse(
    *, control: ArrayLike, treated: ArrayLike, known_baseline: bool = False, prior: Prior = PRIOR
) -> Result:
    """Return the posterior from one trial's scores.

    The model is the book's: scores have concentration 8.1269, and the drug cannot do harm. For
    scores of any other kind, use `means.analyse`.

    Parameters
    ----------
    control, treated : array_like
        One score for each patient, in points strictly between 0 and 100. The arms may differ in
        size.
    known_baseline : bool, default False
        Whether the control arm's mode is known to be 50 points. If so, that arm does not enter the
        Bayes factor. Otherwise its mode has a uniform prior.
    prior : Prior, default PRIOR
        The prior on the effect.

    Returns
    -------
    Result
        The posterior, with a summary of the scores and notes on any doubtful assumption.

    Raises
    ------
    ValueError
        If a score is out of range, the model could not have produced the scores, or an option has
        the wrong type.

    Examples
    --------
    >>> control, treated = [62, 45, 51, 38], [30, 44, 21, 35]
    >>> result = trial.analyse(control=control, treated=treated)
    >>> print(f"{result.prob_no_effect:.2f}")
    0.71
    """
    arms = diagnostics.validate_arms(control, treated)
    sizes = len(arms.control.scores), len(arms.treated.scores)
    sums = logit_sum(control), logit_sum(treated)
    result = analyse_sums(sizes, *sums, known_baseline=known_baseline, prior=prior)
    return replace(
        result,
        worse=result.worse or arms.difference > TIE_TOLERANCE,
        observed=report.describe_scores(arms, known_baseline),
        notes=tuple(report.find_doubtful_assumptions(arms, known_baseline)),
    )


def analyse_sums(
    n_patients: int | tuple[int, int],
    control: ArrayLike,
    treated: ArrayLike,
    *,
    known_baseline: bool = False,
    prior: Prior = PRIOR,
) -> Result:
    """Return the posterior of one trial or of many, from each arm's sum of logits.

    Parameters
    ----------
    n_patients : int or tuple of int
        The size of each arm, or a pair (control, treated), from 1 to 10^9.
    control, treated : array_like
        Each arm's `logit_sum`: two numbers, or two arrays with one entry for each trial.
    known_baseline : bool, default False
        Whether the control arm's mode is known to be 50 points. If so, that arm does not enter the
        Bayes factor. Otherwise its mode has a uniform prior.
    prior : Prior, default PRIOR
        The prior on the effect.

    Returns
    -------
    Result
        The posterior, whose probabilities and Bayes factor have the shape of `treated`.

    Raises
    ------
    ValueError
        If a size is out of range, the shapes differ, a sum is impossible, or an option has the
        wrong type.

    Examples
    --------
    >>> trial.analyse_sums(100, [0, 0], [0, -30]).prob_no_effect.round(2)
    array([0.91, 0.19])
    """
    validation.validate_options(known_baseline, prior)
    sizes, sums = validation.validate_sums(n_patients, control, treated)

    def evaluate_pairs(points: Array) -> Array:
        """Tabulate every pair of the arms' distinct sums, and select the pairs in `points`."""
        unique_sums = [np.unique(row, return_inverse=True) for row in points]
        arms, indices = zip(*unique_sums, strict=True)
        control_sums = None if known_baseline else arms[0]
        tables = compute_log_bayes_factor(control_sums, arms[-1], sizes, prior)
        return tables[:, *indices]

    log_bf10, negligible_if_effect = interpolation.evaluate(
        evaluate_pairs,
        sums[1:] if known_baseline else sums,
        widest=MAX_SUM_SPAN * np.sqrt(min(sizes)),
        tolerance=LOG_BF_TOLERANCE + ROUNDING_PER_PATIENT * max(sizes),
    ).reshape(2, *np.shape(treated))
    prob_no_effect = expit(logit(prior.weights[0]) - log_bf10)
    prob_negligible = prob_no_effect + (1 - prob_no_effect) * negligible_if_effect.clip(0, 1)

    control_logit, treated_logit = sums.mean(axis=1) / sizes
    untreated_logit = logit(BASELINE) if known_baseline else control_logit
    worse = bool(treated_logit > untreated_logit + TIE_TOLERANCE)
    return Result(prob_no_effect, prob_negligible, log_bf10, worse)
