"""One trial (chapter 8).

To estimate the log odds ratio, and for the verdict:   psi ~ Normal(0, estimate_sd^2)
For a Bayes factor:                                    psi ~ Normal(0, effect_sd^2), against psi = 0
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from .. import grid
from .._display import Report, add_repr
from .._export import build_quantile_frame, validate_draws
from .._numerics import INTERVAL_QUANTILES
from .._provenance import Source
from .._typing import Array
from ..grid.cells import BivariateFunction
from ..grid.validation import create_generator
from ..quadrature import Distribution, log_expit, log_integral, log_normal, tabulate_distribution
from . import export, model, report
from .data import Counts
from .estimate import DEFAULT_EFFECT_SD, OddsRatioEstimate
from .validation import validate_options, validate_trial

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

GRID_SHAPE = (96, 48)  # rows of psi and columns of mu
KNOT_COUNT = 400  # a Bayes factor evaluates the curve at 0, which can be far from its peak


def build_report(result: "Result", source: Source | None = None) -> Report:
    """Return the printout of `result`, which names the table `source` if there is one."""
    return report.describe_trial(
        result,
        observed=result.observed,
        rate_treated=result.rate_treated,
        rate_control=result.rate_control,
        risk_difference=result.risk_difference,
        risk_ratio=result.risk_ratio,
        mu_sd=result.mu_sd,
        log_bfs=(result.log_bf10, result.log_bf_fewer, result.log_bf_more),
        source=source,
    )


@add_repr(build_report)
@dataclass(frozen=True, eq=False, repr=False)
class Result(OddsRatioEstimate):
    """The posterior of one trial. Each array holds the 2.5%, 50% and 97.5% quantiles.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> counts.analyse(**bcg["Aronson 1948"]).risk_ratio.round(1)
    array([0.1, 0.4, 1.2])
    """

    observed: Counts
    """The four counts. Their `odds_ratio` does not depend on the prior."""
    mu_sd: float
    """The prior sd of mu, the mean of the two arms' log odds."""
    _log_bfs: Array = field(kw_only=True)  # two-sided, fewer events, more events

    @property
    def log_bf10(self) -> float:
        """The natural log of the Bayes factor for an effect in either direction, against none."""
        return float(self._log_bfs[0])

    @property
    def log_bf_fewer(self) -> float:
        """The log Bayes factor for fewer events with treatment, against no effect."""
        return float(self._log_bfs[1])

    @property
    def log_bf_more(self) -> float:
        """The log Bayes factor for more events with treatment, against no effect."""
        return float(self._log_bfs[2])

    @cached_property
    def rate_treated(self) -> Array:
        """The probability of the event in the treated arm."""
        return expit(self._grid.quantiles(lambda mu, psi: mu + psi / 2, INTERVAL_QUANTILES))

    @cached_property
    def rate_control(self) -> Array:
        """The probability of the event in the control arm."""
        return expit(self._grid.quantiles(lambda mu, psi: mu - psi / 2, INTERVAL_QUANTILES))

    @cached_property
    def risk_ratio(self) -> Array:
        """The treated arm's rate over the control arm's."""

        def log_ratio(mu: Array, psi: Array) -> Array:
            return log_expit(mu + psi / 2) - log_expit(mu - psi / 2)

        return np.exp(self._compute_contrast_quantiles(log_ratio))

    @cached_property
    def risk_difference(self) -> Array:
        """The treated arm's rate minus the control arm's."""

        def difference(mu: Array, psi: Array) -> Array:
            return expit(mu + psi / 2) - expit(mu - psi / 2)

        return self._compute_contrast_quantiles(difference)

    @property
    def notes(self) -> tuple[str, ...]:
        """Any disagreement between the posterior and Fisher's confidence interval."""
        return tuple(report.find_fisher_conflicts(self.odds_ratio, self.observed))

    def to_dataframe(self) -> "DataFrame":
        """Return the posterior quantiles as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            The columns `lower`, `median` and `upper` are the 2.5%, 50% and 97.5% quantiles. The
            rows are `odds_ratio`, `risk_ratio`, `risk_difference`, `rate_treated` and
            `rate_control`.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> bcg = counts.read_table(tables.example("bcg"))
        >>> frame = counts.analyse(**bcg["Aronson 1948"]).to_dataframe()
        >>> frame.loc["risk_ratio"].round(1).tolist()
        [0.1, 0.4, 1.2]
        """
        names = "odds_ratio", "risk_ratio", "risk_difference", "rate_treated", "rate_control"
        return build_quantile_frame({name: getattr(self, name) for name in names})

    def to_datatree(
        self, draws: int = 4000, seed: int | np.random.Generator | None = None
    ) -> "DataTree":
        """Return independent posterior draws, with the data, in the form that ArviZ takes.

        Two arms determine two parameters, so expect ArviZ's `loo` to warn that each arm is
        influential.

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
            `posterior` has `psi`, the log odds ratio, and `mu`, the mean of the arms' log odds.
            `observed_data`, `posterior_predictive` and `log_likelihood` have `events` for each
            `arm`, and `constant_data` has `n`.

        Raises
        ------
        ModuleNotFoundError
            If xarray is not installed. The `arviz` extra includes it.
        ValueError
            If `draws` or `seed` is invalid.

        Examples
        --------
        >>> bcg = counts.read_table(tables.example("bcg"))
        >>> tree = counts.analyse(**bcg["Aronson 1948"]).to_datatree(seed=1)
        >>> tree.observed_data["events"].sel(arm="control").item()
        11
        """
        size, rng = validate_draws(draws), create_generator(seed)
        return export.build_trial_tree(self.observed, self._grid, size, rng)

    def _compute_contrast_quantiles(self, contrast: BivariateFunction) -> Array:
        """Return the quantiles of `contrast`, a function of (mu, psi) that has the sign of psi.

        p(contrast < 0) equals p(psi < 0), which `_cdf` gives more accurately than the grid does.
        Correcting the levels keeps the interval on the same side of no effect as the odds ratio's.
        """
        exact_prob, grid_prob = self._cdf(0), self._grid.cdf(contrast)(0)
        levels = np.interp(INTERVAL_QUANTILES, [0, exact_prob, 1], [0, grid_prob, 1])
        return self._grid.quantiles(contrast, levels)

    @cached_property
    def _grid(self) -> grid.Grid:
        """The posterior of (mu, psi). Unlike the odds ratio, the rates depend on both."""

        def log_posterior(mu: Array, psi: Array) -> Array:
            log_prior = log_normal(mu, self.mu_sd) + log_normal(psi, self.estimate_sd)
            return model.log_likelihood(mu, psi, *self.observed.cells) + log_prior

        return grid.place(log_posterior, shape=GRID_SHAPE)


def analyse(
    *,
    events_treated: int,
    n_treated: int,
    events_control: int,
    n_control: int,
    effect_sd: float | None = None,
    estimate_sd: float = 2.0,
    worthwhile: float | None = None,
    mu_sd: float = model.MU_SD,
) -> Result:
    """Return one trial's verdict, intervals and Bayes factors, from its four counts.

    Parameters
    ----------
    events_treated : int
        The number of treated patients who had the event, from 0 to `n_treated`.
    n_treated : int
        The number of treated patients, from 1 to 10^9.
    events_control : int
        The number of controls who had the event, from 0 to `n_control`.
    n_control : int
        The number of controls, from 1 to 10^9.
    effect_sd : float, optional
        The prior sd of the log odds ratio in the Bayes factors: the size of effect that was
        expected. It affects nothing else. By default the Bayes factors use 1, and are not printed.
    estimate_sd : float, default 2
        The prior sd of the log odds ratio in the intervals, and so in the verdict.
    worthwhile : float, optional
        The odds ratio of the smallest effect of interest: under 1 if events are bad, and over 1 if
        they are good. By default, the verdict is on the effect's direction alone.
    mu_sd : float, default 10
        The prior sd of mu, the mean of the arms' log odds. The default suits rare and common events
        alike. JASP uses 1, which can create or hide a difference between unequal arms with few
        events.

    Returns
    -------
    Result
        Print it for a summary whose first line is the verdict.

    Raises
    ------
    ValueError
        If a count is impossible, an option is out of range, or `worthwhile` is 1.

    Examples
    --------
    >>> counts.analyse(
    ...     events_treated=1, n_treated=40, events_control=2, n_control=36
    ... ).verdict
    'no clear direction'
    """
    observed = validate_trial(events_treated, n_treated, events_control, n_control)
    validate_options(
        effect_sd=effect_sd, estimate_sd=estimate_sd, worthwhile=worthwhile, mu_sd=mu_sd
    )
    result, _ = analyse_counts(observed, effect_sd, estimate_sd, worthwhile, mu_sd)
    return result


def analyse_counts(
    observed: Counts,
    effect_sd: float | None,
    estimate_sd: float,
    worthwhile: float | None,
    mu_sd: float,
) -> tuple[Result, Distribution]:
    """Return the result of `analyse` for validated arguments, and the posterior of psi."""
    bayes_factor_sd = effect_sd or DEFAULT_EFFECT_SD
    max_psi = model.compute_max_psi(max(estimate_sd, bayes_factor_sd))
    (curve,) = model.build_curves([observed], max_psi, mu_sd, KNOT_COUNT)
    posterior = tabulate_distribution(
        lambda psi: curve.log_likelihood(psi) + log_normal(psi, estimate_sd), -max_psi, max_psi
    )

    def log_joint(psi: Array) -> Array:
        """Return the log of the likelihood ratio against psi = 0 times the prior of psi."""
        return (
            curve.log_likelihood(psi) - curve.log_likelihood(0) + log_normal(psi, bayes_factor_sd)
        )

    log_below, log_above = log_integral(log_joint, [-max_psi, 0], [0, max_psi])
    result = Result(
        odds_ratio=np.exp(posterior.quantiles(INTERVAL_QUANTILES)),
        estimate_sd=estimate_sd,
        observed=observed,
        mu_sd=mu_sd,
        worthwhile=worthwhile,
        _effect_sd=effect_sd,
        _cdf=posterior.cdf,
        # A one-sided prior is half of the two-sided prior, with twice the density.
        _log_bfs=np.array(
            [np.logaddexp(log_below, log_above), log_below + np.log(2), log_above + np.log(2)]
        ),
    )
    return result, posterior
