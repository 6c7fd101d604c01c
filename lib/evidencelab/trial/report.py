"""Format the printout of a severity trial's posterior.

`analysis` calls these functions with the values to print.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from .._display import Report
from .._formatting import format_count, format_odds, percent
from .._typing import Array
from .diagnostics import NOTE_LEVEL, FittedArms, find_misfits

CRITICAL_Z = 3.0  # a difference of more than this many standard errors gets a note


def describe_posterior(
    *,
    prob_no_effect: Array | float,
    prob_negligible: Array | float,
    log_bf10: Array | float,
    is_worse: bool,
    observed: str,
    notes: Iterable[str],
) -> Report:
    """Return the printout of `analyse`, `analyse_sums` and `simulate`. Arrays are averaged."""
    lines = [observed] if observed else []
    if is_worse:
        effect_label, null_label, negligible_label = (
            "a benefit",
            "no benefit",
            "little or no benefit",
        )
    else:
        effect_label, null_label, negligible_label = "an effect", "no effect", "negligible"
    evidence = format_odds(float(np.mean(log_bf10)), effect_label, null_label)
    if (trial_count := np.size(log_bf10)) > 1:
        lines.append(f"Averages over {trial_count:,} trials")
        evidence += " (geometric mean)"
    lines += [
        f"p({null_label}): {percent(float(np.mean(prob_no_effect)))}",
        f"p({negligible_label}): {percent(float(np.mean(prob_negligible)))}",
        f"Bayes factor: {evidence}",
    ]
    return Report(*lines, notes=notes)


def describe_scores(arms: FittedArms, known_baseline: bool) -> str:
    """Return a summary of each arm's scores, and of the model's assumptions."""
    lines = [f"Observed difference, treatment minus control: {arms.difference:+z.1f} points"]
    for arm in arms:
        patients = format_count(len(arm.scores), "patient")
        line = f"  {arm.name}: {patients}, mean {arm.scores.mean():.1f}"
        if len(arm.scores) > 1:
            line += f", sd {arm.scores.std(ddof=1):.1f} (the model's is {arm.model_sd:.1f})"
        lines.append(line)
    baseline = "a baseline of 50" if known_baseline else "an unknown baseline"
    lines.append(f"Assumes: Beta scores of that spread, {baseline}, and no harm")
    return "\n".join(lines)


def find_doubtful_assumptions(arms: FittedArms, known_baseline: bool) -> Iterator[str]:
    """Yield a note for each assumption that the scores put in doubt."""
    control_se, treated_se = (arm.model_sd / len(arm.scores) ** 0.5 for arm in arms)
    if arms.difference > CRITICAL_Z * np.hypot(control_se, treated_se):
        yield "The treated clearly did worse. This model has no harm: use means.analyse."
    if known_baseline and abs(arms.control.scores.mean() - 50) > CRITICAL_Z * control_se:
        yield "The controls are not centred on 50, as known_baseline assumes."
    if misfit := next(find_misfits(arms, NOTE_LEVEL), None):
        yield f"The model is in doubt: {misfit}. Compare means.analyse."
