"""Time and error of simulating trials, against NumPy's sampler and Pyro's importance sampler.

Times are in multiples of `unit_seconds`, which `measure_time_unit` returns.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import psutil
import pyro
import torch

from benchmarks.measurement import time_call
from benchmarks.report import Row
from evidencelab import trial, trial_pyro
from evidencelab.trial.importance_sampling import sum_logits
from tests.helpers import oracles

SHAPES = trial.beta_shapes(0.5)
ARM_NAMES = ("control", "treated")
PARTICLES = 5000


def measure_time_unit() -> float:
    """Return the seconds that NumPy takes to draw the scores of 1,000 trials of 10,000 per arm."""
    return time_call(lambda: np.random.default_rng(0).beta(*SHAPES, 2 * 10**7), 3)[1]


def generate_size_rows(unit_seconds: float) -> Iterator[Row]:
    for n in (1, 100, 10**4, 10**6, 10**9):
        runs = (
            partial(trial.simulate, n, 1000, known_baseline=known_baseline)
            for known_baseline in (True, False)
        )
        yield f"{n:,}", *(f"{time_call(run, 5)[1] / unit_seconds:.3f}" for run in runs)


def measure_library_error(arms: torch.Tensor, known_baseline: bool) -> tuple[np.ndarray, str]:
    """Return our p(no effect) for each trial, and its maximum error in ten against the oracle."""
    control, treated = (torch.logit(arm).sum(dim=0).numpy() for arm in arms)
    n = len(arms[0])
    prob_no_effect = trial.analyse_sums(
        n, control, treated, known_baseline=known_baseline
    ).prob_no_effect
    errors = []
    for i in range(10):
        control_scores, treated_scores = (100 * arm[:, i].numpy() for arm in arms)
        log_bf10, _ = oracles.integrate_severity(
            control_scores, treated_scores, trial.PRIOR, known_baseline
        )
        errors.append(abs(prob_no_effect[i] - 4 / (4 + np.exp(log_bf10))))
    return prob_no_effect, f"{max(errors):.0e}"


def generate_method_rows(
    unit_seconds: float, device: str, n: int = 100, particles: int = 1000
) -> Iterator[Row]:
    arms = trial_pyro.beta_by_mode(0.5, trial.CONCENTRATION).sample((2, n, 1000))
    for known_baseline, name in ((True, "known"), (False, "unknown")):
        exact, error = measure_library_error(arms, known_baseline)
        if known_baseline:
            infer = partial(
                trial_pyro.prob_no_effect, arms[0], arms[1], particles, known_baseline=True
            )
            (estimate, _), seconds = time_call(infer)
            max_error = np.max(np.abs(estimate.numpy() - exact))
            yield (
                f"Pyro, {particles:,} particles, known",
                f"{seconds / unit_seconds:.2f}",
                f"{max_error:.0e}",
            )
        run = partial(trial.simulate, n, 1000, known_baseline=known_baseline)
        yield f"Ours, {name}", f"{time_call(run, 5)[1] / unit_seconds:.3f}", error
        _, seconds = time_call(partial(run, device=device), 3)
        yield f'Ours, {name}, `device="{device}"`', f"{seconds / unit_seconds:.3f}", ""


def _compute_on_host(infer: Callable[[], Sequence[torch.Tensor]]) -> np.ndarray:
    """Copy the estimate to the CPU, so that the timing includes asynchronous device work."""
    return infer()[0].cpu().numpy()


def estimate_per_patient(arms: torch.Tensor, particles: int = 30) -> Sequence[torch.Tensor]:
    """Run chapter 5's sampler: every score under every particle from the prior, baseline known."""
    _, n_patients, n_trials = arms.shape
    model = partial(trial_pyro.model, n_patients, n_trials, arms[0], arms[1], known_baseline=True)
    log_weights, worlds = [], []
    for _ in range(particles):
        sites = pyro.poutine.trace(model).get_trace().nodes
        control, treated = (sites[arm]["fn"].log_prob(sites[arm]["value"]) for arm in ARM_NAMES)
        log_weights.append((control + treated).sum(dim=0))
        worlds.append(sites["world"]["value"])
    return [(torch.stack(log_weights).softmax(dim=0) * (torch.stack(worlds) == 0)).sum(dim=0)]


def draw_arms(n: int, treated_mode: float, device: str) -> torch.Tensor:
    """Return the scores of 1,000 trials, shaped (arm, patient, trial)."""
    rng = np.random.default_rng(n)
    arms = [rng.beta(*trial.beta_shapes(mode), (n, 1000)) for mode in (0.5, treated_mode)]
    return torch.from_numpy(np.array(arms)).to(device)


def measure_estimate(
    infer: Callable[[], Sequence[torch.Tensor]],
    arms: torch.Tensor,
    known_baseline: bool,
    unit_seconds: float,
) -> str:
    """Return "time (RMS error)". A NaN among the estimates would make the error NaN."""
    estimate, seconds = time_call(partial(_compute_on_host, infer))
    sums = (sum_logits(arm).cpu().numpy() for arm in arms)
    exact = trial.analyse_sums(arms.shape[1], *sums, known_baseline=known_baseline).prob_no_effect
    return f"{seconds / unit_seconds:.3g} ({np.sqrt(np.mean((estimate - exact) ** 2)):.4f})"


def generate_pyro_rows(unit_seconds: float, device: str) -> Iterator[Row]:
    """Time `prob_no_effect` beside the per-patient sampler, which is left out at the largest."""
    warm_up = draw_arms(1, 0.5, device)  # so that loading the device's kernels is not timed
    trial_pyro.prob_no_effect(warm_up[0], warm_up[1], 1)
    cases = [*((n, 0.5) for n in (5, 50, 500, 5000, 50_000)), (5000, 0.49)]
    for n, treated_mode in cases:
        arms = draw_arms(n, treated_mode, device)
        methods: list[tuple[Callable[[], Sequence[torch.Tensor]], bool]]
        methods = [(partial(estimate_per_patient, arms), True)] if n <= 5000 else []
        for known_baseline in (True, False):
            infer = partial(trial_pyro.prob_no_effect, arms[0], arms[1], PARTICLES, known_baseline)
            methods.append((infer, known_baseline))
        cells = [measure_estimate(infer, arms, known, unit_seconds) for infer, known in methods]
        drug = "useless" if treated_mode == 0.5 else "useful"
        yield f"{arms.numel():,}", drug, *[""] * (3 - len(cells)), *cells


def generate_large_rows(unit_seconds: float, device: str) -> Iterator[Row]:
    """Run each simulation in a subprocess, and poll its resident memory."""
    for n_patients, n_trials in (500_000_000, 1), (500_000, 1000), (100, 5_000_000):
        call = f"trial.simulate({n_patients}, {n_trials}, device={device!r})"
        command = [sys.executable, "-c", f"from evidencelab import trial; {call}"]
        start, peak_bytes = time.perf_counter(), 0
        child = psutil.Popen(command, stderr=subprocess.DEVNULL)
        while child.poll() is None:
            peak_bytes = max(peak_bytes, child.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        relative_time = f"{seconds / unit_seconds:.0f}" if child.returncode == 0 else "failed"
        yield f"{n_patients:,}", f"{n_trials:,}", relative_time, f"{peak_bytes / 1e6:.0f} MB"
