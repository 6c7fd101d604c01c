"""Format the printouts of `analyse` and `pool`. The first line of each is the verdict.

`Result` and `Pooled` call these functions with the values to print.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .. import verdicts
from .._display import Report, TextTable
from .._formatting import (
    CONFIDENCE_LABEL,
    POSTERIOR_LABEL,
    format_count,
    format_interval,
    format_odds,
    format_percent_changes,
    format_quantiles,
    format_ratio,
    format_ratio_interval,
    format_ratio_quantiles,
    join_interval,
    percent,
)
from .._provenance import Source
from .._typing import Array
from .data import Counts
from .estimate import OddsRatioEstimate, get_ratio_direction

MIN_TRIALS_FOR_SPREAD = 5  # with fewer informative trials, a note warns that tau follows its prior
CONFLICT_SDS = 2.5  # a median beyond this many prior sds conflicts with the prior


def describe_trial(
    estimate: OddsRatioEstimate,
    *,
    observed: Counts,
    rate_treated: Array,
    rate_control: Array,
    risk_difference: Array,
    risk_ratio: Array,
    mu_sd: float,
    log_bfs: tuple[float, float, float],
    source: Source | None,
) -> Report:
    """Return the printout of `analyse`. `log_bfs` is (two-sided, fewer events, more events)."""
    rows = [
        ("rate, treated", _format_percentages(rate_treated)),
        ("rate, controls", _format_percentages(rate_control)),
        ("risk difference", _format_percentages(risk_difference)),
        ("risk ratio", format_ratio_interval(risk_ratio, "", thresholds=[1])),
    ]
    two_sided, fewer_events, more_events = map(format_odds, log_bfs)
    bayes_factor_lines = [
        f"Bayes factor, with effect_sd={estimate.effect_sd:g}: {two_sided}",
        f"  if it could only lower the odds: {fewer_events}",
        f"  if it could only raise them: {more_events}",
    ]
    return Report(
        f"Verdict: {_format_verdict(estimate)}",
        *_describe_size(estimate),
        *([str(source)] if source else []),
        f"Observed: {observed.events_treated:,} of {observed.n_treated:,} treated, "
        f"{observed.events_control:,} of {observed.n_control:,} controls",
        f"  {_format_observed_ratio(observed)}",
        TextTable(("estimate", f"median ({POSTERIOR_LABEL})"), rows),
        f"Prior: normal, with estimate_sd={estimate.estimate_sd:g} and mu_sd={mu_sd:g}",
        *(bayes_factor_lines if estimate.has_effect_sd else []),
        notes=find_fisher_conflicts(estimate.odds_ratio, observed),
    )


def find_fisher_conflicts(odds_ratio: Array, observed: Counts) -> Iterator[str]:
    """Yield a note if Fisher's confidence interval and the posterior disagree."""
    low, _, high = observed.odds_ratio
    fisher_excludes_one = high < 1 or low > 1
    posterior_excludes_one = get_ratio_direction(odds_ratio) != 0
    if not low <= odds_ratio[1] <= high:
        yield (
            "The prior and the counts conflict: the prior has pulled the odds ratio outside its "
            "confidence interval. Widen estimate_sd."
        )
    elif posterior_excludes_one and not fisher_excludes_one:
        yield (
            "Fisher's exact confidence interval includes 1, though the posterior interval does "
            "not. The evidence for a direction depends on the method, so treat it as borderline."
        )
    elif fisher_excludes_one and not posterior_excludes_one:
        yield (
            "Fisher's exact confidence interval excludes 1, though the posterior interval does "
            "not. The counts alone show a direction, which the prior has put in doubt."
        )


def describe_pool(
    estimate: OddsRatioEstimate,
    *,
    observed: Sequence[Counts],
    patient_count: int,
    event_count: int,
    spread: Array,
    next_trial: Array,
    common: Array,
    spread_sd: float,
    mu_sd: float,
    log_bf10: float | None,
    harbord_p_value: float | None,
    source: Source | None,
) -> Report:
    """Return the printout of `pool` for two or more trials.

    `log_bf10` and `harbord_p_value` are None if they are not to be printed.
    """
    common_text = format_ratio_interval(common, "", thresholds=[1])
    thresholds = _get_thresholds(estimate)
    rows = [
        ("odds ratio, typical trial", format_ratio_interval(estimate.odds_ratio, "", thresholds)),
        ("odds ratio, new trial", format_ratio_interval(next_trial, "", thresholds=[1])),
        ("odds ratio, if common to all", common_text),
        ("spread of the log odds ratios", format_interval(spread, "")),
    ]
    verdict = _format_verdict(estimate)
    if get_ratio_direction(estimate.odds_ratio) != get_ratio_direction(common):
        verdict += f"; but {common_text} if one effect is common to all"
    is_disagreement = estimate.verdict == verdicts.DISAGREE
    new_low, _, new_high = format_ratio_quantiles(next_trial, thresholds=[1])
    lines: list[str | TextTable] = [
        f"Verdict on the average of {len(observed)} trials: {verdict}; "
        f"{new_low} to {new_high} in a new trial",
        *(_explain_disagreement(harbord_p_value) if is_disagreement else _describe_size(estimate)),
        *([str(source)] if source else []),
        f"Observed: {patient_count:,} patients, {format_count(event_count, 'event')}",
        *_describe_observed_ratios(observed),
        TextTable(("estimate", f"median ({POSTERIOR_LABEL})"), rows),
        f"Prior: normal for the mean, with estimate_sd={estimate.estimate_sd:g}; "
        f"half-normal for the spread, with spread_sd={spread_sd:g}; mu_sd={mu_sd:g}",
    ]
    if log_bf10 is not None:
        odds = format_odds(log_bf10, "a mean effect", "a mean of exactly zero")
        lines.append(f"Bayes factor, with effect_sd={estimate.effect_sd:g}: {odds}")
    return Report(*lines, notes=_find_prior_warnings(estimate, observed, spread, spread_sd))


def _get_thresholds(estimate: OddsRatioEstimate) -> list[float]:
    """Return the odds ratios at which the verdict changes."""
    return [1, estimate.worthwhile, 1 / estimate.worthwhile] if estimate.worthwhile else [1]


def _format_verdict(estimate: OddsRatioEstimate) -> str:
    """Return the verdict and the interval, then `worthwhile` or else the percentage change."""
    interval = format_ratio_interval(estimate.odds_ratio, thresholds=_get_thresholds(estimate))
    verdict = f"{estimate.verdict}{estimate.verdict_detail}; odds ratio {interval}"
    if estimate.verdict == verdicts.DISAGREE:
        return f"{verdict} in the typical trial"
    if estimate.worthwhile:
        return f"{verdict}, where {estimate.worthwhile:.4g} would be worthwhile"
    return f"{verdict}, or odds {format_percent_changes(*estimate.odds_ratio[::2])}"


def _describe_size(estimate: OddsRatioEstimate) -> Iterator[str]:
    """Yield the two probabilities that depend on `worthwhile`, or else a prompt to give it."""
    if not estimate.worthwhile:
        yield "  To judge the size, give the odds ratio of the least useful effect as worthwhile=."
    else:
        benefit_side = "above" if estimate.worthwhile > 1 else "below"
        other_side = "below" if estimate.worthwhile > 1 else "above"
        yield f"  p(benefit: odds ratio {benefit_side} 1) = {percent(estimate.prob_benefit)}"
        probability = percent(estimate.prob_not_worthwhile)
        threshold = f"{estimate.worthwhile:.4g}"
        yield f"  p(not worthwhile: odds ratio {other_side} {threshold}) = {probability}"


def _explain_disagreement(p_value: float | None) -> Iterator[str]:
    """Yield Harbord's p-value if it is significant, and then what to do next."""
    if p_value is not None:
        p_text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        yield f"  Harbord's test for small-study effects has {p_text}."
    yield "  The typical trial leans on the small ones. See plots.funnel before you quote it."


def _format_percentages(proportions: Array) -> str:
    texts = format_quantiles(100 * proportions, thresholds=[0])
    return join_interval((f"{text}%" for text in texts), "")


def _format_observed_ratio(trial: Counts) -> str:
    if trial.is_empty:
        return "no odds ratio: every patient had the same outcome"
    interval = format_ratio_interval(trial.odds_ratio, CONFIDENCE_LABEL, thresholds=[1])
    return f"odds ratio {interval}"


def _describe_observed_ratios(observed: Sequence[Counts]) -> Iterator[str]:
    informative = [trial for trial in observed if not trial.is_empty]
    if len(informative) == 1:
        yield f"  {_format_observed_ratio(informative[0])}"
    elif informative:
        ratios = np.array([trial.cross_product for trial in informative])
        ends = f"{format_ratio(ratios.min())} to {format_ratio(ratios.max())}"
        yield f"  odds ratios from {ends}, and under 1 in {np.sum(ratios < 1)} of {len(ratios)}"
    if empty_count := len(observed) - len(informative):
        empty = format_count(empty_count, "trial")
        yield f"  no odds ratio in {empty}, whose patients all had the same outcome"


def _find_prior_warnings(
    estimate: OddsRatioEstimate, observed: Sequence[Counts], spread: Array, spread_sd: float
) -> Iterator[str]:
    if sum(not trial.is_empty for trial in observed) < MIN_TRIALS_FOR_SPREAD:
        yield "With so few trials, the spread can rest on its prior. Try another spread_sd."
    mean_conflicts = abs(math.log(estimate.odds_ratio[1])) > CONFLICT_SDS * estimate.estimate_sd
    if mean_conflicts or spread[1] > CONFLICT_SDS * spread_sd:
        yield (
            "The priors and the trials conflict: the effects are far larger, or differ far more, "
            "than the priors expect. Widen estimate_sd and spread_sd."
        )
