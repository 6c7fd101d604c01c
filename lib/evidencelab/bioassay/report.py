"""Format a posterior as text: the lethal dose, then the model, then any warnings as notes."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._display import Report
from .._formatting import (
    POSTERIOR_LABEL,
    format_count,
    format_interval,
    format_list,
    format_quantiles,
    format_ratio_interval,
    join_interval,
    percent,
)
from .._numerics import INTERVAL_QUANTILES
from .._validation import validate_type
from . import model, overdispersion
from .lethal_dose import (
    DoseBound,
    DoseEstimate,
    LethalDose,
    censor_log_doses,
    diagnose_direction,
    estimate_lethal_dose,
    get_direction_probability,
)
from .links import LINKS
from .posterior import Posterior

P_VALUE_THRESHOLD = 0.05  # a posterior predictive p-value
DOSE_FORMAT, LOG_DOSE_FORMAT = "{:,.7g}", "{:.4g}"


def build_summary(fit: Posterior, level: float = 0.5, name: str = "LD") -> Report:
    """Return the report that `Fit.summary` shows."""
    data, dose = fit.data, estimate_lethal_dose(fit, level)
    name = format_dose_name(name, level, [dose])
    notes = list(generate_notes(fit, dose, name))
    if dose is None:
        lines = [notes.pop(0)]
    else:
        lines = [f"{name} as {data.own_scale}: {format_lethal_dose(fit, dose, POSTERIOR_LABEL)}"]
    if isinstance(dose, DoseEstimate):
        posterior = _get_unwidened(fit, dose)
        if dose.differs_from_posterior:
            lines.append(f"  posterior median: {_format_interval(fit, posterior, POSTERIOR_LABEL)}")
        if data.dose is not None:
            lines.append(f"  as {data.scale}: {_format_interval(fit, posterior, in_logs=True)}")
    tested = format_count(len(data.pooled.x), "dose")
    lines += [str(data.source)] if data.source else []
    lines.append(
        f"Observed: {format_count(data.n.sum(), 'subject')}, at {tested}{_describe_controls(fit)}"
    )
    return Report(*lines, *_describe_runs(fit, level, name), *_describe_curve(fit), notes=notes)


def format_lethal_dose(fit: Posterior, dose: LethalDose, label: str = "") -> str:
    """Return a lethal dose with all that must be quoted with it. `label` names its interval."""
    if dose is None:
        return "not estimated"
    if isinstance(dose, DoseBound):
        return _format_bound(fit, dose)
    text = _format_interval(fit, dose, "" if dose.reasons else label)
    if dose.reasons:
        text += format_reasons(dose.reasons)
    elif not dose.has_median:
        text += " (the counts contradict the median)"
    if not fit.sign_is_known:
        probability = percent(get_direction_probability(fit))
        return f"{text}, if the curve {_format_direction(dose)} (probability {probability})"
    return f"{text}; y falls as the dose rises" if dose.falls else text


def format_reasons(reasons: Iterable[str]) -> str:
    """Return the clause that follows a widened interval."""
    return f", widened to allow for {' and '.join(reasons)}"


def _format_direction(dose: DoseEstimate | DoseBound) -> str:
    return "falls" if dose.falls else "rises"


def _format_bound(fit: Posterior, bound: DoseBound) -> str:
    is_above = bound.bracket.high == np.inf
    side = "under" if is_above != bound.falls else "over"
    dose_text = _format_censored_ends(fit)[np.inf if is_above else -np.inf]
    percent = f"{100 * bound.bracket.rate:.{3 if fit.background else 9}g}%"
    return (
        f"{side} {percent} at every dose, so {dose_text} "
        f"if the response {_format_direction(bound)} with dose"
    )


def _format_censored_ends(fit: Posterior, in_logs: bool = False) -> dict[float, str]:
    """Return the text for each infinite end of an interval."""
    ends = fit.data.pooled.x[[0, -1]]
    if in_logs:
        lowest, highest = map(LOG_DOSE_FORMAT.format, ends)
    else:
        lowest, highest = map(DOSE_FORMAT.format, fit.data.to_dose_scale(ends))
    return {-np.inf: f"below {lowest}", np.inf: f"above {highest}"}


def _format_interval(
    fit: Posterior, dose: DoseEstimate, label: str = "", in_logs: bool = False
) -> str:
    """Return the reported interval, rounded as the posterior's is so that the two compare."""
    tested, scale = fit.data.pooled.x, np.asarray if in_logs else fit.data.to_dose_scale
    reported, posterior = scale(np.clip([dose.reported, dose.posterior], tested[0], tested[-1]))
    numbers = format_quantiles(reported, like=posterior)
    low, median, high = map(_format_censored_ends(fit, in_logs).get, dose.reported, numbers)
    if dose.reported[0] == dose.reported[-1]:
        return low
    return join_interval((low, median, high), label) if dose.has_median else f"{low} to {high}"


def _get_unwidened(fit: Posterior, dose: DoseEstimate) -> DoseEstimate:
    return dose._replace(reported=censor_log_doses(fit, dose.posterior), reasons=[])


def generate_notes(fit: Posterior, dose: LethalDose, name: str) -> Iterator[str]:
    """Yield every note that must go with this fit's lethal dose, wherever it is shown."""
    data = fit.data
    if isinstance(dose, DoseEstimate):
        yield from _generate_curve_notes(fit, dose, name)
    else:
        direction = diagnose_direction(fit) or "the slope's sign is not certain"
        reasons = "; ".join(filter(None, [model.diagnose_separation(data), direction]))
        opening = "The curve gives no" if dose else "The data are too weak to estimate the"
        yield f"{opening} {name}: {reasons}."
    if data.has_controls and not fit.background:
        if data.has_background:
            yield "The controls are set aside, though their background rate biases this fit."
        else:
            yield "The background rate is assumed to be exactly zero. weak_prior(data) fits it."
    if data.runs and not fit.has_runs:
        yield "With run_sd=0 the runs share one curve, so intervals may be too narrow."
    if note := " ".join(_describe_misfit(fit)):
        yield note


def _generate_curve_notes(fit: Posterior, dose: DoseEstimate, name: str) -> Iterator[str]:
    if not dose.has_median:
        low, high = map(DOSE_FORMAT.format, fit.data.to_dose_scale(dose.bracket[:2]))
        side = f"above {low}" if dose.posterior[1] < dose.bracket.low else f"below {high}"
        yield f"The counts alone put the {name} {side}, and the curve's median is not."
    if np.isinf(censor_log_doses(fit, dose.posterior)).any():
        interval = format_interval(fit.data.to_dose_scale(dose.posterior), "")
        yield f"By extrapolation beyond the doses tested, the curve gives {interval}."
    if separation := model.diagnose_separation(fit.data):
        yield f"The prior sets the slope: {separation}."
    if isinstance(fit.prior, model.WeakPrior) and fit.prior.conflicts_with(*fit.mean):
        yield (
            "The prior and the data conflict: the curve is steep, and far from the middle of "
            "the doses. Try weak_prior(data, sd=100)."
        )
    if dose.falls:
        prefix, _, _ = _split_name(name)
        yield (
            f"The curve falls: y gets rarer as the dose rises. So the {prefix}50 halves y, "
            f"and the {prefix}90, at level=0.1, leaves a tenth of it. If y counts deaths, "
            "this is no lethal dose at all."
        )


def _describe_misfit(fit: Posterior) -> Iterator[str]:
    """Yield the sentences of one note. Both h and the predictive check test the binomial model."""
    p_value = fit.predictive_p_value
    if fit.scatter > 1 or p_value < P_VALUE_THRESHOLD:
        p_text = "< 0.01" if p_value < 0.01 else f"= {p_value:.2g}"
        causes = "chance, " if p_value >= P_VALUE_THRESHOLD else ""
        causes += "the prior, " if fit.scatter == 1 else ""
        causes += "overdispersion or the curve's shape"
        yield (
            "The counts lie further from the curve than the binomial model expects (posterior "
            f"predictive p {p_text}). The cause may be {causes}: this check can't tell which."
        )
    if fit.heterogeneity > 1:
        yield f"By quasi-likelihood, the log likelihood is divided by h = {fit.heterogeneity:,.2f}."
    elif fit.scatter > 1 and fit.heterogeneity_option is None:
        yield (
            f"The lethal dose shown allows for h = {fit.scatter:,.2f}. With "
            'heterogeneity="estimate", the attributes and bands do too.'
        )
    elif fit.scatter > 1:
        yield "With heterogeneity=1, intervals may be too narrow."


def collect_group_notes(
    fits: Mapping[Any, Posterior], doses: Mapping[Any, LethalDose], name: str
) -> list[str]:
    """Return each note once, after the groups that it applies to."""
    groups_by_note: dict[str, list[str]] = {}
    for group, fit in fits.items():
        notes = list(generate_notes(fit, dose := doses[group], name))
        if isinstance(dose, DoseEstimate) and dose.differs_from_posterior:
            posterior = _format_interval(fit, _get_unwidened(fit, dose), POSTERIOR_LABEL)
            notes.insert(0, f"The posterior median is {posterior}.")
        for note in notes:
            groups_by_note.setdefault(note, []).append(str(group))
    if len(fits) == 1:
        return list(groups_by_note)
    return [f"{'; '.join(groups)}: {note}" for note, groups in groups_by_note.items()]


def format_file_names(fits: Iterable[Posterior]) -> str:
    """Return the distinct files that the fits' tables came from, or "" if there are none."""
    return "; ".join(dict.fromkeys(fit.data.source.name for fit in fits if fit.data.source))


def format_dose_name(name: str, level: float, doses: Collection[LethalDose]) -> str:
    """Return "LC90" from "LC" and level 0.9, or from level 0.1 if the curves fall."""
    validate_type("name", name, str, 'give a label such as "LC50".')
    from_curves = [dose for dose in doses if isinstance(dose, DoseEstimate)]
    falls = {dose.falls for dose in from_curves or doses if dose} or {False}
    percents = {f"{100 * (1 - level if falling else level):g}" for falling in falls}
    if len(percents) > 1:
        raise ValueError(
            f"Some curves rise and some fall, so level={level:g} is not one effect. Count the same "
            "outcome in every group."
        )
    (percent,), (prefix, stated_percent, suffix) = percents, _split_name(name)
    if stated_percent not in ("", percent):
        raise ValueError(f"level={level:g} gives the {prefix}{percent} here, and not the {name}.")
    return prefix + percent + suffix


def _split_name(name: str) -> tuple[str, str, str]:
    """Split "TCID50/ml" into ("TCID", "50", "/ml")."""
    match = re.search(r"\d+(\.\d+)?", name)
    return name.partition(match[0]) if match else (name, "", "")


def _describe_controls(fit: Posterior) -> str:
    n, y = fit.data.controls
    return f" and in controls, where y = {y:,.0f} of {n:,.0f}" if n else ""


def _describe_runs(fit: Posterior, level: float, name: str) -> Iterator[str]:
    """Yield what the interval covers: one experiment, or the typical one of several runs."""
    labels = [str(label) for label in fit.data.runs]
    if not labels:
        yield "The interval is for this one experiment: a repeat on another day may differ"
    elif fit.has_runs:
        yield f"The {name} is the typical run's, from {len(labels)} runs: {format_list(labels)}"
        factor = format_ratio_interval(10**fit.run_spread)
        yield f"  their spread, as a factor in dose: {factor}, with run_sd={fit.run_sd:g}"
        shared = format_lethal_dose(fit.one_curve, estimate_lethal_dose(fit.one_curve, level))
        yield f"  if they shared one curve: {shared}"


def _describe_curve(fit: Posterior) -> Iterator[str]:
    """Yield the model, its slope and background rate, and its goodness of fit."""
    is_builtin_prior = isinstance(fit.prior, model.WeakPrior | model.FlatPrior)
    link = LINKS[fit.link]
    prior_name = fit.prior if is_builtin_prior else "your own prior"
    yield f"{link.curve_name.capitalize()} curve, under {prior_name}"
    slope = fit.grid.quantiles(lambda alpha, beta: beta, INTERVAL_QUANTILES)
    yield f"  slope, in {link.unit_name} per unit of {fit.data.scale}: {format_interval(slope)}"
    if fit.background:
        rate = fit.rate_at_zero_dose
        rate_text = f"about {rate:.0%}"
        if not 0.01 <= rate <= 0.99:
            rate_text = "under 1%" if rate < 0.01 else "over 99%"
        meaning = "falls from it" if fit.data.trends_down else "counts only responses beyond it"
        prior = "Beta({:g}, {:g})".format(*fit.background_prior)
        yield f"  rate at zero dose: {rate_text}, with a {prior} prior; the curve {meaning}"
    else:
        yield "  no background rate"
    goodness_of_fit = overdispersion.compute_goodness_of_fit(fit.curve_tables, fit.background, link)
    if goodness_of_fit:
        chi_square, degrees_of_freedom = goodness_of_fit
        yield (
            f"  Pearson's χ² = {chi_square:,.2f} on {format_count(degrees_of_freedom, 'degree')} "
            "of freedom; Finney's heterogeneity factor, "
            f"χ²/ν = {chi_square / degrees_of_freedom:,.2f}"
        )
