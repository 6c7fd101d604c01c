"""Simulated error rates: intervals that exclude the true dose, and false negative verdicts.

The "first line" is the summary at the top of a fit's printed report.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, cast

import numpy as np
from scipy import stats

from benchmarks import small_studies
from benchmarks.report import ResultTable, Row
from evidencelab import bioassay, counts, verdicts
from evidencelab.bioassay.lethal_dose import DoseBound, censor_log_doses, estimate_lethal_dose
from tests.helpers import designs

TABLE_COUNT, TRIAL_COUNT, POOL_COUNT = 1000, 4000, 2000
CUSTOM_PRIOR = stats.multivariate_normal([0, 0], 10**2)
ARM_SIZES = [100, 1000, 10_000, 100_000, 1_000_000]
NEGATIVE_VERDICTS = {verdicts.NO_EFFECT, verdicts.NO_BENEFIT, "evidence of more events"}

type AnyDesign = designs.Design | designs.RunsDesign


def covers_true_dose(fit: bioassay.Fit, design: AnyDesign, level: float = 0.5) -> bool:
    """Return whether the posterior interval contains the true lethal dose at `level`."""
    low, _, high = fit.lethal_dose(level)
    return low < design.lethal_dose(level) < high


def does_first_line_miss(fit: bioassay.Fit, design: AnyDesign, level: float = 0.5) -> bool:
    """Return whether the first line states something that the true dose contradicts."""
    dose, true_log_dose = estimate_lethal_dose(fit, level), np.log10(design.lethal_dose(level))
    if isinstance(dose, DoseBound):
        return bool(
            np.isfinite(censor_log_doses(fit, true_log_dose))
        )  # it excludes every dose tested
    return (
        dose is not None
        and not dose.reported[0] <= censor_log_doses(fit, true_log_dose) <= dose.reported[2]
    )


def generate_fits(design: AnyDesign, prior: Any = None) -> Iterator[bioassay.Fit]:
    rng = np.random.default_rng(0)
    for _ in range(TABLE_COUNT):
        data = design.draw(rng)
        yield bioassay.fit(data, prior or bioassay.weak_prior(data))


def measure_misses(fit: bioassay.Fit, design: AnyDesign, level: float = 0.5) -> tuple[bool, bool]:
    """Return whether the posterior interval misses, and whether the first line does."""
    return not covers_true_dose(fit, design, level), does_first_line_miss(fit, design, level)


def format_proportions(outcomes: Sequence[Sequence[bool]]) -> list[str]:
    return [f"{proportion:.1%}" for proportion in np.mean(outcomes, axis=0)]


def compute_hard_case_row(name: str) -> Row:
    design, level = cast(tuple[AnyDesign, float], designs.HARD_CASES[name])
    outcomes = [
        (*measure_misses(fit, design, level), estimate_lethal_dose(fit, level) is None)
        for fit in generate_fits(design)
    ]
    return name, *format_proportions(outcomes)


def compute_overdispersion_row(design: designs.Design) -> Row:
    pairs = zip(generate_fits(design, CUSTOM_PRIOR), generate_fits(design), strict=True)
    outcomes = [
        [*measure_misses(custom, design), *measure_misses(weak, design)] for custom, weak in pairs
    ]
    name = f"{design.rows} × {design.animals}"
    if design.shared:
        name += ", scatter shared within a dose"
    if design.background:
        name += f", background {design.background:.0%}"
    return name, f"{design.correlation:g}", *format_proportions(outcomes)


def compute_background_row(design: designs.Design) -> Row:
    outcomes = [
        [*measure_misses(fit, design), *measure_misses(fit, design, 0.1)]
        for fit in generate_fits(design)
    ]
    size = f"{design.doses} × {design.animals}, and {design.controls} controls"
    return size, f"{design.slope:g}", f"{design.background:.0%}", *format_proportions(outcomes)


def compute_random_effects_row(design: designs.RunsDesign) -> Row:
    """Each table is also compared with the one before it, as if they were of identical strains."""
    outcomes, differences, previous = [], [], None
    for fit in generate_fits(design):
        outcomes.append((not covers_true_dose(fit.one_curve, design), *measure_misses(fit, design)))
        if previous:
            low, _, high = bioassay.dose_ratio(fit, previous)
            differences.append([not low < 1 < high])
        previous = fit
    size = f"{design.runs} × {design.animals}"
    return (
        size,
        f"{design.slope:g}",
        f"{design.tau:g}",
        *format_proportions(outcomes),
        *format_proportions(differences),
    )


def compute_false_negative_rate(n: int, trial_count: int, repeats: int) -> float:
    """Return the false negative rate of verdicts, when the true odds ratio equals `worthwhile`.

    Each of the `repeats` analyses has `trial_count` trials with `n` patients per arm.
    """
    rng, negative_count = np.random.default_rng([n, trial_count]), 0
    margin: dict[str, Any] = {"worthwhile": 0.9}
    for _ in range(repeats):
        trials: dict[Any, Any] = {
            i: designs.simulate_trial_counts(n, 0.9, rng) for i in range(trial_count)
        }
        result = (
            counts.analyse(**trials[0], **margin)
            if trial_count == 1
            else counts.pool(trials, **margin)
        )
        negative_count += result.verdict in NEGATIVE_VERDICTS
    return negative_count / repeats


def compute_false_negative_row(n: int) -> Row:
    rates = (
        compute_false_negative_rate(n, 1, TRIAL_COUNT),
        compute_false_negative_rate(n, 2, POOL_COUNT),
        compute_false_negative_rate(n, 10, POOL_COUNT),
    )
    return f"{n:,}", *(f"{proportion:.1%}" for proportion in rates)


def generate_tables() -> Iterator[ResultTable]:
    overdispersed = [
        designs.BINOMIAL,
        *designs.OVERDISPERSED,
        designs.OVERDISPERSED_WITH_BACKGROUND,
    ]
    with ProcessPoolExecutor(2) as pool:
        header = ["Design", "Posterior", "First line", "No answer"]
        yield "Misses in hard cases", header, pool.map(compute_hard_case_row, designs.HARD_CASES)
        header = ["Rows per dose × animals", "ρ", "Own prior", "First line"]
        header += ["Weak prior", "First line"]
        yield (
            "Misses when groups scatter",
            header,
            pool.map(compute_overdispersion_row, overdispersed),
        )
        header = ["Doses × animals", "Slope", "Background"]
        header += ["LD50", "First line", "LD10", "First line"]
        yield (
            "Misses with controls",
            header,
            pool.map(compute_background_row, designs.WITH_CONTROLS),
        )
        header = ["Runs × animals", "Slope", "τ", "`run_sd=0`", "Default", "First line"]
        header += ["Strains differ"]
        yield "Misses with runs", header, pool.map(compute_random_effects_row, designs.WITH_RUNS)
        header = ["Patients per arm", "One trial", "2 trials pooled", "10 trials pooled"]
        yield "A worthwhile benefit denied", header, pool.map(compute_false_negative_row, ARM_SIZES)
    yield small_studies.make_table()
