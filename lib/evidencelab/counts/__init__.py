"""Two arms and a yes/no outcome: logit p = mu + psi/2 if treated, and mu - psi/2 if not.

A verdict rests on the posterior interval of the odds ratio, exp(psi). The Bayes factors are Kass
and Vaidyanathan's. `pool` takes several trials.
"""

from .data import Counts
from .io import read_groups, read_table
from .meta_analysis import Pooled, pool
from .model import log_curve
from .single_trial import Result, analyse

__all__ = [
    "Counts",
    "Pooled",
    "Result",
    "analyse",
    "log_curve",
    "pool",
    "read_groups",
    "read_table",
]
