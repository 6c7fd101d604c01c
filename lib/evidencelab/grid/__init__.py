"""A two-dimensional posterior on a grid, in logs. It is independent of any model.

`regular` makes the rectangular grid of chapter 1. `place` makes an adaptive one (chapter 3).
"""

from .adaptive import place
from .cells import Grid, normalise, regular

__all__ = ["Grid", "normalise", "place", "regular"]
