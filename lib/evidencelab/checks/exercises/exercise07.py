"""Checks for exercise 7."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from ... import needs, trial
from ..._typing import Array
from ..assertions import (
    DescribedCase,
    KnownMistakes,
    assert_matches_reference,
    assert_results_match,
    fail_if,
    make_arrays,
    to_float_array,
)

LOG_SCALE_MESSAGE = "The Bayes factors are logs, and k is not."
STRICT_INEQUALITY_MESSAGE = "Evidence of exactly k to 1 counts too."
STRICT_THRESHOLD_FACTOR = 1 + 1e-9  # multiplying k by this turns >= into >


def _make_path_case(bf10: list[list[float]], k: float) -> DescribedCase:
    return DescribedCase(f"paths=np.log({bf10}) and k={k}", np.log(bf10), k)


def _make_random_path_case(look_count: int, trial_count: int, k: float) -> tuple[Array, float]:
    rng = np.random.default_rng(look_count)
    increments = rng.normal(0, np.log(k) / 2, (look_count, trial_count))
    return increments.cumsum(axis=0), k


# A row per look and a column per trial. exp(log(k)) is exact for k = 2 and k = 4.
PATH_CASES = [
    _make_path_case([[3, 5, 0.5], [3, 0.5, 0.1]], 4),
    _make_path_case([[2, 0.5, 1, 1.5], [1, 1, 1, 1.5], [0.9, 1, 2, 1.5]], 2),
    _make_path_case([[5, 0.1, 1]], 4),
    _make_path_case([[0.1, 5, 1], [1, 1, 0.2], [9, 0.1, 8], [1, 1, 1]], 4),
    _make_path_case([[20, 3, 0.05, 1], [1, 1, 1, 1]], 2),  # some logs exceed k itself
    _make_random_path_case(6, 40, 10),
    _make_random_path_case(9, 9, 3),
]


def outcomes(student_function: Callable) -> None:
    def compute_proportions(log_bf10: Array, low: float, high: float) -> Array:
        none, effect = np.mean(log_bf10 <= low), np.mean(log_bf10 >= high)
        return np.array([none, 1 - none - effect, effect])

    def compute_expected(log_bf10: Array, k: float) -> Array:
        return compute_proportions(log_bf10, -np.log(k), np.log(k))

    def make_case(bf10: list[float], k: float) -> DescribedCase:
        return DescribedCase(f"log_bf10=np.log({bf10}) and k={k}", np.log(bf10), k)

    mistakes: KnownMistakes = {
        LOG_SCALE_MESSAGE: lambda logs, k: compute_proportions(logs, -k, k),
        STRICT_INEQUALITY_MESSAGE: (
            lambda logs, k: compute_expected(logs, k * STRICT_THRESHOLD_FACTOR)
        ),
        "Check the order: a low BF10 is evidence for no effect.": (
            lambda *args: compute_expected(*args)[::-1]
        ),
        "These are counts. Give shares.": lambda logs, k: len(logs) * compute_expected(logs, k),
        "The library's logs are natural logs, and not to base 10.": lambda logs, k: (
            compute_proportions(logs, -np.log10(k), np.log10(k))
        ),
        "On the log scale, 1/k is not the reciprocal of log k.": lambda logs, k: (
            compute_proportions(logs, 1 / np.log(k), np.log(k))
        ),
    }
    cases = [
        make_case([0.1, 0.2, 0.5, 1, 3, 2, 8, 0.01], 4),
        make_case([0.5, 0.5, 1, 2], 2),
        make_case([0.9, 1.1], 3),
        (np.random.default_rng(7).normal(-1, 3, 200), 10),
    ]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def share_true(student_function: Callable) -> None:
    def compute_expected(prob: Array, no_effect: Array, low: float, high: float) -> float:
        return no_effect[(prob > low) & (prob < high)].mean()

    mistakes: KnownMistakes = {
        "That is what the trials claimed. Count what was true.": (
            lambda p, no_effect, low, high: compute_expected(p, p, low, high)
        ),
        "Divide by the trials in the range, and not by all.": (
            lambda p, no_effect, low, high: np.mean(no_effect & (p > low) & (p < high))
        ),
        "That is the share with an effect.": lambda *case: 1 - compute_expected(*case),
        "That is the share among all trials. Keep those in the range.": (
            lambda p, no_effect, low, high: no_effect.mean()
        ),
        "The range has an upper end too.": (
            lambda p, no_effect, low, high: no_effect[p > low].mean()
        ),
    }
    # No trial lies on an end of its range, since the step leaves open whether that counts.
    cases = [
        (*make_arrays([0.1, 0.6, 0.7, 0.75, 0.9], [True, True, False, True, False]), 0.5, 0.8),
        (*make_arrays([0.9, 0.2, 0.5], [True, False, True]), 0.1, 0.3),
        (
            *make_arrays(
                [0.95, 0.4, 0.3, 0.85, 0.5, 0.6], [True, True, False, False, False, False]
            ),
            0.35,
            0.9,
        ),
    ]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def share_ever(student_function: Callable) -> None:
    def compute_expected(paths: Array, k: float) -> float:
        return (paths >= np.log(k)).any(axis=0).mean()

    mistakes: KnownMistakes = {
        LOG_SCALE_MESSAGE: lambda paths, k: compute_expected(paths, np.exp(k)),
        STRICT_INEQUALITY_MESSAGE: (
            lambda paths, k: compute_expected(paths, k * STRICT_THRESHOLD_FACTOR)
        ),
        "You used only the last look.": lambda paths, k: compute_expected(paths[-1:], k),
        "That is the share of looks. A trial counts once.": lambda p, k: np.mean(p >= np.log(k)),
        "Check the axis: each column is one trial.": (
            lambda paths, k: compute_expected(paths.T, k)
        ),
        "Count only evidence for an effect.": lambda paths, k: compute_expected(abs(paths), k),
        "That is a count. Give a share of the trials.": lambda p, k: (
            compute_expected(p, k) * p.shape[1]
        ),
        "Each row already holds all the evidence so far. Don't add them up.": lambda p, k: (
            compute_expected(p.cumsum(axis=0), k)
        ),
    }
    assert_matches_reference(student_function, compute_expected, PATH_CASES, mistakes)


def stopping_sizes(student_function: Callable) -> None:
    def find_stopping_look(stop: Array) -> Array:
        return np.where(stop.any(axis=0), stop.argmax(axis=0), len(stop) - 1)

    def compute_expected(sizes: Array, paths: Array, k: float) -> Array:
        return sizes[find_stopping_look(abs(paths) >= np.log(k))]

    def prepend_sizes(case: tuple) -> tuple:
        sizes = 10 * np.arange(1, len(case[0]) + 1) ** 2
        if isinstance(case, DescribedCase):
            return DescribedCase(f"sizes={sizes.tolist()}, {case.description}", sizes, *case)
        return (sizes, *case)

    mistakes: KnownMistakes = {
        LOG_SCALE_MESSAGE: lambda s, p, k: compute_expected(s, p, np.exp(k)),
        STRICT_INEQUALITY_MESSAGE: (
            lambda s, p, k: compute_expected(s, p, k * STRICT_THRESHOLD_FACTOR)
        ),
        "A trial that never decides runs to the last look.": (
            lambda s, p, k: s[(abs(p) >= np.log(k)).argmax(axis=0)]
        ),
        "A trial also stops on evidence for no effect.": (
            lambda s, p, k: compute_expected(s, p.clip(0), k)
        ),
        "A trial also stops on evidence for an effect.": (
            lambda s, p, k: compute_expected(s, (-p).clip(0), k)
        ),
        "These are positions in `sizes`. Give the sizes.": (
            lambda s, p, k: find_stopping_look(abs(p) >= np.log(k))
        ),
        "argmax gives 0 for a stop at the first look, too.": (
            lambda s, p, k: np.where(
                compute_expected(s, p, k) == s[0], s[-1], compute_expected(s, p, k)
            )
        ),
    }
    assert_matches_reference(
        student_function, compute_expected, list(map(prepend_sizes, PATH_CASES)), mistakes
    )


def unknown_baseline(student_function: Callable) -> None:
    fail_if(
        missing_dependency := needs.diagnose_import("pyro"),
        f"This step needs {missing_dependency}.",
    )
    from ..pyro_traces import compute_log_joint

    def make_solution(compute_modes: Callable) -> Callable:
        def compute_log_density(
            baseline: float, reduction: float, control: list, treated: list
        ) -> float:
            control_distribution, treated_distribution = (
                stats.beta(*trial.beta_shapes(np.clip(mode, 0, 1)))
                for mode in compute_modes(baseline, reduction)
            )
            log_likelihood = (
                control_distribution.logpdf(control).sum()
                + treated_distribution.logpdf(treated).sum()
            )
            return stats.beta(1, 10).logpdf(reduction) + log_likelihood

        return compute_log_density

    formulas: KnownMistakes = {
        "The controls still have a mode of 0.5.": lambda b, r: (0.5, b * (1 - r)),
        "The treated still start from a mode of 0.5.": lambda b, r: (b, 0.5 * (1 - r)),
        "The sampled baseline is never used.": lambda b, r: (0.5, 0.5 * (1 - r)),
        "The reduction is the share that is taken away.": lambda b, r: (b, b * r),
        "The reduction is a share of the baseline.": lambda b, r: (b, b - r),
        "The treated arm's mode is never reduced.": lambda b, r: (b, b),
        "The controls' mode is reduced too.": lambda b, r: (b * (1 - r), b * (1 - r)),
        "The two arms' modes are swapped.": lambda b, r: (b * (1 - r), b),
    }
    cases: list[Any] = [
        (0.4, 0.25, [0.5], [0.2]),
        (0.97, 0.1, [0.9, 0.7, 0.85], [0.6, 0.8]),
        (0.03, 0.02, [0.1, 0.3], [0.05, 0.2, 0.4]),
    ]
    results = [
        to_float_array(
            compute_log_joint(
                student_function, {"baseline": b, "reduction": r}, {"control": c, "treated": t}
            )
        )
        for b, r, c, t in cases
    ]
    compute_expected = make_solution(lambda b, r: (b, b * (1 - r)))
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()}
    assert_results_match(
        results, compute_expected, cases, mistakes, "the model's log density", atol=1e-4, rtol=0
    )


STEPS = [outcomes, share_true, share_ever, stopping_sizes, unknown_baseline]
