import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.coverage import covers_true_dose
from evidencelab import bioassay
from evidencelab.bioassay import FLAT, DoseResponse, weak_prior
from evidencelab.bioassay.links import LOGIT
from evidencelab.bioassay.overdispersion import estimate_heterogeneity
from tests.helpers import designs
from tests.helpers.fits import (
    OVERDISPERSED_TABLE,
    fit_weak_prior,
    get_summary_text,
    make_bda3_table,
    read_example,
)
from tests.helpers.sweeps import sweep


def estimate_factor(data):
    return estimate_heterogeneity([data], False, LOGIT)


@pytest.mark.parametrize("name", ["bda3", "finney71", "budworm_male", "menarche"])
def test_published_tables_are_not_widened(name):
    assert bioassay.fit(read_example(name), FLAT).heterogeneity == 1
    assert fit_weak_prior(read_example(name)).heterogeneity == 1


def test_factor_matches_finney_for_large_counts():
    """Selenium's chi-square is 21.6 on 3 degrees of freedom."""
    factor = 1 + (21.6 / 3 - 1) * (stats.t.ppf(0.975, 3) / 1.96) ** 2
    assert fit_weak_prior(read_example("selenium")).heterogeneity == pytest.approx(factor, rel=0.03)
    assert fit_weak_prior(read_example("bliss_beetles")).heterogeneity == pytest.approx(
        2.0, abs=0.05
    )


def test_interval_width_changes_gradually_with_one_count():
    tables = (
        DoseResponse(dose=[1, 2, 4, 8, 16], n=[20] * 5, y=[2, k, 8, 16, 18]) for k in range(13)
    )
    widths = [np.ptp(fit_weak_prior(data).log_lethal_dose()) for data in tables]
    assert np.abs(np.diff(np.log(widths))).max() < np.log(1.6)


def test_heterogeneity_does_not_downweight_controls():
    rates = fit_weak_prior(read_example("selenium")).curves([-np.inf])
    assert rates.mean() == pytest.approx(2.25 / 146.25, abs=0.005)


def test_heterogeneity_is_equivalent_to_dividing_counts():
    small = read_example("bda3")
    large = DoseResponse(log_dose=small.log_dose, n=7 * small.n, y=7 * small.y)
    assert bioassay.fit(large, FLAT, heterogeneity=7).log_lethal_dose() == pytest.approx(
        bioassay.fit(small, FLAT).log_lethal_dose(), abs=1e-6
    )


def test_summary_reports_heterogeneity():
    fit, binomial = (
        fit_weak_prior(OVERDISPERSED_TABLE),
        bioassay.fit(OVERDISPERSED_TABLE, weak_prior(OVERDISPERSED_TABLE), heterogeneity=1),
    )
    assert fit.heterogeneity > 9
    assert f"the log likelihood is divided by h = {fit.heterogeneity:.2f}" in get_summary_text(fit)
    assert "too narrow" in get_summary_text(binomial)


@pytest.mark.parametrize(
    "prior", [FLAT, stats.multivariate_normal([0, 10], 100)], ids=["flat", "own"]
)
def test_only_the_weak_prior_estimates_h_by_default(prior):
    default, binomial, estimated = (
        bioassay.fit(OVERDISPERSED_TABLE, prior, heterogeneity=h) for h in (None, 1, "estimate")
    )
    assert default.heterogeneity == 1 < estimated.heterogeneity == default.scatter
    assert default.lethal_dose().tolist() == binomial.lethal_dose().tolist()
    assert "widened to allow for overdispersion" in default.summary().splitlines()[0]
    assert "widened" not in get_summary_text(binomial) + get_summary_text(estimated)


def test_flat_posterior_matches_binomial_grid():
    fit = bioassay.fit(make_bda3_table([0, 2, 1, 5]), FLAT)
    alpha, beta = np.meshgrid(np.arange(-10, 10, 0.05), np.arange(-10, 60, 0.02) + 0.01)
    z = alpha[..., None] + beta[..., None] * fit.data.log_dose
    mass = special.softmax(
        special.log_expit(z) @ fit.data.y + special.log_expit(-z) @ (5 - fit.data.y)
    )
    assert fit.prob_slope_not_positive == pytest.approx(mass[beta < 0].sum(), rel=0.005)


def test_one_note_covers_overdispersion_and_the_predictive_check():
    (note,) = bioassay.compare({"one": fit_weak_prior(OVERDISPERSED_TABLE)}).notes
    assert "predictive p < 0.01" in note and "overdispersion or the curve's shape" in note


def test_prior_conflict_is_not_overdispersion():
    fit = bioassay.fit(read_example("budworm_male"), stats.multivariate_normal([0, 1], 0.01))
    assert fit.heterogeneity == 1
    assert "The cause may be the prior" in get_summary_text(fit)


def test_single_outlying_response_is_not_overdispersion():
    data = DoseResponse(dose=[0.03, *designs.DOSES], n=[50] * 7, y=[1, 1, 4, 15, 33, 45, 49])
    assert estimate_factor(data) == 1


def test_zero_variance_doses_do_not_change_factor():
    padded = DoseResponse(
        dose=[1e-3] * 20 + list(OVERDISPERSED_TABLE.dose),
        n=[100] * 26,
        y=[0] * 20 + list(OVERDISPERSED_TABLE.y),
    )
    assert estimate_factor(padded) == pytest.approx(estimate_factor(OVERDISPERSED_TABLE), rel=1e-3)


@settings(max_examples=10)
@given(quantiles=st.lists(st.floats(0.01, 0.99), min_size=6, max_size=6))
def test_factor_is_invariant_to_table_layout(quantiles):
    p = special.expit(5 * np.log10(designs.DOSES / designs.BINOMIAL.ld50))
    counts = stats.betabinom.ppf(quantiles, 100, 9 * p, 9 * (1 - p))  # intraclass correlation 0.1
    data = DoseResponse(dose=designs.DOSES, n=[100] * 6, y=counts)
    dead = np.concatenate([np.arange(100) < y for y in data.y])
    by_animal = DoseResponse(dose=np.repeat(data.dose, 100), n=np.ones(600), y=dead)
    survivors = DoseResponse(dose=1e6 * data.dose[::-1], n=data.n, y=(data.n - data.y)[::-1])
    factor = estimate_factor(data)
    assert estimate_factor(by_animal) == pytest.approx(factor, rel=1e-3)
    assert estimate_factor(survivors) == pytest.approx(factor, rel=1e-3)


def test_bernoulli_rows_are_not_overdispersed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    data = DoseResponse(log_dose=x, n=np.ones(200), y=rng.logistic(size=200) < 4 * x)
    assert estimate_factor(data) == 1


@pytest.mark.parametrize("design", sweep([*designs.OVERDISPERSED, designs.BINOMIAL]), ids=str)
def test_interval_coverage_under_overdispersion(design):
    """A smoke test: the benchmark measures this on 1,000 tables."""
    rng = np.random.default_rng(0)
    coverage = np.mean(
        [covers_true_dose(fit_weak_prior(design.draw(rng)), design) for _ in range(120)]
    )
    assert coverage >= (0.82 if design.correlation else 0.9)
