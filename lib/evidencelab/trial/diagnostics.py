"""Goodness-of-fit tests of the model against one trial's scores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._typing import Array
from .model import beta_shapes, estimate_mode, logit_sum
from .validation import MEANS_ADVICE, validate_scores

# Significance levels for each of the ten tests in `find_misfits`.
ERROR_LEVEL = 5e-8  # a misfit at this level raises ValueError
NOTE_LEVEL = 1e-4  # a misfit at this level adds a note to the printout
# Allowances for scores that were rounded to whole points.
ROUNDING_VARIANCE = 0.001  # of a normal score
ROUNDING_PROPORTION = 0.036  # the largest probability that the model puts within half a point
MAX_KNOTS = 2000  # in a larger arm, the normal scores are interpolated between this many


class FittedArm(NamedTuple):
    """An arm's scores, in points, and the shapes of the model's maximum-likelihood Beta."""

    name: str
    scores: Array
    a: float
    b: float

    @property
    def model_sd(self) -> float:
        """The standard deviation of the fitted Beta, in points."""
        concentration = self.a + self.b
        return float(100 * np.sqrt(self.a * self.b / (concentration + 1)) / concentration)

    @property
    def normal_scores(self) -> Array:
        """The scores, transformed to be standard normal if they came from the fitted Beta."""
        logits = special.logit(self.scores / 100)
        knots = np.sort(logits)
        if len(knots) > MAX_KNOTS:
            knots = np.linspace(knots[0], knots[-1], MAX_KNOTS)
        cdf = special.betainc(self.a, self.b, special.expit(knots))
        return np.interp(logits, knots, special.ndtri(cdf.clip(1e-300, 1 - 1e-16)))


class FittedArms(NamedTuple):
    """Both arms of one trial."""

    control: FittedArm
    treated: FittedArm

    @property
    def difference(self) -> float:
        """The treated arm's mean minus the control arm's, in points."""
        return float(self.treated.scores.mean() - self.control.scores.mean())


def fit_arm(name: str, scores: ArrayLike) -> FittedArm:
    """Validate one arm's scores, and fit the model's Beta to them."""
    points = validate_scores(name, scores)
    return FittedArm(name, points, *beta_shapes(estimate_mode(logit_sum(points), len(points))))


def validate_arms(control: ArrayLike, treated: ArrayLike) -> FittedArms:
    """Return the fitted arms. Raise ValueError if the model could not produce their scores."""
    arms = FittedArms(fit_arm("control", control), fit_arm("treated", treated))
    if (max_score := max(arm.scores.max() for arm in arms)) < 1:
        raise ValueError(
            f"The highest score is {max_score:g}: these look like fractions. Multiply them by 100. "
            f"{MEANS_ADVICE}."
        )
    if misfit := next(find_misfits(arms, ERROR_LEVEL), None):
        raise ValueError(
            f"The model can't describe these scores: {misfit}. {_suggest_means_call(arms)}."
        )
    return arms


def find_misfits(arms: FittedArms, level: float) -> Iterator[str]:
    """Yield a description of each test that rejects the model at the significance level `level`.

    Under the model, each score's quantile in its arm's Beta is uniform, so its normal score is
    standard normal. The tests are on the mean, variance, extremes and shape of the normal scores.
    """
    critical_z = -special.ndtri(level / 2)  # in standard errors, to either side
    z_by_arm = {arm.name: arm.normal_scores for arm in arms}
    for arm in arms:
        name, scores = arm.name, arm.scores
        n, z = len(scores), z_by_arm[name]
        if abs(z.mean()) > critical_z / n**0.5:
            yield f"no Beta of its concentration fits {name} scores with mean {scores.mean():.3g}"
        if _rejects_unit_variance(z - z.mean(), n - 1, level):
            yield (
                f"the {name} scores have sd {scores.std(ddof=1):.1f}, "
                f"where it assumes {arm.model_sd:.1f}"
            )
        if np.abs(z).max() > -special.ndtri(level / (2 * n)):
            yield f"the {name} score {scores[np.abs(z).argmax()]:g} is too far from the rest"
        ks_statistic = np.abs(special.ndtr(np.sort(z)) - (np.arange(n) + 0.5) / n).max()
        if ks_statistic > ROUNDING_PROPORTION + special.kolmogi(level) / n**0.5:
            yield f"the {name} scores do not have a Beta distribution's shape"
    pooled_z = np.concatenate(list(z_by_arm.values()))
    if abs(pooled_z.mean()) > critical_z / len(pooled_z) ** 0.5:
        yield "they lie closer to an end of the scale than any Beta of its concentration allows"
    deviations = np.concatenate([z - z.mean() for z in z_by_arm.values()])
    if _rejects_unit_variance(deviations, len(pooled_z) - 2, level):
        yield f"they are {'more' if deviations.var() > 1 else 'less'} spread out than it assumes"


def _rejects_unit_variance(deviations: Array, degrees_of_freedom: int, level: float) -> bool:
    """Return whether a two-sided chi-square test rejects a variance of 1."""
    if degrees_of_freedom == 0:
        return False
    sum_of_squares = np.sum(deviations**2)
    upper_tail = special.chdtrc(degrees_of_freedom, sum_of_squares)
    lower_tail = special.chdtr(
        degrees_of_freedom, sum_of_squares + ROUNDING_VARIANCE * len(deviations)
    )
    return bool(min(upper_tail, lower_tail) < level / 2)


def _suggest_means_call(arms: FittedArms) -> str:
    """Return the advice to use means.analyse, with its arguments if each arm has an sd."""
    if min(len(arm.scores) for arm in arms) < 2:
        return MEANS_ADVICE
    arguments = (
        f"mean_{name}={scores.mean():.5g}, sd_{name}={scores.std(ddof=1):.5g}, "
        f"n_{name}={len(scores)}"
        for name, scores, *_ in arms
    )
    return f"Use means.analyse({', '.join(arguments)})"
