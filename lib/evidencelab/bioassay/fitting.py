"""Fit a dose-response curve. A `Fit` is a `Posterior`, with the text summary from `report`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._display import Report, add_repr
from .._export import validate_draws
from .._validation import validate_float, validate_type
from ..grid.validation import create_generator
from . import export, model, random_effects, report, validation
from .background import BACKGROUND_PRIOR, BetaShapes
from .data import DoseResponse
from .links import get_link
from .posterior import Posterior
from .validation import Heterogeneity

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree


@add_repr(report.build_summary)
class Fit(Posterior):
    """The posterior p(alpha, beta | x, y) on a grid, as `fit` returns it.

    Display or print it for a summary. If the table has runs, alpha, beta and everything derived
    from them are the typical run's.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> fit = bioassay.fit(data, bioassay.FLAT)
    >>> fit.lethal_dose(0.9).round(1)
    array([ 8.2,  9.7, 12.2])
    >>> fit.sample(1000, seed=1).shape
    (2, 1000)
    >>> runs = bioassay.read_table(tables.example("temephos"))
    >>> bioassay.fit(runs, bioassay.weak_prior(runs)).run_spread.round(1)
    array([0. , 0.1, 0.3])
    """

    def summary(self, level: float = 0.5, name: str = "LD") -> Report:
        """Report the lethal dose within the doses tested, with the model and any warnings.

        Parameters
        ----------
        level : float, default 0.5
            The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.
        name : str, default "LD"
            The label of the dose, such as "LC50", "EC" or "TCID50".

        Returns
        -------
        str
            The summary, which a notebook displays as HTML.

        Raises
        ------
        ValueError
            If `level` is out of range, or contradicts a number in `name`.
        """
        return report.build_summary(self, level, name)

    def to_dataframe(self, level: float = 0.5) -> "DataFrame":
        """Return the posterior quantiles of the parameters and of the lethal dose.

        These are posterior intervals. Unlike the first line of `summary`, they are never widened,
        and can extend beyond the doses tested.

        Parameters
        ----------
        level : float, default 0.5
            The curve's probability of response, from 1e-9 to 1 - 1e-9: 0.9 for the LD90.

        Returns
        -------
        pandas.DataFrame
            The columns `lower`, `median` and `upper` are the 2.5%, 50% and 97.5% quantiles. The
            rows are `alpha`, `beta`, `log_lethal_dose`, `lethal_dose` if the base of the logs is
            known, and `tau` (`run_spread`) if there are runs. The doses are NaN if the curve has no
            clear direction.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.
        ValueError
            If `level` is out of range.

        Examples
        --------
        >>> data = bioassay.read_table(tables.example("finney71"))
        >>> fit = bioassay.fit(data, bioassay.FLAT)
        >>> fit.to_dataframe(0.9).loc["lethal_dose"].round(1).tolist()
        [8.2, 9.7, 12.2]
        """
        return export.build_fit_frame(self, level)

    def to_datatree(
        self, draws: int = 4000, seed: int | np.random.Generator | None = None
    ) -> "DataTree":
        """Return independent posterior draws, with the data, in the form that ArviZ takes.

        An observation is a row of the table. Controls are omitted if no background rate was fitted,
        and controls that several runs share appear once for each run, as in the fit.

        If `heterogeneity` is not 1, the fit is a quasi-likelihood: the tree has no
        `log_likelihood`, and its replicates are binomial, so they vary less than the data.
        `binomial.to_datatree()` gives the fit with h = 1.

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
            `posterior` has `alpha`, `beta`, and `background_rate` if one was fitted. With runs, it
            also has `tau` and each run's `shift`, both in log10 dose, and each run's `intercept`.
            `observed_data`, `posterior_predictive` and `log_likelihood` have `y` for each
            `observation`, whose `row`, `log_dose`, `n` and `run` are in `constant_data`.

        Raises
        ------
        ModuleNotFoundError
            If xarray is not installed. The `arviz` extra includes it.
        ValueError
            If `draws` or `seed` is invalid.

        Examples
        --------
        >>> data = bioassay.read_table(tables.example("finney71"))
        >>> tree = bioassay.fit(data, bioassay.FLAT).to_datatree(seed=1)
        >>> tree.posterior["beta"].shape
        (4, 1000)
        """
        size, rng = validate_draws(draws), create_generator(seed)
        return export.build_fit_tree(self, size, rng)


def fit(
    data: DoseResponse,
    prior: model.Prior,
    background: bool | None = None,
    heterogeneity: Heterogeneity = None,
    background_prior: BetaShapes = BACKGROUND_PRIOR,
    run_sd: float = random_effects.DEFAULT_RUN_SD,
    link: str = "logit",
) -> Fit:
    """Compute the posterior of (alpha, beta) on an adaptive grid.

    Parameters
    ----------
    data : DoseResponse
        The table.
    prior : Prior
        `FLAT`, `weak_prior(data)`, or any object with a `logpdf` over (alpha, beta), such as
        PreliZ's `MvNormal` or SciPy's `multivariate_normal`.
    background : bool, optional
        Whether to fit a background rate. By default, True if there are controls and the prior is
        not `FLAT`. False sets the rate to zero and ignores the controls. True fits it even without
        controls.
    heterogeneity : float or "estimate", optional
        The overdispersion factor h that divides the log likelihood, which is quasi-likelihood. 1
        gives the binomial likelihood. By default, "estimate" under `weak_prior`, and 1 under any
        other prior.
    background_prior : (float, float), default (0.25, 5)
        The shapes of the background rate's Beta prior.
    run_sd : float, default 0.1
        If the table has runs, each has its own background rate, and its own shift in log10 dose.
        The shifts' sd, tau, has an exponential prior with this mean, from 0.001 to 10. 0 gives all
        the runs one curve.
    link : {"logit", "probit"}, default "logit"
        With "probit", p = Phi(alpha + beta * x), and alpha and beta are in probits.

    Returns
    -------
    Fit
        The posterior. It prints as a summary.

    Raises
    ------
    ValueError
        If an argument is invalid, the posterior under `FLAT` is improper, or the grid does not
        converge. That can happen if the prior has a hard edge where the posterior is high, other
        than at beta = 0.

    Examples
    --------
    >>> data = bioassay.read_table(tables.example("finney71"))
    >>> bioassay.fit(data, bioassay.weak_prior(data)).lethal_dose().round(1)
    array([4.4, 4.8, 5.4])
    >>> probit = bioassay.fit(data, bioassay.FLAT, link="probit")
    >>> probit.lethal_dose().round(2)
    array([4.37, 4.85, 5.35])
    """
    model.validate_data(data)
    validation.validate_prior(prior)
    validation.validate_background(background)
    run_sd = 0 if run_sd == 0 else validate_float("run_sd", run_sd, 0.001, 10)
    is_flat = isinstance(prior, model.FlatPrior)
    if is_flat and (reason := _diagnose_improper_posterior(data, background, run_sd)):
        raise ValueError(
            f"The flat prior has no posterior here: {reason}. Use bioassay.weak_prior(data)."
        )
    if background is None:
        background = data.has_controls and not is_flat
    shapes = validation.validate_shapes(background_prior)
    get_link(link)
    if heterogeneity is None and isinstance(prior, model.WeakPrior):
        heterogeneity = "estimate"
    factor = validation.validate_heterogeneity(heterogeneity)
    result = Fit(data, prior, background, shapes, run_sd, link, heterogeneity_option=factor)
    _ = result.grid  # computed now, so that any error is raised here
    return result


def _diagnose_improper_posterior(data: DoseResponse, background: bool | None, run_sd: float) -> str:
    if background:
        return "a background rate alone could explain every response"
    if background is None and data.has_background:
        return "the controls show a background rate, which alone could explain every response"
    if run_sd and data.runs and all(map(model.diagnose_separation, data.runs.values())):
        return "each run by itself is separated by dose, so no curve is too steep"
    return model.diagnose_separation(data)


def validate_fit(name: str, value: Any) -> None:
    """Raise ValueError unless the argument called `name` is a Fit."""
    validate_type(name, value, Fit, "call bioassay.fit on it first.")


def validate_fits(fits: Any) -> None:
    """Raise ValueError unless `fits` is a non-empty mapping whose values are Fits."""
    if not isinstance(fits, Mapping) or not fits:
        actual = "an empty dict" if isinstance(fits, Mapping) else type(fits).__name__
        raise ValueError(
            f"fits must be a dict with a fit for each group, each from bioassay.fit, got {actual}."
        )
    for group, value in fits.items():
        validate_fit(f"fits[{group!r}]", value)
