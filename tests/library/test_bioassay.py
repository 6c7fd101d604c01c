import ast
import graphlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from evidencelab import bioassay, plots
from evidencelab.bioassay import FLAT, DoseResponse, weak_prior
from tests.helpers import oracles, reference
from tests.helpers.extras import import_or_skip
from tests.helpers.fits import (
    BDA3_LOG_DOSES,
    fit_weak_prior,
    get_summary_text,
    make_bda3_table,
    read_example,
)


@pytest.mark.parametrize("case", reference.DOSE_RESPONSE, ids=lambda case: case["table"])
def test_posterior_matches_reference(case):
    table, multiplier = read_example(case["table"]), case["counts_times"]
    data = DoseResponse(log_dose=table.log_dose, n=table.n * multiplier, y=table.y * multiplier)
    prior = FLAT if case["prior"] == "flat" else stats.multivariate_normal(**case["prior"])
    fit = bioassay.fit(data, prior, heterogeneity=1)
    for name in case.keys() & {"mean", "sd", "mode"}:
        assert np.all(np.abs(getattr(fit, name) - case[name]) < 0.005 * np.array(case["sd"]))
    for name in case.keys() & {"ld50", "ld90"}:
        actual = fit.log_lethal_dose(int(name[2:]) / 100)
        assert actual == pytest.approx(case[name], abs=0.005 * np.ptp(case[name]))
    for name in case.keys() & {"prob_slope_not_positive", "correlation"}:
        assert getattr(fit, name) == pytest.approx(case[name], rel=1e-3)


def test_log_likelihood_matches_aalto_values():
    actual = bioassay.log_likelihood(
        [1.896, -3.6, 0.374], [24.76, 20.04, 6.15], read_example("bda3")
    )
    assert actual == pytest.approx([-8.954344, -23.468325, -6.015096], abs=1e-6)


@settings(max_examples=8)
@given(
    n=st.lists(st.integers(20, 100_000), min_size=6, max_size=6),
    count_quantiles=st.lists(st.floats(0.05, 0.95), min_size=6, max_size=6),
    slope=st.floats(2, 4) | st.floats(-4, -2),
    log10_dose_scale=st.floats(-2, 1),
    dose_centre=st.floats(-20, 20),
)
def test_posterior_matches_dense_grid(n, count_quantiles, slope, log10_dose_scale, dose_centre):
    z = np.linspace(-1, 1, 6)
    y = stats.binom.ppf(count_quantiles, n, special.expit(slope * z + 0.5))
    data = DoseResponse(log_dose=z * 10**log10_dose_scale + dose_centre, n=n, y=y)
    fit = bioassay.fit(data, FLAT, heterogeneity=1)
    mean, sd, ld50_cdf = oracles.integrate_dose_response(data, FLAT.logpdf, fit.mean, fit.grid.cov)
    assert np.abs((fit.mean - mean) / sd).max() < 1e-3
    assert fit.sd == pytest.approx(sd, rel=1e-3)
    probabilities = [ld50_cdf(t, np.sign(slope)) for t in fit.log_lethal_dose()]
    assert probabilities == pytest.approx([0.025, 0.5, 0.975], abs=0.005)


def test_background_fit_matches_dense_grid_and_complement():
    data = DoseResponse(dose=[0, 1, 2, 4, 8], n=[60] * 5, y=[12, 18, 29, 47, 57])
    fit = fit_weak_prior(data)
    mean, sd, _ = oracles.integrate_dose_response(
        data, fit.prior.logpdf, fit.mean, fit.grid.cov, 121, 15
    )
    assert fit.mean == pytest.approx(mean, rel=2e-3)
    assert fit.sd == pytest.approx(sd, rel=5e-3)
    mirror = fit_weak_prior(DoseResponse(dose=data.dose, n=data.n, y=data.n - data.y))
    assert mirror.log_lethal_dose(0.1) == pytest.approx(fit.log_lethal_dose(0.9), abs=1e-3)
    assert fit.curves([-np.inf]).mean() == pytest.approx(0.22, abs=0.03)
    assert "binomial model" not in get_summary_text(fit)


def test_lethal_dose_from_one_large_group_follows_slope_prior():
    data = DoseResponse(log_dose=[0], n=[10**8], y=[3 * 10**7])
    slope = stats.t(3, scale=2.5).ppf([0.9875, 0.75, 0.5125])  # quantiles of its positive half
    assert fit_weak_prior(data).log_lethal_dose() == pytest.approx(
        -special.logit(0.3) / slope, rel=0.01
    )


@pytest.mark.filterwarnings("ignore:PyMC not installed")
def test_preliz_prior():
    preliz = import_or_skip("preliz")

    fit = bioassay.fit(read_example("bda3"), preliz.MvNormal([0, 10], [[4, 10], [10, 100]]))
    assert fit.mean == pytest.approx(reference.DOSE_RESPONSE[1]["mean"], rel=1e-4)


@pytest.mark.parametrize("factor", [1e-12, 1e9])
def test_weak_prior_is_invariant_to_dose_unit(factor):
    data = read_example("irinotecan")
    scaled = DoseResponse(dose=data.dose * factor, n=data.n, y=data.y)
    assert fit_weak_prior(scaled).lethal_dose() / factor == pytest.approx(
        fit_weak_prior(data).lethal_dose(), rel=1e-3
    )


@pytest.mark.parametrize("sd", [None, 2.5])
def test_weak_prior_matches_documented_density(sd):
    data, points = read_example("budworm_male"), np.random.default_rng(0).normal(0, 20, (9, 2))
    centre, dose_sd = data.log_dose.mean(), data.log_dose.std()
    log_intercept_prior = stats.norm(0, sd or 10).logpdf(points @ [1, centre])
    log_slope_prior = (stats.norm(0, sd) if sd else stats.t(3, 0, 2.5)).logpdf(
        points[:, 1] * dose_sd
    )
    assert weak_prior(data, sd).logpdf(points) == pytest.approx(
        log_intercept_prior + log_slope_prior + np.log(dose_sd)
    )


def test_weak_prior_allows_steep_slope():
    data = DoseResponse(dose=[1, 8, 9, 10, 80], n=[40] * 5, y=[0, 2, 20, 38, 40])
    flat = bioassay.fit(data, FLAT).lethal_dose(0.9)
    assert fit_weak_prior(data).lethal_dose(0.9) == pytest.approx(flat, rel=0.02)


def test_posterior_is_invariant_to_row_splitting_and_order():
    split = DoseResponse(
        log_dose=[0.73, -0.05, *BDA3_LOG_DOSES[:3]], n=[5, 2, 5, 5, 3], y=[5, 1, 0, 1, 2]
    )
    assert bioassay.fit(split, FLAT).mean == pytest.approx(reference.DOSE_RESPONSE[0]["mean"])


def test_survivors_give_the_same_ld50():
    fit = bioassay.fit(make_bda3_table([5, 4, 2, 0]), FLAT)
    assert fit.log_lethal_dose() == pytest.approx(reference.DOSE_RESPONSE[0]["ld50"], abs=1e-3)
    assert "curve falls" in get_summary_text(fit)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (make_bda3_table([0, 0, 0, 0]), "no subject responded"),
        (make_bda3_table([5, 5, 5, 5]), "every subject responded"),
        (make_bda3_table([0, 0, 5, 5]), "separated"),
        (make_bda3_table([5, 2, 0, 0]), "separated"),
        (read_example("irinotecan"), "separated"),
        (read_example("selenium"), "background"),
        (DoseResponse(dose=[0, 3, 3], n=[9, 9, 9], y=[0, 2, 4]), "only one dose"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_improper_flat_posterior_raises(data, reason):
    with pytest.raises(ValueError, match=f"{reason}.*weak_prior"):
        bioassay.fit(data, FLAT)


def test_separated_table_under_the_weak_prior():
    fit = fit_weak_prior(make_bda3_table([0, 0, 5, 5]))
    assert -0.30 < fit.log_lethal_dose()[1] < -0.05
    assert "prior sets the slope" in get_summary_text(fit)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, 6, 5]}, r"y\[2\] is 6.*n = 5"),
        ({"y": [0, 1, np.nan, 5]}, r"y\[2\] is nan"),
        ({"y": [0, -1, 3, 5]}, r"y\[1\] is -1"),
        ({"y": [0, 1, 3]}, "lengths 4, 4 and 3"),
        ({"y": [[0], [1], [3], [5]]}, r"shape \(4, 1\)"),
        ({"y": np.ma.masked_equal([0, 1, 3, 5], 3)}, r"y\[2\] is nan"),
        ({"n": [5, 5, 5.5, 5]}, r"n\[2\] is 5.5"),
        ({"log_dose": [0, np.nan, 1, 2]}, r"log_dose\[1\] is nan"),
        ({"log_dose": [-np.inf] * 4}, "0 distinct doses"),
        ({"dose": [1, 2, 3, 4]}, "not both"),
    ],
)
def test_invalid_data_error_names_the_value(change, message):
    with pytest.raises(ValueError, match=message):
        DoseResponse(**{"log_dose": BDA3_LOG_DOSES, "n": [5] * 4, "y": [0, 1, 3, 5]} | change)


def test_invalid_argument_error_names_the_parameter():
    data = read_example("bda3")
    fit = bioassay.fit(data, FLAT)
    for call, message in [
        (lambda: fit.log_lethal_dose(50), "level must be .* got 50"),
        (lambda: fit.log_lethal_dose(quantiles=[2.5]), "2.5"),
        (fit.lethal_dose, "base"),
        (lambda: bioassay.fit(data, "flat"), "prior must have a logpdf"),
        (lambda: bioassay.fit(data, FLAT, background=0.05), "background must be .* got 0.05"),
        (lambda: bioassay.fit(data, FLAT, background=True), "background.*weak_prior"),
        (lambda: bioassay.fit(data, FLAT, heterogeneity=0.5), "heterogeneity must be .* got 0.5"),
        (lambda: bioassay.fit(data, FLAT, heterogeneity="auto"), "heterogeneity.*got 'auto'"),
        (lambda: bioassay.fit(data, FLAT, link="cloglog"), "link.*got 'cloglog'"),
        (lambda: weak_prior(data, sd=0), "sd must be .* got 0"),
        (lambda: bioassay.fit(data, stats.norm([0, 10], [2, 10])), "two-dimensional"),
        (lambda: fit.sample(-1), "size must be a whole number from 0 .* got -1"),
        (lambda: fit.sample(5, seed=-1), "seed must be .* got -1"),
        (lambda: fit.curves([0], size=2.5), "size must be .* got 2.5"),
        (lambda: fit.curves([0], seed="a"), "seed must be .* got 'a'"),
        (lambda: fit.curves([0], run=["A"]), r"run must be one of .* got \['A'\]"),
        (lambda: fit.curves([[0], [1]]), r"log_dose must be .* got shape \(2, 1\)"),
        (lambda: fit.band("low"), "log_dose must be .* got 'low'"),
        (lambda: fit.summary(name=50), "name must be of type str, got int"),
        (lambda: weak_prior([1, 2]), "data must be of type DoseResponse, got list"),
        (lambda: bioassay.log_likelihood([0, 1], [1, 2, 3], data), "alpha and beta must"),
        (lambda: bioassay.log_likelihood(0, 1, data, heterogeneity=0), "heterogeneity must"),
        (lambda: bioassay.compare({"a": fit, "b": 1}), r"fits\['b'\] must be of type Fit, got int"),
        (lambda: bioassay.compare({"a": fit}, "b"), r"reference must be one of \['a'\], got 'b'"),
        (lambda: bioassay.dose_ratio(fit, 1), "reference must be of type Fit, got int"),
        (lambda: plots.fitted(data), "fit must be of type Fit, got DoseResponse"),
        (lambda: plots.curves({"a": data}), r"fits\['a'\] must be of type Fit"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_inputs_are_copied():
    y = np.array([0.0, 1, 3, 5])
    data = make_bda3_table(y)
    y[0] = 5
    assert data.y.tolist() == [0, 1, 3, 5]


def test_package_has_no_import_cycle():
    dependencies = {}
    for path in Path(bioassay.__file__).parent.glob("*.py"):
        dependencies[path.stem] = modules = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == 1:
                modules.update([node.module] if node.module else [a.name for a in node.names])
    order = list(graphlib.TopologicalSorter(dependencies).static_order())  # raises on a cycle
    assert order.index("posterior") < order.index("report") < order.index("fitting")
