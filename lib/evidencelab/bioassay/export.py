"""A dose-response posterior as a table of quantiles for pandas, or as a tree of draws for ArviZ."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import ndtr, ndtri, softmax

from .._export import (
    Variables,
    build_datatree,
    build_quantile_frame,
    compute_log_binomial_coefficient,
    convert_labels,
)
from .._numerics import INTERVAL_QUANTILES
from .._typing import Array
from ..quadrature import LOG_ZERO, Distribution
from .lethal_dose import diagnose_direction
from .links import LINKS
from .posterior import Posterior
from .random_effects import EPSILON, HalfPosterior, RunLikelihood, RunsPosterior

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

MAX_PROBABILITY = 1 - 1e-16  # its normal quantile is finite


def build_fit_frame(fit: Posterior, level: float) -> "DataFrame":
    """Return the quantiles of the parameters, and of the lethal dose at `level`."""
    log_dose = fit.log_lethal_dose(level)
    has_direction = not diagnose_direction(fit)
    rows = {
        "alpha": fit.grid.quantiles(lambda alpha, beta: alpha, INTERVAL_QUANTILES),
        "beta": fit.grid.quantiles(lambda alpha, beta: beta, INTERVAL_QUANTILES),
        "log_lethal_dose": log_dose if has_direction else None,
    }
    if fit.data.base:
        rows["lethal_dose"] = fit.lethal_dose(level) if has_direction else None
    if fit.has_runs:
        rows["tau"] = fit.run_spread
    return build_quantile_frame(rows)


def build_fit_tree(fit: Posterior, size: int, rng: np.random.Generator) -> "DataTree":
    """Return `size` independent draws of every parameter, with the data and their replicates."""
    parameters, intercepts, rates = _draw_parameters(fit, size, rng)
    data, (rows, curves) = fit.data, _list_observations(fit)
    x, n, y = data.log_dose[rows], data.n[rows].astype(np.int64), data.y[rows].astype(np.int64)
    _, beta = parameters["beta"]
    log_p, log_not_p = _compute_log_probabilities(fit, x, intercepts[curves], beta, rates[curves])

    dims, run_labels = ("observation",), convert_labels(data.runs)
    constants: Variables = {"row": (dims, rows), "log_dose": (dims, x), "n": (dims, n)}
    if fit.has_runs:
        constants["run"] = dims, run_labels[curves]
    groups: dict[str, Variables] = {
        "posterior": parameters,
        "posterior_predictive": {"y": (dims, rng.binomial(n, np.exp(log_p).clip(max=1)))},
        "observed_data": {"y": (dims, y)},
        "constant_data": constants,
    }
    if fit.heterogeneity == 1:
        log_likelihood = compute_log_binomial_coefficient(n, y) + y * log_p + (n - y) * log_not_p
        groups["log_likelihood"] = {"y": (dims, log_likelihood)}
    return build_datatree(groups, {"observation": np.arange(len(rows)), "run": run_labels})


def _draw_parameters(
    fit: Posterior, size: int, rng: np.random.Generator
) -> tuple[Variables, Array, Array]:
    """Return the posterior's variables, then each curve's intercepts and background rates."""
    if not fit.has_runs:
        alpha, beta = fit.sample(size, rng)
        rates = fit.draw_background_rates(alpha[None], beta, rng)
        variables: Variables = {"alpha": ((), alpha), "beta": ((), beta)}
        if fit.background:
            variables["background_rate"] = (), rates[0]
        return variables, alpha[None], rates

    draws = _draw_with_runs(fit.runs_posterior, size, rng)
    (alpha, beta, tau), intercepts = draws[:3], draws[3:]
    rates = fit.draw_background_rates(intercepts, beta, rng)
    variables = {
        "alpha": ((), alpha),
        "beta": ((), beta),
        "tau": ((), tau * fit.log10_unit),
        "shift": (("run",), ((alpha - intercepts) / beta * fit.log10_unit).T),
        "intercept": (("run",), intercepts.T),
    }
    if fit.background:
        variables["background_rate"] = ("run",), rates.T
    return variables, intercepts, rates


def _list_observations(fit: Posterior) -> tuple[Array, Array]:
    """Return the row index and the curve index of each term of the likelihood, in row order."""
    is_fitted = np.isfinite(fit.data.log_dose) | fit.background
    masks = list(fit.data.run_masks.values()) if fit.has_runs else [is_fitted]
    rows, curves = np.nonzero((np.array(masks) & is_fitted).T)
    return rows, curves


def _compute_log_probabilities(
    fit: Posterior, x: Array, intercepts: Array, beta: Array, rates: Array
) -> tuple[Array, Array]:
    """Return log p and log(1 - p), with a row per draw and a column per log dose."""
    is_control = np.isinf(x)
    z = (intercepts + np.outer(np.where(is_control, 0, x), beta)).T
    to_log_probabilities = LINKS[fit.link].to_log_probabilities
    if not fit.background:
        return to_log_probabilities(z)
    # Abbott's formula in logs. If the data trend down, it describes n - y.
    log_q, log_not_q = to_log_probabilities(-z if fit.data.trends_down else z)
    log_q[:, is_control], log_not_q[:, is_control] = LOG_ZERO, 0
    c = rates.T.clip(EPSILON, MAX_PROBABILITY)
    log_not_c = np.log1p(-c)
    log_p, log_not_p = np.logaddexp(np.log(c), log_not_c + log_q), log_not_c + log_not_q
    return (log_not_p, log_p) if fit.data.trends_down else (log_p, log_not_p)


def _draw_with_runs(posterior: RunsPosterior, size: int, rng: np.random.Generator) -> Array:
    """Return rows of alpha, beta, tau and each run's intercept, drawn between the grid's nodes."""
    counts = rng.multinomial(size, softmax([side.grid.log_total for side in posterior.sides]))
    parts = [
        _draw_side(side, posterior.tabulate_tau(side), count, rng)
        for side, count in zip(posterior.sides, counts, strict=True)
        if count
    ]
    return rng.permutation(np.hstack(parts), axis=1)


def _draw_side(
    side: HalfPosterior, tau_table: tuple[Array, Array], size: int, rng: np.random.Generator
) -> Array:
    """Draw for one sign of beta: choose cells, and interpolate at jittered indices."""
    grid = side.grid
    indices = np.array(np.unravel_index(rng.choice(grid.x.size, size, p=grid.mass), side.shape))
    jitter = rng.uniform(-0.5, 0.5, indices.shape)
    # Tau has too few nodes for uniform jitter, so its rank selects a quantile of the finer table.
    node_mass = grid.mass.reshape(side.shape).sum(axis=(0, 2))
    tau_rank = node_mass.cumsum()[indices[1]] - (0.5 - jitter[1]) * node_mass[indices[1]]
    taus, masses = tau_table
    tau = np.exp(Distribution(np.log(taus), masses / masses.sum()).quantiles(tau_rank))
    positions = indices + jitter
    positions[1] = np.interp(tau, np.exp(side.log_tau.nodes), np.arange(len(node_mass)))
    alpha, beta = (
        map_coordinates(nodes.reshape(side.shape), positions, order=1, mode="nearest")
        for nodes in (grid.x, grid.y)
    )
    intercepts = [
        _draw_intercept(likelihood, positions[0], alpha, np.abs(beta) * tau, rng)
        for likelihood in side.likelihoods
    ]
    return np.array([alpha, beta, tau, *intercepts])


def _draw_intercept(
    likelihood: RunLikelihood,
    slope_position: Array,
    alpha: Array,
    sd: Array,
    rng: np.random.Generator,
) -> Array:
    """Draw from Normal(alpha, sd^2) times the run's likelihood, taken as constant in each cell.

    The cells are interpolated between adjacent slopes, and the outer two are unbounded.
    """
    slope_indices = np.arange(len(likelihood.intercept))
    position = slope_position.clip(0, slope_indices[-1])
    weights = np.maximum(1 - np.abs(position[:, None] - slope_indices), 0)
    edges = weights @ (likelihood.intercept[:, 1:] + likelihood.intercept[:, :-1]) / 2
    heights = np.exp(weights @ np.log(likelihood.mass / likelihood.width + EPSILON))

    prior_cdf = ndtr((edges - alpha[:, None]) / sd[:, None])
    prior_cdf = np.pad(prior_cdf, [(0, 0), (1, 1)], constant_values=(0, 1))
    cumulative = np.cumsum(heights * np.diff(prior_cdf), axis=1)
    cell = np.sum(cumulative < cumulative[:, -1:] * rng.random((len(alpha), 1)), axis=1)
    low, high = np.take_along_axis(prior_cdf, cell[:, None] + [0, 1], axis=1).T
    probability = low + (high - low) * rng.random(len(alpha))
    return alpha + sd * ndtri(probability.clip(EPSILON, MAX_PROBABILITY))
