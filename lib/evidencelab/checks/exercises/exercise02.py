"""Checks for exercise 2, which is BDA3's exercise 3.11."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import softmax

from ... import bioassay, tables
from ..._typing import Array
from ..assertions import (
    DescribedCase,
    IncorrectAnswerError,
    KnownMistakes,
    assert_computed,
    assert_matches_reference,
    assert_results_match,
    call_function,
    fail_if,
    make_arrays,
    matches_function,
    remove_additive_constant,
    to_float_array,
    to_vector_pair,
)
from .exercise02_contours import assert_contours_plotted
from .exercise02_draw_plots import assert_draws_plotted
from .exercise02_sampling import TRANSPOSED_MESSAGE, sample

COVARIANCE = [[4, 10], [10, 100]]
INCORRECT_COVARIANCES = {
    "Standard deviations stand where the variances belong.": [[2, 5**0.5], [5**0.5, 10]],
    "Standard deviations stand where the variances belong; check the covariance too.": [
        [2, 0.5],
        [0.5, 10],
    ],
    "Standard deviations are used as variances, and the correlation is left out.": [
        [2, 0],
        [0, 10],
    ],
    "The correlation is left out of the prior.": [[4, 0], [0, 100]],
    "The correlation stands where the covariance belongs.": [[4, 0.5], [0.5, 100]],
    "The variances are squared once too often.": [[16, 200], [200, 10_000]],
}


def _fit_posterior(data: Mapping[str, Any]) -> bioassay.Fit:
    """Fit the notebook's declared data. If it declares none, fit BDA3's data."""
    try:
        columns = ((name, tuple(np.ravel(values).tolist())) for name, values in data.items())
        return _fit_columns(**dict(columns))
    except ValueError as error:
        raise IncorrectAnswerError(
            f"The data at the top of this notebook are invalid: {error}"
        ) from None


@cache
def _fit_columns(**columns: Any) -> bioassay.Fit:
    if columns:
        table = bioassay.DoseResponse(**columns)
    else:
        table = bioassay.read_table(tables.example("bda3"))
    return bioassay.fit(table, stats.multivariate_normal([0, 10], COVARIANCE))


def _compute_log_prior(alpha: Array, beta: Array, covariance: object = COVARIANCE) -> Array:
    return stats.multivariate_normal([0, 10], covariance).logpdf(np.stack([alpha, beta], axis=-1))


def _compute_excluded_mass(points: Array, cell_centres: Array, mass: Array) -> tuple[float, float]:
    """Return the posterior mass below the first cell of `points`, and above the last."""
    half_cell = np.ptp(points) / (len(points) - 1) / 2
    low, high = points.min() - half_cell, points.max() + half_cell
    return mass[cell_centres < low].sum(), mass[cell_centres > high].sum()


def choose_grid(student_function: Callable, data: Mapping[str, Any]) -> None:
    axes = to_vector_pair(
        call_function(student_function), "two arrays: the α points and the β points"
    )
    for name, points in zip("αβ", axes, strict=True):
        fail_if(len(points) < 3, f"Give more points for {name}.")
        spacings = np.diff(points)
        # The tolerance allows for rounded points.
        is_evenly_spaced = spacings[0] != 0 and np.allclose(spacings, spacings[0], rtol=0.05)
        fail_if(not is_evenly_spaced, f"The {name} points should be evenly spaced.")
    fit = _fit_posterior(data)
    cells = fit.grid.x, fit.grid.y
    compute_excluded_mass = partial(_compute_excluded_mass, mass=fit.grid.mass)
    excluded = np.array(list(map(compute_excluded_mass, axes, cells)))
    excluded_if_swapped = np.array(list(map(compute_excluded_mass, axes[::-1], cells)))
    fail_if(
        excluded.max() > 1e-3 and excluded_if_swapped.max() < excluded.max() / 5,
        "These ranges would suit the posterior better if swapped. Return the α points first.",
    )
    for name, points, tail_masses, sd in zip("αβ", axes, excluded, fit.sd, strict=True):
        for end, mass in zip(("low", "high"), tail_masses, strict=True):
            fail_if(mass > 1e-3, f"The grid cuts off the posterior at the {end} end of {name}.")
        is_coarse = abs(points[1] - points[0]) > sd / 2
        fail_if(is_coarse, f"The {name} points are too far apart to show the peak's shape.")


def log_prior(student_function: Callable) -> None:
    # Feedback prints this function's parameter names, so it must not have `covariance`.
    def compute_expected(alpha: Array, beta: Array) -> Array:
        return _compute_log_prior(alpha, beta)

    mistakes: KnownMistakes = {
        **{
            message: partial(_compute_log_prior, covariance=covariance)
            for message, covariance in INCORRECT_COVARIANCES.items()
        },
        TRANSPOSED_MESSAGE: lambda alpha, beta: compute_expected(alpha, beta).T,
        "That is the density. Return its log.": (
            lambda alpha, beta: np.exp(compute_expected(alpha, beta))
        ),
        "α and β are swapped.": lambda alpha, beta: compute_expected(beta, alpha),
        "The prior mean of β is left out.": (
            lambda alpha, beta: compute_expected(alpha, beta + 10)
        ),
    }
    cases = [
        np.meshgrid([0.0, 2.0], [10.0, 20.0]),
        np.meshgrid([-1.0, 0.5, 2.0, 4.0], [3.0, 9.0, 22.0]),
        np.meshgrid([-6.0, 0.0, 9.0], [-30.0, -2.0, 0.0, 15.0, 60.0]),
    ]
    try:
        assert_matches_reference(
            student_function,
            compute_expected,
            list(map(tuple, cases)),
            mistakes,
            atol=0.002,
            transform=remove_additive_constant,
        )
    except IncorrectAnswerError as error:
        singular_message = "That covariance is impossible. Are standard deviations on its diagonal?"
        fail_if(re.search("definite|singular", str(error), re.IGNORECASE), singular_message)
        raise


def log_posterior(student_function: Callable, data: Mapping[str, Any]) -> None:
    assay = _fit_posterior(data).data
    log_coefficients = stats.binom.logpmf(assay.y, assay.n, 0.5).sum() - assay.n.sum() * np.log(0.5)

    def make_solution(
        formula: Callable, covariance: object = COVARIANCE, sign: int = 1
    ) -> Callable:
        def compute_table(alphas: Array, betas: Array) -> Array:
            alpha, beta = np.meshgrid(alphas, betas)
            log_lik = bioassay.log_likelihood(sign * alpha, sign * beta, assay)
            return formula(log_lik, _compute_log_prior(alpha, beta, covariance))

        return compute_table

    cases = [
        make_arrays([0.0, 1.0], [0.0, 5.0, 10.0]),
        (np.linspace(-4, 8, 13), np.linspace(-10, 50, 21)),
        (np.linspace(-1, 3, 6), np.linspace(2, 20, 6)),
    ]
    results = [to_float_array(call_function(student_function, *case)) for case in cases]
    tiny_has_nan, steep_has_nan, gentle_has_nan = (np.isnan(table).any() for table in results)
    fail_if(
        steep_has_nan and not tiny_has_nan and not gentle_has_nan,
        "There are NaNs on a grid that has steep curves, and on no other. If p rounds to 1, "
        "log(1 - p) is -inf, and 0 times that is NaN. Go straight from the log odds to the logs.",
    )
    product_message = (
        "The prior is multiplied into the logs. A product of densities is a sum of logs."
    )
    products: list[Callable] = [  # each with and without the binomial coefficients
        lambda log_lik, prior: log_lik * prior,
        lambda log_lik, prior: log_lik * np.exp(prior),
        lambda log_lik, prior: (log_lik + log_coefficients) * prior,
        lambda log_lik, prior: (log_lik + log_coefficients) * np.exp(prior),
    ]
    fail_if(
        any(matches_function(results, make_solution(product), cases) for product in products),
        product_message,
    )
    tolerance: dict[str, Any] = {"atol": 0.002, "rtol": 0, "transform": _clip_log_density}
    # Densities are too small to compare as they are.
    log_results = [np.log(table) for table in results]
    is_density = matches_function(log_results, make_solution(np.add), cases, **tolerance)
    fail_if(is_density, "That is the density. Return its log.")

    def diagnose_missing_term(term_name: str, remaining_term: Callable) -> KnownMistakes:
        """Distinguish an omitted term from a summed one, whose offset varies with the grid."""
        offsets = [
            np.mean(table) - np.mean(make_solution(remaining_term)(*case))
            for table, case in zip(results, cases, strict=True)
        ]
        if np.ptp(offsets) < 1e-6:
            return {f"The {term_name} is left out.": remaining_term}
        message = f"The {term_name} adds the same to every cell. Does a sum lack its `axis`?"
        return {message: remaining_term}

    formulas: KnownMistakes = {
        TRANSPOSED_MESSAGE: lambda log_lik, prior: (log_lik + prior).T,
        "The prior's density is added, instead of its log.": lambda log_lik, p: log_lik + np.exp(p),
        "The likelihood is added, instead of its log.": lambda log_lik, p: np.exp(log_lik) + p,
        **diagnose_missing_term("prior", lambda log_lik, prior: log_lik),
        **diagnose_missing_term("likelihood", lambda log_lik, prior: prior),
    }
    mistakes = {
        **{message: make_solution(formula) for message, formula in formulas.items()},
        **{
            message: make_solution(np.add, covariance)
            for message, covariance in INCORRECT_COVARIANCES.items()
        },
        "Deaths and survivors are swapped.": make_solution(np.add, sign=-1),
    }
    hint = _describe_first_wrong_row(
        results[0], make_solution(np.add)(*cases[0]), cases[0][1], assay
    )
    cases[0] = DescribedCase(f"alphas=[0, 1] and betas=[0, 5, 10]{hint}", *cases[0])
    assert_results_match(results, make_solution(np.add), cases, mistakes, **tolerance)


def _describe_first_wrong_row(
    result: Array, expected: Array, betas: Array, assay: bioassay.DoseResponse
) -> str:
    """Describe the first row that differs, once the tables are aligned on their first cell."""
    if result.shape != expected.shape:
        return ""
    differences = result - expected
    is_row_wrong = ~np.isclose(differences, differences[0, 0], rtol=0, atol=1e-3).all(axis=1)
    if not is_row_wrong.any():
        return ""
    if (beta := betas[is_row_wrong.argmax()]) != 0:
        return (
            f" (the row where β = 0 is right, so start with the row where β = {beta:g}, and check "
            "the doses and the terms in β)"
        )
    deaths, survivors = assay.y.sum(), (assay.n - assay.y).sum()
    return (
        f" (start with the first row, where β = 0, so that each of the {deaths:g} deaths adds "
        f"log expit(α), and each of the {survivors:g} survivors log expit(-α))"
    )


def _clip_log_density(logs: Array) -> Array:
    """Clip at 20 below the maximum: lower cells affect no result, so their errors are ignored."""
    return remove_additive_constant(logs).clip(-20)


def subtract_maximum(student_function: Callable) -> None:
    mistakes: KnownMistakes = {
        "The maximum isn't subtracted.": lambda logs: logs,
        "You subtracted the minimum, which can overflow.": lambda logs: logs - logs.min(),
        "Dividing logs changes the posterior's shape. Subtract.": lambda logs: logs / logs.max(),
        "Each column has its own maximum here. Use one for the table.": lambda t: t - t.max(axis=0),
        "Each row has its own maximum here. Use one for the table.": lambda t: (
            t - t.max(1)[:, None]
        ),
        "The subtraction is the wrong way round.": lambda logs: logs.max() - logs,
        "Stay in logs for now; the next step exponentiates.": lambda t: np.exp(t - t.max()),
    }
    cases = [
        make_arrays([[-5.0, -2.0], [-3.0, -9.0]]),
        make_arrays([[-1204.0, -1201.5, -1203.0], [-1202.0, -1200.5, -1207.0]]),
        make_arrays([[3.0, 900.0], [-40.0, 900.0], [0.0, 12.5]]),
    ]
    assert_matches_reference(student_function, lambda logs: logs - logs.max(), cases, mistakes)


def normalise(student_function: Callable) -> None:
    mistakes: KnownMistakes = {
        "The grid isn't normalised: its cells must sum to 1.": np.exp,
        "You normalised the logs. Exponentiate first.": lambda logs: logs / logs.sum(),
        "Each column sums to 1. The whole grid should.": partial(softmax, axis=0),
        "Each row sums to 1. The whole grid should.": partial(softmax, axis=1),
        TRANSPOSED_MESSAGE: lambda logs: softmax(logs).T,
    }
    cases = [
        DescribedCase("shifted=np.log([[1, 0.5], [0.25, 0.25]])", np.log([[1, 0.5], [0.25, 0.25]])),
        make_arrays([[-3.5, -1.0, -2.5], [-1.5, 0.0, -6.5]]),
        make_arrays([[0.0, -900.0], [-2.0, 0.0], [-30.0, -0.1]]),
    ]
    assert_matches_reference(student_function, lambda shifted: softmax(shifted), cases, mistakes)


def check_grid(student_function: Callable) -> None:
    def sum_border(mass: Array) -> float:
        return 1 - mass[1:-1, 1:-1].sum()

    def sum_end_rows(mass: Array) -> float:
        return mass[[0, -1]].sum()

    mistakes: KnownMistakes = {
        "The four corners are counted twice.": (
            lambda m: (
                sum_end_rows(m) + sum_end_rows(m.T),
                m.max(),
            )
        ),
        "The first and last columns are border too.": lambda m: (sum_end_rows(m), m.max()),
        "The first and last rows are border too.": lambda m: (sum_end_rows(m.T), m.max()),
        "That is the mass inside the border.": lambda m: (1 - sum_border(m), m.max()),
        "Return the border's mass first.": lambda m: (m.max(), sum_border(m)),
    }
    rng = np.random.default_rng(2)
    masses = [rng.dirichlet(np.ones(r * c)).reshape(r, c) for r, c in ((5, 4), (4, 7), (9, 9))]
    cases = [
        make_arrays([[0.1, 0.0, 0.0], [0.0, 0.6, 0.2], [0.0, 0.1, 0.0]]),
        make_arrays([[0.0, 0.0, 0.7], [0.0, 0.2, 0.0], [0.0, 0.0, 0.1]]),
        *((table,) for table in masses),
    ]
    assert_matches_reference(
        student_function, lambda mass: (sum_border(mass), mass.max()), cases, mistakes
    )


def log_ld50(student_function: Callable) -> None:
    def compute_expected(alpha: Array, beta: Array) -> Array:
        return -alpha[beta > 0] / beta[beta > 0]

    mistakes: KnownMistakes = {
        "Draws with β ≤ 0 are kept. The LD50 is given β > 0.": lambda a, b: -a / b,
        "A draw with β = 0 is kept. It has no LD50.": lambda a, b: -a[b >= 0] / b[b >= 0],
        "The LD50's sign is wrong. Solve α + βx = 0 again.": lambda a, b: -compute_expected(a, b),
        "The ratio is upside down.": lambda a, b: 1 / compute_expected(a, b),
        "Leave it on the log scale.": lambda a, b: np.exp(compute_expected(a, b)),
    }
    cases = [
        make_arrays([1.0, -3.0, 2.0], [2.0, 6.0, -1.0]),
        make_arrays([0.5, -1.0, 2.0, 1.5, 0.3], [4.0, 9.0, -2.0, 12.0, 0.0]),
        make_arrays([-0.2, 0.1, 3.0], [0.001, 0.4, 7.0]),
    ]
    assert_matches_reference(student_function, compute_expected, cases, mistakes)


def redraw(student_function: Callable) -> None:
    for size in (300, 120):
        assert_draws_plotted(student_function, *_fit_columns().sample(size, seed=size))


def share_rising(student_function: Callable) -> None:
    mistakes: KnownMistakes = {
        "That is a count. Give a share of the draws.": lambda beta: np.sum(beta > 0),
        "That is the share with β ≤ 0.": lambda beta: np.mean(beta <= 0),
        "β = 0 isn't positive.": lambda beta: np.mean(beta >= 0),
        "That is the positive draws' mean, and not their share.": lambda b: b[b > 0].mean(),
    }
    cases = [
        make_arrays([3.0, -1.0, 8.0, 5.0]),
        make_arrays([3.0, -1.0, 8.0, 0.0, 5.0, 12.0, -0.5, 7.0]),
        make_arrays([0.001, 0.4, 2.0]),
    ]
    assert_matches_reference(student_function, lambda beta: np.mean(beta > 0), cases, mistakes)


def tail(student_function: Callable, data: Mapping[str, Any]) -> None:
    """Report the result's ratio to the expected value, since one number identifies few mistakes."""
    result = float(to_float_array(call_function(student_function), ()))
    expected = _fit_posterior(data).prob_slope_not_positive
    if abs(result - expected) <= 0.05 * expected:
        assert_computed(student_function, result)
        return
    fail_if(
        abs(result - (1 - expected)) < expected / 2, "That is p(β > 0). Return the small remainder."
    )
    fail_if(
        np.isnan(result), "The result is NaN. Do you take the mean of no cells, or divide 0 by 0?"
    )
    fail_if(result == 0, "The result is 0. Do you sum cells, on a grid that reaches below zero?")
    raise IncorrectAnswerError(
        f"The result is {result:.2g}, which is {result / expected:.2g} times what it should be. "
        "Is there a cell edge at β = 0? Are the cells narrow enough? Does the grid cover the whole "
        "posterior, with the prior in it, and sum to 1?",
    )


def compromise(student_function: Callable, data: Mapping[str, Any]) -> None:
    alphas, betas = np.linspace(-6, 10, 161), np.linspace(-10, 50, 121)
    alpha, beta = np.meshgrid(alphas, betas)
    likelihood = bioassay.log_likelihood(alpha, beta, _fit_posterior(data).data)
    assert_contours_plotted(
        student_function, alphas, betas, _compute_log_prior(alpha, beta), likelihood
    )


STEPS = [
    choose_grid,
    log_prior,
    log_posterior,
    subtract_maximum,
    normalise,
    check_grid,
    sample,
    log_ld50,
    redraw,
    share_rising,
    tail,
    compromise,
]
