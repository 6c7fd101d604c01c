"""Assign rows to runs. A run is a repeat of the experiment across its doses."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..._formatting import format_list, format_literal
from ..._typing import Array
from .. import headers
from ..numbers import MAX_LISTED_ROWS
from ..table import Column, Table, group_indices_by_label
from .groups import ParsedRows


def read_runs(table: Table, parsed: ParsedRows, groups: Iterable[list[int]]) -> Array | None:
    """Return each row's run label, from `run=` or else the preferred header. None if no runs."""
    if not table.get_assigned_columns("run"):
        dosed_rows = [np.compress(parsed.is_dosed[rows], rows) for rows in groups]
        table.assignments["run"] = [
            column
            for key in headers.VOCABULARY["runs"]
            for column in table.get_unassigned_columns()
            if headers.matches_vocabulary(column.header, key, "runs")
            and _could_mark_runs(column, dosed_rows, parsed.dose)
        ][:1]
    for column in table.get_assigned_columns("run"):
        is_unlabelled = np.isin(column.cells, ["", "="])  # "=" is an uncalculated formula
        unlabelled_rows = table.row_numbers[parsed.is_dosed & is_unlabelled]
        if len(unlabelled_rows):
            call = table.options.format_call(
                run=None, ignore=[*table.get_requested_columns("ignore"), column]
            )
            row_list = format_list(unlabelled_rows, MAX_LISTED_ROWS)
            subject = f"rows {row_list} have" if len(unlabelled_rows) > 1 else f"row {row_list} has"
            raise table.make_error(
                f"{subject} no run in column {format_literal(column)}. "
                f"Fill in the labels, or if this column marks no runs:{call}"
            )
        return column.cells
    return None


def _could_mark_runs(column: Column, groups: Sequence[Array], dose: Array) -> bool:
    """Return whether the labels span doses in any group, either as written or filled down."""
    variants = column.cells, column.get_filled_cells(column.cells == "")
    return any(_spans_doses(cells, rows, dose) for cells in variants for rows in groups)


def _spans_doses(cells: Array, rows: Array, dose: Array) -> bool:
    """Return whether two or more labels each span doses, and together cover most of `rows`."""
    runs = [
        rows[indices] for label, indices in group_indices_by_label(cells[rows]).items() if label
    ]
    spanning = [run for run in runs if len(set(dose[run])) > 1]
    return len(spanning) > 1 and 2 * sum(map(len, spanning)) > len(rows)
