"""The likelihood of several trials, whose log odds ratios are psi ~ Normal(theta, tau^2).

    p(trials | theta, tau) = the product of each trial's  integral L(psi) N(psi | theta, tau^2) dpsi

L is a trial's likelihood curve. The integrals are smooth in theta and tau, so they are computed
once, on a coarse lattice, and a spline interpolates them for every prior.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import NdBSpline, RectBivariateSpline, make_interp_spline

from .._typing import Array
from ..quadrature import log_integral_near_peak, log_normal
from .model import LikelihoodCurve

LATTICE_STEP = 0.3  # in the arcsinh of each parameter
MAX_LATTICE_SCALE = 0.5  # the lattice is about evenly spaced within one scale of its centre
SPLINE_DEGREE = 5


class HierarchicalLikelihood:
    """The likelihood of (theta, tau), for abs(theta) <= `max_theta` and tau <= `max_tau`."""

    def __init__(self, curves: Sequence[LikelihoodCurve], max_theta: float, max_tau: float) -> None:
        # The likelihood changes fastest near the common effect, and near tau = 0.
        peaks, sds = np.array([(curve.peak, curve.sd) for curve in curves]).T
        self.centre = np.average(peaks, weights=sds**-2)
        self.scale = min(sds.min(), MAX_LATTICE_SCALE)
        (left, right), top = self._to_lattice(np.array([-max_theta, max_theta]), max_tau)
        self.theta_axis = np.arange(left, right + LATTICE_STEP, LATTICE_STEP)
        self.tau_axis = LATTICE_STEP * np.arange(float(top) / LATTICE_STEP + SPLINE_DEGREE / 2 + 1)
        thetas = self.centre + self.scale * np.sinh(self.theta_axis)
        taus = self.scale * np.sinh(self.tau_axis)
        self.tables = [integrate_over_psi(curve, thetas, taus) for curve in curves]
        self._total_spline = self._fit_spline(np.sum(self.tables, axis=0))

    def evaluate_total(self, theta: Array, tau: Array) -> Array:
        """Return the log likelihood of all the trials together."""
        return self._total_spline.ev(*self._to_lattice(theta, tau))

    def evaluate_trial(self, index: int, theta: Array, tau: Array) -> Array:
        """Return the log likelihood of the trial at `index`."""
        return self._fit_spline(self.tables[index]).ev(*self._to_lattice(theta, tau))

    def evaluate_each_trial(self, theta: Array, tau: Array) -> Array:
        """Return `evaluate_trial` with a column per trial, computing the spline's basis once."""
        tau_axis, mirrored = self._mirror(np.stack(self.tables, axis=-1))
        along_tau = make_interp_spline(tau_axis, mirrored, SPLINE_DEGREE)
        along_both = make_interp_spline(self.theta_axis, along_tau.c, SPLINE_DEGREE, axis=1)
        spline = NdBSpline((along_both.t, along_tau.t), along_both.c, SPLINE_DEGREE)
        return spline(np.column_stack(self._to_lattice(theta, tau)))

    def _mirror(self, table: Array) -> tuple[Array, Array]:
        """Extend the axis of tau and the table to -tau, which gives the same distribution."""
        return np.append(-self.tau_axis[:0:-1], self.tau_axis), np.vstack([table[:0:-1], table])

    def _fit_spline(self, table: Array) -> RectBivariateSpline:
        """Interpolate a table on the lattice. The spline is constant beyond the lattice's edges."""
        tau_axis, mirrored = self._mirror(table)
        return RectBivariateSpline(
            self.theta_axis, tau_axis, mirrored.T, kx=SPLINE_DEGREE, ky=SPLINE_DEGREE
        )

    def _to_lattice(self, theta: Array, tau: Array | float) -> tuple[Array, Array]:
        return np.arcsinh((theta - self.centre) / self.scale), np.arcsinh(tau / self.scale)


def integrate_over_psi(curve: LikelihoodCurve, thetas: Array, taus: Array) -> Array:
    """Return the log of one trial's integral, with a row per tau and a column per theta.

    The variable of integration is z, where psi = theta + tau * z, so that tau can be 0.
    """
    spline = curve.log_likelihood
    knots, slopes = spline.x, spline(spline.x, 1)

    def log_integrand(z: Array, theta: Array, tau: Array) -> Array:
        psi = np.clip(theta + tau * z, knots[0], knots[-1])  # the spline extrapolates badly
        return spline(psi) + log_normal(z, 1)

    # The integrand peaks where psi - tau^2 * slope = theta. Interpolate that psi between the
    # knots, and refine it with a quadratic approximation to the curve.
    psi = np.ravel([np.interp(thetas, knots - tau**2 * slopes, knots) for tau in taus])
    theta, tau = (array.ravel() for array in np.meshgrid(thetas, taus))
    slope, curvature = spline(psi, 1), np.abs(spline(psi, 2))
    precision = 1 + tau**2 * curvature
    peak = tau * (slope + curvature * (psi - theta)) / precision

    log_integrals = log_integral_near_peak(log_integrand, peak, precision**-0.5, theta, tau)
    return log_integrals.reshape(len(taus), len(thetas))
