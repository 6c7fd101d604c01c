"""Checks for exercise 10."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit, ndtr

from ... import needs
from ..._typing import Array
from ..assertions import (
    IncorrectAnswerError,
    KnownMistakes,
    assert_matches_reference,
    fail_if,
    format_array,
    is_close,
    make_arrays,
)

TRIAL_CASES = [
    (1.0, 3.0, *make_arrays([6.0, 1.0], [4.0, 3.0])),
    (-0.7, 0.5, *make_arrays([-0.9, 0.1, -1.6], [0.6, 0.05, 0.45])),
    (0.2, 0.01, *make_arrays([2.0], [1.5])),
]
RUN_CASES: list[tuple[dict, dict]] = [  # each case is (latent values, data)
    (
        {"alpha": 0.5, "beta": 3.0, "tau": 0.2, "z": [1.0, -2.0]},
        {"log_dose": [0.0, 0.5, 0.0], "n": [4.0, 5.0, 6.0], "y": [1.0, 4.0, 5.0], "run": [0, 0, 1]},
    ),
    (
        {"alpha": -6.0, "beta": 9.0, "tau": 0.05, "z": [0.4, 1.7, -0.8]},
        {
            "log_dose": [0.3, 0.9, 0.6, 0.8],
            "n": [9.0, 20.0, 7.0, 12.0],
            "y": [0.0, 17.0, 2.0, 12.0],
            "run": [2, 0, 1, 0],
        },
    ),
]


def log_likelihood_at(student_function: Callable) -> None:
    def make_solution(compute_sd: Callable, combine: Callable = np.sum) -> Callable:
        return lambda theta, tau, estimates, errors: combine(
            stats.norm.logpdf(estimates, theta, compute_sd(tau, errors))
        )

    mistakes: KnownMistakes = {
        "There is a value for each trial. Add their logs.": make_solution(np.hypot, np.asarray),
        "That is the density. Return its log.": make_solution(np.hypot, lambda t: np.exp(t.sum())),
        "Logs add; you multiplied them.": make_solution(np.hypot, np.prod),
        "Standard deviations don't add; variances do.": make_solution(np.add),
        "A variance is used as a standard deviation.": make_solution(lambda t, e: t**2 + e**2),
        "The spread between trials is left out.": make_solution(lambda tau, errors: errors),
        "A constant is left out: each density has a factor of 1/√(2π).": lambda *case: (
            make_solution(np.hypot)(*case) + len(case[2]) * np.log(2 * np.pi) / 2
        ),
        "Each trial's own error is left out.": make_solution(lambda tau, errors: tau),
    }
    assert_matches_reference(student_function, make_solution(np.hypot), TRIAL_CASES, mistakes)


def shrink(student_function: Callable) -> None:
    def make_solution(power: int, theta_factor: int = 1) -> Callable:
        def compute_means(theta: float, tau: float, estimates: Array, errors: Array) -> Array:
            data_weight = tau**power / (tau**power + errors**power)
            return data_weight * estimates + (1 - data_weight) * theta * theta_factor

        return compute_means

    mistakes: KnownMistakes = {
        "The weights are swapped: the noisy trials should move most.": make_solution(-2),
        "Weight by one over the variance, and not over the sd.": make_solution(1),
        "Divide by the sum of the two weights.": lambda theta, tau, estimates, errors: (
            estimates / errors**2 + theta / tau**2
        ),
        "These are shrunk towards 0. Shrink them towards θ.": make_solution(2, 0),
    }
    assert_matches_reference(student_function, make_solution(2), TRIAL_CASES, mistakes)


def prob_harm_next(student_function: Callable) -> None:
    def compute_cell_probabilities(thetas: Array, taus: Array) -> Array:
        return ndtr(thetas / taus[:, None])

    def compute_expected(thetas: Array, taus: Array, mass: Array) -> float:
        return np.sum(mass * compute_cell_probabilities(thetas, taus))

    mistakes: KnownMistakes = {
        "That is the probability of a benefit.": lambda *args: 1 - compute_expected(*args),
        "That is the typical trial. A new one also varies by τ.": lambda t, _, m: m[:, t > 0].sum(),
        "Weight each cell by its mass.": lambda t, s, m: compute_cell_probabilities(t, s).mean(),
        "The masses total 1, so sum, and don't divide.": lambda t, s, m: (
            compute_expected(t, s, m) / m.size
        ),
        "You plugged in the mean θ and τ. Use each cell, and average last.": (
            lambda t, s, m: ndtr((m.sum(axis=0) @ t) / (m.sum(axis=1) @ s))
        ),
    }
    rng = np.random.default_rng(10)
    cases = [
        make_arrays([-1.0, 0.0], [1.0, 2.0], [[0.0, 0.5], [0.5, 0.0]]),
        make_arrays([-2.0, 1.0], [0.5, 2.0], [[0.1, 0.6], [0.3, 0.0]]),
        (np.linspace(-1.5, 0.4, 5), np.linspace(0.1, 1, 3), rng.dirichlet([1] * 15).reshape(3, 5)),
    ]
    assert_matches_reference(
        student_function, compute_expected, cases, mistakes, allow_simulation=False
    )


def r_hat(student_function: Callable) -> None:
    def compute_r_hat(
        chains: Array, ddofs: tuple = (1, 1), n_axis: int = 1, between_factor: int = 1
    ) -> float:
        n, within = chains.shape[n_axis], chains.var(axis=1, ddof=ddofs[0]).mean()
        between = between_factor * chains.mean(axis=1).var(ddof=ddofs[1])
        return np.sqrt((n - 1) / n + between / within)

    mistakes: KnownMistakes = {
        "The square root is missing.": lambda chains: compute_r_hat(chains) ** 2,
        "Check the axis: each row is one chain.": lambda chains: compute_r_hat(chains.T),
        "Use ddof=1 for every variance.": lambda chains: compute_r_hat(chains, (0, 0)),
        "Use ddof=1 for each chain's variance too.": (lambda chains: compute_r_hat(chains, (0, 1))),
        "Use ddof=1 for the variance of the means too.": (
            lambda chains: compute_r_hat(chains, (1, 0))
        ),
        "n counts a chain's draws, and not the chains.": (
            lambda chains: compute_r_hat(chains, n_axis=0)
        ),
        "Unlike BDA3's B, V has no factor of n.": (
            lambda c: compute_r_hat(c, between_factor=c.shape[1])
        ),
    }
    rng = np.random.default_rng(10)
    cases = [  # ArviZ returns NaN for chains of fewer than four draws
        make_arrays([[0.0, 0.0, 2.0, 2.0], [1.0, 1.0, 5.0, 5.0]]),
        (rng.normal([[0], [0], [1], [3]], [[1], [2], [1], [5]], (4, 30)),),
        (rng.normal(5, 0.1, (4, 4)),),
    ]
    # Feedback prints the parameter names, so the lambda hides the options.
    assert_matches_reference(
        student_function, lambda chains: compute_r_hat(chains), cases, mistakes
    )


def runs_model(student_function: Callable) -> None:
    fail_if(
        missing_dependency := needs.diagnose_import("pyro"),
        f"This step needs {missing_dependency}.",
    )
    from ..pyro_traces import compute_site_log_densities

    for latent, table in RUN_CASES:
        terms = compute_site_log_densities(student_function, latent, table, observed_name="y")
        for name in terms.keys() - {*latent, "y"}:  # plates and deterministic sites add 0
            fail_if(terms[name] != 0, f'"{name}" is one sample statement too many.')
        _assert_priors(terms, **latent)
        _assert_likelihood(terms["y"], latent, table)


def _assert_priors(terms: dict[str, float], alpha: float, beta: float, tau: float, z: Any) -> None:
    def has_log_density(name: str, log_density: Array) -> bool:
        return _is_close_log_density(terms[name], np.sum(log_density))

    for name, value in ("alpha", alpha), ("beta", beta):
        is_correct = has_log_density(name, stats.norm.logpdf(value, 0, 10))
        fail_if(not is_correct, f'"{name}" needs a normal prior, with mean 0 and sd 10.')
    is_rate = has_log_density("tau", stats.expon.logpdf(tau, scale=10))
    fail_if(is_rate, "dist.Exponential takes a rate, which is one over the mean.")
    is_correct = has_log_density("tau", stats.expon.logpdf(tau, scale=0.1))
    fail_if(not is_correct, '"tau" needs an exponential prior, with mean 0.1.')
    is_centred = has_log_density("z", stats.norm.logpdf(z, 0, tau))
    fail_if(is_centred, 'That is the centred form. Draw "z" with sd 1, and then multiply it by τ.')
    fail_if(not has_log_density("z", stats.norm.logpdf(z)), '"z" needs a standard normal prior.')


def _assert_likelihood(result: float, latent: dict[str, Any], table: dict[str, Any]) -> None:
    alpha, beta, tau, z = make_arrays(*latent.values())
    x, n, y, run = make_arrays(*table.values())

    def compute_log_likelihood(log_odds: Array) -> float:
        return stats.binom.logpmf(y, n, expit(log_odds)).sum()

    def matches_result(compute_log_odds: Callable) -> bool:
        """Compare for both signs of z: its prior is symmetric, so both give the same model."""
        return any(
            _is_close_log_density(result, compute_log_likelihood(compute_log_odds(sign * z[run])))
            for sign in (1, -1)
        )

    def compute_expected(z: Array) -> Array:
        return alpha + beta * (x - tau * z)

    if matches_result(compute_expected):
        return
    mistakes: KnownMistakes = {
        "The shift is in log dose, so β multiplies it too.": lambda z: alpha + beta * x - tau * z,
        "A run's shift is τ times its z.": lambda z: alpha + beta * (x - z),
        "τ is an sd, so don't square it.": lambda z: alpha + beta * (x - tau**2 * z),
        "The runs' shifts are never used.": lambda z: alpha + beta * x,
        "The death rate is passed as logits=. Pass the log odds.": (
            lambda z: expit(compute_expected(z))
        ),
        "Those are the log odds of surviving.": lambda z: -compute_expected(z),
    }
    for message, log_odds in mistakes.items():
        fail_if(matches_result(log_odds), message)
    given = ", ".join(f"{name}={format_array(value)}" for name, value in (latent | table).items())
    raise IncorrectAnswerError(
        f"Try this case by hand. Given {given}: the log likelihood is {format_array(result)}, "
        f"and should be {format_array(compute_log_likelihood(compute_expected(z[run])))}."
    )


def _is_close_log_density(log_density: float, expected: float) -> bool:
    return is_close(np.array(log_density), expected, atol=1e-4, rtol=0)


STEPS = [log_likelihood_at, shrink, prob_harm_next, r_hat, runs_model]
