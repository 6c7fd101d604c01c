"""Adaptive rejection sampling: one exact draw from each of many log-concave densities.

A concave log density lies below its tangents. One tangent on each side of the mode therefore gives
an envelope of two exponential tails, which is easy to sample.
"""

from collections.abc import Callable

import numpy as np

from .._typing import Array

MAX_ITERATIONS = 200  # a proposal is accepted about three times in four
FIXED_ENVELOPE_ITERATIONS = 4  # most draws finish in these, so adapting sooner only costs time
MIN_SLOPE = 0.3  # of an initial tangent, times its distance from the approximate mode

# Maps points, and each one's parameters, to the log density and its derivative.
type LogDensity = Callable[..., tuple[Array, Array]]


def draw_log_concave(
    log_density: LogDensity, peak: Array, sd: Array, parameters: Array, rng: np.random.Generator
) -> Array:
    """Draw once for each column of `parameters`. `peak` and `sd` affect only the speed."""
    left, right = (_find_tangent(log_density, peak, step, parameters) for step in (-sd, sd))
    draws, pending = np.empty(len(peak)), np.arange(len(peak))
    for iteration in range(MAX_ITERATIONS):
        apex, log_height = _intersect_tangents(left, right)
        left_slope, right_slope = left[2], right[2]
        is_left = rng.random(len(pending)) * (left_slope - right_slope) < -right_slope
        log_drop, log_threshold = rng.standard_exponential((2, len(pending)))
        draws[pending] = x = apex - log_drop / np.where(is_left, left_slope, right_slope)
        log_value, _ = log_density(x, *parameters)
        rejected = np.flatnonzero(log_value < log_height - log_drop - log_threshold)
        if not rejected.size:
            return draws
        pending, parameters = pending[rejected], parameters.take(rejected, axis=1)
        left, right = left.take(rejected, axis=1), right.take(rejected, axis=1)
        if iteration >= FIXED_ENVELOPE_ITERATIONS:
            # A nearly flat tangent proposes points too distant to improve it, so they are clipped.
            margin = (right[0] - left[0]) * rng.random(len(pending))
            x = x[rejected].clip(left[0] - margin, right[0] + margin)
            left, right = _tighten(left, right, np.array([x, *log_density(x, *parameters)]))
    raise ValueError(f"Rejection sampling did not finish in {MAX_ITERATIONS} iterations.")


def _find_tangent(log_density: LogDensity, peak: Array, step: Array, parameters: Array) -> Array:
    """Return rows of (x, log density, slope), doubling `step` until x is clearly past the mode."""
    x = peak + step
    tangent = np.array([x, *log_density(x, *parameters)])
    pending = np.flatnonzero(tangent[2] * step > -MIN_SLOPE)
    if pending.size:
        arguments = peak[pending], 2 * step[pending], parameters[:, pending]
        tangent[:, pending] = _find_tangent(log_density, *arguments)
    return tangent


def _intersect_tangents(left: Array, right: Array) -> tuple[Array, Array]:
    """Return the position and the log height of the envelope's apex."""
    (left_x, left_value, left_slope), (right_x, right_value, right_slope) = left, right
    gap = right_value - left_value - right_slope * (right_x - left_x)
    offset = gap / (left_slope - right_slope)
    return left_x + offset, left_value + left_slope * offset


def _compute_log_area(left: Array, right: Array) -> Array:
    _, log_height = _intersect_tangents(left, right)
    return log_height + np.log(1 / left[2] - 1 / right[2])


def _tighten(left: Array, right: Array, tangent: Array) -> tuple[Array, Array]:
    """Replace the tangent on the same side as `tangent`, where that reduces the envelope's area."""
    new_left = np.where(tangent[2] > 0, tangent, left)
    new_right = np.where(tangent[2] < 0, tangent, right)
    is_smaller = _compute_log_area(new_left, new_right) < _compute_log_area(left, right)
    return np.where(is_smaller, new_left, left), np.where(is_smaller, new_right, right)
