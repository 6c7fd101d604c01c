"""From a 95% posterior interval to a verdict (chapter 8), on a scale where 0 is no effect.

The interval alone determines the effect's direction. A verdict on its size also requires a margin,
the smallest effect of interest, which only the user can supply.
"""

from typing import NamedTuple

NO_DIRECTION = "no clear direction"
NO_EFFECT = "evidence of no effect"
NO_BENEFIT = "evidence of no worthwhile benefit"
INCONCLUSIVE = "inconclusive"
DISAGREE = "the large and the small trials disagree"


class IntervalVerdict(NamedTuple):
    """A verdict's name, and the phrase on the effect's size that is printed after it."""

    name: str
    detail: str = ""


def get_direction(low: float, high: float) -> int:
    """Return the effect's sign, or 0 if the interval from `low` to `high` includes 0."""
    return -1 if high < 0 else 1 if low > 0 else 0


def classify_interval(
    low: float, high: float, effects: tuple[str, str], margin: float | None, benefit: int = 0
) -> IntervalVerdict:
    """Return the first verdict that applies to the interval from `low` to `high`.

    `effects` names a negative effect and a positive one. `margin` is the smallest effect of
    interest, or None. `benefit` is the sign of a beneficial effect, or 0 if that is unknown.
    """
    if sign := get_direction(low, high):
        name = f"evidence of {effects[sign > 0]}"
        detail = "" if margin is None else _describe_size(low, high, margin, sign * benefit)
        return IntervalVerdict(name, detail)
    if margin is None:
        return IntervalVerdict(NO_DIRECTION)
    if -margin < low and high < margin:
        return IntervalVerdict(NO_EFFECT, " large enough to matter")
    if (benefit < 0 and -margin < low) or (benefit > 0 and high < margin):
        return IntervalVerdict(NO_BENEFIT, ", with the size of any harm not settled")
    return IntervalVerdict(INCONCLUSIVE, ", with direction and size not settled")


def _describe_size(low: float, high: float, margin: float, benefit_sign: int) -> str:
    """Compare an interval that excludes 0 with `margin`.

    `benefit_sign` is 1 for a benefit, -1 for a harm, and 0 if that is unknown.
    """
    effect = {1: "a benefit", 0: "a difference", -1: "a harm"}[benefit_sign]
    nearest, furthest = sorted([abs(low), abs(high)])
    if furthest < margin:
        return f", {effect} too small to matter"
    if nearest > margin:
        return f", {effect} large enough to matter"
    if benefit_sign > 0:
        return f", {effect}, though perhaps too small to matter"
    return f", {effect} whose size is not settled"
