"""Format counts, literals, intervals, probabilities and Bayes factors as the book prints them."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

POSTERIOR_LABEL, CONFIDENCE_LABEL = "95% posterior interval", "95% confidence interval"
MAX_END_RATIO = 100  # an interval's ends that differ by more are each rounded separately


def format_count(count: float, noun: str) -> str:
    """Return a count with its noun, as in "1 dose" or "1,200 doses"."""
    return f"1 {noun}" if count == 1 else f"{count:,.0f} {noun}s"


def format_literal(value: Any) -> str:
    """Return a string, a number, or a list or dict of them, as Python code."""
    return json.dumps(value, ensure_ascii=False, default=_convert_for_json)


def _convert_for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.number) else str(value)


def format_list(items: Any, max_items: int = 12) -> str:
    """Return the first `max_items` as literals, and the number of any others."""
    items = list(items)
    text = ", ".join(format_literal(item)[:80] for item in items[:max_items])
    return text if len(items) <= max_items else f"{text} and {len(items) - max_items:,} more"


def join_interval(texts: Iterable[str], label: str = POSTERIOR_LABEL) -> str:
    """Join the strings (low, middle, high) as "middle (label low to high)"."""
    low, middle, high = texts
    ends = f"{label} {low} to {high}".lstrip()
    return f"{middle} ({ends})"


def format_quantiles(
    values: Iterable[float], thresholds: Iterable[float] = (), like: Iterable[float] | None = None
) -> list[str]:
    """Round (low, middle, high) to two significant digits of the smaller gap between them.

    More digits are kept if they are needed to show on which side of a threshold each end lies. If
    `like` is another such triple, its gaps set the digits.
    """
    values = tuple(values)
    low, middle, high = values if like is None else like
    if high > MAX_END_RATIO * low > 0 or high == math.inf:
        return [_format_to_scale(value, scale=value) for value in values]
    distances = (5 * abs(end - threshold) for threshold in thresholds for end in (low, high))
    gaps = [gap for gap in (middle - low, high - middle, values[0], *distances) if gap > 0]
    return [_format_to_scale(value, scale=min(gaps, default=1)) for value in values]


def _format_to_scale(value: float, scale: float) -> str:
    """Round `value` at the second significant digit of `scale`. Extreme values get an exponent."""
    if math.isnan(value) or not 0 < scale < math.inf:
        return f"{value:g}"
    decimals = 1 - math.floor(math.log10(scale))
    if value and not 1e-4 <= max(abs(value), scale) < 1e9:
        return f"{value:.{max(0, decimals + math.floor(math.log10(abs(value))))}e}"
    return f"{round(value, decimals):z,.{max(0, decimals)}f}"


def format_interval(
    values: Iterable[float], label: str = POSTERIOR_LABEL, thresholds: Iterable[float] = ()
) -> str:
    """Return (low, median, high) as "median (label low to high)"."""
    return join_interval(format_quantiles(values, thresholds), label)


def format_ratio(value: float, digits: int = 3) -> str:
    """Return a ratio to `digits` significant digits. An empty cell can make it 0 or infinite."""
    names = {0: "0", math.inf: "infinity"}
    if 1 <= value < 1e6:  # where "g" would write 1500 as 1.50e+03
        digits = max(digits, len(f"{value:.0f}"))
    return names.get(value, f"{value:#.{digits}g}".rstrip("."))


def format_ratio_interval(
    values: Iterable[float], label: str = POSTERIOR_LABEL, thresholds: Iterable[float] = ()
) -> str:
    """Return three ratios as "median (label low to high)"."""
    return join_interval(format_ratio_quantiles(values, thresholds), label)


def format_ratio_quantiles(values: Iterable[float], thresholds: Iterable[float] = ()) -> list[str]:
    """Round three ratios to three digits, or more if an end is near the other or a threshold."""
    low, middle, high = values
    digits = max(3, 1 - math.floor(math.log10(max(1 - low / high, 1e-9))))
    pairs = [(end, other) for other in thresholds for end in (low, high) if end != other]
    while any(format_ratio(end, digits) == format_ratio(other, digits) for end, other in pairs):
        digits += 1
    return [format_ratio(value, digits) for value in (low, middle, high)]


def format_percent_changes(low: float, high: float) -> str:
    """Return a ratio's interval as changes, as in "from 0.4% lower to 13% higher"."""

    def format_change(ratio: float) -> str:
        if ratio >= 2:
            return f"{_format_to_scale(ratio, scale=ratio)} times as high"
        size = 100 * abs(ratio - 1)
        # Enough digits to tell the change from none, from 100% lower, and from the other end.
        scale = min(max(size, 1), 10 * size, 1000 * ratio, 1000 * (high - low))
        return f"{_format_to_scale(size, scale)}% {'lower' if ratio < 1 else 'higher'}"

    return f"from {format_change(low)} to {format_change(high)}"


def percent(probability: float) -> str:
    """Format a probability as a percentage that is never rounded to a certainty.

    Parameters
    ----------
    probability : float
        From 0 to 1.

    Returns
    -------
    str
        The percentage to one decimal, or "under 0.1%" or "over 99.9%".

    Examples
    --------
    >>> plots.percent(0.25), plots.percent(0.99999)
    ('25.0%', 'over 99.9%')
    """
    if probability < 0.001:
        return "under 0.1%"
    return "over 99.9%" if probability > 0.999 else f"{probability:.1%}"


def format_odds(log_bf: float, first: str = "an effect", second: str = "no effect") -> str:
    """Return a log Bayes factor as "k to 1 for" the hypothesis that it favours."""
    size = abs(log_bf)
    if size > math.log(1e6):
        times = f"10^{size / math.log(10):.0f}"
    else:
        times = f"{math.exp(size):,.{1 if size < math.log(100) else 0}f}"
    return f"{times} to 1 for {first if log_bf > 0 else second}"
