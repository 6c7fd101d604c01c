"""The book's figures. Each takes `ax=`, returns the axes, and computes no statistics."""

from .._display import table
from .._formatting import percent
from .doses import curves, fitted, observed, predictive
from .general import band, draws, heatmap, intervals
from .style import (
    ALPHA,
    BETA,
    COLORS,
    GREY,
    ORANGE,
    PURPLE,
    TEAL,
    bayes_factor_axis,
    size_axis,
    use_style,
)
from .trials import forest, funnel

__all__ = [
    "ALPHA",
    "BETA",
    "COLORS",
    "GREY",
    "ORANGE",
    "PURPLE",
    "TEAL",
    "band",
    "bayes_factor_axis",
    "curves",
    "draws",
    "fitted",
    "forest",
    "funnel",
    "heatmap",
    "intervals",
    "observed",
    "percent",
    "predictive",
    "size_axis",
    "table",
    "use_style",
]
