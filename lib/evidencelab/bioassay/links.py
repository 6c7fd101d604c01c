"""The link between a curve's linear predictor z = alpha + beta * x and its probability p.

logit:    p = 1 / (1 + exp(-z))
probit:   p = Phi(z), the standard normal distribution function
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._typing import Array
from ..quadrature import log_probabilities


class Link(NamedTuple):
    """A link function, its inverse, and the labels that a summary uses for it."""

    to_probability: Callable[[Any], Any]
    from_probability: Callable[[Any], Any]
    to_log_probabilities: Callable[[Array], tuple[Array, Array]]  # log p and log(1 - p)
    logits_per_unit: float  # the factor on z that makes the curve nearly logistic
    curve_name: str
    unit_name: str


def _compute_probit_log_probabilities(z: Array) -> tuple[Array, Array]:
    log_smaller = special.log_ndtr(-np.abs(z))
    log_larger = np.log1p(-np.exp(log_smaller))
    return np.where(z < 0, log_smaller, log_larger), np.where(z < 0, log_larger, log_smaller)


LOGIT = Link(special.expit, special.logit, log_probabilities, 1.0, "logistic", "log odds")
PROBIT = Link(
    special.ndtr, special.ndtri, _compute_probit_log_probabilities, 1.7, "probit", "probits"
)
LINKS = {"logit": LOGIT, "probit": PROBIT}


def get_link(name: str) -> Link:
    """Return the link called "logit" or "probit"."""
    if not isinstance(name, str) or name not in LINKS:
        raise ValueError(f'link must be "logit" or "probit", got {name!r}.')
    return LINKS[name]
