"""Several trials, each with its own log odds ratio psi ~ Normal(theta, tau^2) (chapter 10).

To estimate the mean, and for the verdict:   theta ~ Normal(0, estimate_sd^2)
For a Bayes factor:                          theta ~ Normal(0, effect_sd^2), against theta = 0
In every case:                               tau ~ HalfNormal(spread_sd)
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import optimize, special

from .. import grid, verdicts
from .._display import Report, add_repr
from .._export import build_quantile_frame, validate_draws
from .._numerics import INTERVAL_QUANTILES
from .._provenance import Source
from .._typing import Array
from ..grid.validation import create_generator
from ..quadrature import log_integral, log_normal, log_sum, tabulate_distribution
from . import export, model, report, single_trial, small_studies
from .data import Counts
from .estimate import DEFAULT_EFFECT_SD, OddsRatioEstimate, get_ratio_direction
from .hierarchy import HierarchicalLikelihood
from .validation import validate_options, validate_trials

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

MAX_EMPTY_WEIGHT = 3  # all the empty trials together have the weight of at most this many
GRID_SHAPE = (80, 36)  # rows of tau and columns of theta
PSI_CELL_COUNT = 160  # in the posterior of one trial's psi
MIN_CELL_MASS = 1e-7  # cells of (theta, tau) with less are omitted from that posterior


class HierarchicalModel:
    """The trials' curves, their likelihood, and the prior of tau."""

    def __init__(self, trials: list[Counts], spread_sd: float, max_prior_sd: float) -> None:
        self.spread_sd = spread_sd
        self.max_psi = model.compute_max_psi(max_prior_sd)
        # Heterogeneous trials can move tau beyond the range of its prior, by about this at most.
        tau_excess = len(trials) ** 0.25 * np.sqrt(model.MAX_LOG_ODDS * spread_sd)
        self.max_tau = model.PRIOR_HALF_WIDTH_SDS * spread_sd + tau_excess
        max_trial_psi = self.max_psi + model.PRIOR_HALF_WIDTH_SDS * self.max_tau
        self.curves = model.build_curves(trials, max_trial_psi)

        # The curve of a trial with no events depends only on the prior of mu, which slightly
        # favours the larger arm. A hundred such trials would sum to a verdict, so their log
        # likelihoods are scaled down through the spline's coefficients, c.
        empty = [curve for curve, trial in zip(self.curves, trials, strict=True) if trial.is_empty]
        self.is_tempered = len(empty) > MAX_EMPTY_WEIGHT
        for curve in empty:
            curve.log_likelihood.c *= min(1, MAX_EMPTY_WEIGHT / len(empty))
        self.likelihood = HierarchicalLikelihood(self.curves, self.max_psi, self.max_tau)

    def log_given_theta(self, theta: Array, tau: Array) -> Array:
        """Return the log of the likelihood times the prior of tau."""
        log_half_normal = np.log(2) + log_normal(tau, self.spread_sd)
        return self.likelihood.evaluate_total(theta, tau) + log_half_normal

    def compute_posterior(self, theta_sd: float) -> grid.Grid:
        """Return the posterior of (theta, tau), where theta ~ Normal(0, theta_sd^2)."""

        def log_posterior(theta: Array, tau: Array) -> Array:
            return self.log_given_theta(theta, tau) + log_normal(theta, theta_sd)

        posterior = grid.place(log_posterior, shape=GRID_SHAPE, signs=(1,))
        # Each curve's log likelihood peaks at 0, so a total above 1 is the spline's overshoot.
        if self.likelihood.evaluate_total(*posterior.mean) > 1:
            raise ValueError(
                "These trials can't be pooled: one has so large an effect in so many patients "
                "that its likelihood is too steep to interpolate. Use counts.analyse on each."
            )
        return posterior

    def compute_log_bayes_factor(self, effect_sd: float) -> float:
        """Return the log ratio of the marginal likelihoods with a mean effect and theta = 0."""
        log_null = log_integral(lambda tau: self.log_given_theta(0 * tau, tau), 0, self.max_tau)
        return self.compute_posterior(effect_sd).log_total - float(log_null)


def _build_report(pooled: "Pooled") -> Report:
    if pooled._single_result:
        return single_trial.build_report(pooled._single_result, pooled.source)
    return report.describe_pool(
        pooled,
        observed=list(pooled.observed.values()),
        patient_count=pooled.patients,
        event_count=pooled.events,
        spread=pooled.spread,
        next_trial=pooled.next_trial,
        common=pooled.common,
        spread_sd=pooled.spread_sd,
        mu_sd=pooled.mu_sd,
        log_bf10=pooled.log_bf10 if pooled.has_effect_sd else None,
        harbord_p_value=pooled._significant_harbord_p_value,
        source=pooled.source,
    )


@add_repr(_build_report)
@dataclass(frozen=True, eq=False, repr=False)
class Pooled(OddsRatioEstimate):
    """The posterior of several trials. Each array holds the 2.5%, 50% and 97.5% quantiles.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> pooled = counts.pool(bcg)
    >>> pooled.verdict, pooled.next_trial.round(1)
    ('evidence of fewer events', array([0.1, 0.5, 1.7]))
    """

    spread: Array
    """Tau: the standard deviation of the trials' true log odds ratios."""
    next_trial: Array
    """The true odds ratio in one more trial like these."""
    common: Array
    """The odds ratio if all the trials share one effect, so that tau is 0."""
    observed: Mapping[str, Counts]
    """Each trial's four counts. Their `odds_ratio` does not depend on the prior."""
    spread_sd: float
    """The scale of the half-normal prior of tau."""
    mu_sd: float
    """The prior sd of each trial's mu, the mean of its two arms' log odds."""
    source: Source | None
    """How the trials were read, if they came from `read_table` or `read_groups`."""
    _single_result: single_trial.Result | None = field(kw_only=True)  # if there is only one trial
    _model: HierarchicalModel = field(kw_only=True)
    _grid: grid.Grid = field(kw_only=True)

    @cached_property
    def log_bf10(self) -> float:
        """The natural log of the Bayes factor for a mean effect, against a mean of exactly zero.

        Under both hypotheses, the individual trials' effects may differ from zero.
        """
        if self._single_result:
            return self._single_result.log_bf10
        return self._model.compute_log_bayes_factor(self.effect_sd)

    @cached_property
    def trials(self) -> Mapping[str, Array]:
        """Each trial's true odds ratio, given all the trials, keyed by the trial's name."""
        if self._single_result:
            return dict.fromkeys(self.observed, self.odds_ratio)
        return {
            name: np.exp(_compute_trial_quantiles(index, self._model, self._grid))
            for index, name in enumerate(self.observed)
        }

    @property
    def empty(self) -> int:
        """The number of trials in which no one had the event, or everyone did."""
        return sum(trial.is_empty for trial in self.observed.values())

    @property
    def patients(self) -> int:
        """The total number of patients in both arms of all the trials."""
        return sum(trial.n_treated + trial.n_control for trial in self.observed.values())

    @property
    def events(self) -> int:
        """The total number of events in both arms of all the trials."""
        return sum(trial.events_treated + trial.events_control for trial in self.observed.values())

    def to_dataframe(self) -> "DataFrame":
        """Return the posterior quantiles of the pool and of each trial as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            The columns `lower`, `median` and `upper` are the 2.5%, 50% and 97.5% quantiles. The
            index is (`quantity`, `trial`). The quantities `odds_ratio`, `next_trial`, `common` and
            `tau` (`spread`) have "" as their trial, and `trial_odds_ratio` has a row for each of
            `trials`.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> bcg = counts.read_table(tables.example("bcg"))
        >>> frame = counts.pool(bcg).to_dataframe()
        >>> frame.loc["odds_ratio", ""].round(2).tolist()
        [0.32, 0.47, 0.69]
        >>> frame.loc["trial_odds_ratio"].shape
        (13, 3)
        """
        rows = {(name, ""): getattr(self, name) for name in ("odds_ratio", "next_trial", "common")}
        rows["tau", ""] = self.spread
        rows |= {("trial_odds_ratio", name): ratio for name, ratio in self.trials.items()}
        return build_quantile_frame(rows, ("quantity", "trial"))

    def to_datatree(
        self, draws: int = 4000, seed: int | np.random.Generator | None = None
    ) -> "DataTree":
        """Return independent posterior draws, with the data, in the form that ArviZ takes.

        The log likelihood is log p(trial | theta, tau), with psi and mu integrated out, so ArviZ's
        `loo` scores the prediction of a new trial. It is omitted if more than three trials are
        `empty`: their likelihoods are then scaled down, so the fit is not a true posterior.

        A pool of one has the posterior of `analyse`: `theta` equals `psi`, there is no `tau`, and
        the log likelihood has a term for each arm.

        Parameters
        ----------
        draws : int, default 4000
            The total number of draws: a multiple of 4, and at least 16. They are divided among 4
            chains, which ArviZ needs for R-hat.
        seed : int or numpy.random.Generator, optional
            By default, each call gives different draws.

        Returns
        -------
        xarray.DataTree
            `posterior` has `theta` and `tau`, and each `trial`'s `psi` and `mu`. For each trial,
            `observed_data` and `posterior_predictive` have `events_treated` and `events_control`,
            `constant_data` has `n_treated` and `n_control`, and `log_likelihood` has `events`.

        Raises
        ------
        ModuleNotFoundError
            If xarray is not installed. The `arviz` extra includes it.
        ValueError
            If `draws` or `seed` is invalid.

        Examples
        --------
        >>> bcg = counts.read_table(tables.example("bcg"))
        >>> tree = counts.pool(bcg).to_datatree(seed=1)
        >>> tree.posterior["psi"].sel(trial="Aronson 1948").shape
        (4, 1000)
        """
        size, rng = validate_draws(draws), create_generator(seed)
        if result := self._single_result:
            (name,) = self.observed
            return export.build_trial_tree(result.observed, result._grid, size, rng, name)
        hierarchy = self._model
        likelihood = None if hierarchy.is_tempered else hierarchy.likelihood
        return export.build_pool_tree(
            self.observed, hierarchy.curves, likelihood, self._grid, size, rng
        )

    @cached_property
    def _significant_harbord_p_value(self) -> float | None:
        """Harbord's p-value if the test applies and is significant, and otherwise None."""
        p_value = small_studies.compute_harbord_p_value(self.observed.values())
        is_significant = p_value is not None and p_value < small_studies.SIGNIFICANCE_LEVEL
        return p_value if is_significant else None

    @property
    def _verdict(self) -> verdicts.IntervalVerdict:
        """Withhold a direction that depends on the small trials.

        They have more weight in the typical trial than in the common effect.
        """
        direction = get_ratio_direction(self.odds_ratio)
        common_effect_differs = direction != get_ratio_direction(self.common)
        has_small_study_effects = self._significant_harbord_p_value is not None
        if direction and (common_effect_differs or has_small_study_effects):
            return verdicts.IntervalVerdict(verdicts.DISAGREE)
        return super()._verdict


def pool(
    trials: Mapping[str, Mapping[str, int]],
    effect_sd: float | None = None,
    spread_sd: float = 0.5,
    estimate_sd: float = 2.0,
    worthwhile: float | None = None,
) -> Pooled:
    """Combine several trials in a random-effects meta-analysis.

    If the interval of the mean odds ratio excludes 1, the verdict is "the large and the small
    trials disagree" when the common effect's interval does not exclude 1 on the same side, or when
    Harbord's test for small-study effects, which needs ten trials, has p < 0.05.

    One trial has no information on the between-trial sd, so it gets the odds ratio, verdict and
    printout of `analyse`.

    Parameters
    ----------
    trials : dict of str to dict
        From 1 to 500 trials, keyed by name, as `read_table` returns them. Each is a dict with the
        keys `events_treated`, `n_treated`, `events_control` and `n_control`. A count of zero needs
        no continuity correction.
    effect_sd : float, optional
        The prior sd of the mean log odds ratio in the Bayes factor. It affects nothing else. By
        default the Bayes factor uses 1, and is not printed.
    spread_sd : float, default 0.5
        The scale of the half-normal prior of tau, the sd of the trials' true log odds ratios.
    estimate_sd : float, default 2
        The prior sd of the mean log odds ratio in the intervals, and so in the verdict.
    worthwhile : float, optional
        The odds ratio of the smallest effect of interest: under 1 if events are bad, and over 1 if
        they are good. By default, the verdict is on the effect's direction alone.

    Returns
    -------
    Pooled
        Print it for a summary whose first line is the verdict.

    Raises
    ------
    ValueError
        If there are no trials or over 500, a trial has other keys or an impossible count, an option
        is out of range, or `worthwhile` is 1.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> counts.pool(bcg).odds_ratio.round(2)
    array([0.32, 0.47, 0.69])
    """
    observed = validate_trials(trials)
    validate_options(
        spread_sd=spread_sd, estimate_sd=estimate_sd, effect_sd=effect_sd, worthwhile=worthwhile
    )

    trial_counts = list(observed.values())
    max_prior_sd = max(estimate_sd, effect_sd or DEFAULT_EFFECT_SD)
    hierarchy = HierarchicalModel(trial_counts, spread_sd, max_prior_sd)
    posterior = hierarchy.compute_posterior(estimate_sd)

    def log_common(psi: Array) -> Array:
        log_likelihood = sum(curve.log_likelihood(psi) for curve in hierarchy.curves)
        return log_likelihood + log_normal(psi, estimate_sd)

    if len(trial_counts) == 1:
        single_result, psi_posterior = single_trial.analyse_counts(
            trial_counts[0], effect_sd, estimate_sd, worthwhile, model.MU_SD
        )
        odds_ratio = common_odds_ratio = single_result.odds_ratio
        cdf: Callable[[float], float] = psi_posterior.cdf
    else:
        single_result = None
        odds_ratio = np.exp(posterior.quantiles(lambda theta, tau: theta, INTERVAL_QUANTILES))
        common = tabulate_distribution(log_common, -hierarchy.max_psi, hierarchy.max_psi)
        common_odds_ratio = np.exp(common.quantiles(INTERVAL_QUANTILES))
        cdf = posterior.cdf(lambda theta, tau: theta)

    return Pooled(
        odds_ratio=odds_ratio,
        spread=posterior.quantiles(lambda theta, tau: tau, INTERVAL_QUANTILES),
        next_trial=np.exp(_predict_psi_quantiles(posterior)),
        common=common_odds_ratio,
        observed=observed,
        estimate_sd=estimate_sd,
        spread_sd=spread_sd,
        mu_sd=model.MU_SD,
        source=getattr(trials, "source", None),
        worthwhile=worthwhile,
        _effect_sd=effect_sd,
        _cdf=cdf,
        _single_result=single_result,
        _model=hierarchy,
        _grid=posterior,
    )


def _predict_psi_quantiles(posterior: grid.Grid) -> Array:
    """Return the quantiles of a new trial's psi: a mixture with one normal for each cell."""
    theta, sd = posterior.x, _clip_tau(posterior)
    total_sd = np.sqrt(posterior.cov[0, 0] + posterior.mass @ sd**2)
    low, high = posterior.mean[0] + total_sd * np.array([-7, 7])  # enough, by Chebyshev

    def compute_cdf_error(psi: float, level: float) -> float:
        return posterior.mass @ special.ndtr((psi - theta) / sd) - level

    tolerance = 1e-6 * total_sd
    quantiles = [
        optimize.brentq(compute_cdf_error, low, high, args=(level,), xtol=tolerance)
        for level in INTERVAL_QUANTILES
    ]
    return np.array(quantiles)


def _compute_trial_quantiles(
    index: int, hierarchy: HierarchicalModel, posterior: grid.Grid
) -> Array:
    """Return the quantiles of one trial's psi: its likelihood times the others' predictive."""
    has_mass = posterior.mass > MIN_CELL_MASS
    theta, sd = posterior.x[has_mass], _clip_tau(posterior)[has_mass]
    # Divide this trial's likelihood out of the posterior, so that it is not counted twice.
    log_from_trial = hierarchy.likelihood.evaluate_trial(index, theta, sd)
    log_from_others = posterior.log_weight[has_mass] - log_from_trial
    centre, scale = posterior.mean[0], np.sqrt(posterior.cov[0, 0])

    def to_psi(u: Array) -> Array:
        """Map evenly spaced u to psi, densest at the mean, where a small tau gives a spike."""
        return centre + scale * np.sinh(u)

    def log_posterior(u: Array) -> Array:
        log_predictive = log_sum(log_from_others + log_normal(to_psi(u)[:, None] - theta, sd))
        log_jacobian = np.log(np.cosh(u))
        return hierarchy.curves[index].log_likelihood(to_psi(u)) + log_predictive + log_jacobian

    low, high = np.arcsinh((np.array([-hierarchy.max_psi, hierarchy.max_psi]) - centre) / scale)
    u_posterior = tabulate_distribution(log_posterior, low, high, PSI_CELL_COUNT)
    return to_psi(u_posterior.quantiles(INTERVAL_QUANTILES))


def _clip_tau(posterior: grid.Grid) -> Array:
    """Return tau, raised to at least the sd of theta in a cell, to keep the mixture smooth."""
    sd_in_cell = posterior.width / np.sqrt(12)  # the sd of a uniform distribution
    return np.maximum(posterior.y, sd_in_cell)
