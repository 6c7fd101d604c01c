"""Time and memory of each public call and its printed report, on small and large inputs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.measurement import measure_peak_memory, time_call
from benchmarks.report import Row
from evidencelab import bioassay, counts, means, tables, trial
from tests.helpers.designs import RunsDesign


def draw_dose_response(dose_count: int, rng: np.random.Generator) -> bioassay.DoseResponse:
    """Draw 20 subjects at each dose and 20 controls, with LD50 10 and a background rate of 5%."""
    dose = np.append(0, np.geomspace(1, 100, dose_count))
    y = rng.binomial(20, 0.05 + 0.95 * dose**2 / (dose**2 + 10**2))
    return bioassay.DoseResponse(dose=dose, n=[20] * len(dose), y=y)


def draw_trials(count: int, rng: np.random.Generator) -> dict[Any, dict[str, int]]:
    n = (10 ** rng.uniform(1.5, 4, count)).astype(int)
    mu, psi = rng.normal(-2.5, 1, count), rng.normal(-0.4, 0.4, count)
    treated, control = rng.binomial(n, expit([mu + psi / 2, mu - psi / 2]))
    names = "events_treated", "n_treated", "events_control", "n_control"
    rows = zip(treated, n, control, n, strict=True)
    return {i: dict(zip(names, row, strict=True)) for i, row in enumerate(rows)}


def fit_with_weak_prior(data: bioassay.DoseResponse) -> bioassay.Fit:
    return bioassay.fit(data, bioassay.weak_prior(data))


def make_calls() -> dict[str, Callable[[], object]]:
    rng, bcg = np.random.default_rng(0), counts.read_table(tables.example("bcg"))
    many_trials, groups = draw_trials(200, rng), [draw_dose_response(6, rng) for _ in range(50)]
    medium_table, large_table = draw_dose_response(200, rng), draw_dose_response(5000, rng)
    tables_with_runs = [
        RunsDesign(count, 25, 5, 0.1).draw(np.random.default_rng(0)) for count in (2, 20, 200)
    ]
    scores = 100 * rng.beta(*trial.beta_shapes(0.5), (2, 10**6))
    huge_trial = {key: 10**6 * count for key, count in bcg["Aronson 1948"].items()}
    arms: dict[str, Any] = {"mean_treated": 1, "sd_treated": 2, "n_treated": 30}
    arms |= {"mean_control": 0, "sd_control": 2, "n_control": 30}
    rows = {"dose": np.tile([1, 2, 4, 8], 25_000), "dead": rng.integers(0, 2, 100_000)}
    review_trials = list(draw_trials(20_000, rng).values())
    review: dict[str, Any] = {key: [row[key] for row in review_trials] for key in review_trials[0]}
    review |= {"outcome": np.repeat(range(100), 200), "study": np.tile(range(200), 100)}
    return {
        "`counts.pool`, 13 trials": lambda: counts.pool(bcg),
        "`counts.pool`, 200 trials": lambda: counts.pool(many_trials),
        "the same, and each trial's own interval": lambda: counts.pool(many_trials).trials,
        "`counts.analyse`, 262 patients": lambda: counts.analyse(**bcg["Aronson 1948"]),
        "`counts.analyse`, 262 million": lambda: counts.analyse(**huge_trial),
        "`bioassay.fit`, 6 doses and controls": lambda: fit_with_weak_prior(groups[0]),
        "`bioassay.fit`, 200 doses and controls": lambda: fit_with_weak_prior(medium_table),
        "`bioassay.fit`, 5,000 doses and controls": lambda: fit_with_weak_prior(large_table),
        **{
            f"`bioassay.fit`, {len(table.runs)} runs of 6 doses": partial(
                fit_with_weak_prior, table
            )
            for table in tables_with_runs
        },
        "`bioassay.compare`, 50 groups and their fits": lambda: bioassay.compare(
            dict(enumerate(map(fit_with_weak_prior, groups)))
        ),
        "`bioassay.read_table`, 16 rows": lambda: bioassay.read_table(tables.example("temephos")),
        "`bioassay.read_table`, 100,000 rows": lambda: bioassay.read_table(rows),
        "`counts.read_table`, 13 trials": lambda: counts.read_table(tables.example("bcg")),
        "`counts.read_groups`, 100 outcomes of 200 trials": lambda: counts.read_groups(review),
        "`means.analyse`": lambda: means.analyse(**arms),
        "`trial.analyse`, 20 patients per arm": lambda: trial.analyse(
            control=scores[0, :20], treated=scores[1, :20]
        ),
        "`trial.analyse`, a million": lambda: trial.analyse(control=scores[0], treated=scores[1]),
    }


def generate_rows(unit_seconds: float) -> Iterator[Row]:
    for name, call in make_calls().items():
        format_result = partial(_format_result, call)
        _, seconds = time_call(format_result, 3)
        yield name, f"{seconds / unit_seconds:.2g}", measure_peak_memory(format_result)


def _format_result(call: Callable[[], object]) -> str:
    return str(call())
