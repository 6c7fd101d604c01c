"""Checks for exercise 8."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import stats

from ... import verdicts
from ..._typing import Array
from ..assertions import (
    KnownMistakes,
    assert_matches_reference,
    assert_results_match,
    call_function,
    fail_if,
    make_arrays,
    to_float_array,
)


def estimate(student_function: Callable) -> None:
    def make_solution(formula: Callable) -> Callable:
        return lambda events_treated, n_treated, events_control, n_control: formula(
            events_treated, n_treated - events_treated, events_control, n_control - events_control
        )

    def compute_variance(*cells: int) -> float:
        return sum(1 / cell for cell in cells)

    estimate_mistakes: KnownMistakes = {
        "That is the log of the risk ratio. Odds divide by those without the event.": (
            lambda a, b, c, d: np.log(a / (a + b) * (c + d) / c)
        ),
        "The arms are swapped: treated goes on top.": lambda a, b, c, d: np.log(b * c / (a * d)),
        "That is the odds ratio. Return its log.": lambda a, b, c, d: a * d / (b * c),
        "Use natural logs.": lambda a, b, c, d: np.log10(a * d / (b * c)),
    }
    standard_error_mistakes: KnownMistakes = {
        "That is the variance. Return the standard error.": compute_variance,
        "The four cells are those with and without the event, and not the totals.": (
            lambda a, b, c, d: compute_variance(a, a + b, c, c + d) ** 0.5
        ),
    }
    cases = [(2, 3, 1, 5), (30, 120, 45, 110), (1, 5000, 999, 1000), (7, 21, 10, 30)]
    results = np.array(
        [to_float_array(call_function(student_function, *case), (2,)) for case in cases]
    )
    parts: list[tuple[str, Callable, KnownMistakes]] = [
        ("the estimate", lambda a, b, c, d: np.log(a * d / (b * c)), estimate_mistakes),
        (
            "the standard error",
            lambda *cells: compute_variance(*cells) ** 0.5,
            standard_error_mistakes,
        ),
    ]
    for values, (label, compute_expected, formulas) in zip(results.T, parts, strict=True):
        mistakes = {message: make_solution(formula) for message, formula in formulas.items()}
        assert_results_match(values, make_solution(compute_expected), cases, mistakes, label)


def approximate_log_bf10(student_function: Callable) -> None:
    def compute_log_ratio(value: float, error: float, sd: float) -> float:
        return stats.norm.logpdf(value, 0, sd) - stats.norm.logpdf(value, 0, error)

    def compute_expected(log_odds_ratio: float, error: float, effect_sd: float) -> float:
        return compute_log_ratio(log_odds_ratio, error, np.hypot(error, effect_sd))

    mistakes: KnownMistakes = {
        "That is the evidence for no effect. BF10 has the effect on top.": lambda *args: (
            -compute_expected(*args)
        ),
        "Logs are subtracted, and not divided.": lambda v, e, s: (
            1 + compute_expected(v, e, s) / stats.norm.logpdf(v, 0, e)
        ),
        "That is the Bayes factor. Return its log.": (
            lambda *args: np.exp(compute_expected(*args))
        ),
        "Standard deviations don't add; variances do.": (
            lambda v, e, s: compute_log_ratio(v, e, e + s)
        ),
        "With an effect, the estimate still has its sampling error.": compute_log_ratio,
        "A variance is used as a standard deviation.": (
            lambda v, e, s: compute_log_ratio(v, e, e**2 + s**2)
        ),
    }
    cases = [(0.0, 3.0, 4.0), (-0.5, 0.2, 0.7), (1.3, 0.9, 0.1), (0.06, 0.03, 1.0)]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def pool(student_function: Callable) -> None:
    def make_weighted_mean(power: float) -> Callable:
        return lambda estimates, errors: np.average(estimates, weights=errors**power)

    def compute_standard_error(estimates: Array, errors: Array) -> float:
        return np.sum(errors**-2) ** -0.5

    cases = [
        make_arrays([0.0, 5.0], [1.0, 2.0]),
        make_arrays([-0.8, 0.1, -0.3], [0.5, 0.1, 0.25]),
        make_arrays([0.4], [0.3]),
        make_arrays([1.0, -2.0, 0.5, 0.2, 3.0], [4.0, 1.5, 0.02, 0.7, 0.7]),
    ]
    pooled_estimates, standard_errors = np.transpose(
        [to_float_array(call_function(student_function, *case), (2,)) for case in cases]
    )
    mistakes: KnownMistakes = {
        "Every trial has the same weight. A precise one should count for more.": make_weighted_mean(
            0
        ),
        "Weight by precision, which is one over the variance.": make_weighted_mean(-1),
        "The noisiest trials have the most weight.": make_weighted_mean(2),
        "Divide by the total weight.": lambda estimates, errors: estimates @ errors**-2,
    }
    assert_results_match(pooled_estimates, make_weighted_mean(-2), cases, mistakes, "the estimate")
    standard_error_mistakes: KnownMistakes = {
        "That is the pooled variance. Return the standard error.": lambda *args: (
            compute_standard_error(*args) ** 2
        ),
        "Pooling should beat the best single trial. Precisions add.": lambda _, e: e.mean(),
        "That is one over the standard error.": lambda *args: 1 / compute_standard_error(*args),
    }
    assert_results_match(
        standard_errors,
        compute_standard_error,
        cases,
        standard_error_mistakes,
        "the standard error",
    )


def give_verdict(student_function: Callable) -> None:
    def normalise_verdict(name: object) -> str:
        name = " ".join(str(name).lower().split()).removeprefix("evidence of ")
        is_negligible = name.removesuffix(" large enough to matter") == "no effect"
        return "negligible" if is_negligible else name

    def compute_expected(low: float, high: float, worthwhile: float) -> str:
        margin, effects = np.log(worthwhile), ("fewer events", "more events")
        verdict = verdicts.classify_interval(
            np.log(low), np.log(high), effects, abs(margin), np.sign(margin)
        )
        return normalise_verdict(verdict.name)

    interval_ends = [0.5, 0.85, 0.95, 0.99, 1.01, 1.105, 1.15, 1.22, 2.5]
    cases = [
        (*pair, margin) for margin in (0.9, 0.8, 1.2) for pair in combinations(interval_ends, 2)
    ]
    for low, high, margin in cases:
        result = normalise_verdict(call_function(student_function, low, high, margin))
        expected = compute_expected(low, high, margin)
        hint = ""
        if margin > 1:
            hint = " Here events are good, so a benefit lies above 1."
        elif expected.endswith("events"):
            hint = " The direction comes first, whatever the size."
        given = f"Given low={low}, high={high}, worthwhile={margin}"
        problem = f'the result is "{result}", and should be "{expected}"'
        fail_if(result != expected, f"{given}: {problem}.{hint}")


STEPS = [estimate, approximate_log_bf10, pool, give_verdict]
