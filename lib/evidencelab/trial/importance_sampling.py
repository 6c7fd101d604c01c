"""Importance sampling in Pyro, on each arm's sum of logits (chapter 6).

The prior's components are enumerated. For each, particles from a guide estimate the marginal
likelihood Z, and then

    p(component | data) = weight * Z / (the sum of weight * Z over the components)
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .. import needs
from .laplace import GRID_POINTS, ArmSums, BetaShapes, fit_guide
from .model import BASELINE, CONCENTRATION, Prior, beta_shapes

needs.require("pyro")

import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from torch import Tensor

from .torch_sampling import get_block_size

MIN_PARTICLES = 200  # per component; the variance of fewer weights is too often underestimated


class Component(NamedTuple):
    """One component of the prior, for a batch of trials."""

    shapes: BetaShapes | None  # of the reduction's Beta prior, or None if the reduction is 0
    known_baseline: bool
    n_patients: int
    sums: Tensor  # a row for the controls and a row for the treated, with a column per trial

    def model(self) -> None:
        """Chapter 5's model given this component, with a factor for each arm's patients."""
        zero, one = self.sums.new_tensor([0, 1])
        reduction, baseline = zero, BASELINE * one
        with pyro.plate("trials", self.sums.shape[1], dim=-1):
            if self.shapes:
                reduction = pyro.sample("reduction", dist.Beta(*self.sums.new_tensor(self.shapes)))
            if not self.known_baseline:
                baseline = pyro.sample("baseline", dist.Uniform(zero, one))
            treated_mode = baseline * (1 - reduction)
            pyro.factor("control", log_likelihood(baseline, self.sums[0], self.n_patients))
            pyro.factor("treated", log_likelihood(treated_mode, self.sums[1], self.n_patients))

    def guide(self, parameters: Tensor, particle_count: int) -> None:
        """Propose values near each trial's posterior. `parameters` stacks a `GuideParameters`."""
        reduction_mean, reduction_sd, baseline_mode, baseline_slope, baseline_sd = parameters
        particles = pyro.plate("particles", particle_count, dim=-2)
        with particles, pyro.plate("trials", self.sums.shape[1], dim=-1):
            if self.shapes:
                reduction = pyro.sample("reduction", UnitCauchy(reduction_mean, reduction_sd))
                baseline_mode = baseline_mode + baseline_slope * (reduction - reduction_mean)
            if not self.known_baseline:
                pyro.sample("baseline", UnitCauchy(baseline_mode.clip(0, 1), baseline_sd))


class UnitCauchy(dist.TorchDistribution):
    """A Cauchy distribution truncated to (0, 1). Its heavy tails keep the weights bounded."""

    support = dist.constraints.unit_interval

    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        self.loc, self.scale = loc, scale
        # A Cauchy variable is the tangent of a uniform angle.
        self.lowest_angle = torch.atan(-loc / scale)
        self.angle_range = torch.atan((1 - loc) / scale) - self.lowest_angle
        super().__init__(self.angle_range.shape, validate_args=False)

    def sample(self, sample_shape: tuple[int, ...] = ()) -> Tensor:
        """Draw by inverting the distribution function."""
        uniform = self.loc.new_empty(self.shape(torch.Size(sample_shape))).uniform_()
        value = self.loc + self.scale * torch.tan(self.lowest_angle + self.angle_range * uniform)
        return value.clip(1e-15, 1 - 1e-15)  # against rounding

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the log density."""
        z = (value - self.loc) / self.scale
        return -torch.log((1 + z * z) * (self.scale * self.angle_range))


def log_likelihood(mode: Tensor, total: Tensor, n: int) -> Tensor:
    """Return `trial.log_likelihood`, in torch."""
    a1, a2 = beta_shapes(mode)
    return (CONCENTRATION - 2) * mode * total - n * (a1.lgamma() + a2.lgamma())


def sum_logits(scores: Tensor) -> Tensor:
    """Return each column's sum of logits, with temporary tensors of one block."""
    row_count = max(1, get_block_size(scores.device) // scores.shape[1])
    total = scores.new_zeros(scores.shape[1])
    for block in scores.split(row_count):
        total += block.logit().sum(dim=0)
    return total


def estimate_prob_no_effect(
    n_patients: int, sums: Tensor, particles: int, known_baseline: bool, prior: Prior
) -> tuple[Tensor, Tensor]:
    """Return each trial's p(no effect) and its standard error. The components share `particles`."""
    all_shapes = [None, *((world.a1, world.a2) for world in prior.worlds)]
    effect_weight = 1 - prior.weights[0]
    weights = [prior.weights[0], *(effect_weight * world.weight for world in prior.worlds)]
    particle_count = max(MIN_PARTICLES, particles // (len(all_shapes) - known_baseline))
    batches = sums.split(get_block_size(sums.device) // GRID_POINTS, dim=1)
    estimates = []
    for shapes in all_shapes:
        components = (Component(shapes, known_baseline, n_patients, batch) for batch in batches)
        estimates.append(torch.hstack([estimate_evidence(c, particle_count) for c in components]))
    log_evidence, variance = torch.stack(estimates, dim=1)
    posterior = (log_evidence + sums.new_tensor(weights).log()[:, None]).softmax(dim=0)

    # The delta method, from the derivative of p(no effect) in each component's log Z.
    derivatives = -posterior[0] * posterior
    derivatives[0] = posterior[0] * posterior[1:].sum(dim=0)
    return posterior[0], (derivatives**2 * variance).sum(dim=0).sqrt()


def estimate_evidence(component: Component, particle_count: int) -> Tensor:
    """Return a row with each trial's log Z, and a row with the variance of that estimate."""
    shapes, known_baseline, n_patients, sums = component
    if shapes is None and known_baseline:  # there is nothing to sample, so Z is exact
        log_evidence = _sum_log_probs(poutine.trace(component.model).get_trace())
        return torch.stack([log_evidence, torch.zeros_like(log_evidence)])

    host_sums = ArmSums(n_patients, *sums[..., None].cpu().numpy())
    parameters = sums.new_tensor(np.array(fit_guide(host_sums, shapes, known_baseline)))
    log_total = log_total_of_squares = torch.full_like(sums[0], -torch.inf)
    block_particles = max(1, get_block_size(sums.device) // sums.shape[1])
    for start in range(0, particle_count, block_particles):
        count = min(block_particles, particle_count - start)
        guide_trace = poutine.trace(component.guide).get_trace(parameters, count)
        model_trace = poutine.trace(poutine.replay(component.model, guide_trace)).get_trace()
        log_weights = _sum_log_probs(model_trace) - _sum_log_probs(guide_trace)
        log_max = log_weights.amax(dim=0)
        weights = (log_weights - log_max).exp()
        log_total = log_total.logaddexp(log_max + weights.sum(dim=0).log())
        log_squares = 2 * log_max + weights.square().sum(dim=0).log()
        log_total_of_squares = log_total_of_squares.logaddexp(log_squares)
    effective_sample_size = (2 * log_total - log_total_of_squares).exp()
    variance = (particle_count / effective_sample_size - 1) / (particle_count - 1)
    return torch.stack([log_total - np.log(particle_count), variance.clip(min=0)])


def _sum_log_probs(trace: poutine.Trace) -> Tensor:
    """Sum over the sites alone. Pyro's own sum is also over the particles and the trials."""
    sites = poutine.util.prune_subsample_sites(trace).nodes.values()
    log_probs = (site["fn"].log_prob(site["value"]) for site in sites if site["type"] == "sample")
    return reduce(torch.add, log_probs)
