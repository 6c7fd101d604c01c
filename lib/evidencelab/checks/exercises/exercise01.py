"""Checks for exercise 1."""

from collections.abc import Callable

import numpy as np
from scipy.special import comb, expit, logit

from ..._typing import Array
from ..assertions import DescribedCase, KnownMistakes, assert_matches_reference, make_arrays


def likelihood(student_function: Callable) -> None:
    def make_solution(formula: Callable) -> Callable:
        return lambda alpha, beta, log_dose, n, y: formula(expit(alpha + beta * log_dose), n, y)

    def compute_factors(p: Array, n: Array, y: Array) -> Array:
        return p**y * (1 - p) ** (n - y)

    formulas: KnownMistakes = {
        "There is a value for each dose. Combine them into one number.": compute_factors,
        "Return the likelihood, and not its log.": (
            lambda *args: np.log(compute_factors(*args)).sum()
        ),
        "Independent groups multiply; you added.": lambda *args: compute_factors(*args).sum(),
        "The groups are independent, so they multiply; you added.": (
            lambda p, n, y: np.sum(comb(n, y) * compute_factors(p, n, y))
        ),
        "The survivors are missing: each gives a factor too.": lambda p, n, y: np.prod(p**y),
        "Deaths and survivors are swapped.": lambda p, n, y: compute_factors(p, n, n - y).prod(),
        "n counts every animal, and not only the survivors.": (
            lambda p, n, y: np.prod(compute_factors(p, n + y, y))
        ),
    }
    cases = [
        (0.0, 1.0, *make_arrays([0.0], [3], [1])),
        (1.0, 2.0, *make_arrays([-0.5, 0.0], [2, 1], [0, 1])),
        (0.2, 3.0, *make_arrays([-1.0, 0.1, 0.9], [2, 3, 2], [0, 2, 2])),
        (0.0, 9.0, *make_arrays([-1.0, 1.0], [40, 50], [0, 50])),
        (0.4, 2.0, *make_arrays([-0.5, 0.1, 0.6], [4, 7, 6], [1, 3, 5])),
        (-1.5, -0.7, *make_arrays([-2.0, -1, 0, 1, 3], [3, 9, 2, 8, 5], [3, 4, 0, 1, 0])),
    ]
    compute_expected = make_solution(lambda *args: compute_factors(*args).prod())
    solution_with_coefficients = make_solution(
        lambda p, n, y: np.prod(comb(n, y) * compute_factors(p, n, y))
    )
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()}
    assert_matches_reference(
        student_function,
        compute_expected,
        cases,
        mistakes,
        alternative_solutions=[solution_with_coefficients],
    )


def slope_marginal(student_function: Callable) -> None:
    rng = np.random.default_rng(1)
    masses = [rng.dirichlet(np.ones(r * c)).reshape(r, c) for r, c in ((4, 3), (5, 5), (2, 7))]
    cases = [make_arrays([[0.1, 0.2, 0.0], [0.3, 0.0, 0.4]]), *((mass,) for mass in masses)]
    mistakes: KnownMistakes = {
        "That is the intercept's marginal. Each row belongs to one slope.": lambda m: m.sum(0),
        "These don't sum to 1. Add the cells; don't average them.": lambda m: m.mean(axis=1),
        "You kept each row's best cell. Every intercept counts.": lambda m: m.max(axis=1),
    }
    assert_matches_reference(student_function, lambda mass: mass.sum(axis=1), cases, mistakes)


def log_lethal_dose(student_function: Callable) -> None:
    def make_solution(formula: Callable) -> Callable:
        return lambda alpha, beta, level: formula(alpha[beta > 0], beta[beta > 0], level)

    def compute_log_dose(a: Array, b: Array, level: float) -> Array:
        return (logit(level) - a) / b

    formulas: KnownMistakes = {
        "The level is a probability, and α + βx is log odds. Convert it.": lambda a, b, q: (
            (q - a) / b
        ),
        "That is the LD50, whatever the level.": lambda a, b, q: -a / b,
        "That is the LD90, whatever the level. Use `level`.": (
            lambda a, b, q: compute_log_dose(a, b, 0.9)
        ),
        "Check the sign of α when you solve for x.": lambda a, b, q: compute_log_dose(-a, b, q),
        "Check the brackets: the whole difference is divided.": lambda a, b, q: logit(q) - a / b,
    }
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()} | {
        "Draws with β ≤ 0 are still there. The lethal dose is given β > 0.": compute_log_dose,
        "A slope of 0 is still there. Drop every draw with β ≤ 0.": lambda a, b, q: (
            compute_log_dose(a[b >= 0], b[b >= 0], q)
        ),
    }
    cases = [
        (*make_arrays([1.0, -3.0, 2.0], [2.0, 6.0, -1.0]), 0.5),
        (*make_arrays([0.5, -1.0, 2.0, 1.5, 0.3], [4.0, 9.0, -2.0, 12.0, 0.0]), 0.9),
        (*make_arrays([-0.2, 0.0, 3.0], [0.001, 0.4, 7.0]), 0.2),
    ]
    assert_matches_reference(student_function, make_solution(compute_log_dose), cases, mistakes)


def prob_all_survive(student_function: Callable) -> None:
    def make_repeated_case(
        alpha: list[float], beta: list[float], x: float, animals: int
    ) -> DescribedCase:
        """Repeat each draw, so that a function that simulates animals is accurate too."""
        description = (
            f"many copies of alpha={alpha} and beta={beta}, with x={x:g} and animals={animals}"
        )
        return DescribedCase(description, *np.repeat([alpha, beta], 30_000, axis=1), x, animals)

    def make_solution(formula: Callable) -> Callable:
        return lambda alpha, beta, x, animals: formula(expit(alpha + beta * x), animals)

    formulas: KnownMistakes = {
        "You averaged too soon. Use each draw, and average last.": lambda p, k: (1 - p.mean()) ** k,
        "That is the probability that they all die.": lambda p, k: np.mean(p**k),
        "That is the probability for one animal.": lambda p, k: np.mean(1 - p),
        "That is the probability that at least one survives.": lambda p, k: np.mean(1 - p**k),
        "There is a value for each draw. Average them.": lambda p, k: (1 - p) ** k,
    }
    compute_expected = make_solution(lambda p, k: np.mean((1 - p) ** k))
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()} | {
        "You plugged in the mean α and β. Use each draw, and average last.": lambda a, b, x, k: (
            compute_expected(a.mean(), b.mean(), x, k)
        ),
        "Use every draw here, whatever its slope.": (
            lambda a, b, x, k: compute_expected(a[b > 0], b[b > 0], x, k)
        ),
    }
    cases = [
        make_repeated_case([-1, -20], [1, 1], 1, 2),
        make_repeated_case([0.5, -2, 2, 1, -1.5], [4, 9, -2, 12, 1], -0.2, 4),
        make_repeated_case([-4, -1, -5], [2, -3, 1.5], 0.6, 15),
    ]
    # The tolerance is six standard errors.
    assert_matches_reference(student_function, compute_expected, cases, mistakes, atol=0.012)


STEPS = [likelihood, slope_marginal, log_lethal_dose, prob_all_survive]
