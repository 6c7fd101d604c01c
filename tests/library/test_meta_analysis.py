"""`counts.pool`: the random-effects meta-analysis."""

import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special, stats

from evidencelab import counts, tables
from tests.helpers import reference

COUNT_KEYS = ("events_treated", "n_treated", "events_control", "n_control")


def make_trials(*rows):
    return {f"T{i}": dict(zip(COUNT_KEYS, row, strict=True)) for i, row in enumerate(rows)}


def assert_quantiles_close(actual, expected, scale=np.log):
    assert scale(actual) == pytest.approx(scale(expected), abs=0.005 * np.ptp(scale(expected)))


@pytest.mark.parametrize("case", reference.POOLED, ids=lambda case: case["table"])
def test_pooled_result_matches_reference(case):
    pooled = counts.pool(counts.read_table(tables.example(case["table"])), worthwhile=0.9)
    assert pooled.log_bf10 == pytest.approx(case["log_bf10"], abs=0.002)
    assert_quantiles_close(pooled.odds_ratio, case["odds_ratio"])
    assert_quantiles_close(pooled.next_trial, case["next_trial"])
    assert_quantiles_close(pooled.spread, case["spread"], np.asarray)
    assert pooled.verdict == case["verdict"]
    printout = str(pooled)
    assert all(text in printout for text in (case["table"], "estimate_sd=2", "spread_sd=0.5"))


@pytest.mark.parametrize("name", ["magnesium", "catheters"])
def test_common_effect_matches_product_of_likelihoods(name):
    trials, psi = counts.read_table(tables.example(name)), np.linspace(-3, 1, 2001)
    log_likelihoods = sum(counts.log_curve(psi, trial) for trial in trials.values())
    mass = special.softmax(log_likelihoods + stats.norm.logpdf(psi, 0, 2))
    expected = np.interp([0.025, 0.5, 0.975], mass.cumsum(), psi + 0.001)
    assert_quantiles_close(counts.pool(trials).common, np.exp(expected))


def test_two_significant_trials_are_inconclusive_despite_bayes_factor():
    pooled = counts.pool(make_trials(*[(9400, 10**5, 10**4, 10**5)] * 2), worthwhile=0.9)
    assert pooled.log_bf10 < -np.log(3)
    assert pooled.verdict == "inconclusive" and pooled.common[2] < 1
    assert "no effect" not in str(pooled)
    assert "0.934 (0.914 to 0.954) if one effect is common" in str(pooled).splitlines()[0]


@pytest.mark.parametrize("worthwhile", [None, 0.9, 1.1])
def test_magnesium_verdict_is_disagreement(worthwhile):
    pooled = counts.pool(counts.read_table(tables.example("magnesium")), worthwhile=worthwhile)
    first_line = str(pooled).splitlines()[0]
    assert (
        pooled.verdict == "the large and the small trials disagree" and pooled.verdict in first_line
    )
    assert "0.437" in first_line and "1.01 (0.948 to 1.07)" in first_line
    assert "plots.funnel" in str(pooled) and not re.search("benefit|Bayes", str(pooled))


def test_opposite_common_effect_gives_disagreement():
    pooled = counts.pool(make_trials(*[(20, 200, 60, 200)] * 8, (11_000, 10**5, 10_000, 10**5)))
    assert pooled.odds_ratio[2] < 1 < pooled.common[0] and "disagree" in pooled.verdict


def test_first_line_shows_predictive_interval_when_effects_cancel():
    trials = make_trials(*[(600, 10**4, 1000, 10**4), (1000, 10**4, 600, 10**4)] * 100)
    pooled = counts.pool(trials, worthwhile=0.9)
    assert pooled.verdict == "evidence of no effect"
    first_line = str(pooled).splitlines()[0]
    assert first_line.startswith("Verdict on the average of 200 trials")
    assert first_line.endswith("in a new trial") and f"{pooled.next_trial[2]:.2f}" in first_line
    assert pooled.next_trial[2] > 2.5


@pytest.mark.parametrize("row", [(1, 40, 2, 36), (0, 300, 9, 200), (2216, 29011, 2103, 29039)])
@pytest.mark.parametrize("options", [{}, {"worthwhile": 0.9, "effect_sd": 0.3, "estimate_sd": 1}])
def test_single_trial_matches_analyse(row, options):
    trials = make_trials(row)
    pooled, single = counts.pool(trials, **options), counts.analyse(**trials["T0"], **options)
    assert str(pooled) == str(single)
    for name in ("verdict", "log_bf10", "prob_fewer_events", "worthwhile", "odds_ratio"):
        assert np.all(getattr(pooled, name) == getattr(single, name))
    assert np.all(pooled.trials["T0"] == single.odds_ratio)


@pytest.mark.parametrize("row", [(1, 40, 2, 36), (0, 300, 9, 200), (2216, 29011, 2103, 29039)])
def test_estimates_match_common_effect_when_tau_is_zero(row):
    pooled = counts.pool(make_trials(row, row), spread_sd=1e-3)
    common = np.log(pooled.common)
    for actual in (pooled.odds_ratio, pooled.trials["T0"], pooled.next_trial):
        assert np.log(actual) == pytest.approx(common, abs=0.015 * np.ptp(common))


def test_prob_fewer_events_matches_the_common_effect_when_tau_is_zero():
    trials, psi = (
        make_trials((8, 100, 12, 100), (20, 300, 24, 300)),
        np.arange(-3, 3, 0.002) + 0.001,
    )
    log_likelihood = sum(counts.log_curve(psi, trial) for trial in trials.values())
    mass = special.softmax(log_likelihood + stats.norm.logpdf(psi, 0, 2))
    pooled = counts.pool(trials, spread_sd=1e-3)
    assert pooled.prob_fewer_events == pytest.approx(mass[psi < 0].sum(), abs=1e-3)


def test_posterior_equals_prior_without_events():
    pooled = counts.pool(make_trials((0, 50, 0, 50), (0, 80, 0, 80)))
    assert pooled.log_bf10 == pytest.approx(0, abs=0.05)
    assert pooled.spread == pytest.approx(stats.halfnorm(scale=0.5).ppf([0.025, 0.5, 0.975]), 0.03)
    assert "can rest on its prior" in " ".join(str(pooled).split())


@pytest.mark.parametrize("empty", [(0, 400, 0, 100), (100, 100, 300, 300), (0, 100, 0, 100)])
def test_empty_trials_barely_change_posterior(empty):
    null_rows = [(3, 300, 1, 100)] * 3
    without_empty, with_empty = (
        counts.pool(make_trials(*null_rows, *[empty] * k)) for k in (0, 40)
    )
    assert with_empty.log_bf10 == pytest.approx(without_empty.log_bf10, abs=0.1)
    assert with_empty.odds_ratio == pytest.approx(without_empty.odds_ratio, rel=0.1)
    assert "no odds ratio in 40 trials" in str(with_empty)


@pytest.mark.parametrize("row", [(98, 100, 2, 100), (0, 1000, 1000, 1000)])
def test_prior_data_conflict_adds_note(row):
    trials = make_trials(*[row] * 5)
    assert "conflict" in str(counts.pool(trials))
    assert "conflict" not in str(counts.pool(trials, estimate_sd=20, spread_sd=2))


def test_single_large_trial_has_no_conflict_note():
    assert "conflict" not in str(counts.pool(make_trials((10**5, 10**6, 2 * 10**5, 10**6))))


@pytest.mark.parametrize(
    ("rows", "observed"),
    [
        ([(8, 18198, 162, 18325)], "odds ratio 0.0493 (95% confidence interval 0.0209 to 0.0995)"),
        ([(1, 11, 2, 7), (6, 9, 5, 10), (0, 9, 0, 9)], "from 0.250 to 2.00, and under 1 in 1 of 2"),
        ([(0, 9, 2, 9), (3, 9, 0, 9)], "from 0 to infinity"),
    ],
)
def test_printout_shows_observed_odds_ratios(rows, observed):
    pooled = counts.pool(make_trials(*rows))
    assert observed in str(pooled)
    assert pooled.patients == sum(row[1] + row[3] for row in rows)
    assert pooled.events == sum(row[0] + row[2] for row in rows)


@settings(max_examples=3)
@given(
    log10_sizes=st.lists(st.floats(4, 8), min_size=6, max_size=6),
    deviations=st.lists(st.floats(-2, 2), min_size=6, max_size=6),
    true_tau=st.sampled_from([0, 0.02, 0.3, 1]),
)
@example(log10_sizes=[4, 5, 6, 7, 8, 4.5], deviations=[-1.5, 0.3, 1, -0.4, 0.1, 2], true_tau=1)
def test_large_trials_match_normal_model(log10_sizes, deviations, true_tau):
    n = (10 ** np.array(log10_sizes)).astype(int)
    psi = 0.2 + true_tau * np.array(deviations)
    treated, control = np.round(n * special.expit([psi / 2, -psi / 2])).astype(int)
    estimates = special.logit(treated / n) - special.logit(control / n)
    variances = sum(1 / cell for cell in (treated, n - treated, control, n - control))
    pooled = counts.pool(make_trials(*zip(treated, n, control, n, strict=True)))

    # With normal estimates, theta can be integrated out exactly at each tau.
    taus = np.geomspace(1e-7, 4, 1500)

    def compute_log_evidence(effect_variance):
        log_likelihoods = [
            stats.multivariate_normal.logpdf(
                estimates, cov=np.diag(variances + tau**2) + effect_variance, allow_singular=True
            )
            for tau in taus
        ]
        return special.logsumexp(log_likelihoods + stats.halfnorm.logpdf(taus, scale=0.5), b=taus)

    assert pooled.log_bf10 == pytest.approx(
        compute_log_evidence(1) - compute_log_evidence(0), abs=0.02
    )
    assert np.log(pooled.trials[f"T{n.argmax()}"][1]) == pytest.approx(
        estimates[n.argmax()], abs=2 * variances.min() ** 0.5
    )


def test_trial_estimates_shrink_towards_mean():
    trials = counts.read_table(tables.example("magnesium"))
    pooled = counts.pool(trials)
    assert pooled.trials["ISIS-4 1995"] == pytest.approx([0.993, 1.056, 1.124], abs=0.003)
    assert 0.089 < pooled.trials["Shechter 1989"][1] < pooled.odds_ratio[1]


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        ({}, {}, "dict"),
        (dict(zip(COUNT_KEYS, (1, 9, 2, 9), strict=True)), {}, "must be a dict of"),
        (make_trials((1, 9, 2, 9), (10, 9, 2, 9)), {}, r"trials\['T1'\], events_treated is 10"),
        (make_trials(*[(1, 9, 2, 9)] * 501), {}, "at most 500 entries, got 501"),
        (make_trials((1, 9, 2, 9)), {"spread_sd": 0}, "spread_sd must be .*, got 0"),
    ],
)
def test_invalid_argument_raises_value_error(trials, options, message):
    with pytest.raises(ValueError, match=message):
        counts.pool(trials, **options)


@st.composite
def draw_arm(draw):
    n = int(10 ** draw(st.floats(0, 8)))
    return round(n * special.expit(draw(st.floats(-11, 5)))), n


UNEQUAL_ARMS = st.tuples(draw_arm(), draw_arm()).filter(lambda arms: arms[0] != arms[1])


@settings(max_examples=12)
@given(
    arm_pairs=st.lists(UNEQUAL_ARMS, min_size=1, max_size=4),
    effect_sd=st.sampled_from([0.2, 1, 10]),
    spread_sd=st.sampled_from([0.05, 0.5, 3]),
)
@example(arm_pairs=[((0, 50), (0, 50))], effect_sd=1, spread_sd=0.05).xfail(
    raises=AssertionError,
    reason="With equal arms, no events and a small tau, next_trial is asymmetric by 0.6% of its "
    "width, against a tolerance of 0.5%.",
)
def test_swapping_arms_inverts_result(arm_pairs, effect_sd, spread_sd):
    options = {"effect_sd": effect_sd, "spread_sd": spread_sd}
    original = counts.pool(make_trials(*(first + second for first, second in arm_pairs)), **options)
    swapped = counts.pool(make_trials(*(second + first for first, second in arm_pairs)), **options)
    assert original.log_bf10 == pytest.approx(swapped.log_bf10, abs=0.01)
    assert_quantiles_close(original.next_trial, 1 / swapped.next_trial[::-1])
    assert_quantiles_close(original.trials["T0"], 1 / swapped.trials["T0"][::-1])


@pytest.mark.parametrize("n", [10**4, 10**6])
def test_complete_separation_in_a_huge_trial_raises_instead_of_a_wrong_answer(n):
    with pytest.raises(ValueError, match="too steep to interpolate"):
        counts.pool(make_trials((0, n, n, n), (n // 2, n, 1, n)))
