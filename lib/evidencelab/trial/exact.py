"""The exact Bayes factor, by integrating over the reduction r and the baseline b (chapter 6).

Nearby trials need the same values of r and b, so each integral is computed for a whole table at
once: a row for each control arm's sum, and a column for each treated arm's.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._typing import Array
from ..quadrature import log_integral
from .model import BASELINE, EffectComponent, Prior, log_likelihood

EXTREME_INDICES = [0, -1]  # the lowest and highest sums, whose peaks bracket all the others'

# (baselines, sums) -> log likelihood, with a row per sum
type TreatedLogLikelihood = Callable[[Array, Array], Array]


def compute_log_bayes_factor(
    control: Array | None, treated: Array, sizes: tuple[int, int], prior: Prior
) -> Array:
    """Return two tables: log BF10, and the probability that an effect, if any, is negligible.

    BF10 is the marginal likelihood with an effect, over the marginal likelihood without one.
    `control` is None if the baseline is known: the controls then cancel out of that ratio.
    """
    (n_control, n_treated), threshold = sizes, prior.negligible / 100
    log_average = partial(_integrate_over_baseline, control, treated, n_control)
    log_without_effect = log_average(lambda b, sums: log_likelihood(b, sums[:, None], n_treated))

    negligible, larger = [], []  # each world's term in the average, split at the threshold
    for world in prior.worlds:
        over_reduction = partial(
            _integrate_over_reduction, n=n_treated, world=world, threshold=threshold
        )
        below = log_average(partial(over_reduction, negligible=True))
        above = log_average(partial(over_reduction, negligible=False), min_baseline=threshold)
        negligible.append(np.log(world.weight) + below)
        larger.append(np.log(world.weight) + above)
    log_negligible = np.logaddexp.reduce(negligible)
    log_with_effect = np.logaddexp.reduce(negligible + larger)

    log_bf10 = log_with_effect - log_without_effect
    return np.array([log_bf10, np.exp(log_negligible - log_with_effect)])


def _integrate_over_baseline(
    control: Array | None,
    treated: Array,
    n_control: int,
    log_treated: TreatedLogLikelihood,
    min_baseline: float = 0,
) -> Array:
    """Integrate both arms' likelihood over a uniform prior, for b from `min_baseline` to 1."""
    if control is None:
        return log_treated(np.array([BASELINE]), treated)[:, 0]

    def log_joint(control: Array, treated: Array, b: Array) -> Array:
        return log_likelihood(b, control[:, None, None], n_control) + log_treated(b, treated)

    log_joint_at_extremes = partial(log_joint, control[EXTREME_INDICES], treated[EXTREME_INDICES])
    return log_integral(
        partial(log_joint, control, treated), min_baseline, 1, log_joint_at_extremes
    )


def _integrate_over_reduction(
    b: Array, treated: Array, n: int, world: EffectComponent, threshold: float, negligible: bool
) -> Array:
    """Integrate the treated arm's likelihood over a world's negligible or larger effects."""

    def log_joint(treated: Array, r: Array) -> Array:
        mode = b[:, None] * (1 - r)
        return world.log_density(r) + log_likelihood(mode, treated[:, None, None], n)

    threshold_reduction = np.minimum(threshold / b, 1)  # where the effect, b * r, is the threshold
    low, high = (0, threshold_reduction) if negligible else (threshold_reduction, 1)
    log_joint_at_extremes = partial(log_joint, treated[EXTREME_INDICES])
    return log_integral(partial(log_joint, treated), low, high, log_joint_at_extremes)
