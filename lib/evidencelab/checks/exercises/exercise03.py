"""Checks for exercise 3."""

from collections.abc import Callable

import numpy as np

from ... import bioassay, tables
from ..._typing import Array
from ..assertions import (
    DescribedCase,
    KnownMistakes,
    assert_matches_reference,
    make_arrays,
    remove_additive_constant,
)

# For some of these axes, rounding makes np.arange return one point too many or too few.
LINSPACE_ARGUMENTS = [
    (0, 2, 3),
    (2, 10, 5),
    (-1, 4, 2),
    (0, 0.6, 4),
    (1, 1.3, 4),
    (0.1, 0.7, 7),
    (0, 1, 11),
    (-4, 8, 100),
    (-10, 40, 100),
    (1.75, 1.79, 30),
    (-5, 7, 121),
    (20, 52, 30),
    (-3, -1, 14),
]
AXIS_CASES = [(np.linspace(*arguments),) for arguments in LINSPACE_ARGUMENTS]


def widen(student_function: Callable) -> None:
    def make_axis(points: Array, count: int, below: int = 1, above: int = 1) -> Array:
        span = np.ptp(points)
        return np.linspace(points[0] - below * span, points[-1] + above * span, count)

    mistakes: KnownMistakes = {
        "The spacing has changed. k points have only k - 1 gaps.": (
            lambda p: make_axis(p, 3 * len(p))
        ),
        "The same number of points makes the grid coarser too.": lambda p: make_axis(p, len(p)),
        "Extend the range at both ends.": lambda p: make_axis(p, 3 * len(p) - 2, below=0),
        "The last point is missing.": lambda p: make_axis(p, 3 * len(p) - 2)[:-1],
    }
    assert_matches_reference(
        student_function,
        lambda points: make_axis(points, 3 * len(points) - 2),
        AXIS_CASES,
        mistakes,
    )


def refine(student_function: Callable) -> None:
    def make_axis(points: Array, count: int) -> Array:
        return np.linspace(points[0], points[-1], count)

    mistakes: KnownMistakes = {
        "Twice the points is not half the spacing. Count the gaps.": (
            lambda p: make_axis(p, 2 * len(p))
        ),
        "The last point is missing.": lambda p: make_axis(p, 2 * len(p) - 1)[:-1],
        "These are only the new points. Keep the old ones too.": lambda p: (p[1:] + p[:-1]) / 2,
    }
    assert_matches_reference(
        student_function,
        lambda points: make_axis(points, 2 * len(points) - 1),
        AXIS_CASES,
        mistakes,
    )


def shift_in_sds(student_function: Callable) -> None:
    def make_solution(formula: Callable) -> Callable:
        """Return a function of two (means, sds) pairs."""
        return lambda first, better: formula(first[0] - better[0], better[1])

    compute_expected = make_solution(lambda shift, sd: np.max(abs(shift) / sd))
    formulas: KnownMistakes = {
        "The shifts aren't scaled. Measure each in sds.": lambda shift, sd: abs(shift).max(),
        "A shift down counts as much as a shift up.": lambda shift, sd: np.max(-shift / sd),
        "A shift up counts as much as a shift down.": lambda shift, sd: np.max(shift / sd),
        "There is a shift for each parameter. Return the larger.": lambda shift, sd: (
            abs(shift) / sd
        ),
        "One bad parameter is enough: take the larger.": lambda shift, sd: np.mean(abs(shift) / sd),
    }
    cases = [
        (make_arrays([1.0, 9.0], [1.0, 3.0]), make_arrays([2.0, 10.0], [2.0, 4.0])),
        (make_arrays([1.0, 14.0], [0.4, 3.0]), make_arrays([1.3, 10.0], [0.5, 4.0])),
        (make_arrays([-3.0, 2.0], [0.9, 0.2]), make_arrays([-4.0, 2.3], [5.0, 0.1])),
        (make_arrays([-1.0, 5.0], [1.0, 2.0]), make_arrays([-1.0, 5.0], [3.0, 1.0])),
    ]
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()}
    mistakes["Scale by the better grid's sds."] = lambda first, better: compute_expected(
        better, first
    )
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def log_posterior_ld50(student_function: Callable) -> None:
    def make_solution(formula: Callable, sign: int = -1) -> Callable:
        return lambda ld50, beta, data: formula(
            bioassay.log_likelihood(sign * ld50 * beta, beta, data), beta
        )

    def add_log_jacobian(log_lik: Array, beta: Array) -> Array:
        return log_lik + np.log(beta)

    formulas: KnownMistakes = {
        "The Jacobian is missing: this is flat in (LD50, β), another prior.": lambda log_lik, b: (
            log_lik
        ),
        "The Jacobian is upside down. Is a cell wider or narrower in α?": lambda log_lik, b: (
            log_lik - np.log(b)
        ),
        "The Jacobian needs a log too.": np.add,
        "The Jacobian is multiplied into the logs. Add its log.": np.multiply,
        "With more data the likelihood underflows to 0. Stay in logs.": (
            lambda log_lik, b: np.log(np.exp(log_lik) * b)
        ),
    }
    mistakes = {message: make_solution(formula) for message, formula in formulas.items()} | {
        "Check the sign of α.": make_solution(add_log_jacobian, sign=1),
        "Check the sign of α, and then the Jacobian.": make_solution(lambda log_lik, b: log_lik, 1),
    }
    one_death = bioassay.DoseResponse(log_dose=[0], n=[1], y=[1])
    budworms, beetles = (
        bioassay.read_table(tables.example(name)) for name in ("budworm_male", "bliss_beetles")
    )
    large_table = bioassay.DoseResponse(
        log_dose=beetles.log_dose, n=20 * beetles.n, y=20 * beetles.y
    )
    description = (
        "ld50=[[0, 1], [0, 1]], beta=[[1, 1], [2, 2]] and one animal that died at log dose 0"
    )
    cases = [
        DescribedCase(description, *np.meshgrid([0.0, 1.0], [1.0, 2.0]), one_death),
        DescribedCase(
            "a grid for the budworms", *np.meshgrid([0.5, 0.6, 0.8], [0.3, 3, 4, 6]), budworms
        ),
        DescribedCase(
            "a table of 9,620 beetles", *np.meshgrid([1.76, 1.77, 1.78], [30.0, 35.0]), large_table
        ),
    ]
    assert_matches_reference(
        student_function,
        make_solution(add_log_jacobian),
        cases,
        mistakes,
        transform=remove_additive_constant,
    )


STEPS = [widen, refine, shift_in_sds, log_posterior_ld50]
