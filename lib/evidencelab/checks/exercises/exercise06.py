"""Checks for exercise 6."""

import tracemalloc
from collections.abc import Callable

import numpy as np
from scipy import special, stats

from ... import trial
from ..._typing import Array
from ..assertions import (
    DescribedCase,
    KnownMistakes,
    assert_follows_distribution,
    assert_matches_reference,
    assert_results_match,
    call_function,
    fail_if,
    is_close,
    to_float_array,
)


def logit_sum(student_function: Callable) -> None:
    def compute_logits(scores: Array) -> Array:
        return special.logit(scores.astype(float) / 100)

    rng = np.random.default_rng(6)
    score_lists = ([50, 75, 90], [0.5, 12.3, 99.9], [20], rng.uniform(50, 90, 100_000))
    cases = [(np.array(scores, dtype=np.float32),) for scores in score_lists]
    results = [to_float_array(call_function(student_function, *case)) for case in cases]
    fail_if(
        all(np.isnan(result).all() for result in results),
        "The result is NaN. Have you divided the points by 100?",
    )
    sums = [compute_logits(scores).sum() for (scores,) in cases]
    if all(is_close(result, total) for result, total in zip(results, sums, strict=True)):
        max_error = max(
            abs(result.item() - total) for result, total in zip(results, sums, strict=True)
        )
        fail_if(
            max_error > 1e-6,
            f"Close, but one sum is off by {max_error:.1g}, and six decimal places are needed. "
            "Is any arithmetic done in float32, or is the result rounded?",
        )
    mistakes: KnownMistakes = {
        "That is the mean of the logits. The statistic is their sum.": (
            lambda s: compute_logits(s).mean()
        ),
        "There is a logit for each score. Add them.": compute_logits,
        "These are logs of the shares, and not of their odds.": (
            lambda s: np.log(s.astype(float) / 100).sum()
        ),
        "The odds are upside down.": lambda s: -compute_logits(s).sum(),
    }
    assert_results_match(results, lambda scores: compute_logits(scores).sum(), cases, mistakes)


def log_ratio(student_function: Callable) -> None:
    k = trial.CONCENTRATION

    def make_solution(formula: Callable) -> Callable:
        def compute_expected(mode: float, total: float, n: int) -> float:
            log_b = special.betaln(*trial.beta_shapes(mode)) - special.betaln(k / 2, k / 2)
            return formula((k - 2) * (mode - 0.5) * total, log_b, n)

        return compute_expected

    formulas: KnownMistakes = {
        "The ratio is upside down: `mode` goes on top.": lambda linear_term, b, n: (
            n * b - linear_term
        ),
        "Every patient brings a constant B, and you counted one.": lambda linear_term, b, n: (
            linear_term - b
        ),
        "The constant B is left out. It depends on the mode.": lambda linear_term, b, n: (
            linear_term
        ),
        "The density is divided by B, so its log is subtracted.": lambda linear_term, b, n: (
            linear_term + n * b
        ),
        "Check what multiplies the sum: it is not quite κ.": lambda linear_term, b, n: (
            linear_term * k / (k - 2) - n * b
        ),
        "That is the ratio. Return its log.": lambda linear_term, b, n: np.exp(linear_term - n * b),
    }
    cases = [
        (0.5, 3.0, 10),
        (0.0, -1.0, 1),
        (0.42, -9.0, 40),
        (0.8, 25.0, 30),
        (0.49, -900, 50_000),
    ]
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()}
    assert_matches_reference(
        student_function,
        make_solution(lambda linear_term, b, n: linear_term - n * b),
        cases,
        mistakes,
    )


def sum_in_blocks(student_function: Callable) -> None:
    def run_case(n: int, block: int) -> tuple[Array, DescribedCase]:
        rng, blocks = np.random.default_rng(n), list[Array]()

        def draw(size: int) -> Array:
            blocks.append(rng.integers(20, 90, size).astype(float))
            if len(blocks) > 2 * n:
                raise RuntimeError(f"draw was called over {2 * n} times, for {n} patients")
            return blocks[-1].copy()

        result = to_float_array(call_function(student_function, draw, n, block))
        sizes = [len(scores) for scores in blocks]
        fail_if(not sizes, f"With n={n} and block={block}, draw(size) was never called.")
        summary = f"With n={n} and block={block}, you drew blocks of {sizes[:8]}."
        fail_if(max(sizes) > block, f"{summary} One is more than a block.")
        fail_if(sum(sizes) < n, f"{summary} Some patients are missing.")
        fail_if(sum(sizes) > n, f"{summary} Too many patients were drawn.")
        return result, DescribedCase(
            f"draws of {[scores[:4].tolist() for scores in blocks[:4]]}", blocks
        )

    results, cases = zip(*map(run_case, (5, 6, 2, 1, 2500), (2, 3, 4, 1, 1000)), strict=True)
    mistakes: KnownMistakes = {
        "Only the last block counts. Keep a running total.": lambda b: trial.logit_sum(b[-1]),
        "You added up the scores, and not their logits.": lambda b: np.concatenate(b).sum(),
    }
    assert_results_match(
        results, lambda blocks: trial.logit_sum(np.concatenate(blocks)), cases, mistakes
    )

    rng, n = np.random.default_rng(6), 100_000
    tracemalloc.start()
    try:
        call_function(student_function, lambda size: rng.uniform(20, 90, size), n, 500)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    peak_floats = peak_bytes // 8
    summary = (
        f"With {n:,} patients in blocks of 500, it held {peak_floats:,} numbers' worth of memory."
    )
    fail_if(peak_bytes > 3 * n, f"{summary} Keep only a running total.")


def normal_sums(student_function: Callable) -> None:
    def compute_mean(mode: float, n: int, n_trials: int) -> float:
        first, second = special.digamma(trial.beta_shapes(mode))
        return n * (first - second)

    def compute_trigammas(mode: float) -> Array:
        return special.polygamma(1, trial.beta_shapes(mode))

    def compute_sd(mode: float, n: int, n_trials: int) -> float:
        return np.sqrt(n * compute_trigammas(mode).sum())

    cases = [(0.0, 4, 50_000), (0.3, 400, 60_000), (0.9, 25, 50_000)]
    draws = [to_float_array(call_function(student_function, *case), (case[2],)) for case in cases]
    sd_mistakes: KnownMistakes = {
        "The variance is used as the standard deviation.": lambda *args: compute_sd(*args) ** 2,
        "Variances add, so the sd grows more slowly than n.": lambda m, n, t: (
            n * compute_sd(m, 1, t)
        ),
        "That is the spread of one patient, and not of the sum.": (
            lambda m, n, t: compute_sd(m, 1, t)
        ),
        "The two shapes differ, and so do their trigamma terms.": (
            lambda m, n, t: np.sqrt(2 * n * compute_trigammas(m)[0])
        ),
    }
    # Both tolerances are eight standard errors, or more.
    assert_results_match(
        [np.asarray(sums.std()) for sums in draws],
        compute_sd,
        cases,
        sd_mistakes,
        "the draws' sd",
        rtol=0.025,
    )
    mean_mistakes: KnownMistakes = {
        "That is the mean of one patient, and not of the sum.": (
            lambda m, n, t: compute_mean(m, 1, t)
        ),
        "The mean has the wrong sign.": lambda *args: -compute_mean(*args),
    }
    sample_means = [np.asarray(sums.mean()) for sums in draws]
    assert_results_match(
        sample_means, compute_mean, cases, mean_mistakes, "the draws' mean", atol=0.5, rtol=0.001
    )
    assert_follows_distribution(
        draws[1],
        stats.norm(compute_mean(*cases[1]), compute_sd(*cases[1])),
        "a normal distribution",
    )


STEPS = [logit_sum, log_ratio, sum_in_blocks, normal_sums]
