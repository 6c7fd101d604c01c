"""Laplace's approximation to one component's posterior, as the parameters of a guide.

Given the reduction r, the log likelihood is concave in the baseline b, so Newton's method finds its
mode and width. Laplace's approximation then gives the marginal density of r, whose mean and sd are
read from a grid. Importance sampling corrects whatever is inexact here.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, softmax, xlog1py, xlogy

from .._typing import Array
from ..quadrature import zoom
from .model import BASELINE, CONCENTRATION, beta_shapes, log_likelihood

NEWTON_STEPS = 7
GRID_POINTS = 32

type BetaShapes = tuple[float, float]


class ArmSums(NamedTuple):
    """The sufficient statistics of a batch of trials. Each array has shape (n_trials, 1)."""

    n_patients: int
    control: Array
    treated: Array


class GuideParameters(NamedTuple):
    """The location and scale of r, and of b given r. Each array has a value per trial."""

    reduction_mean: Array
    reduction_sd: Array
    baseline_mode: Array  # at the mean of r
    baseline_slope: Array  # the change in that mode per unit of r
    baseline_sd: Array


def fit_guide(sums: ArmSums, shapes: BetaShapes | None, known_baseline: bool) -> GuideParameters:
    """Fit the component in which r ~ Beta(*shapes), or in which r = 0 if `shapes` is None."""
    if shapes is None:
        zeros = np.zeros_like(sums.control)
        mode, sd = _find_baseline_mode(sums, zeros)
        return GuideParameters(*(column[:, 0] for column in (zeros, zeros, mode, zeros, sd)))

    def compute_log_marginal(r: Array) -> Array:
        b, sd = (np.asarray(BASELINE), 1) if known_baseline else _find_baseline_mode(sums, r)
        log_prior = xlogy(shapes[0] - 1, r) + xlog1py(shapes[1] - 1, -r)
        log_control = log_likelihood(b, sums.control, sums.n_patients)
        log_treated = log_likelihood(b * (1 - r), sums.treated, sums.n_patients)
        return log_prior + log_control + log_treated + np.log(sd)

    n_trials = len(sums.control)
    low, _, high = zoom(compute_log_marginal, np.zeros(n_trials), np.ones(n_trials))
    r = low[:, None] + np.outer(high - low, np.arange(0.5, GRID_POINTS) / GRID_POINTS)
    mass = softmax(compute_log_marginal(r), axis=1)
    mean = np.sum(mass * r, axis=1)
    sd = np.sqrt(np.sum(mass * (r - mean[:, None]) ** 2, axis=1))
    modes, sds = _find_baseline_mode(sums, mean[:, None] + np.outer(sd, [-0.5, 0, 0.5]))
    return GuideParameters(mean, sd, modes[:, 1], (modes[:, 2] - modes[:, 0]) / sd, sds[:, 1])


def _find_baseline_mode(sums: ArmSums, reduction: Array) -> tuple[Array, Array]:
    """Return the b in [0, 1] with the highest likelihood at each r, and the likelihood's width."""
    b, factor = np.full(reduction.shape, BASELINE), 1 - reduction
    for _ in range(NEWTON_STEPS):
        control_gradient, control_curvature = _differentiate(b, sums.control, sums.n_patients)
        treated_gradient, treated_curvature = _differentiate(
            b * factor, sums.treated, sums.n_patients
        )
        gradient = control_gradient + factor * treated_gradient
        curvature = control_curvature + factor**2 * treated_curvature
        b = np.clip(b + gradient / curvature, 0, 1)
    # The gradient is 0 unless the mode is at an end, where it sets how fast the likelihood falls.
    return b, 1 / (np.sqrt(curvature) + np.abs(gradient))


def _differentiate(mode: Array, total: Array, n: int) -> tuple[Array, Array]:
    """Return the first derivative of `log_likelihood` in the mode, and roughly minus its second."""
    a1, a2 = beta_shapes(mode)
    scale = CONCENTRATION - 2
    trigammas = _approximate_trigamma(a1) + _approximate_trigamma(a2)
    return scale * (total - n * (digamma(a1) - digamma(a2))), n * scale**2 * trigammas


def _approximate_trigamma(a: Array) -> Array:
    """Return the trigamma function within 1.4%, for a >= 1. SciPy's exact one is much slower."""
    return 1 / a + 1 / (2 * a**2) + 1 / (6 * a**3)
