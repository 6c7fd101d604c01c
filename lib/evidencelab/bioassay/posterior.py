"""The posterior of a dose-response curve, and the quantities that are derived from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._numerics import INTERVAL_QUANTILES, evaluate_in_blocks
from .._typing import Array
from .._validation import validate_float
from ..grid import Grid, place
from ..grid.validation import create_generator, validate_array, validate_size
from . import model, overdispersion, random_effects, validation
from .background import BackgroundPosterior, BetaShapes, apply_background
from .bracket import CERTAINTY_THRESHOLD
from .data import DoseResponse
from .links import LINKS
from .predictive import REPLICATE_COUNT, PredictiveCheck, run_predictive_check
from .validation import Heterogeneity

GRID_SHAPE = (64, 28)  # rows and columns on each side of beta = 0, before any refining
BAND_DRAWS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """p(alpha, beta | x, y), on a grid. `fitting.Fit` adds the text summary."""

    data: DoseResponse
    """The table that was fitted."""
    prior: model.Prior
    """The prior of (alpha, beta)."""
    background: bool
    """Whether a background rate was fitted."""
    background_prior: BetaShapes
    """The shapes of the background rate's Beta prior."""
    run_sd: float
    """The prior mean of tau, the sd of the runs' log10 lethal doses."""
    link: str
    """Either "logit" or "probit"."""
    heterogeneity_option: Heterogeneity = field(kw_only=True)
    """The requested h: a number, "estimate", or None if it is 1 only by default.

    :meta private:
    """

    @cached_property
    def scatter(self) -> float:
        """The estimated overdispersion factor h, whether or not the fit uses it."""
        return overdispersion.estimate_heterogeneity(
            self.curve_tables, self.background, LINKS[self.link]
        )

    @property
    def heterogeneity(self) -> float:
        """The factor h that the log likelihood was divided by. 1 is the binomial posterior."""
        if self.heterogeneity_option == "estimate":
            return self.scatter
        return self.heterogeneity_option or 1.0

    @property
    def has_runs(self) -> bool:
        """Whether each run has a curve of its own."""
        return bool(self.data.runs and self.run_sd)

    def log_density(self, alpha: Array, beta: Array) -> Array:
        """Return the log of the prior times the likelihood.

        Parameters
        ----------
        alpha, beta : ndarray
            Intercepts and slopes, which broadcast together.

        Returns
        -------
        ndarray
            The unnormalised log posterior density, in their broadcast shape.

        Raises
        ------
        ValueError
            If the prior's `logpdf` does not return one number for each pair.
        """
        if self.has_runs:
            return evaluate_in_blocks(
                self.runs_posterior.log_density, alpha, beta, cost=random_effects.CELL_COUNT
            )
        return self._log_prior(alpha, beta) + self._log_likelihood(alpha, beta, self.data)

    @cached_property
    def grid(self) -> Grid:
        """The posterior as cells, with alpha as `x` and beta as `y`."""
        if self.has_runs:
            return self.runs_posterior.grid
        centre, dose_sd = model.compute_dose_moments(self.data)
        return place(self.log_density, centre, dose_sd, GRID_SHAPE)

    @cached_property
    def binomial(self) -> Self:
        """The same fit with h = 1, which does not allow for overdispersion."""
        return self if self.heterogeneity == 1 else replace(self, heterogeneity_option=1.0)

    @cached_property
    def one_curve(self) -> Self:
        """The same fit, if all the runs shared one curve."""
        return replace(self, run_sd=0.0) if self.has_runs else self

    @cached_property
    def run_spread(self) -> Array:
        """The 2.5%, 50% and 97.5% quantiles of tau, in log10 dose. Zeros if there is one curve."""
        return (
            self.runs_posterior.compute_tau_quantiles() * self.log10_unit
            if self.has_runs
            else np.zeros(3)
        )

    @property
    def mean(self) -> Array:
        """The posterior means of (alpha, beta)."""
        return self.grid.mean

    @property
    def sd(self) -> Array:
        """The posterior standard deviations of (alpha, beta)."""
        return np.sqrt(np.diag(self.grid.cov))

    @property
    def correlation(self) -> float:
        """The posterior correlation of alpha and beta."""
        return float(self.grid.cov[0, 1] / self.sd.prod())

    @cached_property
    def mode(self) -> Array:
        """The most probable (alpha, beta): under the flat prior, the maximum likelihood fit."""
        return self.grid.climb(self.log_density)

    @cached_property
    def prob_slope_not_positive(self) -> float:
        """1 - p(beta > 0 | x, y), integrated and not sampled."""
        return min(1.0, float(np.exp(self.grid.side(-1).log_total - self.grid.log_total)))

    @property
    def sign_is_known(self) -> bool:
        """Whether the curve almost certainly rises, or almost certainly falls."""
        prob_falls = self.prob_slope_not_positive
        return prob_falls >= CERTAINTY_THRESHOLD or prob_falls <= 1 - CERTAINTY_THRESHOLD

    @property
    def falls(self) -> bool:
        """Whether the curve is taken to fall. That needs 90%, or 50% if the data trend down."""
        threshold = 0.5 if self.data.trends_down else model.MIN_DIRECTION_PROBABILITY
        return self.prob_slope_not_positive > threshold

    @cached_property
    def side(self) -> Grid:
        """The posterior given that the curve rises, or given that it falls if it is taken to."""
        return self.grid.side(-1 if self.falls else 1)

    def log_lethal_dose(
        self, level: float = 0.5, quantiles: ArrayLike = INTERVAL_QUANTILES
    ) -> Array:
        """Return quantiles of the log dose at which the curve passes `level`.

        They are conditional on beta > 0, or on beta < 0 if the curve falls. If y counts survivors,
        the LD90 is at level 0.1. The mean does not exist.

        Parameters
        ----------
        level : float, default 0.5
            The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.
        quantiles : array_like, default (0.025, 0.5, 0.975)
            The posterior probabilities, from 1e-6 to 1 - 1e-6.

        Returns
        -------
        ndarray
            Values on the scale of the table's `log_dose`, in the shape of `quantiles`.

        Raises
        ------
        ValueError
            If `level` or a quantile is out of range.
        """
        return self.side.quantiles(model.make_log_dose_function(level, LINKS[self.link]), quantiles)

    def lethal_dose(self, level: float = 0.5, quantiles: ArrayLike = INTERVAL_QUANTILES) -> Array:
        """Return the quantiles of `log_lethal_dose` as doses.

        Parameters
        ----------
        level : float, default 0.5
            The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.
        quantiles : array_like, default (0.025, 0.5, 0.975)
            The posterior probabilities, from 1e-6 to 1 - 1e-6.

        Returns
        -------
        ndarray
            Doses in the table's unit, in the shape of `quantiles`.

        Raises
        ------
        ValueError
            If `level` or a quantile is out of range, or the base of the table's logs is unknown.
        """
        with np.errstate(over="ignore"):
            return validation.validate_base(self.data.base) ** self.log_lethal_dose(
                level, quantiles
            )

    def sample(self, size: int, seed: int | np.random.Generator | None = None) -> Array:
        """Draw from the posterior, as in ``alpha, beta = fit.sample(1000)``.

        Parameters
        ----------
        size : int
            The number of draws.
        seed : int or numpy.random.Generator, optional
            By default, each call gives different draws.

        Returns
        -------
        ndarray
            The draws of alpha and of beta, shaped (2, size).

        Raises
        ------
        ValueError
            If `size` is not a non-negative integer, or `seed` is invalid.
        """
        return self.grid.sample(size, seed)

    def curves(
        self, log_dose: ArrayLike, size: int = 1000, seed: int = 0, run: Any = None
    ) -> Array:
        """Draw the probability of response at each log dose from the posterior.

        Parameters
        ----------
        log_dose : array_like
            Values on the scale of the table's `log_dose`. -inf stands for controls.
        size : int, default 1000
            The number of draws.
        seed : int, default 0
            The seed of the random number generator.
        run : hashable, optional
            The label of one run. By default, the curves are the typical run's.

        Returns
        -------
        ndarray
            Probabilities, with a row per draw and a column per log dose.

        Raises
        ------
        ValueError
            If `log_dose`, `size` or `seed` is invalid, or the table has no such `run`.
        """
        x = np.atleast_1d(validate_array("log_dose", log_dose))
        if x.ndim != 1:
            raise ValueError(f"log_dose must be a number or a flat list, got shape {x.shape}.")
        alpha, beta, intercepts, rates = self._draw_parameters(validate_size(size), seed)
        rate = rates.mean(axis=0)
        if run is not None:
            validation.validate_key("run", run, self.data.runs)
            run_index = list(self.data.runs).index(run) if self.has_runs else 0
            alpha, rate = intercepts[run_index], rates[run_index]
        return self._compute_probabilities(x, alpha, beta, rate)

    @cached_property
    def rate_at_zero_dose(self) -> float:
        """The posterior median of p for controls."""
        return float(np.median(self.curves([-np.inf], size=400)))

    def band(self, log_dose: ArrayLike, share: float = 0.95) -> Array:
        """Return the posterior mean and central interval of p at each log dose.

        Parameters
        ----------
        log_dose : array_like
            Values on the scale of the table's `log_dose`. -inf stands for controls.
        share : float, default 0.95
            The posterior probability inside the interval.

        Returns
        -------
        ndarray
            Three rows: the lower end, the mean and the upper end.

        Raises
        ------
        ValueError
            If `log_dose` is invalid, or `share` is not from 0 to 1.
        """
        tail = (1 - validate_float("share", share, 0, 1)) / 2
        curves = self.curves(log_dose, size=BAND_DRAWS)
        low, high = np.quantile(curves, [tail, 1 - tail], axis=0)
        return np.array([low, curves.mean(axis=0), high])

    @cached_property
    def predictive(self) -> PredictiveCheck:
        """A posterior predictive check, with each dose's groups pooled.

        Each run is replicated from its own curve, in the `binomial` fit.
        """
        _, beta, intercepts, rates = self.binomial._draw_parameters(REPLICATE_COUNT, seed=0)
        all_counts, *run_counts = (
            table.pooled_with_controls if self.background else table.pooled
            for table in (self.data, *self.curve_tables)
        )
        draws = zip(run_counts, intercepts, rates, strict=True)
        curves = (
            (run, self._compute_probabilities(run.x, alpha, beta, c)) for run, alpha, c in draws
        )
        return run_predictive_check(all_counts.x, curves)

    @property
    def predictive_p_value(self) -> float:
        """The proportion of replicated tables with at least the observed binomial deviance.

        Under 0.05 indicates a bad fit.
        """
        return self.predictive.p_value

    @cached_property
    def with_estimated_heterogeneity(self) -> Self:
        """The same fit with h = `scatter`.

        :meta private:
        """
        return replace(self, heterogeneity_option=self.scatter)

    @cached_property
    def with_other_link(self) -> Self:
        """The fit under the other link, with a prior that expects nearly the same curves.

        :meta private:
        """
        (other,) = LINKS.keys() - {self.link}
        factor = LINKS[other].logits_per_unit / LINKS[self.link].logits_per_unit
        return replace(self, link=other, prior=model.ScaledPrior(self.prior, factor))

    @property
    def curve_tables(self) -> list[DoseResponse]:
        """The table of each fitted curve: one for each run, or else the whole table.

        :meta private:
        """
        return list(self.data.runs.values()) if self.has_runs else [self.data]

    @property
    def log10_unit(self) -> float:
        """One unit of the table's log doses, in log10. Logs of unknown base count as log10.

        :meta private:
        """
        return float(np.log10(self.data.base or 10))

    @cached_property
    def runs_posterior(self) -> random_effects.RunsPosterior:
        """The posterior of alpha, beta and tau, if `has_runs`.

        :meta private:
        """
        mean_tau = self.run_sd / self.log10_unit
        hierarchy = random_effects.RunsModel(
            self.curve_tables, self._log_likelihood, self._log_prior, mean_tau
        )
        return random_effects.RunsPosterior(hierarchy, self.one_curve.grid)

    def _log_prior(self, alpha: Array, beta: Array) -> Array:
        return validation.evaluate_log_prior(self.prior, alpha, beta)

    def _log_likelihood(self, alpha: Array, beta: Array, table: DoseResponse) -> Array:
        options = self.background, self.heterogeneity, self.background_prior, LINKS[self.link]
        return model.compute_log_likelihood(alpha, beta, table, *options)

    def _draw_parameters(self, size: int, seed: int) -> tuple[Array, Array, Array, Array]:
        """Draw alpha and beta, then each curve's intercept and rate, with a row per curve."""
        rng = create_generator(seed)
        if self.has_runs:
            alpha, beta, intercepts = self.runs_posterior.draw(size, rng)
        else:
            alpha, beta = self.sample(size, rng)
            intercepts = alpha[None]
        return alpha, beta, intercepts, self.draw_background_rates(intercepts, beta, rng)

    def draw_background_rates(
        self, intercepts: Array, beta: Array, rng: np.random.Generator
    ) -> Array:
        """Draw each curve's background rate given its other parameters. It is 0 if none is fitted.

        :meta private:

        Parameters
        ----------
        intercepts : ndarray
            A row for each of `curve_tables`, and a column per draw.
        beta : ndarray
            The slope in each draw.
        rng : numpy.random.Generator
            The random number generator.
        """
        rates = np.zeros_like(intercepts)
        for i, table in enumerate(self.curve_tables if self.background else []):
            z = model.compute_predictor(intercepts[i], beta, table.pooled.x, table)
            options = self.heterogeneity, self.background_prior, LINKS[self.link]
            rates[i] = BackgroundPosterior(z, table, *options).draw(rng)
        return rates

    def _compute_probabilities(self, x: Array, alpha: Array, beta: Array, rate: Array) -> Array:
        z = model.compute_predictor(alpha, beta, x, self.data)
        return apply_background(LINKS[self.link].to_probability(z.T), rate[:, None], self.data)
