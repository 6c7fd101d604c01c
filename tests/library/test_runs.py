"""Repeats of a bioassay, each with its curve shifted: the model, its summary and its reader."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from evidencelab import bioassay, tables
from evidencelab.bioassay import FLAT, DoseResponse, weak_prior
from tests.helpers import reference
from tests.helpers.designs import RunsDesign
from tests.helpers.fits import fit_weak_prior, get_summary_text, read_example
from tests.helpers.table_reading import run_suggested_calls

COLUMNS = {key: reference.RUNS[1][key] for key in ("dose", "n", "y")}
LABELS = reference.RUNS[1]["run"]
THREE_RUNS = DoseResponse(**COLUMNS, run=LABELS)


@pytest.mark.parametrize("case", reference.RUNS)
def test_runs_posterior_matches_reference(case):
    data = DoseResponse(**{key: case[key] for key in ("dose", "n", "y", "run")})
    fit = bioassay.fit(data, weak_prior(data), heterogeneity=1)
    for name, level in ("ld50", 0.5), ("ld90", 0.9):
        assert fit.log_lethal_dose(level) == pytest.approx(case[name], abs=np.ptp(case[name]) / 200)
    assert fit.run_spread == pytest.approx(case["spread"], abs=np.ptp(case["spread"]) / 100)


@pytest.mark.parametrize("seed", range(3))
def test_random_tables_match_importance_sampling(seed):
    """The shifts are drawn from their prior, so this shares no code with the library."""
    rng, size = np.random.default_rng(seed), 400_000
    data = RunsDesign(2 + seed % 2, 6, 5, 0.15).draw(rng)
    fit = bioassay.fit(data, weak_prior(data), heterogeneity=1)
    ld50, beta = rng.uniform(-0.2, 1.7, size), rng.uniform(0, 20, size)
    shifts = rng.exponential(0.1, size) * rng.normal(size=(len(data.runs), size))
    z = beta * (data.log_dose[:, None] - ld50 - shifts[data.run.astype(int)])
    logs = data.y @ special.log_expit(z) + (data.n - data.y) @ special.log_expit(-z)
    logs += fit.prior.logpdf(np.column_stack([-beta * ld50, beta])) + np.log(beta)
    weights, probabilities = special.softmax(logs), np.array([0.025, 0.5, 0.975])
    cumulative = [weights @ (ld50 < end) for end in fit.log_lethal_dose()]
    standard_error = np.sqrt(probabilities * (1 - probabilities) * (weights @ weights))
    assert standard_error.max() < 0.01 and np.all(
        np.abs(cumulative - probabilities) < 3 * standard_error
    )


def test_posterior_is_invariant_to_log_base_and_row_order():
    order = np.random.default_rng(0).permutation(18)
    columns = {"n": THREE_RUNS.n[order], "y": THREE_RUNS.y[order], "run": THREE_RUNS.run[order]}
    in_ln = fit_weak_prior(
        DoseResponse(log_dose=np.log(THREE_RUNS.dose[order]), base=np.e, **columns)
    )
    assert in_ln.lethal_dose() == pytest.approx(fit_weak_prior(THREE_RUNS).lethal_dose(), rel=0.003)
    assert in_ln.run_spread == pytest.approx(fit_weak_prior(THREE_RUNS).run_spread, rel=0.01)


def test_run_sd_of_zero_is_one_curve():
    shared = bioassay.fit(THREE_RUNS, weak_prior(THREE_RUNS), run_sd=0)
    assert shared.lethal_dose() == pytest.approx(
        fit_weak_prior(DoseResponse(**COLUMNS)).lethal_dose()
    )
    assert not shared.run_spread.any() and "may be too narrow" in get_summary_text(shared)


def test_run_shifts_are_not_overdispersion():
    fit = fit_weak_prior(THREE_RUNS)
    assert fit.heterogeneity == 1 < fit.one_curve.heterogeneity
    assert fit.predictive_p_value > 0.2


def test_ratios_and_bands_allow_for_the_runs():
    fit = fit_weak_prior(THREE_RUNS)
    shared = fit.one_curve.binomial
    assert np.ptp(bioassay.dose_ratio(fit, fit)) > 2 * np.ptp(bioassay.dose_ratio(shared, shared))
    assert np.ptp(fit.band([0.75])) > 2 * np.ptp(shared.band([0.75]))
    assert fit.curves([0.75], run="B").mean() < fit.curves([0.75]).mean() - 0.1


def test_mode_maximises_log_density():
    fit = fit_weak_prior(THREE_RUNS)
    peak = optimize.minimize(lambda v: -fit.log_density(*v), fit.mean, method="Nelder-Mead").x
    assert np.all(np.abs(fit.mode - peak) < 0.01 * fit.sd)


def test_summary_reports_runs_or_single_experiment():
    summary = get_summary_text(fit_weak_prior(read_example("temephos")))
    assert 'from 2 runs: "A", "B"' in summary and "as a factor in dose: 1.19" in summary
    assert "if they shared one curve: 0.00167 (0.00143 to 0.00192)" in summary
    assert "this one experiment" in get_summary_text(fit_weak_prior(read_example("finney71")))


def test_runs_at_slightly_different_doses_do_not_narrow_the_first_line():
    dose, y = [1, 2, 4, 8, 1.1, 2.1, 4.1, 8.1], [0, 3, 14, 40, 3, 13, 36, 48]
    fit = fit_weak_prior(DoseResponse(dose=dose, n=[50] * 8, y=y, run=list("aaaabbbb")))
    assert get_summary_text(fit).startswith("LD50 as dose: 2.0 to 7.5 ")


def integrate_tau(fit):
    """Return tau's quantiles by a dense midpoint rule that shares no code with the library."""
    centre = fit.data.log_dose.mean()
    taus = (np.arange(60) + 0.5) / 60 * 2 * fit.run_spread[2]
    intercepts = fit.mean @ [1, centre] + np.linspace(-0.8, 0.8, 33)  # log odds at the centre
    edges = np.linspace(-5, 5, 401)
    logs = []
    for beta in fit.mean[1] + fit.sd[1] * np.linspace(-4, 4, 9):
        z = (edges[:-1, None] + edges[1:, None]) / 2 + beta * (fit.data.log_dose - centre)
        rows = special.log_expit(z) * fit.data.y + special.log_expit(-z) * (fit.data.n - fit.data.y)
        likelihoods = np.exp(rows.reshape(len(z), len(fit.data.runs), -1).sum(axis=2).T)
        cells = np.diff(
            special.ndtr((edges[:, None] - intercepts) / (beta * taus[:, None, None])), axis=1
        )
        log_prior = fit.prior.logpdf(
            np.column_stack([intercepts - beta * centre, 0 * intercepts + beta])
        )
        logs.append(np.log(likelihoods @ cells).sum(axis=1) + log_prior - taus[:, None] / 0.1)
    cumulative = np.append(0, special.softmax(logs).sum(axis=(0, 2)).cumsum())
    return np.interp([0.025, 0.5, 0.975], cumulative, np.linspace(0, 2 * fit.run_spread[2], 61))


@pytest.mark.parametrize(
    "design", [RunsDesign(50, 25, 5, 0), RunsDesign(50, 25, 5, 0.03), RunsDesign(50, 5, 5, 0.1)]
)
def test_tau_matches_a_dense_integral_with_many_runs(design):
    data = design.draw(np.random.default_rng(1))
    fit = bioassay.fit(data, weak_prior(data), heterogeneity=1)
    expected = integrate_tau(fit)
    assert fit.run_spread == pytest.approx(expected, abs=0.01 * np.ptp(expected))


def test_many_runs_share_one_slope_in_any_row_order():
    data, rng = RunsDesign(12, 25, 5, 0.1).draw(np.random.default_rng(3)), np.random.default_rng(0)
    results = set()
    for order in (rng.permutation(len(data.n)) for _ in range(3)):
        columns = {name: getattr(data, name)[order] for name in ("dose", "n", "y", "run")}
        fit = fit_weak_prior(DoseResponse(**columns))
        results.add((fit.scatter, re.search("χ² = .*", fit.summary())[0]))
    ((_, chi_square),) = results
    assert f"on {72 - 12 - 1} degrees of freedom" in chi_square


@pytest.mark.filterwarnings("error")
def test_a_run_for_each_dose_raises_no_warning():
    data = DoseResponse(dose=2 ** np.arange(8), n=[5] * 8, y=[0, 0, 4, 3, 5, 5, 5, 5], run=range(8))
    assert "from 8 runs" in get_summary_text(fit_weak_prior(data))


def test_the_mode_needs_few_evaluations_of_the_density():
    fit, calls = fit_weak_prior(RunsDesign(20, 25, 5, 0.1).draw(np.random.default_rng(0))), []
    fit.grid.climb(lambda *point: calls.append(point) or fit.log_density(*point))
    assert len(calls) < 30


def test_the_flat_prior_needs_a_run_that_is_not_separated():
    columns = {"dose": [1, 2, 4] * 2, "n": [5] * 6, "run": list("AAABBB")}
    with pytest.raises(ValueError, match="each run by itself is separated"):
        bioassay.fit(DoseResponse(**columns, y=[0, 1, 5, 4, 5, 5]), FLAT)
    assert bioassay.fit(DoseResponse(**columns, y=[1, 3, 4, 0, 5, 5]), FLAT).mean[1] > 0


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("AB", "a label for each"),
        (["A"], "a label for each"),
        ([[1], [2]], "flat list"),
        *(([1, label], "blank or NaN") for label in (np.nan, None, "", pd.NA, pd.NaT)),
    ],
)
def test_invalid_run_labels_raise(run, message):
    with pytest.raises(ValueError, match=message):
        DoseResponse(dose=[1, 2], n=[5, 5], y=[1, 4], run=run)


@pytest.mark.parametrize("header", ["Date", "Run", "batch no.", "Block", "Plate", "Replicate"])
def test_the_reader_finds_runs_and_can_ignore_them(header):
    table = COLUMNS | {header: LABELS}
    assert list(bioassay.read_table(table).runs) == ["A", "B", "C"]
    assert not bioassay.read_table(table, ignore=header).runs


@pytest.mark.parametrize(
    "extra", [{"Tank": LABELS}, {"Vial": LABELS}, {"Date": COLUMNS["dose"]}, {"Date": "1 May"}]
)
def test_containers_and_labels_of_one_dose_are_not_runs(extra):
    assert not bioassay.read_table(COLUMNS | extra).runs


def test_date_column_is_preferred_unless_constant():
    table = COLUMNS | {"Replicate": LABELS, "Date": ["1 May"] * 12 + ["8 May"] * 6}
    assert list(bioassay.read_table(table).runs) == ["1 May", "8 May"]
    assert len(bioassay.read_table(table, run="Replicate").runs) == 3
    strains = bioassay.read_groups(table | {"Strain": ["x"] * 12 + ["y"] * 6})
    assert [list(data.runs) for data in strains.values()] == [["A", "B"], []]


def test_missing_run_label_raises_with_suggested_call(tmp_path):
    path = tmp_path / "assay.csv"
    path.write_text("dose,n,y,run\n1,9,1,A\n2,9,5,A\n4,9,8,\n1,9,2,B\n2,9,7,B\n")
    with pytest.raises(tables.TableError, match="row 4 has no run"):
        bioassay.read_table(path)
    assert [data.runs for data in run_suggested_calls(bioassay.read_table, path)] == [{}]
