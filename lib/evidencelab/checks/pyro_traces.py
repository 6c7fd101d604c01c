"""Trace a student's Pyro model, to check its sample sites and compute its log density."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyro
import torch
from numpy.typing import ArrayLike

from .assertions import NotDoneError, call_function, fail_if


def compute_log_joint(
    model: Callable, latent: Mapping[str, float], data: Mapping[str, list]
) -> float:
    """Return the model's joint log density at `latent`, given the scores in `data`."""
    trace = _trace_model(model, data.values(), latent, required_sites=[*latent, *data])
    for name in latent:
        plates = trace.nodes[name]["cond_indep_stack"]
        fail_if(plates, f'"{name}" is one number. Take it out of the plate.')
    for name, scores in data.items():
        site = trace.nodes[name]
        _assert_observed(site, scores)
        plates = site["cond_indep_stack"]
        fail_if(len(plates) != 1, f'Put "{name}" in one plate, with a place for each score.')
        valid_sizes = len(scores), -1  # a plate with no size takes it from the data
        fail_if(
            plates[0].size not in valid_sizes,
            f'The plate of "{name}" needs a place for each score.',
        )
        is_broadcast = _count_terms(site) != len(scores)
        fail_if(is_broadcast, "Every score is counted several times. The scores lie along dim=-1.")
    return float(call_function(trace.log_prob_sum))


def compute_site_log_densities(
    model: Callable, latent: Mapping[str, ArrayLike], data: Mapping[str, Any], observed_name: str
) -> dict[str, float]:
    """Return each sample site's log density, whether the model uses plates or `to_event`."""
    # Conditioning would hide each latent site's shape, so first trace without conditioning.
    unconditioned_sites = _trace_model(
        model, data.values(), {}, required_sites=[*latent, observed_name]
    ).nodes
    reshaped_latent = {}
    for name, value in latent.items():
        size, expected_size = unconditioned_sites[name]["value"].numel(), np.size(value)
        hint = "one for each run" if np.ndim(value) else "shared by all the runs"
        fail_if(
            size != expected_size,
            f'"{name}" has size {size}, and needs size {expected_size} here: {hint}.',
        )
        reshaped_latent[name] = np.reshape(value, unconditioned_sites[name]["value"].shape)
    trace = _trace_model(model, data.values(), reshaped_latent)
    _assert_observed(trace.nodes[observed_name], data[observed_name])
    counts_once = _count_terms(trace.nodes[observed_name]) == len(data[observed_name])
    fail_if(
        not counts_once, f'Each row must count once. Check the plates around "{observed_name}".'
    )
    call_function(trace.compute_log_prob, expects_result=False)
    sites = {name: site for name, site in trace.nodes.items() if site["type"] == "sample"}
    return {name: float(site["log_prob_sum"]) for name, site in sites.items()}


def _trace_model(
    model: Callable,
    arguments: Iterable,
    fixed_values: Mapping[str, Any],
    required_sites: Sequence[str] = (),
) -> Any:
    """Trace `model` conditioned on `fixed_values`. Fail if any of `required_sites` is absent."""
    values = {
        name: torch.tensor(value, dtype=torch.float64) for name, value in fixed_values.items()
    }
    tensors = [torch.tensor(np.asarray(argument)) for argument in arguments]
    with pyro.poutine.trace() as tracer, pyro.poutine.condition(data=values):
        try:
            call_function(model, *tensors, expects_result=False)
        except NotDoneError:
            if not tracer.trace.nodes:  # ignore a leftover `return ...` after a complete model
                raise
    for name in required_sites:
        fail_if(name not in tracer.trace, f'There is no pyro.sample statement named "{name}".')
    return tracer.trace


def _assert_observed(site: Any, observed: ArrayLike) -> None:
    name = site["name"]
    fail_if(not site["is_observed"], f'"{name}" is drawn afresh. Give it the data, with obs=.')
    has_expected_data = np.array_equal(torch.as_tensor(site["value"]).ravel().tolist(), observed)
    fail_if(not has_expected_data, f'"{name}" is given other data than its own.')


def _count_terms(site: Any) -> int:
    """Return the number of factors in a site's density, or 0 if its shapes don't broadcast."""
    try:
        return torch.broadcast_shapes(site["fn"].shape(), np.shape(site["value"])).numel()
    except RuntimeError:
        return 0
