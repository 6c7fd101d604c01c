"""Could the model have produced the table? A posterior predictive check (chapter 4).

For each posterior draw of the curve, replicate the experiment: y_rep ~ Binomial(n, p).
    p-value = the proportion of draws in which  deviance(y_rep, p) >= deviance(y, p)
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._numerics import INTERVAL_QUANTILES
from .._typing import Array
from .data import DoseCounts
from .overdispersion import compute_deviance

REPLICATE_COUNT = 1000


class PredictiveCheck(NamedTuple):
    """The observed table and its posterior predictive replicates."""

    log_dose: Array
    observed: Array  # the proportion that responded at each dose
    replicated: Array  # its 2.5%, 50% and 97.5% quantiles in the replicates; a column per dose
    p_value: float


def run_predictive_check(x: Array, runs: Iterable[tuple[DoseCounts, Array]]) -> PredictiveCheck:
    """Replicate each run once from each draw, and add up the runs at each of the log doses x.

    A run is its counts and their p, with a row per draw and a column per dose.
    """
    rng = np.random.default_rng(1)
    n, y = np.zeros((2, len(x)))
    expected, y_rep = np.zeros((2, REPLICATE_COUNT, len(x)))
    for run, p in runs:
        indices = np.searchsorted(x, run.x)
        n[indices] += run.n
        y[indices] += run.y
        expected[:, indices] += run.n * p
        y_rep[:, indices] += rng.binomial(run.n.astype(np.int64), p)
    p = np.divide(expected, n, out=expected)
    replicated_deviance, observed_deviance = (
        compute_deviance(n, deaths, p).sum(axis=1) for deaths in (y_rep, y)
    )
    quantiles = np.quantile(y_rep / n, INTERVAL_QUANTILES, axis=0, method="nearest")
    return PredictiveCheck(
        x, y / n, quantiles, float(np.mean(replicated_deviance >= observed_deviance))
    )
