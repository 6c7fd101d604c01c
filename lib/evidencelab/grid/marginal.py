"""The distribution of a scalar function over a grid, where each cell covers a short range."""

from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import ndtr, ndtri

from .._typing import Array

NEGLIGIBLE_MASS = 1e-14  # a cell with less can't move a quantile
KNOT_SCORES = np.linspace(-3.6, 3.6, 37)  # standard normal scores


class Marginal(NamedTuple):
    """A mixture of triangular distributions, each from centre - width to centre + width."""

    centre: Array
    width: Array
    mass: Array

    def cdf(self, t: float) -> float:
        """Return the mass below `t`.

        The triangular kernels smooth the distribution. Doubling their width quadruples that bias,
        so Richardson extrapolation from the two widths cancels it.
        """
        distance = (t - self.centre) / self.width
        smoothed, double_width = (
            self.mass @ _compute_triangular_cdf(distance),
            self.mass @ _compute_triangular_cdf(distance / 2),
        )
        return min(1.0, max(0.0, float(4 * smoothed - double_width) / 3))

    def quantiles(self, probabilities: Array) -> Array:
        """Return the values at which `cdf` reaches `probabilities`."""
        has_mass = self.mass > NEGLIGIBLE_MASS
        centre, width, mass = self.centre[has_mass], self.width[has_mass], self.mass[has_mass]
        cells = Marginal(centre, width, mass)
        # The cells' outermost edges bracket each answer, with room for the correction in `cdf`.
        lows = _compute_discrete_quantiles(centre - 2 * width, mass, 0.7 * probabilities)
        highs = -_compute_discrete_quantiles(-centre - 2 * width, mass, 0.7 * (1 - probabilities))

        def find_quantile(probability: float, low: float, high: float) -> float:
            tolerance = 1e-7 * (high - low)
            return optimize.brentq(lambda t: cells.cdf(t) - probability, low, high, xtol=tolerance)

        return np.array(list(map(find_quantile, probabilities, lows, highs)))

    def compute_normal_scores(self) -> tuple[Array, Array]:
        """Return points from one tail to the other, and Phi^-1(cdf) at each."""
        points = np.unique(_compute_discrete_quantiles(self.centre, self.mass, ndtr(KNOT_SCORES)))
        cumulative = np.clip([self.cdf(t) for t in points], NEGLIGIBLE_MASS, 1 - NEGLIGIBLE_MASS)
        return points, np.maximum.accumulate(ndtri(cumulative))


def _compute_triangular_cdf(distance: Array) -> Array:
    """Return the cdf of the triangular distribution from -1 to 1."""
    distance = distance.clip(-1, 1)
    return 0.5 + distance * (1 - np.abs(distance) / 2)


def _compute_discrete_quantiles(points: Array, mass: Array, probabilities: Array) -> Array:
    order = np.argsort(points)
    return points[order[np.searchsorted(mass[order].cumsum(), probabilities)]]
