"""Checks for exercise 9."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from ..._typing import Array
from ..assertions import KnownMistakes, assert_matches_reference


def difference(student_function: Callable) -> None:
    def make_solution(formula: Callable, sign: int = 1) -> Callable:
        def compute_expected(treated: tuple, control: tuple) -> tuple[float, float]:
            means, sds, sizes = np.transpose([treated, control])
            return sign * (means[0] - means[1]), formula(sds, sizes)

        return compute_expected

    def compute_standard_error(sds: Array, sizes: Array | int) -> float:
        return np.sqrt(np.sum(sds**2 / sizes))

    formulas: KnownMistakes = {
        "That is the variance. Return the standard error.": lambda *args: (
            compute_standard_error(*args) ** 2
        ),
        "Standard errors don't add; variances do.": lambda sds, n: np.sum(sds / np.sqrt(n)),
        "A mean varies less than one patient does. Use the sizes.": lambda sds, n: (
            compute_standard_error(sds, 1)
        ),
        "Don't pool the variances: each arm keeps its own.": (
            lambda sds, n: compute_standard_error(np.sqrt(np.average(sds**2, weights=n - 1)), n)
        ),
        "A variance is the square of the sd.": (
            lambda sds, n: compute_standard_error(np.sqrt(sds), n)
        ),
    }
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()}
    mistakes["The sign is reversed: it is treatment minus control."] = make_solution(
        compute_standard_error, -1
    )
    cases = [
        ((10, 6, 4), (7, 12, 9)),
        ((13.6, 9.8, 32), (17.1, 8, 33)),
        ((-2, 0.1, 500), (-2.5, 3, 2)),
    ]
    assert_matches_reference(
        student_function, make_solution(compute_standard_error), cases, mistakes
    )


def prob_negligible(student_function: Callable) -> None:
    def compute_expected(estimate: float, error: float, margin: float) -> float:
        return ndtr((margin - estimate) / error) - ndtr((-margin - estimate) / error)

    mistakes: KnownMistakes = {
        "That is the probability of an effect that matters.": lambda *args: (
            1 - compute_expected(*args)
        ),
        "The margin has a lower end too.": lambda d, s, m: ndtr((m - d) / s),
        "The posterior is centred on the estimate, and not on 0.": lambda d, s, m: compute_expected(
            0, s, m
        ),
        "The margin reaches its whole length each way.": (
            lambda d, s, m: compute_expected(d, s, m / 2)
        ),
        "A variance is used as a standard deviation.": (
            lambda d, s, m: compute_expected(d, s**2, m)
        ),
    }
    cases = [(0.0, 2.0, 2.0), (1.0, 0.5, 1.0), (-3.5, 2.2, 2.0), (3.0, 2.0, 0.5), (0.05, 0.4, 0.1)]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def prob_not_worse(student_function: Callable) -> None:
    def compute_expected(
        estimate: float, error: float, margin: float, higher_is_better: bool
    ) -> float:
        return ndtr((margin + (estimate if higher_is_better else -estimate)) / error)

    mistakes: KnownMistakes = {
        "That is the probability that it is worse.": lambda *args: 1 - compute_expected(*args),
        "That is p(negligible). Being much better counts too.": lambda d, s, m, higher_is_better: (
            compute_expected(d, s, m, higher_is_better)
            - compute_expected(d, s, -m, higher_is_better)
        ),
        "The two directions are swapped.": (
            lambda d, s, m, higher_is_better: compute_expected(d, s, m, not higher_is_better)
        ),
        "This ignores `higher_is_better`.": (
            lambda d, s, m, higher_is_better: compute_expected(d, s, m, False)
        ),
        "This treats higher as better in every case.": lambda d, s, m, higher_is_better: (
            compute_expected(d, s, m, True)
        ),
        "That is the chance that it is better. Use the margin.": lambda d, s, m, higher_is_better: (
            compute_expected(d, s, 0, higher_is_better)
        ),
        "That asks for it to be better by the margin.": lambda d, s, m, higher_is_better: (
            compute_expected(d, s, -m, higher_is_better)
        ),
    }
    cases = [
        (-2.0, 1.0, 2.0, True),
        (2.0, 1.0, 2.0, False),
        (-3.5, 2.2, 2.0, False),
        (0.1, 0.4, 0.3, True),
        (-3.0, 1.0, 2.0, True),
        (2.5, 0.5, 1.5, False),
    ]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def with_prior(student_function: Callable) -> None:
    def compute_expected(estimate: float, error: float, prior_sd: float) -> tuple[float, float]:
        data_weight = prior_sd**2 / (prior_sd**2 + error**2)
        return data_weight * estimate, np.sqrt(data_weight) * error

    mistakes: KnownMistakes = {
        "The second number is the variance. Return the sd.": (
            lambda *args: np.power(compute_expected(*args), [1, 2])
        ),
        "The second number is the precision.": (
            lambda *args: np.power(compute_expected(*args), [1, -2])
        ),
        "The weights are swapped: the less precise one has more.": lambda d, s, p: compute_expected(
            d, p, s
        ),
        "A precision is one over the variance, and not over the sd.": lambda d, s, p: (
            compute_expected(d, s**0.5, p**0.5)
        ),
        "The prior narrows the posterior too.": lambda d, s, p: (compute_expected(d, s, p)[0], s),
    }
    assert_matches_reference(
        student_function,
        compute_expected,
        [(5.0, 3.0, 4.0), (-3.5, 2.2, 1.0), (0.2, 0.05, 30.0)],
        mistakes,
    )


STEPS = [difference, prob_negligible, prob_not_worse, with_prior]
