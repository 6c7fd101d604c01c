"""The severity trial's prior and likelihood.

    control score / 100 ~ Beta(mode b, concentration k),   where b is the baseline
    treated score / 100 ~ Beta(mode b (1 - r), concentration k)
    the reduction r = 0 in the first world, and has a Beta distribution in each of the others

The worlds are the components of a spike-and-slab prior on r.
The effect is 100 b r points. For an arm with mode m, whose logits sum to S (chapter 6):

    log likelihood = (k - 2) m S - n log B(a1, a2) + a constant
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, digamma, gammaln

from .._typing import Array
from . import validation

CONCENTRATION = 8.1269
"""The concentration of every arm's Beta distribution."""
BASELINE = 0.5
"""The control arm's mode, as a proportion of 100 points, where the baseline is taken as known."""


class EffectComponent(NamedTuple):
    """A world with an effect: its prior weight given an effect, and the Beta shapes of r."""

    weight: float
    a1: float
    a2: float

    def log_density(self, r: Array) -> Array:
        """Return the log prior density of the reduction `r` in this world."""
        r = r.clip(1e-300, 1 - 1e-16)  # so that both logs are finite
        _, a1, a2 = self
        return (a1 - 1) * np.log(r) + (a2 - 1) * np.log(1 - r) - betaln(a1, a2)


@dataclass(frozen=True)
class Prior:
    """A spike-and-slab prior on the reduction r. Its components are called worlds.

    Parameters
    ----------
    weights : sequence of float, default (0.8, 0.15, 0.05)
        The probability of no effect, and then of each world with an effect. They sum to 1.
    modes : sequence of float, default (0, 0.3)
        For each world with an effect, the mode of r, as a proportion of the baseline.
    concentrations : sequence of float, default (11, 8)
        For each world with an effect, the concentration of r's Beta distribution, from 2 (uniform)
        to 10^6.
    negligible : float, default 1
        The threshold, in points from 0 to 100, under which an effect is negligible.

    Raises
    ------
    ValueError
        If a value is out of range, the lengths do not match, or the weights do not sum to 1 or give
        an effect no probability.

    Examples
    --------
    >>> even = trial.Prior((0.5, 0.5), modes=(0.1,), concentrations=(11,))
    >>> result = trial.analyse_sums(100, 0, 0, prior=even)
    >>> print(f"{result.prob_no_effect:.2f}")
    0.83
    """

    weights: tuple[float, ...] = (0.80, 0.15, 0.05)
    """The probability of no effect, then of each world with an effect."""
    modes: tuple[float, ...] = (0.0, 0.3)
    """For each world with an effect, the mode of the reduction's Beta distribution."""
    concentrations: tuple[float, ...] = (11.0, 8.0)
    """For each world with an effect, the concentration of that Beta distribution."""
    negligible: float = 1.0
    """An effect under this many points is negligible."""

    def __post_init__(self) -> None:
        validation.validate_prior(self)

    @property
    def worlds(self) -> list[EffectComponent]:
        """The worlds with an effect and a positive weight, with weights that sum to 1."""
        weights = np.divide(self.weights[1:], sum(self.weights[1:]))
        shapes = map(beta_shapes, self.modes, self.concentrations)
        components = zip(weights, shapes, strict=True)
        return [EffectComponent(weight, a1, a2) for weight, (a1, a2) in components if weight]


PRIOR = Prior()
"""The book's three worlds: no effect, a small one and a large one."""


def beta_shapes(mode: Any, concentration: Any = CONCENTRATION) -> tuple[Any, Any]:
    """Return the two shape parameters of the Beta distribution with a mode and a concentration.

    Parameters
    ----------
    mode : float, numpy.ndarray or torch.Tensor
        The mode as a proportion, from 0 to 1: points / 100.
    concentration : float, numpy.ndarray or torch.Tensor, default CONCENTRATION
        The sum of the two shapes.

    Returns
    -------
    tuple
        ``a1 = mode * (concentration - 2) + 1`` and ``a2 = concentration - a1``.

    Raises
    ------
    ValueError
        If an argument is not a number or an array, or `mode` is a number outside 0 to 1.

    Examples
    --------
    >>> trial.beta_shapes(mode=0.25, concentration=10)
    (3.0, 7.0)
    """
    if isinstance(mode, Real):
        validation.validate_mode(mode)
    validation.validate_operands(mode=mode, concentration=concentration)
    excess_concentration = concentration - 2
    return mode * excess_concentration + 1, (1 - mode) * excess_concentration + 1


def logit_sum(scores: ArrayLike, name: str = "scores") -> float:
    """Return an arm's sufficient statistic: the sum of logit(score / 100), in float64.

    Parameters
    ----------
    scores : array_like
        One score for each patient, in points strictly between 0 and 100.
    name : str, default "scores"
        The name of `scores` in an error message.

    Returns
    -------
    float
        The sum, as `analyse_sums` and `log_likelihood` take it.

    Raises
    ------
    ValueError
        If `scores` is empty or not one-dimensional, or a score is out of range.

    Examples
    --------
    >>> round(trial.logit_sum([50, 75]), 3)
    1.099
    """
    points = validation.validate_scores(name, scores)
    return float(np.sum(np.log(points) - np.log(100 - points)))


def estimate_mode(total: ArrayLike, n: int) -> Array:
    """Return the maximum-likelihood mode, whose expected logit equals `total` / `n`."""
    modes = np.linspace(0, 1, 10_001)
    a1, a2 = beta_shapes(modes)
    return np.interp(np.divide(total, n), digamma(a1) - digamma(a2), modes)


def log_likelihood(mode: Array, total: Array, n: int) -> Array:
    """Return an arm's log likelihood, from its size and its sum of logits.

    Parameters
    ----------
    mode : float or numpy.ndarray
        The arm's mode as a proportion, from 0 to 1: points / 100.
    total : float or numpy.ndarray
        The arm's `logit_sum`.
    n : int
        The number of patients in the arm.

    Returns
    -------
    numpy.ndarray
        The log likelihood up to a constant, in the broadcast shape of `mode` and `total`.

    Raises
    ------
    ValueError
        If an argument is not a number or an array, the shapes do not broadcast, or `mode` is a
        number outside 0 to 1.

    Examples
    --------
    >>> trial.log_likelihood(np.array([0.4, 0.5]), total=-30, n=100).round()
    array([-458., -466.])
    """
    validation.validate_operands(mode=mode, total=total, n=n)
    a1, a2 = beta_shapes(mode)
    log_beta_function = gammaln(a1) + gammaln(a2)  # up to a constant, since a1 + a2 is fixed
    return (CONCENTRATION - 2) * mode * total - n * log_beta_function
