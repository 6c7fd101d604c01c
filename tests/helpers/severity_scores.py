"""Deterministic arms of severity scores, in points from 0 to 100."""

import numpy as np
from scipy import stats

from evidencelab import trial


def make_beta_scores(a, b, n):
    """Return `n` evenly spaced quantiles of Beta(a, b)."""
    return 100 * stats.beta(a, b).ppf((np.arange(n) + 0.5) / n)


def make_typical_arm(mode, n):
    """Return `n` evenly spaced quantiles of the model's Beta whose mode is `mode` points."""
    return make_beta_scores(*trial.beta_shapes(mode / 100), n)
