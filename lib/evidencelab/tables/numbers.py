"""Parse the assigned columns as numbers, and validate each cell and the counts' sums."""

from collections.abc import Sequence

import numpy as np

from .._formatting import format_list, format_literal
from .._typing import Array
from .._validation import find_count_errors
from . import cells, headers
from .columns import CountKeywords, may_hold_counts
from .errors import TableError
from .table import Column, Table

MAX_DETAILED_ERRORS = 12  # invalid rows that get their own line in an error message
MAX_LISTED_ROWS = 200  # row numbers in an error message or a suggested call


def resolve_decimal_mark(
    table: Table, float_columns: Sequence[Column], count_columns: Sequence[Column]
) -> None:
    """Set every column's decimal mark from `decimal=`, or else infer it from these columns."""
    requested_mark = table.options.keywords["decimal"]
    if requested_mark not in (None, ".", ","):
        raise TableError(f"decimal must be '.' or ',', got {requested_mark!r}.")
    implied_marks = {
        cells.infer_decimal_mark(text, column in count_columns, table.layout.separator)
        for column in (*float_columns, *count_columns)
        for text in column.unique_texts
    } - {None}
    inferred_mark = implied_marks.pop() if len(implied_marks) == 1 else None
    for column in table.columns:
        column.decimal = requested_mark or inferred_mark


def read_column(table: Table, column: Column) -> Array:
    """Return a column's numbers. An invalid cell is NaN, and is recorded in `table.row_errors`."""
    values = column.values
    if column.decimal is None:
        values[column.map_cells(cells.AMBIGUOUS_NUMBER.fullmatch)] = np.nan
    for i in np.flatnonzero(np.isnan(values)):
        _record_row_error(
            table,
            i,
            f"column {format_literal(column)}: {cells.describe_invalid_number(column.cells[i])}",
        )
    return values


def read_counts(table: Table, count_keywords: CountKeywords) -> tuple[Array, Array]:
    """Return n and y from any two of the three counts, with shape (rows, replicates)."""
    events, column_sizes, non_events = (
        np.array([read_column(table, column) for column in table.get_assigned_columns(keyword)]).T
        for keyword in count_keywords
    )
    _record_sum_errors(table, count_keywords)
    n = table.fixed_size or (column_sizes if column_sizes.size else events + non_events)
    y = events if events.size else n - non_events
    sizes = np.broadcast_to(n, y.shape)
    events_name, size_name, _ = count_keywords
    for name, i, message in find_count_errors(sizes.ravel(), y.ravel(), (size_name, events_name)):
        _record_row_error(table, i // y.shape[1], f"{name} {message}")
    return sizes, y


def _record_row_error(table: Table, index: int | np.integer, message: str) -> None:
    table.row_errors.setdefault(int(table.row_numbers[index]), message)


def fail_if_row_errors(table: Table) -> None:
    """Raise one TableError that lists every row in `table.row_errors`."""
    if row_numbers := sorted(table.row_errors):
        lines = [f"row {row}, {table.row_errors[row]}" for row in row_numbers[:MAX_DETAILED_ERRORS]]
        if remaining := row_numbers[MAX_DETAILED_ERRORS:]:
            lines.append(f"There are errors in rows {format_list(remaining, MAX_LISTED_ROWS)} too.")
        if len(row_numbers) < len(table.row_numbers):
            skip_call = table.options.format_call_adding("skip", *row_numbers[:MAX_LISTED_ROWS])
            lines.append(f"Correct such rows, or leave them out:{skip_call}")
        raise table.make_error("\n".join(lines))


def _record_sum_errors(table: Table, count_keywords: CountKeywords) -> None:
    """Record the rows where events + non-events != size, if the table has all three columns.

    A difference that equals another column, such as a third outcome, is not an error.
    """
    assigned = table.get_assigned_columns(*count_keywords)
    times = {"", *(headers.extract_time(column.header) for column in assigned)}
    count_columns = filter(
        may_hold_counts, table.get_unassigned_columns(*count_keywords) + assigned
    )
    columns_by_role = {
        column.role: column
        for column in count_columns
        if headers.extract_time(column.header) in times
    }
    if len(assigned) > 2 or not columns_by_role.keys() >= set(count_keywords):
        return
    events, size, non_events = (columns_by_role[keyword] for keyword in count_keywords)
    difference = size.values - events.values - non_events.values
    is_explained = any(
        np.array_equal(difference, column.values) for column in table.get_unassigned_columns()
    )
    if is_explained:
        return
    for i in np.flatnonzero(np.abs(difference) > 0):  # unlike !=, this is False for NaN
        message = (
            f"{format_list([events, non_events])} do not add up to {format_literal(size)}, "
            f"as {events.cells[i]} + {non_events.cells[i]} is not {size.cells[i]}. "
            "To leave one unused, use ignore=."
        )
        _record_row_error(table, i, message)
