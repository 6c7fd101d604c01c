"""`to_datatree()`: its draws against the exact posterior, and its log likelihood against SciPy."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from evidencelab import bioassay, counts, tables
from evidencelab.counts.rejection import draw_log_concave
from tests.helpers.extras import import_or_skip
from tests.helpers.fits import OVERDISPERSED_TABLE, fit_weak_prior, read_example

DRAW_COUNT = 12_000
LEVELS = np.array([0.025, 0.5, 0.975])
GRID_TOLERANCE = 0.003  # in probability, for the discretisation of the posterior
COLUMNS = "events_treated", "n_treated", "events_control", "n_control"
TRIAL_CELLS = {
    "typical": (9, 135, 23, 140),
    "no events": (0, 30, 0, 60),
    "one empty arm": (0, 50, 9, 50),
    "all events": (12, 12, 10, 10),
    "huge": (4_000_000, 10**8, 5_000_000, 10**8),
}
TRIALS = {name: dict(zip(COLUMNS, cells, strict=True)) for name, cells in TRIAL_CELLS.items()}
SEPARATED_TRIALS = {
    str(cells): dict(zip(COLUMNS, cells, strict=True))
    for cells in [(0, 100, 100, 100), (0, 1, 0, 1), (50, 100, 1, 100)]
}
DOSES, DEATHS = np.array([0, 1, 2, 4, 8]), np.array([3, 6, 13, 22, 28])
REPEATED_DEATHS = np.array([*DEATHS, 3, 8, 15, 25])  # the second run has no controls


@pytest.fixture(scope="module", autouse=True)
def az():
    return import_or_skip("arviz")


def fit_table(deaths, **options):
    run = list("aaaaabbbb") if len(deaths) > len(DOSES) else None
    dose = np.append(DOSES, DOSES[1:])[: len(deaths)]
    data = bioassay.DoseResponse(dose=dose, n=[30] * len(deaths), y=deaths, run=run)
    return bioassay.fit(data, bioassay.weak_prior(data), heterogeneity=1, **options)


FITS = {
    "flat": lambda: bioassay.fit(read_example("bda3"), bioassay.FLAT),
    "background": lambda: fit_table(DEATHS),
    "ignored controls, probit": lambda: fit_table(DEATHS, background=False, link="probit"),
    "falling, probit": lambda: fit_table(30 - DEATHS, link="probit"),
    "runs": lambda: fit_table(REPEATED_DEATHS, background=False),
    "falling runs, shared controls": lambda: fit_table(30 - REPEATED_DEATHS),
}
POOLS = {
    "bcg": lambda: counts.pool(counts.read_table(tables.example("bcg"))),
    "separated, wide priors": lambda: counts.pool(SEPARATED_TRIALS, spread_sd=5, estimate_sd=10),
    "extreme": lambda: counts.pool(TRIALS),
}


@cache
def export_case(name):
    result = (FITS | POOLS)[name]()
    return result, result.to_datatree(DRAW_COUNT, seed=1)


def assert_quantiles_match(draws, expected):
    draws = np.ravel(draws)
    proportions = np.mean(draws[:, None] < expected, axis=0)
    standard_errors = np.sqrt(LEVELS * (1 - LEVELS) / len(draws))
    assert np.all(np.abs(proportions - LEVELS) < 4 * standard_errors + GRID_TOLERANCE), proportions
    assert len(np.unique(draws)) > 0.999 * len(draws)


def assert_replicates_are_binomial(replicates, n, p):
    residuals = (replicates - n * p).sum(axis=(0, 1))
    assert np.all(np.abs(residuals) < 5 * np.sqrt((n * p * (1 - p)).sum(axis=(0, 1))) + 1)


def compute_response_probabilities(fit, tree):
    posterior, constants = tree.posterior.to_dataset(), tree.constant_data
    if fit.has_runs:
        posterior = posterior.sel(run=constants["run"])
    x = constants["log_dose"] - posterior.get("shift", 0)
    z = (posterior["alpha"] + posterior["beta"] * x).where(
        np.isfinite(x), np.inf if fit.falls else -np.inf
    )
    q = (special.ndtr if fit.link == "probit" else special.expit)(z)
    c = posterior.get("background_rate", 0)
    return ((1 - c) * q + (0 if fit.falls else c)).transpose("chain", "draw", ...).values


def compute_arm_probabilities(tree):
    mu, psi = (tree.posterior[name].values[..., None] for name in ("mu", "psi"))
    return special.expit(mu + psi * [0.5, -0.5])


@pytest.mark.parametrize("name", FITS)
def test_fit_draws_have_the_exact_quantiles(name):
    fit, tree = export_case(name)
    frame, posterior = fit.to_dataframe(), tree.posterior
    assert_quantiles_match(-posterior["alpha"] / posterior["beta"], fit.log_lethal_dose())
    for parameter in ("alpha", "beta", "tau")[: 2 + fit.has_runs]:
        assert_quantiles_match(posterior[parameter], frame.loc[parameter].values)


@pytest.mark.parametrize("name", FITS)
def test_fit_log_likelihood_and_replicates_are_binomial(name):
    fit, tree = export_case(name)
    rows, p = tree.constant_data["row"].values, compute_response_probabilities(fit, tree)
    n, y = fit.data.n[rows], fit.data.y[rows]
    assert_array_equal(tree.observed_data["y"], y)
    assert (0 in rows) == (fit.background or name == "flat")
    assert_allclose(tree.log_likelihood["y"], stats.binom.logpmf(y, n, p), rtol=1e-5, atol=1e-8)
    assert_replicates_are_binomial(tree.posterior_predictive["y"].values, n, p)


@pytest.mark.parametrize("name", ["runs", "falling runs, shared controls"])
def test_run_draws_satisfy_steins_identity(name):
    """Under the joint posterior, E[(u - E u) * d log p / du] = -1 for each run's shift u."""
    fit, tree = export_case(name)
    shift, tau, step = tree.posterior["shift"].values, tree.posterior["tau"].values, 1e-6
    shifted = tree.copy(deep=True)
    shifted.posterior["shift"] = tree.posterior["shift"] + step
    y, n = tree.observed_data["y"].values, tree.constant_data["n"].values
    before, after = (
        stats.binom.logpmf(y, n, compute_response_probabilities(fit, t)) for t in (tree, shifted)
    )
    is_in_run = tree.constant_data["run"].values[:, None] == tree.posterior["run"].values
    gradient = (after - before) / step @ is_in_run - shift / tau[..., None] ** 2
    assert_allclose(np.mean(shift * gradient, axis=(0, 1)), -1, atol=0.12)


def test_quasi_likelihood_has_no_log_likelihood():
    fit = fit_weak_prior(OVERDISPERSED_TABLE)
    assert "log_likelihood" not in fit.to_datatree(16).children
    assert "log_likelihood" in fit.binomial.to_datatree(16).children


@pytest.mark.parametrize("name", TRIALS)
def test_single_trial_draws_and_log_likelihood(name):
    result = counts.analyse(**TRIALS[name])
    tree = result.to_datatree(DRAW_COUNT, seed=1)
    p, (events, n) = compute_arm_probabilities(tree), np.reshape(TRIAL_CELLS[name], (2, 2)).T
    assert_quantiles_match(tree.posterior["psi"], np.log(result.odds_ratio))
    assert_quantiles_match(
        tree.posterior["mu"] - tree.posterior["psi"] / 2, special.logit(result.rate_control)
    )
    assert_allclose(tree.log_likelihood["events"], stats.binom.logpmf(events, n, p), atol=1e-5)
    assert_replicates_are_binomial(tree.posterior_predictive["events"].values, n, p)


@pytest.mark.parametrize("name", POOLS)
def test_pool_draws_have_the_exact_quantiles(name):
    pooled, tree = export_case(name)
    assert_quantiles_match(tree.posterior["theta"], np.log(pooled.odds_ratio))
    assert_quantiles_match(tree.posterior["tau"], pooled.spread)
    for trial_name, ratios in pooled.trials.items():
        assert_quantiles_match(tree.posterior["psi"].sel(trial=trial_name), np.log(ratios))


def stack_arms(group, name):
    return np.stack([group[f"{name}_treated"], group[f"{name}_control"]], axis=-1)


def test_pool_mu_draws_satisfy_steins_identity():
    _, tree = export_case("extreme")
    p, mu = compute_arm_probabilities(tree), tree.posterior["mu"].values
    n, events = stack_arms(tree.constant_data, "n"), stack_arms(tree.observed_data, "events")
    gradient = (events - n * p).sum(axis=-1) - mu / 10**2
    assert_allclose(np.mean((mu - mu.mean(axis=(0, 1))) * gradient, axis=(0, 1)), -1, atol=0.1)
    assert_replicates_are_binomial(stack_arms(tree.posterior_predictive, "events"), n, p)


@pytest.mark.parametrize("name", ["typical", "no events", "one empty arm"])
def test_pool_log_likelihood_integrates_out_psi_and_mu(name):
    _, tree = export_case("extreme")
    a, n_treated, c, n_control = TRIAL_CELLS[name]
    z, mu = np.arange(-6, 6, 0.1)[:, None], np.arange(-50, 10, 0.1)
    for index in ({"chain": 0, "draw": 0}, {"chain": 3, "draw": 7}):
        psi = tree.posterior["theta"][index].item() + tree.posterior["tau"][index].item() * z
        density = stats.binom.pmf(a, n_treated, special.expit(mu + psi / 2))
        density *= stats.binom.pmf(c, n_control, special.expit(mu - psi / 2))
        expected = np.log(np.sum(density * stats.norm.pdf(z) * stats.norm.pdf(mu, 0, 10)) * 0.1**2)
        actual = tree.log_likelihood["events"].sel(trial=name)[index].item()
        assert actual == pytest.approx(expected, abs=0.005)


def test_pool_of_one_has_the_posterior_of_analyse():
    pooled = counts.pool({"A": TRIALS["typical"]})
    tree = pooled.to_datatree(DRAW_COUNT, seed=1)
    assert_quantiles_match(tree.posterior["theta"], np.log(pooled.odds_ratio))
    assert_array_equal(tree.posterior["psi"].sel(trial="A"), tree.posterior["theta"])
    assert tree.log_likelihood["events"].dims == ("chain", "draw", "trial", "arm")


def test_pool_with_scaled_down_empty_trials_has_no_log_likelihood():
    pooled = counts.pool(dict.fromkeys("ABCD", TRIALS["no events"]) | {"E": TRIALS["typical"]})
    tree = pooled.to_datatree(seed=1)
    assert "log_likelihood" not in tree.children
    assert_quantiles_match(tree.posterior["psi"].sel(trial="A"), np.log(pooled.trials["A"]))


@pytest.mark.parametrize("name", ["background", "runs", "extreme"])
def test_seed_determines_the_tree(name):
    result, _ = export_case(name)
    first, second, other = (result.to_datatree(16, seed) for seed in (1, 1, 2))
    assert first.identical(second) and not first.identical(other)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("name", ["runs", "bcg"])
def test_arviz_accepts_the_tree(az, name):
    tree = export_case(name)[0].to_datatree(2000, seed=1)
    summary = az.summary(tree, round_to="none")
    assert (summary["r_hat"] < 1.01).all() and (summary["ess_bulk"] > 1400).all()
    assert np.isfinite(az.loo(tree).elpd)


@pytest.mark.parametrize("options", [{"draws": 8}, {"draws": 1001}, {"draws": "9"}, {"seed": -1}])
def test_invalid_argument_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        export_case("flat")[0].to_datatree(**options)


@pytest.mark.parametrize(("peak", "sd"), [(0, 1), (-30, 0.01), (3, 4)])
def test_rejection_sampling_is_exact_from_any_initial_estimate(peak, sd):
    def evaluate_log_gamma(x, shape):
        return shape * x - np.exp(x), shape - np.exp(x)

    peaks, sds, shapes = np.full((DRAW_COUNT, 3), [peak, sd, 0.5]).T
    draws = draw_log_concave(evaluate_log_gamma, peaks, sds, shapes[None], np.random.default_rng(0))
    assert stats.kstest(draws, stats.loggamma(0.5).cdf).pvalue > 0.001
