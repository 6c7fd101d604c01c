"""Exclude the rows of a dose-response table that are not data."""

import numpy as np

from ..._typing import Array
from .. import cells, headers, labels, numbers, rows, totals
from ..table import Column, Table, stack_values
from .responses import COUNT_KEYWORDS


def apply_row_filters(table: Table, dose: Column | None) -> None:
    """Fill down doses and labels, and apply `skip`, `totals` and `where`."""
    control_row_numbers, data_row_numbers = [], np.array([], int)
    if dose:
        _fill_down_doses(table, dose)
        is_zero = (dose.values == 0) & ("dose" in table.assignments)
        control_row_numbers = table.row_numbers[
            is_zero | dose.map_cells(headers.is_control)
        ].tolist()
        data_row_numbers = table.row_numbers[
            dose.map_cells(cells.is_numeric) | dose.map_cells(headers.is_control)
        ]
    label_columns = [
        column for column in table.unused_columns if column.role not in (*COUNT_KEYWORDS, "note")
    ]
    rows.apply_row_filters(table, label_columns, data_row_numbers, control_row_numbers)


def _fill_down_doses(table: Table, dose: Column) -> None:
    """Fill down doses that are written only on their first replicate, as replicate labels show."""
    replicate_labels = table.get_row_labels(table.get_unassigned_columns("replicate", "individual"))
    is_continuation = (dose.cells == "") & [any(label) for label in replicate_labels]
    first_labels = [replicate_labels[i] for i in np.flatnonzero(dose.cells)]
    continuation_labels = [replicate_labels[i] for i in np.flatnonzero(is_continuation)]
    has_enough_continuations = 2 * len(continuation_labels) > len(first_labels)
    has_replicate_blocks = has_enough_continuations and set(first_labels).isdisjoint(
        continuation_labels
    )
    if has_replicate_blocks and labels.is_written_once_per_block(table, dose):
        dose.cells = dose.get_filled_cells(is_continuation)


def exclude_non_data_rows(table: Table, dose: Column) -> None:
    """Exclude merged rows, rows with no counts, totals and averages."""
    count_columns = table.get_assigned_columns(*COUNT_KEYWORDS)
    numbers.resolve_decimal_mark(table, [dose], count_columns)
    table.exclude_rows("merged with the row above", rows.find_merged_rows(table, count_columns[0]))

    summary_labels = totals.get_summary_labels(
        table, [dose, *(c for c in table.get_unassigned_columns() if c.role != "note")]
    )
    is_empty = rows.find_rows_without_counts(table, count_columns)
    _, units = dose.map_cells(cells.split_unit, object).T
    has_dose = dose.map_cells(cells.is_numeric) & np.isin(units, list(set(units[~is_empty])))
    has_dose |= dose.map_cells(headers.is_control)
    if len(count_columns) == 1:  # beside a dose, a blank or a word may then mean a survivor
        is_empty &= ~has_dose | count_columns[0].find_matches("missing")
    # A longer label, such as "Total copper", may be a group's heading.
    is_one_word = np.array([len(label.split()) == 1 for label in summary_labels])
    rows.exclude_empty_rows(table, is_empty, may_be_heading=~has_dose & ~is_one_word)

    if table.options.keywords["totals"] is None:
        _exclude_totals(table, dose, count_columns, summary_labels[~is_empty])


def _exclude_totals(
    table: Table, dose: Column, count_columns: list[Column], summary_labels: Array
) -> None:
    if len(count_columns) == 1:  # one column often sums by chance, so require a label
        return totals.exclude_verified_summaries(table, count_columns, summary_labels)
    is_replicate_total = _find_replicate_totals(table, dose, count_columns, summary_labels)
    table.exclude_rows("totals", is_replicate_total)
    totals.exclude_verified_summaries(table, count_columns, summary_labels[~is_replicate_total])
    _exclude_unlabelled_totals(table, dose, count_columns)


def _find_replicate_totals(
    table: Table, dose: Column, count_columns: list[Column], summary_labels: Array
) -> Array:
    """Return a mask of the labelled rows that sum others at their dose, adjacent or not."""
    order = np.argsort(dose.cells, kind="stable")
    first, last = totals.find_summed_ranges(stack_values(count_columns)[order])
    doses = dose.cells[order]
    is_sum_in_sorted_order = (last > first) & (doses[first] == doses) & (doses[last] == doses)
    is_sum = is_sum_in_sorted_order[np.argsort(order)]
    is_unlabelled_sum = is_sum & (summary_labels == "")
    summed_dose_count = len(set(dose.cells[is_unlabelled_sum]))
    if summed_dose_count > max(1, len(dose.unique_texts) / 2):
        raise totals.make_ambiguous_total_error(
            table, is_unlabelled_sum, "adds up the others at its dose"
        )
    return is_sum & ~is_unlabelled_sum


def _exclude_unlabelled_totals(table: Table, dose: Column, count_columns: list[Column]) -> None:
    """Exclude rows that sum their neighbours and have no dose. A dosed row may sum by chance."""
    counts, doses = stack_values(count_columns), dose.values
    first, last = totals.find_summed_ranges(counts)
    is_sum = (last > first) & np.all(counts > 0, axis=1)
    for i in np.flatnonzero(is_sum & (doses > 0)):  # controls are often a double-sized group
        summed_doses = doses[first[i] : last[i] + 1]
        is_dose_sum_or_mean = np.isclose(doses[i], [summed_doses.sum(), summed_doses.mean()]).any()
        if len(summed_doses) > 2 or is_dose_sum_or_mean:
            raise totals.make_ambiguous_total_error(
                table, np.array([i]), "adds up the rows beside it"
            )
    has_dose = dose.map_cells(cells.is_numeric) | dose.map_cells(headers.is_control)
    table.exclude_rows("totals", is_sum & ~has_dose)
