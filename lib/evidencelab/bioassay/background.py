"""Deaths that would have happened anyway, by Abbott's formula (chapter 4).

    p = c + (1 - c) * q,   where the dose alone kills q = expit(alpha + beta * x), or Phi of it
    c ~ Beta(a, b)

The background rate c is integrated out for each curve. If the data trend down, the same model
describes n - y. The linear predictor z has a row per dose and a column per curve.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from .._typing import Array
from ..quadrature import log_sum
from .data import DoseResponse
from .links import Link

type BetaShapes = tuple[float, float]

BACKGROUND_PRIOR = (0.25, 5)  # under 1% half of the time, and under 23% nineteen times in twenty
HALF_WIDTH = 5.0  # of the range of integration, in standard deviations
NODES, WEIGHTS = np.polynomial.legendre.leggauss(14)
CELL_COUNT = 16  # for sampling c
MAX_ITERATIONS = 50  # of Newton's method; it seldom takes ten
STEP_TOLERANCE = 0.3  # of Newton's method, in standard deviations


def apply_background(q: Array, rate: ArrayLike, data: DoseResponse) -> Array:
    """Return p by Abbott's formula, from the curve's `q` and the background `rate`."""
    c = np.asarray(rate)
    return (1 - c) * q if data.trends_down else c + (1 - c) * q


class BackgroundPosterior:
    """The prior times the likelihood of c, for each of some curves."""

    def __init__(
        self, z: Array, data: DoseResponse, heterogeneity: float, prior: BetaShapes, link: Link
    ) -> None:
        _, n, y = data.pooled
        n_controls, y_controls = data.controls
        if data.trends_down:
            z, y, y_controls = -z, n - y, n_controls - y_controls
        # Overdispersion among the dosed groups does not reduce the weight of the controls.
        n, y = n / heterogeneity, y / heterogeneity
        log_q, log_not_q = link.to_log_probabilities(z)
        self.q, self.deaths = np.exp(log_q[y > 0]), y[y > 0]
        # A survivor has escaped both the dose and the background. So, like the controls, it only
        # updates the prior's shapes.
        self.a = prior[0] + y_controls
        self.b = prior[1] + n_controls - y_controls + np.sum(n - y)
        self.log_constant = (n - y) @ log_not_q - betaln(*prior)
        # With c = u^power, the Beta density has no pole at 0. For the default the power is 4.
        self.power = np.ceil(prior[0]) / prior[0]

    def log_density(self, u: Array) -> Array:
        """Return the log density of u, with a row per value and a column per curve.

        A death may be due to either the dose or the background.
        """
        log_u = np.log(u)
        c = np.exp(self.power * log_u)
        log_not_c = np.log1p(-c)
        # p = (1 - c) * (odds + q), where odds = c / (1 - c)
        sums = (odds + self.q for odds in c / (1 - c))
        log_deaths = np.array([self.deaths @ np.log(total, out=total) for total in sums])
        log_deaths += self.deaths.sum() * log_not_c
        log_beta = (self.a * self.power - 1) * log_u + (self.b - 1) * log_not_c  # times dc/du
        return self.log_constant + log_deaths + log_beta + np.log(self.power)

    def find_peak(self) -> tuple[Array, Array]:
        """Return each density's approximate mode and its sd there, by Newton's method.

        At the mode, c is the expected proportion of subjects that the background killed. The
        iteration starts from the assumption that it caused every death.
        """
        a, subjects = self.a + 0.5, self.a + self.b + self.deaths.sum() + 1
        c = np.full(self.q.shape[1], (a + self.deaths.sum()) / subjects)  # an upper bound
        for _ in range(MAX_ITERATIONS):
            one_over_p = 1 / (c + (1 - c) * self.q)
            expected_deaths = a + c * (self.deaths @ one_over_p)
            effective_subjects = subjects - self.deaths @ (self.q * one_over_p * one_over_p)
            step = (subjects * c - expected_deaths) / effective_subjects
            c = c - step
            sd = np.sqrt(c * (1 - c) / effective_subjects)
            if np.all(step < STEP_TOLERANCE * sd):
                break
        return c, sd

    def find_limits(self) -> tuple[Array, Array]:
        """Return the limits of integration in u, for each curve."""
        c, sd = self.find_peak()
        # On the scale of arcsin(sqrt(c)), a rate is nearly normal even against 0 or 1.
        half_width = HALF_WIDTH * sd / (2 * np.sqrt(c * (1 - c)))
        angles = np.clip(np.arcsin(np.sqrt(c)) + [-half_width, half_width], 0, np.pi / 2)
        low, high = np.sin(angles) ** (2 / self.power)
        return low, high

    def integrate(self) -> Array:
        """Return each curve's log likelihood, averaged over c's prior by Gaussian quadrature."""
        low, high = self.find_limits()
        half_range = (high - low) / 2
        terms = self.log_density(low + np.outer(1 + NODES, half_range))
        return log_sum(terms.T + np.log(WEIGHTS)) + np.log(half_range)

    def draw(self, rng: np.random.Generator) -> Array:
        """Draw c for each curve: choose a cell in proportion to its mass, and jitter within it."""
        low, high = self.find_limits()
        width = (high - low) / CELL_COUNT
        logs = self.log_density(low + np.outer(np.arange(CELL_COUNT) + 0.5, width))
        cumulative = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
        cells = np.sum(cumulative < cumulative[-1] * rng.uniform(size=low.shape), axis=0)
        return (low + width * (cells + rng.uniform(size=low.shape))) ** self.power
