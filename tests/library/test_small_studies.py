"""Harbord's test, and its effect on the verdict of `counts.pool`."""

from dataclasses import asdict

import numpy as np
import pytest
from scipy import stats

from benchmarks import small_studies
from evidencelab import counts, tables, verdicts
from evidencelab.counts import Counts
from evidencelab.counts.small_studies import compute_harbord_p_value, compute_score

pytestmark = pytest.mark.filterwarnings("error")

FEWER_EVENTS = "evidence of fewer events"
EMPTY_TRIALS = [Counts(0, 50, 0, 50), Counts(20, 20, 30, 30)]


def read_trials(name):
    return [Counts(**trial) for trial in counts.read_table(tables.example(name)).values()]


def pool_trials(trials, **options):
    return counts.pool({str(i): asdict(trial) for i, trial in enumerate(trials)}, **options)


MAGNESIUM = read_trials("magnesium")[:15]


@pytest.mark.parametrize("trial", [Counts(1, 40, 2, 36), Counts(90, 1159, 118, 1157)])
def test_score_matches_hypergeometric_moments(trial):
    events = trial.events_treated + trial.events_control
    null = stats.hypergeom(trial.n_treated + trial.n_control, events, trial.n_treated)
    assert compute_score(trial) == pytest.approx((trial.events_treated - null.mean(), null.var()))


def test_p_value_matches_scipy_regression():
    scores, variances = np.transpose([compute_score(trial) for trial in MAGNESIUM])
    fit = stats.linregress(np.sqrt(variances), scores / np.sqrt(variances))
    expected = 2 * stats.t.sf(abs(fit.intercept / fit.intercept_stderr), len(MAGNESIUM) - 2)
    assert compute_harbord_p_value(MAGNESIUM) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "p_value"), [("bcg", 0.235), ("catheters", 0.96)])
def test_symmetric_funnels_are_not_flagged(name, p_value):
    trials = read_trials(name)
    pooled = pool_trials(trials)
    assert compute_harbord_p_value(trials) == pytest.approx(p_value, abs=0.005)
    assert pooled.verdict == FEWER_EVENTS and "Harbord" not in str(pooled)


@pytest.mark.parametrize("worthwhile", [None, 0.9, 1.1])
def test_magnesium_is_flagged_before_isis_4(worthwhile):
    pooled = pool_trials(MAGNESIUM, worthwhile=worthwhile)
    assert pooled.odds_ratio[2] < 1 and pooled.common[2] < 1
    assert pooled.verdict == verdicts.DISAGREE
    assert "Harbord's test for small-study effects has p = 0.016." in str(pooled)
    assert "benefit" not in str(pooled)


def test_swapped_arms_are_flagged():
    swapped = [
        Counts(trial.events_control, trial.n_control, trial.events_treated, trial.n_treated)
        for trial in MAGNESIUM
    ]
    pooled = pool_trials(swapped)
    assert pooled.odds_ratio[0] > 1 and pooled.verdict == verdicts.DISAGREE


def test_asymmetry_is_ignored_if_the_interval_includes_one():
    pooled = pool_trials(MAGNESIUM, estimate_sd=0.01)
    assert pooled.verdict == verdicts.NO_DIRECTION and "Harbord" not in str(pooled)


def test_empty_trials_are_excluded():
    assert compute_harbord_p_value(MAGNESIUM + EMPTY_TRIALS) == compute_harbord_p_value(MAGNESIUM)
    assert compute_harbord_p_value(EMPTY_TRIALS * 6) is None


def test_ten_informative_trials_are_required():
    assert compute_harbord_p_value(MAGNESIUM[:9] + EMPTY_TRIALS) is None
    assert 0 < compute_harbord_p_value(MAGNESIUM[:10]) < 1


DEGENERATE_POOLS = {
    "identical trials": [Counts(10, 100, 20, 100)] * 12,
    "equal sizes": [Counts(10, 200, 20 + 5 * i, 200) for i in range(12)],
    "equal variances": [Counts(0, 50 * k, 1, 50 * k) for k in range(1, 13)],
    "two distinct trials": [Counts(10, 100, 20, 100), Counts(100, 1000, 200, 1000)] * 6,
    "rescaled trials": [Counts(10 * k, 100 * k, 20 * k, 100 * k) for k in range(1, 13)],
}


@pytest.mark.parametrize("name", DEGENERATE_POOLS)
def test_degenerate_regression_leaves_the_verdict_unchanged(name):
    assert compute_harbord_p_value(DEGENERATE_POOLS[name]) is None
    assert pool_trials(DEGENERATE_POOLS[name]).verdict == FEWER_EVENTS


def test_simulated_publication_bias_is_usually_flagged():
    without_test, with_test = small_studies.count_claims(small_studies.draw_biased_trials, 20)
    assert without_test >= 5 and with_test <= without_test / 2


def test_simulated_real_effect_is_seldom_flagged():
    _, with_test = small_studies.count_claims(small_studies.DESIGNS["Odds ratio 0.7, τ = 0"], 20)
    assert with_test >= 17
