"""Overdispersion: variance among the groups beyond that of binomial counts (chapter 4).

    chi-square = the sum of  (y - n p)^2 / (n p (1 - p)),   on nu degrees of freedom
    h = max(1, 1 + (chi-square / nu - 1) * t_correction)

Dividing the log likelihood by h is quasi-likelihood. It is like having 1/h as many subjects.

Each function takes a list of tables, one for each run. Their curves are parallel, so that the runs'
shifts are not counted as overdispersion.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from .._typing import Array
from . import background
from .data import DoseCounts, DoseResponse
from .links import Link
from .model import compute_predictor

MIN_T_DEGREES_OF_FREEDOM = 3  # this caps t_correction at 2.6
# Added to each variance. Otherwise one response where n p is near 0 would dominate chi-square.
VARIANCE_OFFSET = 0.5
INITIAL_SLOPES = (1.0, 5.0)  # per sd of the log doses; a background can give two local optima
INITIAL_ANGLE = 0.3  # the background rate is parametrised as sin(angle)^2, in [0, 1]
MAX_DENSE_RUNS = 8  # with more, the solver uses the sparsity of the Jacobian
MIN_PROBABILITY = 1e-12  # keeps a probability off 0 and 1

type Residuals = Callable[[Array, Array, Array], Array]  # of n, y and p


class DoseGroups(NamedTuple):
    """At each log dose x, y of n responded, in the run with this number."""

    x: Array
    n: Array
    y: Array
    run: Array

    def select(self, mask: Array) -> "DoseGroups":
        return DoseGroups(*(column[mask] for column in self))

    def count_parameters(self, with_background: bool) -> int:
        """Count one slope, and for each run an intercept and any background rate."""
        return 1 + len(set(self.run)) * (1 + with_background)


class GoodnessOfFit(NamedTuple):
    """Pearson's chi-square, and its expectation under the binomial model."""

    chi_square: float
    degrees_of_freedom: float


class CurveFamily(NamedTuple):
    """The family of parallel curves that is fitted to the groups."""

    data: DoseResponse  # any one run, for the direction of the background
    with_background: bool
    link: Link


def estimate_heterogeneity(
    tables: Sequence[DoseResponse], with_background: bool, link: Link
) -> float:
    """Return h, from the tables' rows or from their pooled doses, whichever gives more.

    An error that replicates share, such as a faulty dilution, is clearest when they are pooled.
    """
    family = CurveFamily(tables[0], with_background, link)
    has_replicates = any(len(table.pooled_with_controls.x) < len(table.n) for table in tables)
    factors = [1.0]
    for by_dose in (False, True) if has_replicates else (False,):
        chi_square, degrees_of_freedom = _compute_regularised_chi_square(
            _stack_runs(tables, by_dose), family
        )
        degrees_of_freedom = max(degrees_of_freedom, 1)
        # The excess is itself an estimate, so a 95% interval needs Student's t, and not 1.96.
        t = special.stdtrit(max(degrees_of_freedom, MIN_T_DEGREES_OF_FREEDOM), 0.975)
        t_correction = (t / special.ndtri(0.975)) ** 2
        factors.append(1 + (chi_square / degrees_of_freedom - 1) * t_correction)
    return float(max(factors))


def compute_goodness_of_fit(
    tables: Sequence[DoseResponse], with_background: bool, link: Link
) -> GoodnessOfFit | None:
    """Return the textbook chi-square, at the maximum likelihood curve.

    Its degrees of freedom are the groups less the parameters. Rows of single subjects are pooled by
    dose. Return None if that leaves nothing to test.
    """
    by_dose = np.median(np.concatenate([table.n for table in tables])) == 1
    groups = _stack_runs(tables, by_dose)
    groups = groups.select(np.isfinite(groups.x) | with_background)
    degrees_of_freedom = len(groups.x) - groups.count_parameters(with_background)
    if degrees_of_freedom < 1 or np.median(groups.n) == 1:
        return None
    p, _ = _fit_curves(
        _compute_deviance_residuals, groups, CurveFamily(tables[0], with_background, link)
    )
    residuals = _compute_pearson_residuals(groups.n, groups.y, p, variance_offset=0)
    return GoodnessOfFit(np.sum(residuals**2), degrees_of_freedom)


def _stack_runs(tables: Sequence[DoseResponse], by_dose: bool) -> DoseGroups:
    """Sort the rows and the runs, so that their order can't affect where the solver stops."""
    parts = (
        t.pooled_with_controls if by_dose else DoseCounts(t.log_dose, t.n, t.y) for t in tables
    )
    runs = sorted((np.array(part)[:, np.lexsort(part)] for part in parts), key=np.ndarray.tobytes)
    return DoseGroups(*np.hstack([[*run, np.full(run.shape[1], i)] for i, run in enumerate(runs)]))


def _compute_regularised_chi_square(groups: DoseGroups, family: CurveFamily) -> GoodnessOfFit:
    """Return the minimum chi-square, with VARIANCE_OFFSET added to each variance for stability."""
    # One subject alone can't show overdispersion.
    groups = groups.select((groups.n > 1) & (np.isfinite(groups.x) | family.with_background))
    x, n, y, _ = groups
    if not np.isfinite(x).any() or len(x) < groups.count_parameters(family.with_background):
        return GoodnessOfFit(0, 0)
    p, jacobian = _fit_curves(_compute_pearson_residuals, groups, family)

    # A group counts as a whole degree of freedom only if its variance far exceeds VARIANCE_OFFSET.
    # Its leverage, the proportion of its own residual that the fitted curve absorbs, is deducted.
    basis, _ = np.linalg.qr(jacobian.toarray() if sparse.issparse(jacobian) else jacobian)
    leverage = np.sum(basis**2, axis=1)
    variance = n * p * (1 - p)
    degrees_of_freedom = np.sum(variance / (variance + VARIANCE_OFFSET) * (1 - leverage))
    return GoodnessOfFit(np.sum(_compute_pearson_residuals(n, y, p) ** 2), degrees_of_freedom)


def _fit_curves(residuals: Residuals, groups: DoseGroups, family: CurveFamily) -> tuple[Array, Any]:
    """Minimise the sum of squared residuals. Return each group's p, and the Jacobian there."""
    data, with_background, link = family
    is_dosed = np.isfinite(groups.x)
    doses = np.unique(groups.x[is_dosed])
    standard_dose = (groups.x - doses.mean()) / (doses.std() or 1)
    labels, run = np.unique(groups.run, return_inverse=True)
    run_count = len(labels)

    def compute_probabilities(parameters: Array) -> Array:
        intercepts, slope = parameters[:run_count], parameters[run_count]
        angles = parameters[run_count + 1 :]
        rate = np.sin(angles[run]) ** 2 if with_background else 0
        log_odds = (
            intercepts[run] + compute_predictor(np.zeros(1), slope, standard_dose, data)[:, 0]
        )
        q = link.to_probability(log_odds / link.logits_per_unit)
        return background.apply_background(q, rate, data).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)

    def compute_residuals(parameters: Array) -> Array:
        return residuals(groups.n, groups.y, compute_probabilities(parameters))

    starts = [np.zeros(run_count + 1)]  # a flat curve
    if with_background:
        slopes = np.multiply(INITIAL_SLOPES, -1 if data.trends_down else 1)
        starts = [
            np.repeat([0, slope, INITIAL_ANGLE], [run_count, 1, run_count]) for slope in slopes
        ]
    options: dict[str, Any] = {"method": "lm"}
    if run_count > MAX_DENSE_RUNS:  # a group depends on the slope, and on its own run's parameters
        own_run = sparse.eye_array(run_count, format="csr")[run]
        blocks = [own_run, np.ones((len(run), 1)), *[own_run] * with_background]
        options = {"method": "trf", "jac_sparsity": sparse.hstack(blocks)}
    fits = [optimize.least_squares(compute_residuals, s, ftol=1e-6, **options) for s in starts]
    best = min(fits, key=lambda fit: fit.cost)
    return compute_probabilities(best.x), best.jac


def _compute_pearson_residuals(
    n: Array, y: Array, p: Array, variance_offset: float = VARIANCE_OFFSET
) -> Array:
    return (y - n * p) / np.sqrt(n * p * (1 - p) + variance_offset)


def _compute_deviance_residuals(n: Array, y: Array, p: Array) -> Array:
    """Return residuals whose squares sum to the deviance, so least squares maximises likelihood."""
    return np.sign(y - n * p) * np.sqrt(np.abs(compute_deviance(n, y, p)))


def compute_deviance(n: Array, y: Array, p: Array) -> Array:
    """Return twice each group's log likelihood ratio of y / n against `p`."""
    return 2 * (special.rel_entr(y, n * p) + special.rel_entr(n - y, n * (1 - p)))
