"""Repeats of one experiment, each with its whole curve shifted in log dose (chapter 4).

    logit p = alpha + beta * (x - u),   u ~ Normal(0, tau^2) for each run,   tau ~ Exponential

So a run's own intercept is a = alpha - beta * u, which is Normal(alpha, (beta * tau)^2). Given
beta, a run's likelihood is one curve in a, just as a trial's is in chapter 10:

    p(runs | alpha, beta, tau) = the product of each run's  integral L(a) N(a | alpha, beta tau) da
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from .._numerics import INTERVAL_QUANTILES
from .._typing import Array
from ..grid.adaptive import TAIL_MASS, divide_span
from ..grid.axis import Axis, make_offsets
from ..grid.cells import BivariateFunction, Grid, broadcast_to_grid, concatenate_grids
from ..quadrature import Span, log_sum, zoom
from .data import DoseResponse
from .model import compute_dose_moments

DEFAULT_RUN_SD = 0.1  # the prior mean of tau, in log10 dose
CELL_COUNT = 32  # for each run's likelihood, at each slope
MIN_SD_PER_WIDTH = 0.6  # the smallest sd / width at which adjacent cells' normals merge
MAX_LOG_ODDS = 60  # no prior is expected to have mass beyond this
SLOPE_AXIS, TAU_AXIS, ALPHA_AXIS = (5.2, 0.4), (4.2, 0.7), (6.5, 0.5)  # (half-width, step)
MAX_ITERATIONS = 40  # of refitting the axes; one or two are usual
MAX_UNCONVERGED_MASS = 1e-3  # the proportion that may lie on unconverged axes of alpha
EPSILON = np.float64(1e-300)
NEGLIGIBLE_LOG_RATIO = 23  # a side this far below the other need not converge


class RunLikelihood(NamedTuple):
    """One run's likelihood for its intercept, as cells. There is a row of them for each slope."""

    intercept: Array
    width: Array
    mass: Array  # each cell's proportion of its row's integral
    log_integral: Array

    def compute_kernels(self, alpha: Array, sd: Array) -> tuple[Array, Array]:
        """Return each cell's mass times N(a | alpha, sd^2), as kernels and their heights.

        alpha is shaped (slope, tau, node), and sd (slope, tau). This takes nearly all of a fit's
        time. No long sum is taken, so float32 is enough, and is several times as fast.
        """
        clamped_sd = np.maximum(sd[..., None], MIN_SD_PER_WIDTH * self.width[:, None])
        mass = self._deconvolve(clamped_sd**2 - sd[..., None] ** 2)
        # The origin is subtracted in float64, to keep the precision.
        origin = self.intercept[:, [CELL_COUNT // 2]]
        intercept, alpha = self.intercept - origin, alpha - origin[..., None]
        # (a - alpha) / sd is linear in alpha, and a matrix product is faster than broadcasting.
        scale = np.sqrt(0.5) / clamped_sd
        powers = np.stack([np.ones_like(alpha), alpha], axis=-1, dtype=np.float32)
        kernels = powers @ np.stack([intercept[:, None] * scale, -scale], axis=-2, dtype=np.float32)
        np.square(kernels, out=kernels)
        np.negative(kernels, out=kernels)
        heights = mass * scale / np.sqrt(np.pi)
        return np.exp(kernels, out=kernels), heights.astype(np.float32)

    def _deconvolve(self, variance: Array) -> Array:
        """Return the masses with `variance`, shaped (slope, tau, cell), removed from each cell.

        That offsets clamping the sd at MIN_SD_PER_WIDTH, under which all small values of tau would
        fit alike. It is one backward step of diffusion, applied as a factor so that no mass becomes
        negative.
        """
        mass = self.mass[:, None] + EPSILON
        gaps = np.diff(self.intercept)[:, None] + EPSILON
        left, right = gaps[..., :-1], gaps[..., 1:]
        flux = (mass * variance)[..., 1:-1] / (left + right)
        from_left, from_right = flux / left, flux / right
        change = np.zeros_like(variance)
        change[..., 1:-1] = from_left + from_right
        change[..., :-2] -= from_left
        change[..., 2:] -= from_right
        deconvolved = mass * np.exp(change / mass)
        return deconvolved / deconvolved.sum(axis=-1, keepdims=True)

    def log_average(self, alpha: Array, sd: Array) -> Array:
        """Return the log of this run's integral, by chapter 10's matrix product."""
        kernels, heights = self.compute_kernels(alpha, sd)
        average = (kernels @ heights[..., None])[..., 0] + EPSILON  # avoids log(0) in the tails
        return self.log_integral[:, None, None] + np.log(average)

    def draw(self, slope_index: Array, alpha: Array, sd: Array, rng: np.random.Generator) -> Array:
        """Draw the run's intercept for each alpha and sd, from the rows `slope_index`."""
        rows = RunLikelihood(*(part[slope_index] for part in self))
        kernels, heights = rows.compute_kernels(alpha[:, None, None], sd[:, None])
        cumulative = np.cumsum(kernels[:, 0, 0] * heights[:, 0], axis=1)
        threshold = cumulative[:, -1:] * rng.uniform(size=(len(slope_index), 1))
        cell = np.sum(cumulative < threshold, axis=1)
        jitter = self.width[slope_index, cell] * rng.uniform(-0.5, 0.5, len(slope_index))
        return self.intercept[slope_index, cell] + jitter


class HalfPosterior(NamedTuple):
    """The posterior for one sign of beta. Its cells run over slopes, then tau, then alpha."""

    grid: Grid
    shape: tuple[int, ...]
    log_tau: Axis
    likelihoods: list[RunLikelihood]


class RunsModel(NamedTuple):
    """The runs, with the likelihood of any one of them, and the priors."""

    runs: Sequence[DoseResponse]
    log_likelihood: Callable[[Array, Array, DoseResponse], Array]
    log_prior: BivariateFunction
    mean_tau: float

    def tabulate_likelihood(self, run: DoseResponse, beta: Array) -> RunLikelihood:
        """Cover the region where this run's likelihood is high with cells, at each `beta`."""
        centre, dose_sd = compute_dose_moments(run)
        offset, beta = -beta[:, None] * centre, beta[:, None]

        def compute_weighted_log_likelihood(u: Array) -> Array:
            """Penalise distance from the doses, so that a plateau peaks at its near end."""
            centred_intercept = np.sinh(u)  # the log odds at the run's mean log dose
            distance = centred_intercept / (2 + np.abs(beta) * dose_sd)
            return self.log_likelihood(offset + centred_intercept, beta, run) - np.log1p(
                distance**2
            )

        half_width = np.arcsinh(MAX_LOG_ODDS + np.abs(beta[:, 0]) * np.ptp(run.pooled.x))
        span = zoom(compute_weighted_log_likelihood, -half_width, half_width)
        centred_intercept, width = divide_span(Span(*np.sinh(span)), CELL_COUNT)
        logs = self.log_likelihood(offset + centred_intercept, beta, run) + np.log(width)
        return RunLikelihood(
            offset + centred_intercept, width, softmax(logs, axis=1), log_sum(logs)
        )

    def log_joint(
        self, alpha: Array, beta: Array, log_tau: Axis, likelihoods: list[RunLikelihood]
    ) -> Array:
        """Return log(priors times likelihood), with each node of tau weighted by its width."""
        tau = np.exp(log_tau.nodes)
        log_tau_mass = np.log(tau * log_tau.widths / self.mean_tau) - tau / self.mean_tau
        log_likelihood = sum(
            likelihood.log_average(alpha, np.outer(abs(beta), tau)) for likelihood in likelihoods
        )
        return self.log_prior(alpha, beta[:, None, None]) + log_tau_mass[:, None] + log_likelihood

    def fit_side(
        self, initial_grid: Grid, coarseness: float = 1, other_log_total: float = -np.inf
    ) -> HalfPosterior:
        """Return the posterior for the sign of beta in `initial_grid`, refitting the axes."""
        initial_log_slopes = np.log(np.abs(initial_grid.y))
        mean = initial_grid.mass @ initial_log_slopes
        variance = np.cov(initial_log_slopes, aweights=initial_grid.mass, ddof=0)
        offsets = make_offsets(SLOPE_AXIS[0], coarseness * SLOPE_AXIS[1])
        log_slope = Axis(mean, np.sqrt(variance), offsets)
        log_tau = Axis(np.log(0.8 * self.mean_tau), np.array(0.9), make_offsets(*TAU_AXIS))
        likelihoods: list[RunLikelihood] = []
        for _ in range(MAX_ITERATIONS):
            beta = np.sign(initial_grid.y[0]) * np.exp(log_slope.nodes)
            likelihoods = likelihoods or [self.tabulate_likelihood(run, beta) for run in self.runs]
            alpha, logs = self._fit_alpha_axis(beta, log_tau, likelihoods, coarseness)
            height = (np.abs(beta) * log_slope.widths)[:, None, None]
            mass = softmax(logs + np.log(height))
            next_slope, slope_converged = log_slope.refit(mass.sum(axis=(1, 2)))
            next_tau, tau_converged = log_tau.refit(mass.sum(axis=(0, 2)))
            max_log_total = log_sum(logs.ravel()) + np.log(height.max())
            is_negligible = max_log_total < other_log_total - NEGLIGIBLE_LOG_RATIO
            is_slope_stable = next_slope.centre < log_slope.centre + log_slope.scale
            if (slope_converged and tau_converged) or (is_negligible and is_slope_stable):
                lean = np.sign(beta[0]) * np.gradient(alpha.centre, axis=0)[..., None]
                parts = alpha.widths, height, lean, logs + np.log(height)
                grid = broadcast_to_grid(alpha.nodes, beta[:, None, None], *parts)
                return HalfPosterior(grid, logs.shape, log_tau, likelihoods)
            if not slope_converged:
                log_slope, likelihoods = next_slope, []
            log_tau = next_tau
        raise ValueError("The runs' grid did not converge. Use a smooth prior, such as a normal.")

    def _fit_alpha_axis(
        self, beta: Array, log_tau: Axis, likelihoods: list[RunLikelihood], coarseness: float
    ) -> tuple[Axis, Array]:
        """Return nodes of alpha for each slope and tau, and the log of the mass at each."""
        # To start, treat each likelihood as normal, and weight it by its precision (exercise 10).
        rows = range(len(beta))
        peaks = np.array([run.intercept[rows, run.width.argmin(axis=1)] for run in likelihoods])
        sds = np.array([CELL_COUNT / 7 * run.width.min(axis=1) for run in likelihoods])
        precisions = 1 / (sds[..., None] ** 2 + np.outer(beta, np.exp(log_tau.nodes)) ** 2)
        centre = np.sum(precisions * peaks[..., None], axis=0) / precisions.sum(axis=0)
        nodes = make_offsets(ALPHA_AXIS[0], coarseness * ALPHA_AXIS[1])
        next_alpha = Axis(centre, precisions.sum(axis=0) ** -0.5, nodes)
        for _ in range(MAX_ITERATIONS):
            alpha = next_alpha
            logs = self.log_joint(alpha.nodes, beta, log_tau, likelihoods) + np.log(alpha.widths)
            next_alpha, has_converged = alpha.refit(softmax(logs, axis=-1))
            if softmax(logs).sum(axis=-1)[~has_converged].sum() < MAX_UNCONVERGED_MASS:
                break
        return alpha, logs


class RunsPosterior:
    """The posterior of alpha, beta and tau. `one_curve`, which has no shifts, initialises it."""

    def __init__(self, model: RunsModel, one_curve: Grid) -> None:
        minor, major = sorted(map(one_curve.side, (-1, 1)), key=lambda side: side.log_total)
        first = model.fit_side(major)
        second = model.fit_side(minor, coarseness=2, other_log_total=first.grid.log_total)
        if second.grid.log_total > first.grid.log_total + np.log(TAIL_MASS):
            second = model.fit_side(second.grid)
        self.model, self.sides = model, (first, second)
        self.grid = concatenate_grids([first.grid, second.grid])

    def log_density(self, alpha: Array, beta: Array) -> Array:
        """Return the log density at pairs of alpha and beta, with tau summed out."""
        likelihoods = [self.model.tabulate_likelihood(run, beta) for run in self.model.runs]
        log_tau = self.sides[0].log_tau
        at_each_tau = np.repeat(alpha[:, None, None], len(log_tau.t), axis=1)
        logs = self.model.log_joint(at_each_tau, beta, log_tau, likelihoods)
        return log_sum(logs[..., 0])

    def tabulate_tau(self, side: HalfPosterior) -> tuple[Array, Array]:
        """Return closely spaced tau and their relative masses, interpolated between its nodes."""
        grid, shape, log_tau, _ = side
        log_weight = np.moveaxis(grid.log_weight.reshape(shape), 1, 0)
        log_mass = log_sum(log_weight.reshape(len(log_weight), -1)) - self.grid.log_total
        # The prior is taken out first, since exp(-tau) falls too fast in log tau for a spline.
        spline = CubicSpline(log_tau.t, log_mass + np.exp(log_tau.nodes) / self.model.mean_tau)
        fine = log_tau._replace(t=make_offsets(TAU_AXIS[0], 0.01))
        tau = np.exp(fine.nodes)
        return tau, np.exp(spline(fine.t) - tau / self.model.mean_tau)

    def compute_tau_quantiles(self) -> Array:
        """Return tau's quantiles, over both signs of beta."""
        taus, masses = zip(*map(self.tabulate_tau, self.sides), strict=True)
        order = np.argsort(tau := np.concatenate(taus))
        cumulative = np.concatenate(masses)[order].cumsum()
        return np.interp(INTERVAL_QUANTILES, cumulative / cumulative[-1], tau[order])

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draw alpha, beta, and the runs' own intercepts, with a row for each run."""
        side_masses = softmax([side.grid.log_total for side in self.sides])
        parts = []
        for side, count in zip(self.sides, rng.multinomial(size, side_masses), strict=True):
            cell = rng.choice(side.grid.x.size, count, p=side.grid.mass)
            slope_index, node, _ = np.unravel_index(cell, side.shape)
            alpha, beta = side.grid.x[cell], side.grid.y[cell]
            sd = np.abs(beta) * np.exp(side.log_tau.nodes[node])
            intercepts = [
                likelihood.draw(slope_index, alpha, sd, rng) for likelihood in side.likelihoods
            ]
            jitter = side.grid.width[cell] * rng.uniform(-0.5, 0.5, count)
            parts.append([alpha + jitter, beta, *intercepts])
        draws = rng.permutation(np.hstack(parts), axis=1)
        return draws[0], draws[1], draws[2:]
