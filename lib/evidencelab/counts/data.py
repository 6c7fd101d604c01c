"""A trial's four counts, and the statistics that need no prior."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._export import build_frame
from .._typing import Array
from . import fisher

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Counts:
    """The number of patients in each arm of a trial, and the number who had the event.

    Examples
    --------
    >>> bcg = counts.read_table(tables.example("bcg"))
    >>> counts.analyse(**bcg["Aronson 1948"]).observed.odds_ratio.round(2)
    array([0.09, 0.39, 1.37])
    """

    events_treated: int
    """The number of treated patients who had the event."""
    n_treated: int
    """The number of treated patients."""
    events_control: int
    """The number of controls who had the event."""
    n_control: int
    """The number of controls."""

    def to_dataframe(self) -> "DataFrame":
        """Return the four counts as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            One row, with a column for each count.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> bcg = counts.read_table(tables.example("bcg"))
        >>> observed = counts.analyse(**bcg["Aronson 1948"]).observed
        >>> observed.to_dataframe().values.tolist()
        [[4, 123, 11, 139]]
        """
        return build_frame([asdict(self)])

    @property
    def cells(self) -> tuple[int, int, int, int]:
        """The 2 x 2 table (a, b, c, d): treated with and without the event, then controls."""
        a, c = self.events_treated, self.events_control
        return a, self.n_treated - a, c, self.n_control - c

    @property
    def is_empty(self) -> bool:
        """Whether no patient had the event, or all did, so that the odds ratio is undefined."""
        a, b, c, d = self.cells
        return a + c == 0 or b + d == 0

    @cached_property
    def odds_ratio(self) -> Array:
        """The observed odds ratio, between the ends of Fisher's exact 95% confidence interval.

        An empty cell makes it 0 or infinite. It is NaN if no one had the event, or everyone did.
        """
        low, high = fisher.compute_interval(*self.cells)
        return np.array([low, self.cross_product, high])

    @property
    def cross_product(self) -> float:
        """The observed odds ratio, ad / bc, without an interval."""
        a, b, c, d = self.cells
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.float64(a * d) / np.float64(b * c)

    @property
    def normal_approximation(self) -> tuple[float, float]:
        """The log odds ratio and its standard error, with 0.5 added to each of the cells."""
        a, b, c, d = (cell + 0.5 for cell in self.cells)
        return math.log(a * d / (b * c)), math.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
