import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.coverage import covers_true_dose
from evidencelab import bioassay
from evidencelab.bioassay import FLAT, DoseResponse, weak_prior
from tests.helpers import designs, oracles, reference
from tests.helpers.fits import fit_weak_prior, get_summary_text, read_example


def make_table(case):
    return DoseResponse(dose=case["dose"], n=case["n"], y=case["y"])


@pytest.mark.parametrize("case", reference.BACKGROUND, ids=lambda case: str(case["y"]))
def test_lethal_doses_match_reference(case):
    fit = bioassay.fit(make_table(case), weak_prior(make_table(case)), heterogeneity=1)
    assert fit.background
    for name, level in (("ld50", 0.5), ("ld10", 0.1)):
        tolerance = 0.005 * np.ptp(case[name])
        assert fit.log_lethal_dose(level) == pytest.approx(case[name], abs=tolerance)


@st.composite
def draw_background_counts(draw):
    """Return n, and increasing counts for the controls and five doses: binomial quantiles."""
    n = int(10 ** draw(st.floats(0.5, 3.5)))
    rate = draw(st.sampled_from([0, 0.01, 0.2, 0.9]))
    p = rate + (1 - rate) * special.expit(np.append(-np.inf, 3 * np.linspace(-1, 1, 5)))
    quantiles = draw(st.lists(st.floats(0.01, 0.99), min_size=6, max_size=6))
    return n, np.sort(stats.binom.ppf(quantiles, n, p))


@settings(max_examples=20)
@given(
    counts=draw_background_counts(),
    curves=st.lists(st.tuples(st.floats(-10, 10), st.floats(-7, 13)), min_size=8, max_size=8),
    shapes=st.sampled_from([(0.25, 5), (1, 1), (0.5, 0.5), (3, 40)]),
)
def test_background_integral_matches_midpoint_rule(counts, curves, shapes):
    (n, y), x = counts, np.linspace(-1, 1, 5)
    data = DoseResponse(log_dose=[-np.inf, *x], n=[n] * 6, y=y)
    alpha, beta = np.transpose(curves)
    edges = np.sin(np.linspace(0, np.pi / 2, 20_001)) ** 8
    prior = stats.beta(*shapes)
    mass = np.where(
        edges[1:] < prior.median(), np.diff(prior.cdf(edges)), -np.diff(prior.sf(edges))
    )
    c = (edges[1:] + edges[:-1])[:, None, None] / 2
    logit = np.column_stack([np.full(8, -np.inf), alpha[:, None] + np.outer(beta, x)])
    log_survival = np.log1p(-c) + special.log_expit(-logit)
    terms = special.xlogy(y, c + (1 - c) * special.expit(logit)) + (n - y) * log_survival
    expected = special.logsumexp(terms.sum(axis=2), b=mass[:, None], axis=0)
    actual = bioassay.log_likelihood(alpha, beta, data, background_prior=shapes)
    assert actual == pytest.approx(expected, abs=0.01)


def test_background_false_sets_rate_to_zero():
    data = make_table(reference.BACKGROUND[0])
    fit = bioassay.fit(data, weak_prior(data), background=False, heterogeneity=1)
    assert fit.lethal_dose(0.1) == pytest.approx([1.7, 2.9, 4.2], abs=0.05)
    assert fit.curves([-np.inf]).max() == 0
    assert "no background rate" in get_summary_text(fit)


def test_summary_warns_of_ignored_controls():
    fit = bioassay.fit(make_table(reference.BACKGROUND[1]), FLAT, background=False)
    assert "set aside, though their background rate biases this fit" in get_summary_text(fit)


def test_flat_prior_summary_reports_zero_background():
    fit = bioassay.fit(read_example("finney71"), FLAT)
    assert not fit.background
    assert "assumed to be exactly zero" in get_summary_text(fit)


def test_background_without_controls():
    data = DoseResponse(dose=[0.01, 0.1, 1, 4, 8, 32], n=[200] * 6, y=[40, 41, 42, 120, 181, 200])
    fit = bioassay.fit(data, weak_prior(data), background=True)
    assert fit.lethal_dose()[1] == pytest.approx(4, rel=0.05)
    assert "rate at zero dose: about 20%" in get_summary_text(fit)


def test_log_density_is_log_likelihood_plus_log_prior():
    data = make_table(reference.BACKGROUND[0])
    fit, alpha, beta = fit_weak_prior(data), np.array([-9.0, -4]), np.array([9.0, 4])
    expected = bioassay.log_likelihood(alpha, beta, data) + fit.prior.logpdf(np.c_[alpha, beta])
    assert expected == pytest.approx(fit.log_density(alpha, beta))


def test_controls_with_no_responses_match_dense_grid():
    data = read_example("finney71")
    fit = fit_weak_prior(data)
    mean, sd, _ = oracles.integrate_dose_response(
        data, fit.prior.logpdf, fit.mean, fit.grid.cov, 121, 12
    )
    assert (fit.mean, fit.sd) == (pytest.approx(mean, rel=2e-3), pytest.approx(sd, rel=5e-3))


@pytest.mark.parametrize("sd", [None, 2.5, 25])
@pytest.mark.parametrize("y", [[0, 0, 50], [50, 45, 0], [0, 50, 50], [0, 0, 0]])
def test_separated_tables_with_controls_have_a_summary(y, sd):
    data = DoseResponse(dose=[0, 0.26, 1.28], n=[50] * 3, y=y)
    assert f"where y = {y[0]} of 50" in get_summary_text(bioassay.fit(data, weak_prior(data, sd)))


def test_small_experiment_ld50_under_default_and_uniform_background_priors():
    data = DoseResponse(dose=[0, 10, 20, 40, 80], n=[5] * 5, y=[0, 1, 2, 3, 5])
    assert get_summary_text(fit_weak_prior(data)).startswith(
        "LD50 as dose: 27 (95% posterior interval 12 to 54)"
    )
    other = bioassay.fit(data, weak_prior(data, sd=10), background_prior=(1, 1))
    assert other.lethal_dose()[1] == pytest.approx(41, abs=0.5)


def test_coverage_of_a_small_experiment():
    """A smoke test: the benchmark measures this on 1,000 tables."""
    rng = np.random.default_rng(0)
    fits = (fit_weak_prior(designs.SMALL.draw(rng)) for _ in range(100))
    assert np.mean([covers_true_dose(fit, designs.SMALL) for fit in fits]) >= 0.86


@pytest.mark.parametrize("shapes", [0.25, (0, 5), (1, 2, 3), ("a", "b")])
def test_invalid_background_prior_raises(shapes):
    with pytest.raises(ValueError, match="background_prior"):
        bioassay.fit(read_example("finney71"), FLAT, background_prior=shapes)
