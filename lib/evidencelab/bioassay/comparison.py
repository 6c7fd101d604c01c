"""Several groups' lethal doses, and their ratios to a reference (chapter 4).

log(ratio) = one group's log lethal dose - the other's, and the two are independent.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr, softmax

from .._display import Report, TextTable, add_repr
from .._export import build_quantile_frame
from .._formatting import POSTERIOR_LABEL, format_interval
from .._numerics import INTERVAL_QUANTILES
from .._typing import Array
from . import model, report, validation
from .fitting import Fit, validate_fit, validate_fits
from .lethal_dose import DoseEstimate, diagnose_direction, estimate_lethal_dose, get_alternatives
from .links import LINKS
from .posterior import Posterior

if TYPE_CHECKING:
    from pandas import DataFrame

NORMAL_SCORES = np.linspace(-3.6, 3.6, 161)  # of a standard normal; they stand for quantiles

# Natural logs of a lethal dose, and the normal score of each.
type ScoredDoses = tuple[Array, Array]


def dose_ratio(fit: Fit, reference: Fit, level: float = 0.5) -> Array:
    """Return posterior quantiles of the ratio of two lethal doses.

    Above 1, the group in `fit` needs the higher dose: it is a resistance ratio, or one over a
    relative potency. The experiments are taken to be independent, and their curves need not be
    parallel.

    Parameters
    ----------
    fit : Fit
        The numerator's fit.
    reference : Fit
        The denominator's fit.
    level : float, default 0.5
        The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.

    Returns
    -------
    ndarray
        The 2.5%, 50% and 97.5% quantiles of the ratio.

    Raises
    ------
    ValueError
        If a fit has no lethal dose or no known base, the units differ, `level` is out of range, or
        the curves have opposite directions and `level` is not 0.5.

    Examples
    --------
    >>> sexes = bioassay.read_groups(tables.example("budworms"))
    >>> fits = {sex: bioassay.fit(sexes[sex], bioassay.FLAT) for sex in sexes}
    >>> bioassay.dose_ratio(fits["female"], fits["male"]).round(2)
    array([1.35, 2.1 , 3.37])
    """
    _validate_comparable(fit, reference, level)
    return _compute_ratio(*(_compute_scores(f, level, f.falls) for f in (fit, reference)))


def _compute_ratio(numerator: ScoredDoses, denominator: ScoredDoses) -> Array:
    (numerator_logs, numerator_scores), (denominator_logs, denominator_scores) = (
        numerator,
        denominator,
    )
    denominator_logs, weights = (
        np.interp(NORMAL_SCORES, denominator_scores, denominator_logs),
        softmax(-(NORMAL_SCORES**2) / 2),
    )
    # p(log ratio < t) is the average, over the denominator, of p(numerator < denominator + t).
    log_ratios = np.interp(NORMAL_SCORES, numerator_scores, numerator_logs) - denominator_logs[::-1]
    cumulative = (
        ndtr(np.interp(log_ratios[:, None] + denominator_logs, numerator_logs, numerator_scores))
        @ weights
    )
    with np.errstate(over="ignore"):
        return np.exp(np.interp(INTERVAL_QUANTILES, cumulative, log_ratios))


@lru_cache(6)  # a comparison reuses those of its reference, under up to three models
def _compute_scores(fit: Posterior, level: float, falls: bool) -> ScoredDoses:
    side = fit.grid.side(-1 if falls else 1)
    log_doses, scores = side.normal_scores(model.make_log_dose_function(level, LINKS[fit.link]))
    return log_doses * np.log(validation.validate_base(fit.data.base)), scores


@add_repr(lambda comparison: comparison._table)
@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each group's lethal dose and its ratio to the reference's, as `compare` returns them.

    Examples
    --------
    >>> sexes = bioassay.read_groups(tables.example("budworms"))
    >>> fits = {sex: bioassay.fit(sexes[sex], bioassay.FLAT) for sex in sexes}
    >>> bioassay.compare(fits).doses["female"].round(1)
    array([ 7. ,  9.9, 14.5])
    """

    doses: Mapping[Any, Array | None]
    """Three posterior quantiles, on the table's own scale. None where the data show no trend."""
    ratios: Mapping[Any, Array | None]
    """Three posterior quantiles. None for the reference, and where either dose is None."""
    reference: Any
    """The group whose lethal dose is the denominator of each ratio."""
    notes: tuple[str, ...]
    """Every warning that a group's own summary has."""
    _table: Report = field(kw_only=True)
    _dose_name: str = field(kw_only=True)

    def to_dataframe(self) -> "DataFrame":
        """Return `doses` and `ratios` as a DataFrame. Unlike the printout, it is never widened.

        Returns
        -------
        pandas.DataFrame
            The columns `lower`, `median` and `upper` are the 2.5%, 50% and 97.5% quantiles. The
            index is (`quantity`, `group`), where a quantity is `ratio`, or `lethal_dose`
            (`log_lethal_dose` for a table of log doses). None becomes NaN.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> sexes = bioassay.read_groups(tables.example("budworms"))
        >>> fits = {sex: bioassay.fit(sexes[sex], bioassay.FLAT) for sex in sexes}
        >>> frame = bioassay.compare(fits).to_dataframe()
        >>> frame.loc["ratio", "female"].round(2).tolist()
        [1.35, 2.1, 3.37]
        """
        rows = {(self._dose_name, group): dose for group, dose in self.doses.items()}
        rows |= {("ratio", group): ratio for group, ratio in self.ratios.items()}
        return build_quantile_frame(rows, ("quantity", "group"))


def compare(
    fits: Mapping[Any, Fit], reference: Any = None, level: float = 0.5, name: str = "LD"
) -> Comparison:
    """Tabulate several groups' lethal doses, and their ratios to a reference group.

    Parameters
    ----------
    fits : dict
        ``{group: fit}``, with all doses on one scale and in one unit.
    reference : hashable, optional
        The group that the others are divided by. By default, the first.
    level : float, default 0.5
        The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.
    name : str, default "LD"
        The label of the dose, such as "LC50", "EC" or "TCID50".

    Returns
    -------
    Comparison
        The doses, ratios and notes. It prints as a table.

    Raises
    ------
    ValueError
        If `fits` is not a dict of comparable fits, `reference` is not one of its keys, or `level`
        is out of range or contradicts `name`.

    Examples
    --------
    >>> sexes = bioassay.read_groups(tables.example("budworms"))
    >>> fits = {sex: bioassay.fit(sexes[sex], bioassay.FLAT) for sex in sexes}
    >>> bioassay.compare(fits, reference="male")
    Medians and 95% posterior intervals, from budworms.csv
    group   LD50 as dose (µg)        ratio to male
    male     4.7 (3.6 to 6.2)                    -
    female  9.9 (7.0 to 14.5)  2.10 (1.35 to 3.37)
    """
    validate_fits(fits)
    if len({(fit.data.dose is None, fit.data.base) for fit in fits.values()}) > 1:
        raise ValueError("The doses in fits are on different scales. Use dose_ratio on each pair.")
    reference = next(iter(fits)) if reference is None else reference
    validation.validate_key("reference", reference, fits)
    estimates = {group: estimate_lethal_dose(fit, level) for group, fit in fits.items()}
    data, name = fits[reference].data, report.format_dose_name(name, level, estimates.values())
    notes = report.collect_group_notes(fits, estimates, name)
    denominator = estimates[reference]
    if len(fits) > 1 and not (data.base and isinstance(denominator, DoseEstimate)):
        notes.append("Ratios need a reference= with a fitted dose, and the base= of any logs.")

    doses: dict[Any, Array | None] = dict.fromkeys(fits)
    ratios, rows = doses.copy(), []
    for group, fit in fits.items():
        ratio_text, estimate = "-", estimates[group]
        if isinstance(estimate, DoseEstimate):
            doses[group] = data.to_dose_scale(estimate.posterior)
            if data.base and isinstance(denominator, DoseEstimate) and group != reference:
                ratios[group] = ratio = dose_ratio(fit, fits[reference], level)
                ratio_text = _format_caveat(estimate, denominator)
                ratio_text += _format_ratio(ratio, (fit, fits[reference]), level)
        rows.append((str(group), report.format_lethal_dose(fit, estimate), ratio_text))

    header = "group", f"{name} as {data.own_scale}", f"ratio to {reference}"
    column_count = 3 if len(fits) > 1 else 2
    files = report.format_file_names(fits.values())
    heading = f"Medians and {POSTERIOR_LABEL}s" + (f", from {files}" if files else "")
    table = Report(
        heading, TextTable(header[:column_count], [row[:column_count] for row in rows]), notes=notes
    )
    dose_name = "log_lethal_dose" if data.dose is None else "lethal_dose"
    return Comparison(doses, ratios, reference, tuple(notes), _table=table, _dose_name=dose_name)


def _format_ratio(ratio: Array, pair: tuple[Fit, Fit], level: float) -> str:
    """Return the ratio as text, widened for the same alternative models as its two doses."""
    alternatives = [get_alternatives(fit, level) for fit in pair]
    low, median, high = ratio
    reasons = []
    for reason in alternatives[0] | alternatives[1]:
        scores = (
            _compute_scores(others.get(reason, fit), level, fit.falls)
            for fit, others in zip(pair, alternatives, strict=True)
        )
        other_low, _, other_high = _compute_ratio(*scores)
        if other_low < ratio[0] or other_high > ratio[2]:
            low, high = min(low, other_low), max(high, other_high)
            reasons.append(reason)
    text = format_interval((low, median, high), "")
    return text + report.format_reasons(reasons) if reasons else text


def _format_caveat(*estimates: DoseEstimate) -> str:
    """Return the prefix for a ratio that depends on the curves' form more than on the data."""
    if not all(estimate.has_median for estimate in estimates):
        return "from the curves alone, "
    return "by extrapolation, " if any(estimate.is_extrapolated for estimate in estimates) else ""


def _validate_comparable(fit: Fit, reference: Fit, level: float) -> None:
    for name, value in (("fit", fit), ("reference", reference)):
        validate_fit(name, value)
        if reason := diagnose_direction(value):
            raise ValueError(f"{name} has no lethal dose to divide: {reason}.")
    model.validate_level(level)
    validation.validate_units(fit.data.unit, reference.data.unit)
    if fit.falls != reference.falls and level != 0.5:
        raise ValueError("One curve rises and one falls. Count the same outcome in both groups.")
