"""Two arms and a severity score: the prior, the exact posterior, and simulated trials."""

from .analysis import Result, analyse, analyse_sums
from .average import NullAverage, null_average
from .model import BASELINE, CONCENTRATION, PRIOR, Prior, beta_shapes, log_likelihood, logit_sum
from .simulation import simulate
from .sums import sum_distribution

__all__ = [
    "BASELINE",
    "CONCENTRATION",
    "PRIOR",
    "NullAverage",
    "Prior",
    "Result",
    "analyse",
    "analyse_sums",
    "beta_shapes",
    "log_likelihood",
    "logit_sum",
    "null_average",
    "simulate",
    "sum_distribution",
]
