"""Checks for exercise 4."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from unittest import mock

import numpy as np

from ... import bioassay, tables
from ..._typing import Array
from ...bioassay.model import make_log_dose_function
from ...grid import Grid
from ..assertions import (
    DescribedCase,
    KnownMistakes,
    assert_matches_reference,
    assert_results_match,
    call_function,
    fail_if,
    make_arrays,
    matches_function,
    to_float_array,
)

MIN_DRAW_COUNT = 4000


@cache
def _fit_weak_prior(data: bioassay.DoseResponse, sd: float | None = None) -> bioassay.Fit:
    return bioassay.fit(data, bioassay.weak_prior(data, sd))


@cache
def _make_dose_response(
    dose: tuple[float, ...], n: int, y: tuple[int, ...]
) -> bioassay.DoseResponse:
    return bioassay.DoseResponse(dose=dose, n=[n] * len(y), y=y)


def _sort_by_dose(data: bioassay.DoseResponse) -> Array:
    return np.array([data.log_dose, data.n, data.y])[:, data.log_dose.argsort()]


def _call_and_count_draws(
    student_function: Callable, case: tuple, shape: tuple[int, ...]
) -> tuple[Array, int]:
    """Return the result, and the minimum number of draws from any sampled fit (0 if none)."""
    with mock.patch.object(Grid, "sample", autospec=True, side_effect=Grid.sample) as sample:
        result = to_float_array(call_function(student_function, *case), shape)
    draw_counts: Counter[int] = Counter()
    for sample_call in sample.mock_calls:
        grid, *positional = sample_call.args
        draw_counts[id(grid)] += positional[0] if positional else sample_call.kwargs["size"]
    return result, min(draw_counts.values(), default=0)


def make_table(student_function: Callable) -> None:
    cases = [
        make_arrays([10.0, 100.0], [5, 4], [1, 3]),
        make_arrays([2.0, 6.0, 18.0], [11, 9, 7], [1, 4, 6]),
        make_arrays([40.0, 3.0, 2.0, 8.0], [9, 12, 9, 5], [9, 0, 1, 5]),
    ]
    results = [call_function(student_function, *case) for case in cases]
    is_table = all(isinstance(data, bioassay.DoseResponse) for data in results)
    fail_if(not is_table, "Return a bioassay.DoseResponse.")
    # The rows may come in any order, so sort both sides by dose.
    cases = [tuple(column[case[0].argsort()] for column in case) for case in cases]
    log_doses, sizes, deaths = zip(*map(_sort_by_dose, results), strict=True)
    y_mistakes = {"y counts the survivors here. Count the deaths.": lambda dose, alive, dead: alive}
    assert_results_match(deaths, lambda dose, alive, dead: dead, cases, y_mistakes, "y")
    n_mistakes = {"n counts every animal, living or dead.": lambda dose, alive, dead: alive}
    assert_results_match(sizes, lambda dose, alive, dead: alive + dead, cases, n_mistakes, "n")
    mistakes: KnownMistakes = {
        "These are raw doses, but they were passed as log_dose.": lambda dose, *_: dose,
        "The log was taken twice: the library takes it for `dose`.": (
            lambda dose, *_: np.log10(np.log10(dose))
        ),
    }
    other_bases = (lambda dose, *_: np.log(dose), lambda dose, *_: np.log2(dose))
    if not any(matches_function(log_doses, solution, cases) for solution in other_bases):
        assert_results_match(
            log_doses, lambda dose, alive, dead: np.log10(dose), cases, mistakes, "log_dose"
        )


def ld90(student_function: Callable) -> None:
    def compute_cdf(fit: bioassay.Fit, doses: Array) -> Array:
        cdf = fit.side.cdf(make_log_dose_function(0.9))
        return np.array([cdf(np.log10(dose)) if dose > 0 else 0.0 for dose in doses])

    def are_quantiles(sd: float | None = None, tail: float = 0.025) -> bool:
        """Compare the CDF at each result. If the function sampled, allow for 1,000 draws."""
        fits = (_fit_weak_prior(data, sd) for (data,) in cases)
        errors = np.array(list(map(compute_cdf, fits, results))) - [tail, 0.5, 1 - tail]
        narrowing = np.mean(errors[:, 0] - errors[:, 2]) / 2
        tolerances = [0.022, 0.07, 0.022] if any(draw_counts) else [0.004, 0.03, 0.004]
        return bool(np.all(np.abs(errors) < tolerances) and abs(narrowing) < 0.012)

    table_arguments = {
        "10%, 50% and 90% dead of 1,000, at 1, 10 and 100": ((1, 10, 100), 1000, (100, 500, 900)),
        "6, 24 and 44 dead of 50, at doses 2.6, 5.1 and 10.2": ((2.6, 5.1, 10.2), 50, (6, 24, 44)),
        "a steep curve, on which the prior matters": ((1, 9, 10, 11, 100), 20, (0, 2, 10, 18, 20)),
    }
    cases = [
        DescribedCase(description, _make_dose_response(*arguments))
        for description, arguments in table_arguments.items()
    ]
    results, draw_counts = zip(
        *(_call_and_count_draws(student_function, case, (3,)) for case in cases), strict=True
    )
    # With the flat prior, fitting this table raises ValueError.
    call_function(student_function, bioassay.read_table(tables.example("irinotecan")))
    if are_quantiles() or are_quantiles(sd=10):  # saved notebooks' weak prior has sd=10
        return
    fail_if(are_quantiles(tail=0.05), "The ends lie near the 5% and 95% quantiles.")
    mistakes: KnownMistakes = {
        "These are log doses. Give them in dose units.": (
            lambda d: _fit_weak_prior(d).log_lethal_dose(0.9)
        ),
        "That is the LD50.": lambda d: _fit_weak_prior(d).lethal_dose(0.5),
        "That is the LD10: the level is the share killed.": (
            lambda d: _fit_weak_prior(d).lethal_dose(0.1)
        ),
        "The library's logs are to base 10.": (
            lambda d: np.exp(_fit_weak_prior(d).log_lethal_dose(0.9))
        ),
    }
    assert_results_match(
        results,
        lambda data: _fit_weak_prior(data).lethal_dose(0.9),
        cases,
        mistakes,
        atol=0,
        rtol=1e-3,
    )


def residuals(student_function: Callable) -> None:
    def compute_expected(n: Array, y: Array, p: Array) -> Array:
        return (y - n * p) / np.sqrt(n * p * (1 - p))

    mistakes: KnownMistakes = {
        "The misses aren't scaled by what chance would give.": lambda n, y, p: y - n * p,
        "You divided by the variance. Use the standard deviation.": lambda n, y, p: (
            (y - n * p) / (n * p * (1 - p))
        ),
        "The sign is reversed: more responses than expected is positive.": lambda *args: (
            -compute_expected(*args)
        ),
        "Keep the sign: fewer responses than expected is negative.": (
            lambda *args: abs(compute_expected(*args))
        ),
        "A binomial variance also has a factor for not responding.": lambda n, y, p: (
            (y - n * p) / np.sqrt(n * p)
        ),
        "The miss is a share but its scale is a count.": lambda n, y, p: (
            compute_expected(n, y, p) / n
        ),
    }
    cases = [
        make_arrays([16.0, 100.0], [12.0, 7.0], [0.5, 0.1]),
        make_arrays([20.0, 50.0, 10.0], [3.0, 31.0, 9.0], [0.2, 0.5, 0.7]),
        make_arrays([1.0, 8.0, 5.0, 4.0], [0.0, 8.0, 0.0, 1.0], [0.3, 0.99, 0.02, 0.25]),
    ]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def _make_two_fit_case(*fits: bioassay.Fit) -> DescribedCase:
    """Describe each fit's log LD50 as a normal, so that the student can compute the result."""
    quantiles = (fit.log_lethal_dose(quantiles=[0.16, 0.5, 0.84]) for fit in fits)
    first, second = (f"N({median:.2f}, {(high - low) / 2:.3f}²)" for low, median, high in quantiles)
    return DescribedCase(f"fits whose log LD50s are about {first} and {second}", *fits)


def prob_more_potent(student_function: Callable) -> None:
    @cache
    def compute_probability(
        first: bioassay.Fit, second: bioassay.Fit, by_slope: bool = False
    ) -> float:
        (a1, b1), (a2, b2) = first.sample(50_000, seed=1), second.sample(50_000, seed=2)
        return float(np.mean(b1 > b2 if by_slope else -a1 / b1 < -a2 / b2))

    baseline, weaker = (
        _fit_weak_prior(_make_dose_response((k, 3 * k, 9 * k), 20, (3, 10, 17)))
        for k in (0.1, 0.13)
    )
    steep = _fit_weak_prior(_make_dose_response((0.18, 0.24, 0.32), 30, (4, 15, 27)))
    high_dose, higher_dose = (
        _fit_weak_prior(_make_dose_response((k, 3 * k, 9 * k), 20, (3, 10, 17))) for k in (10, 12)
    )
    pairs = [(baseline, weaker), (weaker, baseline), (steep, baseline), (high_dose, higher_dose)]
    cases = [_make_two_fit_case(*fits) for fits in pairs]
    results, draw_counts = zip(
        *(_call_and_count_draws(student_function, case, ()) for case in cases), strict=True
    )
    min_draw_count = min(draw_counts)
    fail_if(
        0 < min_draw_count < MIN_DRAW_COUNT,
        f"You took {min_draw_count:,} draws from a fit. Take at least 4,000.",
    )
    fail_if(
        all(0 <= min(result, 1 - result) < 0.02 for result in results[:2]),
        f"For two fits that overlap, the result is {results[0]:.2f}, which is too certain. Do you "
        "compare draws, with different random numbers for each fit? With one seed for both, their "
        "draws move in step.",
    )
    mistakes: KnownMistakes = {
        "The more potent poison has the lower LD50.": lambda *fits: 1 - compute_probability(*fits),
        "Compare the LD50s, and not the slopes.": lambda *fits: compute_probability(*fits, True),
    }
    # The tolerance is six standard errors, with 4,000 draws.
    assert_results_match(results, compute_probability, cases, mistakes, atol=0.04)


STEPS = [make_table, ld90, residuals, prob_more_potent]
