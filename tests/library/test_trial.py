"""The severity trial's exact posterior, null averages and simulations."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import special, stats

from evidencelab import needs, trial
from evidencelab.trial import Prior
from tests.helpers import oracles, reference
from tests.helpers.severity_scores import make_typical_arm

EXTREME_PRIORS = [
    Prior((0.01, 0.99), (0.9,), (2.3,), negligible=30),
    Prior((0.5, 0.2, 0.3), (0.02, 0.5), (5000, 2), negligible=0.2),
    Prior((0.3, 0.0, 0.7), (0.5, 0.3), (3, 2000), negligible=12),
    Prior((0.999, 0.001), (0,), (3000,), negligible=0),
]

REQUIRES_TORCH = pytest.mark.skipif(bool(needs.get_advice("pyro")), reason="torch is not installed")
DEVICES = [None, pytest.param("cpu", marks=REQUIRES_TORCH)]


@pytest.mark.parametrize("case", reference.SEVERITY, ids=lambda case: case["n"])
@pytest.mark.parametrize("baseline", ["known_baseline", "unknown_baseline"])
def test_posterior_matches_reference(case, baseline):
    result = trial.analyse(
        control=make_typical_arm(case["control_mode"], case["n"]),
        treated=make_typical_arm(case["treated_mode"], case["n"]),
        known_baseline=baseline == "known_baseline",
    )
    for name, value in case[baseline].items():
        assert getattr(result, name) == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("case", reference.NULL_AVERAGE, ids=lambda case: case["n"])
def test_null_average_matches_reference(case):
    result = trial.null_average(case["n"])
    for name in case.keys() - {"n"}:
        assert getattr(result, name) == pytest.approx(case[name], abs=1e-5)


ARMS = st.builds(make_typical_arm, st.floats(20, 60), st.sampled_from([2, 30, 2000]))


@pytest.mark.parametrize("known_baseline", [True, False])
@pytest.mark.parametrize("prior", EXTREME_PRIORS)
@settings(max_examples=1)  # the midpoint rule takes up to a second
@given(control=ARMS, treated=ARMS)
def test_extreme_priors_and_unequal_arms_match_midpoint_rule(
    prior, known_baseline, control, treated
):
    assume(not np.array_equal(control, treated))
    result = trial.analyse(
        control=control, treated=treated, prior=prior, known_baseline=known_baseline
    )
    log_bf10, negligible = oracles.integrate_severity(control, treated, prior, known_baseline)
    assert result.log_bf10 == pytest.approx(log_bf10, abs=1e-3, rel=1e-4)
    assert result.prob_negligible == pytest.approx(negligible, abs=1e-4)


@pytest.mark.parametrize("prior", EXTREME_PRIORS)
def test_null_average_matches_simulation_under_extreme_priors(prior):
    exact = trial.null_average(30, prior=prior)
    simulated = trial.simulate(30, 20_000, known_baseline=True, seed=0, prior=prior)
    for values, mean in (
        (simulated.prob_no_effect, exact.mean_prob_no_effect),
        (simulated.prob_negligible, exact.mean_prob_negligible),
        (simulated.log_bf10 > 0, exact.share_where_prob_no_effect_falls),
    ):
        assert values.mean() == pytest.approx(mean, abs=4 * stats.sem(values) + 1e-4)


@pytest.mark.parametrize("known_baseline", [True, False])
def test_batch_matches_single_trials(known_baseline):
    control, treated = np.random.default_rng(0).normal(0, 75, (2, 1000))
    batch = trial.analyse_sums(10_000, control, treated, known_baseline=known_baseline)
    for i in (0, 1, treated.argmin(), treated.argmax(), (control - treated).argmax()):
        single = trial.analyse_sums(10_000, control[i], treated[i], known_baseline=known_baseline)
        assert batch.log_bf10[i] == pytest.approx(single.log_bf10, abs=1e-4)
        assert batch.prob_negligible[i] == pytest.approx(single.prob_negligible, abs=1e-5)


@pytest.mark.parametrize("known_baseline", [True, False])
def test_null_bayes_factor_scales_with_square_root_of_n(known_baseline):
    small, large = (
        trial.analyse_sums(n, 0, 0, known_baseline=known_baseline).log_bf10 for n in (10**7, 10**9)
    )
    assert small - large == pytest.approx(np.log(10), abs=2e-3)


@pytest.mark.parametrize(("known_baseline", "size"), [(True, 50_000), (False, 480)])
def test_posterior_probabilities_are_calibrated(known_baseline, size):
    rng = np.random.default_rng(1)
    world = rng.choice(3, size, p=[0.8, 0.15, 0.05])
    reduction = np.choose(world, [0, rng.beta(1, 10, size), rng.beta(2.8, 5.2, size)])
    baseline = 0.5 if known_baseline else rng.uniform(size=size)
    control, treated = (
        special.logit(rng.beta(*trial.beta_shapes(mode), (40, size))).sum(axis=0)
        for mode in (baseline, baseline * (1 - reduction))
    )
    result = trial.analyse_sums(40, control, treated, known_baseline=known_baseline)
    assert result.prob_no_effect.mean() == pytest.approx(0.8, abs=4 * 0.4 / np.sqrt(size))
    outcomes = world == 0, baseline * reduction < 0.01
    for probabilities, is_true in zip(
        (result.prob_no_effect, result.prob_negligible), outcomes, strict=True
    ):
        for group in np.array_split(np.argsort(probabilities), 4):
            p = probabilities[group]
            assert abs(is_true[group].sum() - p.sum()) < 4 * np.sqrt(np.sum(p * (1 - p)))


def test_optional_stopping_error_rate_is_at_most_one_over_k():
    scores = np.random.default_rng(2).beta(*trial.beta_shapes(0.5), (200, 4000))
    sums = special.logit(scores).cumsum(axis=0)
    paths = [
        trial.analyse_sums(n, s, s, known_baseline=True).log_bf10 for n, s in enumerate(sums, 1)
    ]
    for k in (3, 10, 20):
        assert 0.2 / k < np.mean(np.max(paths, axis=0) >= np.log(k)) <= 1 / k


@pytest.mark.parametrize("device", DEVICES)
def test_simulation_matches_exact_average(device):
    simulated = trial.simulate(50, 20_000, known_baseline=True, seed=3, device=device)
    assert simulated.prob_no_effect.mean() == pytest.approx(0.8771682, abs=4 * 0.105 / 20_000**0.5)
    assert simulated.prob_no_effect.std() == pytest.approx(0.1043573, rel=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_multi_block_trial_has_expected_log_bf10(device):
    n = 2**18 + 17  # two full blocks and a partial one
    simulated = trial.simulate(n, 2, true_effect=8, true_baseline=70, seed=4, device=device)
    expected = trial.analyse(control=make_typical_arm(70, 5000), treated=make_typical_arm(62, 5000))
    assert simulated.log_bf10 / n == pytest.approx(expected.log_bf10 / 5000, rel=0.06)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sizes", [(300_000, 2), (700, 500)])
def test_seeded_result_is_independent_of_thread_count(sizes, device):
    def simulate_log_bfs(seed, threads):
        options = {"known_baseline": True, "device": device}
        return trial.simulate(*sizes, seed=seed, threads=threads, **options).log_bf10

    assert np.array_equal(simulate_log_bfs(5, 1), simulate_log_bfs(5, 3))
    assert len(np.unique([simulate_log_bfs(5, 2), simulate_log_bfs(6, 2)])) == 2 * sizes[1]


@REQUIRES_TORCH
def test_large_simulation_shows_progress_bar(monkeypatch, capsys):
    without_bar = trial.simulate(2, 2500, known_baseline=True, seed=7, device="cpu")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("evidencelab.trial.torch_sampling.MIN_SCORES_FOR_PROGRESS", 1000)
    with_bar = trial.simulate(2, 2500, known_baseline=True, seed=7, device="cpu")
    assert "100%" in capsys.readouterr().err
    assert np.array_equal(with_bar.log_bf10, without_bar.log_bf10)
    assert len(np.unique(with_bar.log_bf10)) == 2500


@pytest.mark.parametrize("n", [1, 2, 30])
@pytest.mark.parametrize("mode", [0, 0.02, 0.5, 0.97, 1])
def test_sum_distribution_matches_simulated_patients(mode, n):
    rng = np.random.default_rng(n)
    patients = special.logit(rng.beta(*trial.beta_shapes(mode), (n, 50_000))).sum(axis=0)
    direct = trial.sum_distribution(mode, n).draw(50_000, rng)
    assert stats.ks_2samp(patients, direct).pvalue > 1e-3


@pytest.mark.parametrize("mode", [0, 0.3, 1])
def test_sum_distribution_is_exact_for_minimum_and_maximum_n(mode):
    a, b = trial.beta_shapes(mode)
    one, billion = (trial.sum_distribution(mode, n) for n in (1, 10**9))
    mean = 1e9 * (special.digamma(a) - special.digamma(b))
    sd = np.sqrt(1e9 * special.polygamma(1, [a, b]).sum())
    for level in (1e-4, 0.025, 0.5, 0.9, 0.9999):
        logit = special.logit(stats.beta(a, b).ppf(level))
        assert one.cdf(logit) == pytest.approx(level, abs=2e-6)
        assert billion.cdf(stats.norm(mean, sd).ppf(level)) == pytest.approx(level, abs=2e-5)


@pytest.mark.parametrize("n", [1, 1000, 10**9])
@pytest.mark.parametrize(("baseline", "effect"), [(50, 0), (50, 1), (2, -30), (100, 100), (0, 0)])
def test_simulated_batch_matches_single_trials(n, baseline, effect):
    rng = np.random.default_rng(0)
    modes = baseline / 100, (baseline - effect) / 100
    control, treated = (trial.sum_distribution(mode, n).draw(300, rng) for mode in modes)
    batch = trial.analyse_sums(n, control, treated)
    for i in (treated.argmin(), (treated - control).argmax()):
        single = trial.analyse_sums(n, control[i], treated[i])
        assert batch.log_bf10[i] == pytest.approx(single.log_bf10, abs=2e-4)
        assert batch.prob_negligible[i] == pytest.approx(single.prob_negligible, abs=1e-4)


@REQUIRES_TORCH
@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_unavailable_device_raises_value_error(device):
    with pytest.raises(ValueError, match=f"{device}.*device=None"):
        trial.simulate(10, 10, device=device)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([40, 0], r"treated\[1\] is 0"),
        ([40, 100], r"treated\[1\] is 100"),
        ([-3, 40], r"treated\[0\] is -3"),
        ([40, np.nan], r"treated\[1\] is nan"),
        ([[40], [50]], r"shape \(2, 1\)"),
        ([], r"shape \(0,\)"),
        (["mild"], "mild"),
    ],
)
def test_invalid_scores_raise_value_error(scores, message):
    with pytest.raises(ValueError, match=message):
        trial.analyse(control=[50, 60], treated=scores)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: trial.analyse(control=[0.5], treated=[0.4]), "fractions"),
        (lambda: trial.analyse_sums(5, [1, 2], [1, 2, 3]), r"\(2,\).*\(3,\)"),
        (lambda: trial.simulate(0, 10), "n_patients must be .*, got 0"),
        (lambda: trial.simulate(10.5, 10), "10.5"),
        (lambda: trial.simulate(10**9, 10**9), "n_trials"),
        (lambda: trial.simulate(10, 10, true_effect=60), "true_effect must be .*, got 60"),
        (lambda: trial.simulate(10, 10, true_baseline=0.5), "got 0.5. If that is a proportion"),
        (
            lambda: trial.analyse(control=[30], treated=[30], known_baseline=30),
            "known_baseline must be .*, got 30",
        ),
        (lambda: trial.null_average(10, prior=0.5), "prior must be .*, got 0.5"),
        (lambda: trial.analyse_sums(100, 5000, 4500), "not of scores"),
        (lambda: trial.beta_shapes(50), "mode .* must be .*, got 50"),
        (lambda: Prior(weights=(0.5, 0.2, 0.1)), "sum to 1"),
        (lambda: Prior(weights=(0.5, 0.5)), "2 weights, 2 modes"),
        (lambda: Prior(concentrations=(1, 8)), r"concentrations\[0\] must be .*, got 1"),
        (lambda: Prior(weights=(0.5, 2, 0.1)), r"weights\[1\] must be .* 0 to 1, got 2"),
        (lambda: trial.analyse_sums((5, 5, 5), 0, 0), r"n_patients must be .*, got \(5, 5, 5\)"),
        (lambda: trial.analyse_sums(5, [[1], [1, 2]], 0), "control must be a number or an array"),
        (lambda: trial.sum_distribution("low", 5), "mode .* must be .*, got 'low'"),
        (lambda: trial.beta_shapes([0.5]), r"mode must be .*, got \[0.5\]"),
        (lambda: trial.log_likelihood(0.5, None, 5), "total must be .*, got None"),
        (lambda: trial.log_likelihood(np.zeros(2), np.zeros(3), 5), "must broadcast together"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_integer_scores_are_accepted_and_inputs_are_not_mutated():
    control, treated = np.array([50, 61, 99], dtype=np.int8), np.array([40.0, 55.0])
    result = trial.analyse(control=control, treated=treated)
    assert result.log_bf10 == trial.analyse(control=[50.0, 61, 99], treated=[40, 55]).log_bf10
    assert (control.tolist(), treated.tolist()) == ([50, 61, 99], [40, 55])
    assert treated.flags.writeable


def test_effect_shifts_mean_less_than_mode():
    means = [stats.beta(*trial.beta_shapes(mode)).mean() for mode in (0.5, 0.4)]
    assert round((means[0] - means[1]) / 0.1, 3) == 0.754


def test_torch_pyro_and_preliz_are_imported_lazily():
    code = (
        "import sys; from evidencelab import bioassay, checks, counts, plots, trial;"
        "plots.use_style(); print({'torch', 'pyro', 'preliz'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
