"""Sums of the logits of Beta draws, drawn individually in torch, in a fixed amount of memory."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from .. import needs
from .._typing import Array
from .._validation import validate_int

needs.require("pyro")

import torch
from tqdm import tqdm

CPU_BLOCK_SIZE = 2**17  # values in one tensor, which then fits in cache
GPU_BLOCK_SIZE = 64 * CPU_BLOCK_SIZE  # smaller blocks would leave a GPU idle between kernels
MAX_SCORES = 10**10
MIN_SCORES_FOR_PROGRESS = 10**8  # a run of this many scores shows a progress bar


class SamplingBlock(NamedTuple):
    """Several whole trials, or a part of one."""

    first_trial: int
    trial_count: int
    patient_count: int


def draw_sums(
    arm_shapes: list[tuple[float, float]],
    n_patients: int,
    n_trials: int,
    seed: int | None,
    device: str,
    threads: int | None,
) -> Array:
    """Return sums with a row per arm and a column per trial. Only sums leave the device."""
    validate_int("n_trials", n_trials, 1, MAX_SCORES // (len(arm_shapes) * n_patients))
    threads = min(8, os.process_cpu_count() or 1) if threads is None else threads
    validate_device(device)

    def draw_block(block: SamplingBlock, block_seed: int) -> Array:
        rng = torch.Generator(device).manual_seed(block_seed)
        size = block.trial_count, block.patient_count

        def draw_gamma(shape: float) -> torch.Tensor:
            shapes = torch.full(size, shape, dtype=torch.float64, device=device)
            # torch.distributions.Gamma takes no generator.
            return torch._standard_gamma(shapes, generator=rng)

        # A Beta(a, b) draw's odds are a Gamma(a) draw over a Gamma(b) draw.
        sums = [draw_gamma(a).div_(draw_gamma(b)).log_().sum(dim=1) for a, b in arm_shapes]
        return np.array([arm.tolist() for arm in sums])

    block_size = get_block_size(device)
    blocks = list(_split_into_blocks(n_trials, n_patients, block_size))
    # Each block has its own seed, so that the result is independent of the thread count. torch
    # keeps only 32 bits of a seed, so they are drawn without replacement.
    seeds = np.random.default_rng(seed).choice(2**32, len(blocks), replace=False).tolist()
    sums = np.zeros((len(arm_shapes), n_trials))
    score_count = len(arm_shapes) * n_patients * n_trials
    is_short = score_count < MIN_SCORES_FOR_PROGRESS
    with (
        ThreadPoolExecutor(validate_int("threads", threads, 1, 1024)) as pool,
        tqdm(total=score_count, unit=" scores", unit_scale=True, disable=is_short) as progress,
    ):
        for block, block_sums in zip(blocks, pool.map(draw_block, blocks, seeds), strict=True):
            sums[:, block.first_trial : block.first_trial + block.trial_count] += block_sums
            progress.update(len(arm_shapes) * block.trial_count * block.patient_count)
    return sums


def _split_into_blocks(n_trials: int, n_patients: int, size: int) -> Iterator[SamplingBlock]:
    trial_count = max(1, size // n_patients)
    for first_trial in range(0, n_trials, trial_count):
        for first_patient in range(0, n_patients, size):
            yield SamplingBlock(
                first_trial,
                min(trial_count, n_trials - first_trial),
                min(size, n_patients - first_patient),
            )


def get_block_size(device: str | torch.device) -> int:
    """Return the number of values to process at once on `device`."""
    return CPU_BLOCK_SIZE if torch.device(device).type == "cpu" else GPU_BLOCK_SIZE


def validate_device(device: str) -> None:
    """Raise ValueError if `device` is unavailable or cannot compute in float64."""
    try:
        torch.ones(1, dtype=torch.float64, device=device).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"torch can't compute in float64 on device {device!r} here "
            f"({str(error).splitlines()[0]}). Use device=None, or install torch for that device."
        ) from None
