"""Independent draws from the posterior of one trial or of several, as a tree for ArviZ.

A pool's posterior factorises, so each parameter is drawn given those before it:

    p(theta, tau | trials),   then each trial's   p(psi | theta, tau, trial) * p(mu | psi, trial)
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.interpolate import PPoly
from scipy.special import expit

from .._export import Variables, build_datatree, compute_log_binomial_coefficient, convert_labels
from .._typing import Array
from ..grid import Grid
from ..quadrature import log_normal, log_probabilities
from . import model
from .data import Counts
from .hierarchy import HierarchicalLikelihood
from .rejection import draw_log_concave

if TYPE_CHECKING:
    from xarray import DataTree

ARMS = np.array(["treated", "control"])
PSI_COEFFICIENTS = np.array([0.5, -0.5])  # in each arm's log odds
MU_PEAK_COUNT = 17  # values of psi at which the mode of mu is found, for interpolation
BLOCK_SIZE = 32_000  # draws times trials; it bounds the memory of temporary arrays


def build_trial_tree(
    trial: Counts, posterior: Grid, size: int, rng: np.random.Generator, name: str | None = None
) -> "DataTree":
    """Return the tree of one trial, from its grid of (mu, psi). `name` makes it a pool of one."""
    mu, psi = posterior.sample(size, rng)
    (n,), (events,) = _tabulate_arms([trial])
    parameters: Variables = {}
    dims: tuple[str, ...] = ()
    if name is not None:
        parameters["theta"] = (), psi.copy()
        dims, mu, psi, n, events = ("trial",), mu[:, None], psi[:, None], n[None], events[None]
    parameters |= {"psi": (dims, psi), "mu": (dims, mu)}
    log_odds = _compute_log_odds(mu, psi)
    log_p, log_not_p = log_probabilities(log_odds)
    log_likelihood = events * log_p + (n - events) * log_not_p
    log_likelihood += compute_log_binomial_coefficient(n, events)
    groups = {"posterior": parameters, **_build_data_groups(dims, n, events, log_odds, rng)}
    groups["log_likelihood"] = {"events": ((*dims, "arm"), log_likelihood)}
    return build_datatree(groups, {"trial": convert_labels([name]), "arm": ARMS})


def build_pool_tree(
    trials: Mapping[str, Counts],
    curves: Sequence[model.LikelihoodCurve],
    likelihood: HierarchicalLikelihood | None,
    posterior: Grid,
    size: int,
    rng: np.random.Generator,
) -> "DataTree":
    """Return the tree of several trials. Without `likelihood`, it has no log likelihood."""
    theta, tau = posterior.sample(size, rng)
    tau = np.abs(tau)  # a cell's edge can cross 0
    cells = np.array([trial.cells for trial in trials.values()], dtype=float)
    psi, mu = np.empty((2, len(trials), size))
    trials_per_block = max(1, BLOCK_SIZE // size)
    for start in range(0, len(trials), trials_per_block):
        block = slice(start, start + trials_per_block)
        psi[block] = _draw_psi(curves[block], theta, tau, rng)
        mu[block] = _draw_mu(cells[block], psi[block], rng)

    dims = ("trial",)
    n, events = _tabulate_arms(list(trials.values()))
    parameters: Variables = {"theta": ((), theta), "tau": ((), tau)}
    parameters |= {"psi": (dims, psi.T), "mu": (dims, mu.T)}
    log_odds = _compute_log_odds(mu.T, psi.T)
    groups = {"posterior": parameters, **_build_data_groups(dims, n, events, log_odds, rng)}
    if likelihood:
        # Given its own psi and mu, a trial is too influential for LOO's importance sampling.
        log_constants = compute_log_binomial_coefficient(n, events).sum(axis=1)
        log_constants += [curve.log_offset for curve in curves]
        log_marginals = likelihood.evaluate_each_trial(theta, tau) + log_constants
        groups["log_likelihood"] = {"events": (dims, log_marginals)}
    return build_datatree(groups, {"trial": convert_labels(trials), "arm": ARMS})


def _tabulate_arms(trials: Sequence[Counts]) -> tuple[Array, Array]:
    """Return the sizes and the events, each with a row per trial and a column per arm."""
    cells = np.array([trial.cells for trial in trials], dtype=np.int64).reshape(-1, 2, 2)
    return cells.sum(axis=-1), cells[..., 0]


def _compute_log_odds(mu: Array, psi: Array) -> Array:
    return np.stack([mu + coefficient * psi for coefficient in PSI_COEFFICIENTS], axis=-1)


def _build_data_groups(
    trial_dims: tuple[str, ...], n: Array, events: Array, log_odds: Array, rng: np.random.Generator
) -> dict[str, Variables]:
    def label_arms(name: str, values: Array) -> Variables:
        """Give a pool a variable per arm, since some of ArviZ's plots take only one dimension."""
        if not trial_dims:
            return {name: (("arm",), values)}
        return {f"{name}_{arm}": (trial_dims, values[..., i]) for i, arm in enumerate(ARMS)}

    return {
        "posterior_predictive": label_arms("events", rng.binomial(n, expit(log_odds))),
        "observed_data": label_arms("events", events),
        "constant_data": label_arms("n", n),
    }


def _draw_psi(
    curves: Sequence[model.LikelihoodCurve], theta: Array, tau: Array, rng: np.random.Generator
) -> Array:
    """Draw psi given each theta and tau, with a row per trial."""
    splines = [_stack_with_derivative(curve.log_likelihood) for curve in curves]

    def evaluate(psi: Array, trial_index: Array, theta: Array, tau: Array) -> tuple[Array, Array]:
        z = (psi - theta) / tau
        log_density, slope = -(z**2) / 2, -z / tau
        bounds = np.searchsorted(trial_index, np.arange(len(curves) + 1))  # it stays sorted
        for spline, start, stop in zip(splines, bounds[:-1], bounds[1:], strict=True):
            points = psi[start:stop].clip(spline.x[0], spline.x[-1])  # it extrapolates badly
            curve_value, curve_slope = spline(points).T
            log_density[start:stop] += curve_value
            slope[start:stop] += curve_slope
        return log_density, slope

    peaks, sds = np.array([(curve.peak, curve.sd) for curve in curves]).T[..., None]
    variance = 1 / (sds**-2 + tau**-2)
    peak = variance * (peaks / sds**2 + theta / tau**2)
    trial_index = np.arange(len(curves))[:, None]
    parameters = np.reshape(np.broadcast_arrays(trial_index, theta, tau), (3, -1))
    draws = draw_log_concave(evaluate, peak.ravel(), np.sqrt(variance).ravel(), parameters, rng)
    return draws.reshape(peak.shape)


def _stack_with_derivative(spline: PPoly) -> PPoly:
    """Return a spline of (value, derivative), which searches the knots once for both."""
    coefficients = np.zeros((*spline.c.shape, 2))
    coefficients[..., 0], coefficients[1:, :, 1] = spline.c, spline.derivative().c
    return PPoly.construct_fast(coefficients, spline.x)


def _draw_mu(cells: Array, psi: Array, rng: np.random.Generator) -> Array:
    """Draw mu given each psi. `cells` and `psi` have a row per trial."""

    def evaluate(mu: Array, psi: Array, *cells: Array) -> tuple[Array, Array]:
        a, b, c, d = cells
        log_p, log_not_p = log_probabilities(mu + psi / 2)
        log_q, log_not_q = log_probabilities(mu - psi / 2)
        log_likelihood = a * log_p + b * log_not_p + c * log_q + d * log_not_q
        slope = a + c - (a + b) * np.exp(log_p) - (c + d) * np.exp(log_q)
        return log_likelihood + log_normal(mu, model.MU_SD), slope - mu / model.MU_SD**2

    columns = cells.T[..., None]
    knots = np.linspace(psi.min(axis=1), psi.max(axis=1), MU_PEAK_COUNT, axis=1)
    peak, sd = (
        np.concatenate(list(map(np.interp, psi, knots, values)))
        for values in model.find_peak_in_mu(knots, *columns, mu_sd=model.MU_SD)
    )
    parameters = np.reshape(np.broadcast_arrays(psi, *columns), (5, -1))
    return draw_log_concave(evaluate, peak, sd, parameters, rng).reshape(psi.shape)
