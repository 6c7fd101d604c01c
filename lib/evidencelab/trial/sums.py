"""The exact distribution of an arm's sum of logits, without drawing any patient (chapter 6).

    E[exp(it S)] = [B(a1 + it, a2 - it) / B(a1, a2)]^n

That is its characteristic function (cf), and the fast Fourier transform turns it into a density.
"""

import numpy as np
from scipy.special import digamma, gammaln, loggamma, polygamma

from ..quadrature import Distribution
from .model import beta_shapes
from .validation import validate_arm_size, validate_mode

CELL_COUNT = 2**14
MAX_FREQUENCY = 24  # per sd; beyond it, the characteristic function is under 1e-15
NORMAL_HALF_WIDTH = 8  # sds beyond which a normal distribution is negligible
EXTRA_HALF_WIDTH = 24  # sds added for one patient, whose logit has far longer tails


def sum_distribution(mode: float, n_patients: int) -> Distribution:
    """Return the exact distribution of an arm's `logit_sum`.

    Parameters
    ----------
    mode : float
        The arm's mode as a proportion, from 0 to 1: points / 100.
    n_patients : int
        The size of the arm, from 1 to 10^9.

    Returns
    -------
    Distribution
        A distribution on a grid, with the methods `cdf`, `quantiles` and ``draw(size, rng)``.

    Raises
    ------
    ValueError
        If `mode` or `n_patients` is out of range.

    Examples
    --------
    >>> sums = trial.sum_distribution(mode=0.5, n_patients=100)
    >>> print(f"{sums.cdf(-10):.2f}")
    0.09
    """
    n = validate_arm_size(n_patients)
    a1, a2 = beta_shapes(validate_mode(mode))
    mean = n * (digamma(a1) - digamma(a2))
    sd = np.sqrt(n * (polygamma(1, a1) + polygamma(1, a2)))
    half_width = NORMAL_HALF_WIDTH + EXTRA_HALF_WIDTH / np.sqrt(n)

    t = np.arange(0, MAX_FREQUENCY, np.pi / half_width) / sd
    log_cf_one_patient = loggamma(a1 + 1j * t) + loggamma(a2 - 1j * t) - gammaln(a1) - gammaln(a2)
    centred_cf = np.exp(n * log_cf_one_patient - 1j * t * mean)
    mass = np.fft.fftshift(np.fft.irfft(centred_cf.conj(), CELL_COUNT)).clip(0)
    centres = mean + sd * np.linspace(-half_width, half_width, CELL_COUNT, endpoint=False)
    return Distribution(centres, mass / mass.sum())
