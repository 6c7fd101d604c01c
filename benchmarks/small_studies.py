"""How often a pool's verdict claims an effect, without and with Harbord's test."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.report import ResultTable
from evidencelab import counts
from evidencelab.counts.estimate import get_ratio_direction
from evidencelab.counts.small_studies import compute_score
from tests.helpers import designs

POOL_COUNT = 200
TRIAL_COUNT = 12
MIN_ARM_SIZE, MAX_SMALL_ARM_SIZE, MAX_ARM_SIZE = 60, 300, 5000
FAVOURABLE_Z = -1.645  # one-sided p < 0.05
UNFAVOURABLE_PUBLICATION_RATE = 0.05

type Trials = list[dict[str, Any]]
type DrawTrials = Callable[[np.random.Generator], Trials]


def draw_biased_trials(rng: np.random.Generator) -> Trials:
    """Draw one large trial and TRIAL_COUNT published small ones, all with an odds ratio of 1."""
    published: Trials = []
    while len(published) < TRIAL_COUNT:
        trial = designs.simulate_trial_counts(
            int(rng.integers(MIN_ARM_SIZE, MAX_SMALL_ARM_SIZE)), 1, rng
        )
        score, variance = compute_score(counts.Counts(**trial))
        is_favourable = score < FAVOURABLE_Z * np.sqrt(variance)
        if is_favourable or rng.uniform() < UNFAVOURABLE_PUBLICATION_RATE:
            published.append(trial)
    return [*published, designs.simulate_trial_counts(MAX_ARM_SIZE, 1, rng)]


def draw_unbiased_trials(rng: np.random.Generator, tau: float) -> Trials:
    """Draw trials with log-spaced sizes and log odds ratios from Normal(log 0.7, tau^2)."""
    sizes = np.geomspace(MIN_ARM_SIZE, MAX_ARM_SIZE, TRIAL_COUNT).round().astype(int)
    return [designs.simulate_trial_counts(n, 0.7 * np.exp(rng.normal(0, tau)), rng) for n in sizes]


DESIGNS: dict[str, DrawTrials] = {
    "Odds ratio 1, with publication bias": draw_biased_trials,
    "Odds ratio 0.7, τ = 0": partial(draw_unbiased_trials, tau=0),
    "Odds ratio 0.7, τ = 0.3": partial(draw_unbiased_trials, tau=0.3),
}


def count_claims(draw_trials: DrawTrials, pool_count: int) -> tuple[int, int]:
    """Return how many seeded pools claim an effect (without Harbord's test, with it)."""
    rng = np.random.default_rng(0)
    without_test = with_test = 0
    for _ in range(pool_count):
        trials: dict[Any, Any] = dict(enumerate(draw_trials(rng)))
        pooled = counts.pool(trials)
        direction = get_ratio_direction(pooled.odds_ratio)
        without_test += direction != 0 and direction == get_ratio_direction(pooled.common)
        with_test += pooled.verdict.startswith("evidence of")
    return without_test, with_test


def make_table() -> ResultTable:
    header = [f"{POOL_COUNT} pools", "Without Harbord's test", "Default"]
    rows = [(name, *map(str, count_claims(draw, POOL_COUNT))) for name, draw in DESIGNS.items()]
    return "Pools that claim an effect", header, rows
