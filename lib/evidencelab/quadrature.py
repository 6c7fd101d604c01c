"""One-dimensional integrals of sharply peaked functions, in logs, many at a time.

SciPy's rules are unsuitable. A likelihood for a billion patients is a peak over 1/100,000 of its
range, and underflows if it is exponentiated. `quad` takes one integral at a time, and not in logs.
`tanhsinh` does both, but does not search for a peak, and can report success after missing one.

A `log_f` takes points shaped (..., k), with a row of k points for each integral, and returns the
log of the integrand at each. If it adds axes on the left, those integrals share the points.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._typing import Array
from ._validation import MAX_COUNT, validate_float, validate_int

type LogFunction = Callable[[Array], Array]

LOG_ZERO = -1e300  # replaces log(0), where -inf would give NaN
MAX_ITERATIONS = 40  # of `zoom`; each at least halves a range
INITIAL_STEPS, MAX_STEPS = 24, 10_000
LOG_TOLERANCE = 5e-4  # between the odd and even points' sums; their mean is far more accurate
PEAK_RULES = [(0.8, 6), (0.55, 13), (0.4, 27), (0.25, 60), (0.125, 150)]  # step, points each side
BORDER_TOLERANCE, GAP_TOLERANCE = 2e-5, 4e-3  # proportions of the total; error ~ gap^2
SINH_SCALE = 4  # beyond about this many sds, the spacing of the points grows


class Span(NamedTuple):
    """The range in which a function is near its maximum, and the position of that maximum."""

    low: Array
    peak: Array
    high: Array


class Distribution(NamedTuple):
    """A piecewise uniform distribution, whose cells meet halfway between their centres."""

    centres: Array
    mass: Array

    @property
    def edges(self) -> Array:
        """The cells' boundaries, one more than there are cells."""
        centres = np.pad(self.centres, 1, "reflect", reflect_type="odd")  # one more at each end
        return (centres[:-1] + centres[1:]) / 2

    def cdf(self, x: float) -> float:
        """Return the probability below `x`."""
        return min(1.0, float(np.interp(x, self.edges, np.append(0, self.mass.cumsum()))))

    def quantiles(self, probabilities: ArrayLike) -> Array:
        """Return the values at which `cdf` reaches `probabilities`."""
        return np.interp(np.asarray(probabilities), np.append(0, self.mass.cumsum()), self.edges)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Return `size` random draws, by inverting `cdf`."""
        return self.quantiles(rng.uniform(size=size))


def log_sum(logs: Array) -> Array:
    """Return log(sum(exp(logs))) along the last axis.

    The maximum is subtracted first, as in chapter 2, so that nothing overflows or underflows.

    Parameters
    ----------
    logs : ndarray
        Natural logs. -inf stands for a term of zero.

    Returns
    -------
    ndarray
        The log of each sum, in the shape of `logs` without its last axis.

    Raises
    ------
    ValueError
        If `logs` is not numeric, or its last axis is missing or empty.

    Examples
    --------
    >>> print(f"{quadrature.log_sum(np.array([-1000, -1000])):.2f}")
    -999.31
    """
    logs = np.asarray(logs)
    if logs.dtype.kind not in "iuf" or logs.shape[-1:] in ((), (0,)):
        raise ValueError(f"logs must have at least one number along its last axis, got {logs!r}.")
    maximum = np.maximum(logs.max(axis=-1), LOG_ZERO)
    with np.errstate(divide="ignore"):
        return maximum + np.log(np.exp(logs - maximum[..., None]).sum(axis=-1))


def log_expit(z: Array) -> Array:
    """Return SciPy's `log_expit(z)`, in a form that NumPy computes several times faster."""
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def log_probabilities(z: Array) -> tuple[Array, Array]:
    """Return log p and log(1 - p), from the log odds `z`."""
    log_p = log_expit(z)
    return log_p, log_p - z  # since z = log p - log(1 - p)


def log_normal(x: Array | float, sd: Array | float) -> Array:
    """Return the log density of Normal(0, sd^2) at `x`.

    Parameters
    ----------
    x : float or ndarray
        The points at which to evaluate the density.
    sd : float or ndarray
        The standard deviation, in the units of `x`. It must be positive, which is not checked,
        since this runs in inner loops.

    Returns
    -------
    ndarray
        The log density, in the shape to which `x` and `sd` broadcast.

    Examples
    --------
    >>> print(f"{quadrature.log_normal(0, sd=1):.3f}")
    -0.919
    """
    return -0.5 * (x / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def zoom(
    log_f: LogFunction,
    low: ArrayLike,
    high: ArrayLike,
    points: int = 12,
    drop: float = 18,
    slack: float = 0,
) -> Span:
    """Narrow each range to where `log_f` is within `drop` of its maximum.

    Each iteration evaluates evenly spaced points, and keeps those within `drop` and one step more
    on each side. A unimodal function's peak is never lost, however narrow: it is always within a
    step of the highest point.

    Parameters
    ----------
    log_f : callable
        Maps points shaped (..., k) to the log of the function at each.
    low, high : array_like
        The initial limits of each range. They broadcast together.
    points : int, default 12
        The number of points in each range, at each iteration.
    drop : float, default 18
        The largest difference from the maximum that is kept, in natural logs.
    slack : float, default 0
        A function whose maximum is below the highest in its row of the batch is narrowed less: its
        `drop` grows by this proportion of the difference.

    Returns
    -------
    Span
        The arrays `low`, `peak` and `high`, with an entry for each range.

    Raises
    ------
    ValueError
        If the limits are not numbers that broadcast, `points` is not a positive integer, or `drop`
        or `slack` is negative.

    Examples
    --------
    >>> span = quadrature.zoom(lambda x: -1e6 * (x - 3) ** 2, 0, 100)
    >>> print(f"{span.peak:.2f}")
    3.00
    """
    low, high = _validate_limits(low, high)
    points = validate_int("points", points, 1, MAX_COUNT)
    drop, slack = validate_float("drop", drop, 0, np.inf), validate_float("slack", slack, 0, np.inf)
    indices = np.arange(points)
    for _ in range(MAX_ITERATIONS):
        step = (high - low) / points
        start = low + step / 2
        logs = log_f(start[..., None] + step[..., None] * indices)
        maximum = np.maximum(logs.max(axis=-1, keepdims=True), LOG_ZERO)
        relative_logs = logs - maximum
        while relative_logs.ndim > step.ndim + 1:  # keep a point if any integral needs it
            relative_logs = relative_logs.max(axis=0)
        max_drop = drop + slack * (maximum.max(axis=-2, keepdims=True) - maximum) if slack else drop
        is_kept = relative_logs >= -max_drop
        first = is_kept.argmax(axis=-1)
        last = points - 1 - is_kept[..., ::-1].argmax(axis=-1)
        low = np.maximum(low, start + step * (first - 1))
        high = np.minimum(high, start + step * (last + 1))
        remaining_steps = last - first + 2
        if remaining_steps.min() >= points / 2:
            break
    return Span(low, start + step * relative_logs.argmax(axis=-1), high)


def _validate_limits(low: ArrayLike, high: ArrayLike) -> tuple[Array, Array]:
    try:
        low, high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
        np.broadcast(low, high)
    except (TypeError, ValueError):
        raise ValueError(
            f"low and high must be numbers that broadcast together, got {low!r} and {high!r}."
        ) from None
    return low, high


def log_integral(
    log_f: LogFunction, low: ArrayLike, high: ArrayLike, rough: LogFunction | None = None
) -> Array:
    """Return the log of the integral of exp(log_f) from `low` to `high`.

    It uses the trapezoid rule, after a change of variable that concentrates the points towards both
    ends. The points are doubled until the old and the new ones give the same sum.

    Parameters
    ----------
    log_f : callable
        Maps points shaped (..., k) to the log of the integrand at each.
    low, high : array_like
        The limits of each integral. They broadcast together.
    rough : callable, optional
        A cheaper approximation of `log_f`, used only to locate the peak. By default, `log_f`.

    Returns
    -------
    ndarray
        The log of each integral, to about five digits.

    Raises
    ------
    ValueError
        If the limits are not numbers that broadcast, or an integral does not converge.

    Examples
    --------
    >>> print(f"{quadrature.log_integral(lambda x: -x, 0, 1):.4f}")
    -0.4587
    """
    low, _, high = zoom(rough or log_f, low, high)
    width = (high - low)[..., None]

    def compute_log_terms(u: Array) -> Array:
        x = low[..., None] + width * (u - np.sin(2 * np.pi * u) / (2 * np.pi))
        dx_du = width * 2 * np.sin(np.pi * u) ** 2
        with np.errstate(divide="ignore"):
            return log_f(x) + np.log(dx_du)

    steps = INITIAL_STEPS
    total = log_sum(compute_log_terms(np.arange(1, steps) / steps))
    while steps < MAX_STEPS:
        midpoint_total = log_sum(compute_log_terms((np.arange(steps) + 0.5) / steps))
        has_converged = np.allclose(total, midpoint_total, rtol=1e-13, atol=LOG_TOLERANCE)
        total, steps = np.logaddexp(total, midpoint_total), 2 * steps
        if has_converged:
            return total - np.log(steps)
    raise ValueError("An integral did not converge. Try a prior that is less sharply peaked.")


def log_integral_near_peak(
    log_f: Callable[..., Array], peak: Array, sd: Array, *parameters: Array
) -> Array:
    """Return the log of the integral of exp(log_f(x, *parameters)) over all x.

    `log_f` must be concave, and each array has one entry per integral. An approximate `peak` and
    `sd` avoid the search in `log_integral`. An integral that fails either of chapter 3's checks, of
    its border and of its odd points against its even ones, is repeated with a smaller step and a
    wider range.
    """
    totals, pending = np.empty(len(peak)), np.arange(len(peak))
    for step, count in PEAK_RULES:
        t = step * np.arange(-count, count + 1)[:, None]
        z, weights = SINH_SCALE * np.sinh(t / SINH_SCALE), step * np.cosh(t / SINH_SCALE)
        x = peak[pending] + sd[pending] * z
        logs = log_f(x, *(parameter[pending] for parameter in parameters))
        maximum = logs.max(axis=0)
        terms = weights * np.exp(logs - maximum)
        even, odd = terms[::2].sum(axis=0), terms[1::2].sum(axis=0)
        totals[pending] = maximum + np.log((even + odd) * sd[pending])
        is_truncated = terms[0] + terms[-1] > BORDER_TOLERANCE * (even + odd)
        is_coarse = np.abs(even - odd) > GAP_TOLERANCE * (even + odd)
        pending = pending[is_truncated | is_coarse]
        if not pending.size:
            break
    return totals


def tabulate_distribution(
    log_f: LogFunction, low: float, high: float, cells: int = 1000
) -> Distribution:
    """Return the distribution with density proportional to exp(log_f), from `low` to `high`."""
    span = zoom(log_f, low, high)
    centres = np.linspace(span.low, span.high, cells)
    logs = log_f(centres)
    return Distribution(centres, np.exp(logs - log_sum(logs)))
