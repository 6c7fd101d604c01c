"""Quadrature nodes along one parameter, which are recentred and rescaled to match the mass.

`place` searches the whole plane, which takes too long for a density that is slow to compute. Given
an initial estimate, it is faster to correct it iteratively, as adaptive quadrature does.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array

SINH_SCALE = 2  # beyond about this many scales from the centre, the spacing grows
MAX_SHIFT, MIN_SD, MAX_SD = 0.8, 0.6, 1.5  # bounds on the mean and sd of t, at convergence


class Axis(NamedTuple):
    """The nodes centre + scale * stretch(t), at evenly spaced t. There may be a batch of axes."""

    centre: Array
    scale: Array
    t: Array

    @property
    def nodes(self) -> Array:
        return self.centre[..., None] + self.scale[..., None] * _stretch(self.t)

    @property
    def widths(self) -> Array:
        return self.scale[..., None] * np.cosh(self.t / SINH_SCALE) * (self.t[1] - self.t[0])

    def refit(self, mass: Array) -> tuple["Axis", Array]:
        """Return an axis that matches `mass`, and whether this axis had already converged.

        The moments are those of t, so that a long, light tail doesn't coarsen the nodes.
        """
        mean = mass @ self.t
        sd = np.sqrt(np.maximum(mass @ self.t**2 - mean**2, (self.t[1] - self.t[0]) ** 2 / 4))
        half_range = (_stretch(mean + sd) - _stretch(mean - sd)) / 2
        updated = Axis(self.centre + self.scale * _stretch(mean), self.scale * half_range, self.t)
        return updated, (np.abs(mean) < MAX_SHIFT) & (sd > MIN_SD) & (sd < MAX_SD)


def make_offsets(half_width: float, step: float) -> Array:
    """Return evenly spaced t, from -half_width to half_width."""
    return np.linspace(-half_width, half_width, round(2 * half_width / step) + 1)


def _stretch(t: Array) -> Array:
    return SINH_SCALE * np.sinh(t / SINH_SCALE)
