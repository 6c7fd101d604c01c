"""Time and error of our fits, against MCMC in Pyro and, if it is installed, PyMC with nutpie."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
lazy import nutpie
lazy import pymc as pm

from benchmarks.measurement import measure_peak_memory, time_call
from benchmarks.report import Row
from evidencelab import bioassay, counts, tables
from evidencelab.bioassay.model import compute_dose_moments
from tests.helpers import reference

HAS_NUTPIE = all(map(importlib.util.find_spec, ("pymc", "nutpie")))

type DrawSummary = tuple[np.ndarray, float]  # the log LD50's quantiles, and P(slope <= 0)


def summarise_draws(alpha: np.ndarray, beta: np.ndarray) -> DrawSummary:
    return np.quantile((-alpha / beta)[beta > 0], [0.025, 0.5, 0.975]), float(np.mean(beta <= 0))


def sample_with_pyro(data: bioassay.DoseResponse) -> DrawSummary:
    x, n, y = (torch.tensor(column) for column in (data.log_dose, data.n, data.y))

    def model() -> None:
        flat = dist.Normal(torch.zeros(2).double(), 1).mask(False).to_event(1)
        alpha, beta = pyro.sample("alpha_beta", flat)
        with pyro.plate("doses", 4, dim=-1):
            pyro.sample("y", dist.Binomial(n, logits=alpha + beta * x), obs=y)

    mcmc = pyro.infer.MCMC(pyro.infer.NUTS(model), 1000, 200, disable_progbar=True)
    mcmc.run()
    return summarise_draws(*mcmc.get_samples()["alpha_beta"].numpy().T)


def compile_bioassay_sampler(data: bioassay.DoseResponse) -> Callable[[], DrawSummary]:
    """Return a function that takes 4,000 draws, so that compilation is not timed."""
    with pm.Model() as model:
        logit = pm.Flat("alpha") + pm.Flat("beta") * data.log_dose
        pm.Binomial("y", n=data.n.astype(int), logit_p=logit, observed=data.y.astype(int))
    compiled = nutpie.compile_pymc_model(model)

    def sample() -> DrawSummary:
        draws = nutpie.sample(compiled, draws=1000, chains=4, seed=0, progress_bar=False).posterior
        return summarise_draws(draws["alpha"].values.ravel(), draws["beta"].values.ravel())

    return sample


def generate_bioassay_rows() -> Iterator[Row]:
    data = bioassay.read_table(tables.example("bda3"))

    def fit_on_grid() -> tuple[Any, float]:
        fit = bioassay.fit(data, bioassay.FLAT)
        return fit.log_lethal_dose(), fit.prob_slope_not_positive

    timings = {"Ours": time_call(fit_on_grid, 20)}
    if HAS_NUTPIE:
        timings["PyMC with nutpie, 4,000 draws, once compiled"] = time_call(
            compile_bioassay_sampler(data), 20
        )
    timings["Pyro's NUTS, 1,000 draws after 200"] = time_call(partial(sample_with_pyro, data))
    expected: Mapping[str, Any] = reference.DOSE_RESPONSE[0]
    for name, ((ld50, tail), seconds) in timings.items():
        yield (
            name,
            f"{seconds / timings['Ours'][1]:,.0f} ({seconds:.2g} s)",
            f"{np.abs(ld50 - expected['ld50']).max() / np.ptp(expected['ld50']):.2%}",
            f"{abs(tail / expected['prob_slope_not_positive'] - 1):.2%}",
        )


def compile_random_effects_sampler(data: bioassay.DoseResponse) -> Callable[[], np.ndarray]:
    """Return a function that takes 4,000 draws of the non-centred model, under the weak prior."""
    assert data.run is not None and data.dose is not None
    run, is_dosed = np.unique(data.run, return_inverse=True)[1], data.dose > 0
    centre, scale = compute_dose_moments(data)
    x = np.where(is_dosed, data.log_dose - centre, 0)
    with pm.Model() as model:
        shift = pm.Exponential("tau", 10) * pm.Normal("z", shape=len(data.runs))
        slope = pm.StudentT("change", nu=3, sigma=2.5) / scale
        logit = pm.Normal("middle", 0, 10) + slope * (x - shift[run])
        rate_argument = {"logit_p": logit}
        if data.has_controls:
            c = pm.Beta("c", 0.25, 5, shape=len(data.runs))[run]
            rate_argument = {"p": c + (1 - c) * is_dosed * pm.math.sigmoid(logit)}
        pm.Binomial("y", n=data.n.astype(int), **rate_argument, observed=data.y.astype(int))
    compiled = nutpie.compile_pymc_model(model)

    def sample() -> np.ndarray:
        draws = nutpie.sample(compiled, draws=1000, chains=4, seed=0, progress_bar=False).posterior
        return np.quantile(centre - scale * draws["middle"] / draws["change"], [0.025, 0.5, 0.975])

    return sample


def estimate_log_ld50(data: bioassay.DoseResponse, prior: Any) -> Any:
    return bioassay.fit(data, prior, heterogeneity=1).log_lethal_dose()


def generate_random_effects_rows() -> Iterator[Row]:
    cases: Sequence[Mapping[str, Any]] = reference.RUNS
    for case in cases:
        data = bioassay.DoseResponse(**{key: case[key] for key in ("dose", "n", "y", "run")})
        estimate = partial(estimate_log_ld50, data, bioassay.weak_prior(data))
        methods: dict[str, Callable[[], Any]] = {"Ours": estimate}
        if HAS_NUTPIE:
            methods["PyMC with nutpie, once compiled"] = compile_random_effects_sampler(data)
        timings = {name: time_call(method, 10) for name, method in methods.items()}
        for name, (actual, seconds) in timings.items():
            error = np.abs(actual - case["ld50"]).max() / np.ptp(case["ld50"])
            ratio = f"{seconds / timings['Ours'][1]:,.1f} ({seconds:.2g} s)"
            label = f"{len(data.runs)}{', with controls' * data.has_controls}"
            yield label, name, ratio, f"{error:.2%}"


def compile_meta_analysis_sampler(
    trials: Mapping[Any, Mapping[str, float]],
) -> Callable[[], np.ndarray]:
    """Return a function that takes 4,000 draws of the non-centred model."""
    table = np.array([list(trial.values()) for trial in trials.values()]).T
    with pm.Model() as model:
        z, mu = pm.Normal("z", shape=len(trials)), pm.Normal("mu", 0, 10, shape=len(trials))
        psi = pm.Normal("theta", 0, 2) + pm.HalfNormal("tau", 0.5) * z
        logits = mu + np.array([[0.5], [-0.5]]) * psi
        pm.Binomial("y", n=table[1::2], logit_p=logits, observed=table[::2])
    compiled = nutpie.compile_pymc_model(model)

    def sample() -> np.ndarray:
        draws = nutpie.sample(compiled, draws=1000, chains=4, seed=0, progress_bar=False).posterior
        return np.exp(np.quantile(draws["theta"], [0.025, 0.5, 0.975]))

    return sample


def generate_meta_analysis_rows() -> Iterator[Row]:
    trials = counts.read_table(tables.example("bcg"))
    methods: dict[str, Callable[[], Any]] = {"Ours": lambda: counts.pool(trials).odds_ratio}
    if HAS_NUTPIE:
        methods["PyMC with nutpie, 4,000 draws, once compiled"] = compile_meta_analysis_sampler(
            trials
        )
    timings = {name: time_call(method, 10) for name, method in methods.items()}
    case: Mapping[str, Any] = reference.POOLED[1]
    expected = np.log(case["odds_ratio"])
    for name, (actual, seconds) in timings.items():
        error = np.abs(np.log(actual) - expected).max() / np.ptp(expected)
        ratio = f"{seconds / timings['Ours'][1]:,.1f} ({seconds:.2g} s)"
        yield name, ratio, f"{error:.2%}", measure_peak_memory(methods[name])


def generate_export_rows() -> Iterator[Row]:
    """Time a fit with its tree of 4,000 draws. nutpie's tree has no replicates or likelihood."""
    bda3, runs = (bioassay.read_table(tables.example(name)) for name in ("bda3", "temephos"))
    trials = counts.read_table(tables.example("bcg"))
    cases: dict[str, tuple[Callable[[], Any], Callable[[], Callable[[], Any]]]] = {
        "BDA3's bioassay": (
            partial(bioassay.fit, bda3, bioassay.FLAT),
            partial(compile_bioassay_sampler, bda3),
        ),
        f"Temephos, {len(runs.runs)} runs": (
            partial(bioassay.fit, runs, bioassay.weak_prior(runs), heterogeneity=1),
            partial(compile_random_effects_sampler, runs),
        ),
        "The BCG trials": (
            partial(counts.pool, trials),
            partial(compile_meta_analysis_sampler, trials),
        ),
    }
    for label, (fit, compile_sampler) in cases.items():
        methods: dict[str, Callable[[], Any]] = {"Ours": partial(fit_and_export, fit)}
        if HAS_NUTPIE:
            methods["PyMC with nutpie, once compiled"] = compile_sampler()
        timings = {name: time_call(method, 20)[1] for name, method in methods.items()}
        for name, seconds in timings.items():
            yield label, name, f"{seconds / timings['Ours']:,.1f} ({seconds:.2g} s)"


def fit_and_export(fit: Callable[[], Any]) -> Any:
    return fit().to_datatree(4000, seed=0)
