"""A posterior as cells in the plane, and its moments, quantiles and draws."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from .._typing import Array
from ..quadrature import log_sum
from .marginal import Marginal
from .validation import create_generator, validate_array, validate_function, validate_size

type BivariateFunction = Callable[[Array, Array], Array]

GRADIENT_STEP = 0.002  # in standard deviations; a smaller one would magnify a quadrature's error


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """A distribution over cells in the (x, y) plane, as `regular` and `place` return it.

    Each array has one entry per cell. A cell is a parallelogram centred on (x, y).

    Examples
    --------
    >>> cells = grid.place(lambda x, y: -x**2 - (y - 2) ** 2 / 2)
    >>> cells.quantiles(lambda x, y: y, [0.05, 0.95]).round(1)
    array([0.4, 3.6])
    """

    x: Array
    """The x of each cell's centre."""
    y: Array
    """The y of each cell's centre."""
    width: Array
    """Each cell's extent along x, at a fixed y."""
    height: Array
    """Each cell's extent along y."""
    lean: Array
    """The offset in x of each cell's top edge from its bottom edge."""
    log_weight: Array
    """The log of the unnormalised density times each cell's area."""

    @cached_property
    def log_total(self) -> float:
        """The log of the integral of the unnormalised density."""
        return float(log_sum(self.log_weight))

    @cached_property
    def mass(self) -> Array:
        """Each cell's probability."""
        return normalise(self.log_weight)

    @property
    def mean(self) -> Array:
        """The means of x and y."""
        return np.average([self.x, self.y], axis=1, weights=self.mass)

    @property
    def cov(self) -> Array:
        """The covariance matrix of x and y."""
        return np.cov(self.x, self.y, aweights=self.mass, ddof=0)

    def side(self, sign: int) -> "Grid":
        """Return the posterior conditional on the sign of y.

        Parameters
        ----------
        sign : {1, -1}
            1 for y > 0, or -1 for y < 0.

        Returns
        -------
        Grid
            The cells on that side, with their `log_weight` unchanged.

        Raises
        ------
        ValueError
            If `sign` is not 1 or -1.
        """
        if np.ndim(sign) or sign not in (-1, 1):
            raise ValueError(f"sign must be 1 or -1, got {sign!r}.")
        is_selected = sign * self.y > 0
        return Grid(*(getattr(self, field.name)[is_selected] for field in fields(self)))

    def sample(self, size: int, seed: int | np.random.Generator | None = None) -> Array:
        """Draw points from the grid, each jittered uniformly within its cell.

        Parameters
        ----------
        size : int
            The number of draws.
        seed : int or numpy.random.Generator, optional
            By default, each call gives different draws.

        Returns
        -------
        ndarray
            The draws of x and of y, shaped (2, size).

        Raises
        ------
        ValueError
            If `size` is not a non-negative integer, or `seed` is invalid.
        """
        size, rng = validate_size(size), create_generator(seed)
        i = rng.choice(self.mass.size, size, p=self.mass)
        horizontal, vertical = rng.uniform(-0.5, 0.5, (2, size))
        x = self.x[i] + horizontal * self.width[i] + vertical * self.lean[i]
        return np.array([x, self.y[i] + vertical * self.height[i]])

    def cdf(self, f: BivariateFunction) -> Callable[[float], float]:
        """Return the distribution function of f(x, y).

        Parameters
        ----------
        f : callable
            Maps arrays of x and y to an array of values.

        Returns
        -------
        callable
            Maps a number t to the probability that f(x, y) < t.

        Raises
        ------
        ValueError
            If `f` is not callable.
        """
        return self._compute_marginal(f).cdf

    def quantiles(self, f: BivariateFunction, quantiles: ArrayLike) -> Array:
        """Return quantiles of f(x, y), by integration and not by sampling.

        Parameters
        ----------
        f : callable
            Maps arrays of x and y to an array of values.
        quantiles : array_like
            Probabilities from 1e-6 to 1 - 1e-6.

        Returns
        -------
        ndarray
            Values of `f`, in the shape of `quantiles`.

        Raises
        ------
        ValueError
            If `f` is not callable, or a probability is out of range.
        """
        probabilities = validate_array("quantiles", quantiles)
        if not np.all((probabilities >= 1e-6) & (probabilities <= 1 - 1e-6)):
            raise ValueError(
                f"quantiles must be from 1e-06 to 0.999999, as in 0.975, got {probabilities}."
            )
        return (
            self._compute_marginal(f).quantiles(probabilities.ravel()).reshape(probabilities.shape)
        )

    def normal_scores(self, f: BivariateFunction) -> tuple[Array, Array]:
        """Return the cdf of f(x, y) on the probit scale, where it is smooth to interpolate.

        Parameters
        ----------
        f : callable
            Maps arrays of x and y to an array of values.

        Returns
        -------
        values : ndarray
            Increasing values of `f`, from one tail to the other.
        scores : ndarray
            The standard normal quantile of the probability below each value.

        Raises
        ------
        ValueError
            If `f` is not callable.
        """
        return self._compute_marginal(f).compute_normal_scores()

    def _compute_marginal(self, f: BivariateFunction) -> Marginal:
        """Return the distribution of f, with each cell's mass over f's range in that cell."""
        validate_function("f", f)
        x, y = self.x, self.y
        half_lean, half_height = self.lean / 2, self.height / 2
        horizontal = f(x + self.width / 2, y) - f(x - self.width / 2, y)
        vertical = f(x + half_lean, y + half_height) - f(x - half_lean, y - half_height)
        return Marginal(f(x, y), np.sqrt(horizontal**2 + vertical**2) + 1e-100, self.mass)

    def climb(self, log_density: BivariateFunction) -> Array:
        """Find the mode of the density, by gradient ascent from the densest cell.

        Parameters
        ----------
        log_density : callable
            Maps arrays of x and y to the log density that the grid was made from.

        Returns
        -------
        ndarray
            The (x, y) of the mode.

        Raises
        ------
        ValueError
            If `log_density` is not callable.
        """
        validate_function("log_density", log_density)
        peak_index = np.argmax(self.log_weight - np.log(self.width * self.height))
        start, axes = (
            np.array([self.x[peak_index], self.y[peak_index]]),
            np.linalg.cholesky(self.cov),
        )

        offsets = GRADIENT_STEP * np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1]])

        def compute_loss_and_gradient(z: Array) -> tuple[float, Array]:
            """Evaluate all five points in one call, since overhead can dominate its cost."""
            loss = -log_density(*(start[:, None] + axes @ (z[:, None] + offsets)))
            return loss[0], (loss[1:3] - loss[3:]) / (2 * GRADIENT_STEP)

        # Near the peak a line search sees only quadrature error, so it gets few evaluations.
        options = {"maxls": 5, "ftol": 0}
        result = optimize.minimize(
            compute_loss_and_gradient, [0, 0], jac=True, method="L-BFGS-B", options=options
        )
        return start + axes @ result.x

    def __repr__(self) -> str:
        return f"Grid of {self.x.size:,} cells, with mean ({self.mean[0]:.4g}, {self.mean[1]:.4g})"


def normalise(log_density: Array) -> Array:
    """Convert unnormalised log probabilities to probabilities that sum to 1.

    Parameters
    ----------
    log_density : array_like
        Natural logs, in any shape. At least one must be finite.

    Returns
    -------
    ndarray
        The probabilities, in the same shape.

    Raises
    ------
    ValueError
        If `log_density` is empty or not numeric.

    Examples
    --------
    >>> grid.normalise(np.log([1, 3]) - 1000)
    array([0.25, 0.75])
    """
    log_density = validate_array("log_density", log_density)
    if not log_density.size:
        raise ValueError(f"log_density must not be empty, got shape {log_density.shape}.")
    density = np.exp(log_density - log_density.max())
    return density / density.sum()


def regular(xs: Array, ys: Array, log_density: Array) -> Grid:
    """Make a rectangular grid from a table of log densities.

    Parameters
    ----------
    xs, ys : array_like
        Evenly spaced, increasing coordinates of the cells' centres.
    log_density : array_like
        The unnormalised log density, with a row for each y and a column for each x.

    Returns
    -------
    Grid
        One cell for each entry of `log_density`.

    Raises
    ------
    ValueError
        If `xs` or `ys` has fewer than 2 points, or `log_density` has another shape.

    Examples
    --------
    >>> xs = ys = np.linspace(-5, 7, 61)
    >>> log_density = -(xs - 1) ** 2 - (ys[:, None] - 2) ** 2
    >>> grid.regular(xs, ys, log_density).mean.round(2)
    array([1., 2.])
    """
    xs, ys = validate_array("xs", xs), validate_array("ys", ys)
    for name, points in (("xs", xs), ("ys", ys)):
        if points.ndim != 1 or points.size < 2:
            raise ValueError(
                f"{name} must be a flat list of at least 2 numbers, got shape {points.shape}."
            )
    log_density, shape = validate_array("log_density", log_density), (len(ys), len(xs))
    if log_density.shape != shape:
        raise ValueError(
            f"log_density must have shape (len(ys), len(xs)) = {shape}, got {log_density.shape}."
        )
    width, height = np.gradient(xs), np.gradient(ys)[:, None]
    log_weight = log_density + np.log(width * height)
    return broadcast_to_grid(xs, ys[:, None], width, height, 0.0, log_weight)


def broadcast_to_grid(*arrays: ArrayLike) -> Grid:
    """Return a grid from arrays of its six fields, which broadcast together."""
    return Grid(*(array.ravel() for array in np.broadcast_arrays(*arrays)))


def concatenate_grids(grids: list[Grid]) -> Grid:
    """Return one grid with the cells of all `grids`."""
    return Grid(
        *(np.concatenate([getattr(g, field.name) for g in grids]) for field in fields(Grid))
    )
