"""A dose-response table."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._display import Report, TextTable, add_repr
from .._export import build_frame
from .._provenance import Source
from .._typing import Array
from .._validation import validate_float, validate_vector
from ..grid.validation import validate_array
from .validation import validate_columns, validate_runs

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_DISPLAY_ROWS = 40


class DoseCounts(NamedTuple):
    """At each log dose x, y of n responded."""

    x: Array
    n: Array
    y: Array


class ControlCounts(NamedTuple):
    """With no dose, y of n responded."""

    n: float
    y: float


def _describe_table(data: "DoseResponse") -> Report:
    """Return the table's source and its first rows."""
    return Report(*([str(data.source)] if data.source else []), *data.build_preview())


@add_repr(_describe_table)
class DoseResponse:
    """A dose-response table: at each dose, y of n subjects responded.

    Give either `log_dose` or `dose`. Doses may repeat.

    Parameters
    ----------
    n : array_like of int
        The number of subjects in each group.
    y : array_like of int
        The number that responded in each group.
    log_dose : array_like, optional
        Each group's dose, on any log scale. -inf marks controls.
    dose : array_like, optional
        Each group's dose, which is converted to log10. 0 marks controls.
    unit : str, default ""
        The unit of dose, which labels summaries and plots.
    base : float, optional
        The base of `log_dose`, if it is known. With `dose`, it is always 10.
    run : iterable, optional
        If the experiment was repeated, the label of each row's run, such as a date.
    source : tables.Source, optional
        The origin of the data. `read_table` and `read_groups` set it.

    Raises
    ------
    ValueError
        If the columns differ in length, or a dose, a count, a run's label or `base` is invalid.

    Examples
    --------
    >>> bioassay.DoseResponse(dose=[1, 10], n=[5, 5], y=[1, 4]).log_dose
    array([0., 1.])
    """

    def __init__(
        self,
        *,
        n: ArrayLike,
        y: ArrayLike,
        log_dose: ArrayLike | None = None,
        dose: ArrayLike | None = None,
        unit: str = "",
        base: float | None = None,
        run: Iterable[Any] | None = None,
        source: Source | None = None,
    ) -> None:
        doses, self.n, self.y = validate_columns(log_dose, dose, n, y)
        self.unit, self.source = unit, source
        if dose is None:
            self.dose, self.log_dose = None, doses
            self.base = None if base is None else validate_float("base", base, 1.001, 1000)
        else:
            with np.errstate(divide="ignore"):
                self.log_dose = validate_vector("dose", np.log10(doses))
            self.dose, self.base = doses, 10
        self.run = None if run is None else validate_runs(run, self.log_dose)

    @property
    def scale(self) -> str:
        """The name of the scale that `log_dose` is on."""
        name = "log dose" if self.dose is None else "log10 dose"
        return f"{name} ({self.unit})" if self.unit else name

    @property
    def own_scale(self) -> str:
        """The name of the scale that the doses were given on."""
        return self.scale.removeprefix("log10 ")

    def to_dose_scale(self, log_dose: ArrayLike) -> Array:
        """Convert log doses to the scale that the table's doses were given on.

        Parameters
        ----------
        log_dose : array_like
            Values on the scale of the table's `log_dose`.

        Returns
        -------
        ndarray
            Doses if the table was given `dose`, and otherwise `log_dose` unchanged.

        Raises
        ------
        ValueError
            If `log_dose` is not numeric.
        """
        log_dose = validate_array("log_dose", log_dose)
        with np.errstate(over="ignore"):
            return log_dose if self.dose is None else 10**log_dose

    def to_dataframe(self) -> "DataFrame":
        """Return the table as a DataFrame, with its rows in their original order.

        Returns
        -------
        pandas.DataFrame
            The columns are `dose` or `log_dose`, whichever was given, then `n`, `y`, and `run` if
            there are runs.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> data = bioassay.DoseResponse(dose=[1, 10], n=[5, 5], y=[1, 4])
        >>> data.to_dataframe()
           dose  n  y
        0   1.0  5  1
        1  10.0  5  4
        """
        name, doses = self._given_doses
        columns: dict[str, Any] = {name: doses, "n": self.n.astype(int), "y": self.y.astype(int)}
        if self.run is not None:
            columns["run"] = list(self.run)
        return build_frame(columns)

    def build_preview(self) -> list[str | TextTable]:
        """Format the first 40 rows for display.

        Returns
        -------
        list
            A table of text, followed by the row count if any rows are omitted.
        """
        name, doses = self._given_doses
        columns = {
            name: [f"{x:.7g}" for x in doses[:MAX_DISPLAY_ROWS]],
            "n": [f"{n:.0f}" for n in self.n[:MAX_DISPLAY_ROWS]],
            "y": [f"{y:.0f}" for y in self.y[:MAX_DISPLAY_ROWS]],
        }
        if self.run is not None:
            columns["run"] = [str(label) for label in self.run[:MAX_DISPLAY_ROWS]]
        rows = TextTable(list(columns), list(zip(*columns.values(), strict=True)))
        return (
            [rows] if len(doses) <= MAX_DISPLAY_ROWS else [rows, f"... {len(doses):,} rows in all"]
        )

    @cached_property
    def runs(self) -> dict[Any, "DoseResponse"]:
        """Each run's own table, under its label. It is empty unless there are two runs or more.

        Controls that belong to no run serve them all, and a run with no controls gets the others'.
        """
        runs = {}
        scale, doses = self._given_doses
        for label, rows in self.run_masks.items():
            columns: dict[str, Any] = {scale: doses[rows], "n": self.n[rows], "y": self.y[rows]}
            runs[label] = DoseResponse(**columns, unit=self.unit, base=self.base)
            runs[label].trends_down = self.trends_down  # so that all have one kind of background
        return runs

    @cached_property
    def run_masks(self) -> dict[Any, Array]:
        """A boolean mask of the rows in each of `runs`.

        :meta private:
        """
        if self.run is None:
            return {}
        is_control, masks = np.isinf(self.log_dose), {}
        codes = {label: code for code, label in enumerate(dict.fromkeys(self.run[~is_control]))}
        code_of_row = np.array([codes.get(label, -1) for label in self.run])
        for label, code in codes.items():
            rows = np.isin(code_of_row, [code, -1])
            masks[label] = rows | (is_control & ~np.any(rows & is_control))
        return masks

    @property
    def _given_doses(self) -> tuple[str, Array]:
        """The keyword that the doses were given as, and their values."""
        return ("log_dose", self.log_dose) if self.dose is None else ("dose", self.dose)

    @cached_property
    def pooled_with_controls(self) -> DoseCounts:
        """(log_dose, n, y) in ascending order of dose, with replicates summed."""
        x, group = np.unique(self.log_dose, return_inverse=True)
        return DoseCounts(x, np.bincount(group, self.n), np.bincount(group, self.y))

    @cached_property
    def pooled(self) -> DoseCounts:
        """(log_dose, n, y) as in `pooled_with_controls`, without the controls."""
        x, n, y = self.pooled_with_controls
        is_dosed = np.isfinite(x)
        return DoseCounts(x[is_dosed], n[is_dosed], y[is_dosed])

    @cached_property
    def controls(self) -> ControlCounts:
        """(n, y) over all the zero-dose groups."""
        is_control = np.isinf(self.log_dose)
        return ControlCounts(self.n[is_control].sum(), self.y[is_control].sum())

    @cached_property
    def trends_down(self) -> bool:
        """Whether responses are commoner at the lower doses, controls included.

        With no trend at all, it is whether most controls responded, so that n - y mirrors y.
        """
        _, n, y = self.pooled_with_controls
        rank = np.arange(len(n))
        responder_rank_sum, total_rank_sum = rank @ y, rank @ n
        # In a downward trend the responders' mean rank is below the overall mean rank.
        # Cross-multiplying keeps a tie exact.
        excess = responder_rank_sum * n.sum() - total_rank_sum * y.sum()
        return bool(excess < 0 if excess else 2 * self.controls.y > self.controls.n)

    @property
    def has_controls(self) -> bool:
        """Whether any group had a dose of zero."""
        return bool(self.controls.n)

    @property
    def has_background(self) -> bool:
        """Whether some controls show the outcome that the dose is meant to cause.

        A fit may allow for a background rate even if none do.
        """
        n, y = self.controls
        return bool(y < n if self.trends_down else y > 0)
