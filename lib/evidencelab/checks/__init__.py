"""Feedback on the exercises: not done yet, correct, or the likely mistake.

Feedback never shows the solution's code.
"""

from .exercise import Exercise

__all__ = ["Exercise"]
