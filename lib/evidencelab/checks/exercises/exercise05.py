"""Checks for exercise 5."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyro
import torch
from pyro.distributions import MaskedMixture
from scipy import stats

from ... import trial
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
from ..pyro_traces import compute_log_joint


def beta_shapes(student_function: Callable) -> None:
    def compute_expected(mode: float, concentration: float) -> tuple[float, float]:
        return trial.beta_shapes(mode, concentration)

    mistakes: KnownMistakes = {
        "These shapes put the mean there, and not the mode.": lambda m, k: (m * k, (1 - m) * k),
        "The two shapes are swapped.": lambda m, k: compute_expected(m, k)[::-1],
        "The shapes should sum to the concentration; yours are 2 short.": (
            lambda m, k: np.subtract(compute_expected(m, k), 1)
        ),
        "The shapes should sum to the concentration; yours are 2 over.": lambda m, k: (
            compute_expected(m, k + 2)
        ),
        "Use the `concentration` that is passed in.": lambda m, k: trial.beta_shapes(m),
    }
    assert_matches_reference(
        student_function,
        compute_expected,
        [(0.2, 12.0), (0.0, 11.0), (1.0, 5.5), (0.7, 2.0), (0.9, 300)],
        mistakes,
    )


def update(student_function: Callable) -> None:
    def compute_expected(prior_no_effect: float, bf10: float) -> float:
        return prior_no_effect / (prior_no_effect + bf10 * (1 - prior_no_effect))

    mistakes: KnownMistakes = {
        "BF10 favours an effect, so under 1 it raises p(no effect).": lambda p, b: compute_expected(
            p, 1 / b
        ),
        "These are odds. Turn them back into a probability.": lambda p, b: p / (1 - p) / b,
        "A Bayes factor scales odds, and not probabilities.": lambda p, b: p / b,
        "A Bayes factor scales odds; check its direction too.": lambda p, b: p * b,
        "That is the probability of an effect.": lambda p, b: 1 - compute_expected(p, b),
        "The prior is left out.": lambda p, b: compute_expected(0.5, b),
        "Use the prior that is passed in.": lambda p, b: compute_expected(0.8, b),
        "The prior is that of no effect, and not of an effect.": (
            lambda p, b: compute_expected(1 - p, b)
        ),
    }
    assert_matches_reference(
        student_function,
        compute_expected,
        [(0.75, 6.0), (0.6, 0.25), (0.3, 1.0), (0.99, 5000.0)],
        mistakes,
    )


def one_arm(student_function: Callable) -> None:
    def trace_beta_shapes(mode: float, n_patients: int, n_trials: int) -> Any:
        with pyro.poutine.trace() as tracer:
            scores = call_function(student_function, mode, n_patients, n_trials)
        site = tracer.trace.nodes.get("score")
        fail_if(site is None, 'There is no pyro.sample statement named "score".')
        plates = {plate.size: plate.dim for plate in site["cond_indep_stack"]}
        fail_if(
            plates.keys() != {n_patients, n_trials},
            f"With n_patients={n_patients} and n_trials={n_trials}, the plates around the sample "
            f"have sizes {sorted(plates)}. There should be one of each size.",
        )
        fail_if(
            plates != {n_patients: -2, n_trials: -1},
            "The plates' dims are wrong: patients go down the rows, and trials across.",
        )
        has_expected_shape = site["value"].shape == (n_patients, n_trials)
        fail_if(not has_expected_shape, "The plates already give the shape; add none of your own.")
        fail_if(
            not np.array_equal(to_float_array(scores), site["value"]),
            "Return the draw just as it is.",
        )
        mean, variance = site["fn"].mean.flatten()[0], site["fn"].variance.flatten()[0]
        shapes = to_float_array([mean, 1 - mean]) * float(mean * (1 - mean) / variance - 1)
        log_densities = to_float_array(site["fn"].log_prob(site["value"]))
        is_beta = is_close(log_densities, stats.beta(*shapes).logpdf(site["value"]), atol=0.01)
        fail_if(not is_beta, "The scores' distribution is not a Beta.")
        return shapes

    k = trial.CONCENTRATION
    mistakes: KnownMistakes = {
        "The scores centre on 1 - mode: the shapes are swapped.": (
            lambda m, *_: trial.beta_shapes(1 - m)
        ),
        "The mode is used as the mean. Use step 1.": lambda m, *_: (m * k, (1 - m) * k),
        "The scores ignore `mode`.": lambda *_: trial.beta_shapes(0.5),
        "Beta takes two shapes, and not a mode and a concentration.": lambda m, *_: (m, k),
    }
    cases = [(0.3, 7, 4), (0.85, 2, 5)]
    assert_results_match(
        [trace_beta_shapes(*case) for case in cases],
        lambda mode, n_patients, n_trials: trial.beta_shapes(mode),
        cases,
        mistakes,
        "the Beta's pair of shapes",
        rtol=1e-4,
    )


def four_worlds(student_function: Callable) -> None:
    worlds = [stats.beta(1, 10), stats.beta(2.8, 5.2)]
    small, large = ((world.mean(), world.std()) for world in worlds)
    none, harm = (0, 0), (-small[0], small[1])
    results, draws_by_order = [], []
    for order in ([0, 1, 2, 3], [3, 0, 2, 1]):
        mixture = call_function(student_function, torch.tensor(order).repeat(10_000, 1))
        fail_if(not hasattr(mixture, "sample"), "Return the distribution, and not a draw from it.")
        draws = to_float_array(call_function(mixture.sample), (10_000, 4))[:, np.argsort(order)]
        draws_by_order.append(draws)
        results.append(np.column_stack([draws.mean(axis=0), draws.std(axis=0)]))
    fail_if(any(result[0].any() for result in results), "World 0 should be exactly zero.")
    incorrect_moments = {
        "World 3 has no effect: the mixture needs a fourth component.": (small, large, none),
        "World 3 has one value only. Are the shift and scale swapped?": (small, large, (-1, 0)),
        "World 3 helps the patients. Harm is a negative reduction.": (small, large, small),
        "The small and large worlds are swapped.": (large, small, harm),
        "Harm should mirror the small world, and not the large one.": (
            small,
            large,
            (-large[0], large[1]),
        ),
        "World 3 is shifted, and not mirrored.": (small, large, (small[0] - 1, small[1])),
    }
    mistakes = {
        message: lambda moments=moments: moments for message, moments in incorrect_moments.items()
    }
    cases = [DescribedCase("worlds 1, 2 and 3"), DescribedCase("the worlds in another order")]
    label = "the mean and sd of each"
    assert_results_match(
        [result[1:] for result in results],
        lambda: (small, large, harm),
        cases,
        mistakes,
        label,
        atol=0.011,
    )

    # Draws can't distinguish a concentration of 8 from 8.1, so compare densities too.
    for world, sign, expected in ((1, 1, worlds[0]), (2, 1, worlds[1]), (3, -1, worlds[0])):
        assert_follows_distribution(
            sign * draws_by_order[0][:, world], expected, f"world {world}'s Beta distribution"
        )
        density = _compute_density(
            call_function(student_function, torch.tensor([world])), sign * 0.6
        )
        if density is not None:
            fail_if(
                not is_close(density, expected.pdf(0.6), atol=0, rtol=1e-3),
                f"World {world} is close, but check its mode and its concentration. Its density at "
                f"{sign * 0.6} is {density.item():.5g}, and should be {expected.pdf(0.6):.5g}.",
            )


def _compute_density(mixture: Any, value: float) -> Any:
    """Return the selected component's density at `value`, or None if it has no `log_prob`."""
    while isinstance(mixture, MaskedMixture):
        mixture = mixture.component1 if mixture.mask.all() else mixture.component0
    try:
        return to_float_array(mixture.log_prob(torch.tensor(value)).exp())
    except (NotImplementedError, AttributeError, ValueError):
        return None


def observed_arm(student_function: Callable) -> None:
    def compute_log_density(mode: float, scores: list[float]) -> float:
        return stats.beta(*trial.beta_shapes(mode)).logpdf(scores).sum()

    def make_case(mode: float, scores: list[float]) -> DescribedCase:
        a, b = trial.beta_shapes(mode)
        density = f"stats.beta({a:.4f}, {b:.4f}).logpdf({scores}).sum()"
        return DescribedCase(
            f"mode={mode}, where the prior adds 0 and the scores add {density}", mode, scores
        )

    cases = [make_case(0.5, [0.3]), make_case(0.03, [0.1, 0.4, 0.25]), make_case(0.97, [0.9, 0.55])]
    results = [
        to_float_array(compute_log_joint(student_function, {"mode": m}, {"score": scores}))
        for m, scores in cases
    ]
    mistakes: KnownMistakes = {
        "The scores ignore the sampled mode.": (
            lambda mode, scores: compute_log_density(0.5, scores)
        ),
        "dist.Beta takes two shapes, and not a mode and a concentration.": lambda mode, scores: (
            stats.beta(mode, trial.CONCENTRATION).logpdf(scores).sum()
        ),
        "The scores centre on 1 - mode.": (
            lambda mode, scores: compute_log_density(1 - mode, scores)
        ),
    }
    assert_results_match(
        results, compute_log_density, cases, mistakes, "the model's log density", atol=1e-4, rtol=0
    )


STEPS = [beta_shapes, update, one_arm, four_worlds, observed_arm]
