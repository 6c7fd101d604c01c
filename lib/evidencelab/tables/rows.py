"""Filter rows by the caller's options, and find the rows that hold no counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._formatting import format_list, format_literal
from .._typing import Array
from . import cells, labels
from .errors import TableError
from .table import Column, Table, stack_values


def apply_row_filters(
    table: Table,
    label_columns: Sequence[Column],
    data_row_numbers: Array,
    control_row_numbers: Sequence[int] = (),
) -> None:
    """Fill down the labels, exclude hidden rows, and apply `skip`, `totals` and `where`.

    `where` must not drop a row in `data_row_numbers` for lack of a label. The rows in
    `control_row_numbers` are controls, which every group shares if they are unlabelled.
    """
    where = table.options.keywords["where"] or {}
    if not isinstance(where, Mapping):
        raise TableError(f'where must map headers to labels, as in {{"sex": "F"}}, got {where!r}.')
    required_labels = {table.find_column(header): label for header, label in where.items()}
    is_control = np.isin(table.row_numbers, control_row_numbers)
    label_columns = [column for column in label_columns if required_labels.get(column) != ""]
    for column in label_columns:
        labels.fill_down(table, column, is_control)
    table.exclude_rows("hidden", np.isin(table.row_numbers, table.layout.hidden_rows))
    for keyword, reason in ("skip", "skipped"), ("totals", "totals"):
        requested_rows, existing_rows = table.options.get_list(keyword), table.row_numbers.tolist()
        if unknown_rows := [row for row in requested_rows if row not in existing_rows]:
            raise table.make_error(
                f"{keyword} must hold row numbers of the table, got {unknown_rows[0]!r}."
            )
        table.exclude_rows(reason, np.isin(table.row_numbers, requested_rows))
    unlabelled_rows = {}
    for column, label in required_labels.items():
        is_control = np.isin(table.row_numbers, control_row_numbers)
        is_data = np.isin(table.row_numbers, data_row_numbers)
        is_missing = labels.find_missing_labels(column, is_control) & is_data
        is_missing &= column in label_columns
        unlabelled_rows[column] = table.row_numbers[is_missing]
        is_shared = is_control & column.map_cells(labels.is_shared_label)
        is_kept = (column.cells == _match_label(table, column, label)) | is_shared | is_missing
        table.exclude_rows(f"{column} is not {cells.convert_to_text(label)}", ~is_kept)
    masks = {column: np.isin(table.row_numbers, rows) for column, rows in unlabelled_rows.items()}
    labels.fail_if_labels_missing(table, masks)


def _match_label(table: Table, column: Column, label: object) -> str:
    """Return the one text in `column` that matches `label`, such as "20,0" for 20."""
    text = cells.clean_text(cells.convert_to_text(label))
    matches = {text} & set(column.cells)
    number = cells.parse_number(text)
    is_exact_string_match = bool(matches) and isinstance(label, str)
    if number is not None and not is_exact_string_match:
        matches = {other for other in column.unique_texts if cells.parse_number(other) == number}
    if len(matches) != 1:
        problem = f"{text} must match one label of column {format_literal(column)}."
        raise table.make_error(
            f"{problem} Give one of {format_list(matches or column.unique_texts)}, as text."
        )
    return matches.pop()


def find_merged_rows(table: Table, column: Column) -> Array:
    """Return a mask of the rows whose cell in `column` is merged with the cell above."""
    column_number = table.columns.index(column) + 1
    cell_ranges = [
        cell_range
        for cell_range in table.layout.merged_ranges
        if cell_range.min_col <= column_number <= cell_range.max_col
    ]
    merged_rows = [
        row
        for cell_range in cell_ranges
        for row in range(cell_range.min_row + 1, cell_range.max_row + 1)
    ]
    return np.isin(table.row_numbers, merged_rows)


def find_rows_without_counts(table: Table, count_columns: Sequence[Column]) -> Array:
    """Return a mask of the rows with no counts. Raise TableError if there is a second table."""
    is_empty = ~np.any(
        [column.map_cells(cells.resembles_count) for column in count_columns], axis=0
    )
    if len(count_columns) == 1:  # 0 is then a valid count, and a title can resemble a row
        return is_empty
    column_indices = [table.columns.index(column) for column in count_columns]
    for row_number, row in table.rows_above_header.items():
        has_counts = max(column_indices) < len(row) and all(
            cells.is_numeric(row[index]) for index in column_indices
        )
        if has_counts:
            raise table.make_error(
                f"row {row_number} has counts, and so a second table starts below it."
            )
    is_empty |= np.all(stack_values(count_columns) == 0, axis=1)
    for i in np.flatnonzero(is_empty & _find_data_span(is_empty)):
        words = {column.cells[i] for column in count_columns if column.cells[i][:1].isalpha()}
        if len(words) > 1:
            problem = f"row {table.row_numbers[i]} looks like the header of a second table."
            raise table.make_error(f"{problem} Make one table, with a column for each row's group.")
    return is_empty


def _find_data_span(is_empty: Array) -> Array:
    """Return a mask of the rows from the first non-empty row to the last."""
    return np.logical_or.accumulate(~is_empty) & np.logical_or.accumulate(~is_empty[::-1])[::-1]


def exclude_empty_rows(table: Table, is_empty: Array, may_be_heading: Array) -> None:
    """Exclude the rows with no counts. Raise TableError if one may be the heading of a group."""
    for i in np.flatnonzero(is_empty & may_be_heading & _find_data_span(is_empty)):
        texts = filter(None, dict.fromkeys(column.cells[i] for column in table.columns))
        raise table.make_error(
            f"row {table.row_numbers[i]} has no counts, only {format_list(texts)}. "
            "If it heads a group, give each row its group's label in a column. If not:"
            + table.options.format_call_adding("skip", table.row_numbers[i])
        )
    table.exclude_rows("no counts", is_empty)
