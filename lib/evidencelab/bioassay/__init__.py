"""Dose and response: y ~ Binomial(n, p), with logit p = alpha + beta * log_dose."""

from .comparison import Comparison, compare, dose_ratio
from .data import DoseResponse
from .fitting import Fit, fit
from .io import read_groups, read_table
from .model import FLAT, Prior, log_likelihood, weak_prior

__all__ = [
    "FLAT",
    "Comparison",
    "DoseResponse",
    "Fit",
    "Prior",
    "compare",
    "dose_ratio",
    "fit",
    "log_likelihood",
    "read_groups",
    "read_table",
    "weak_prior",
]
