"""Exclude the rows of a table of trials that are not trials with counts."""

import numpy as np

from ..._typing import Array
from .. import cells, numbers, rows, totals
from ..table import Column, Table, group_indices_by_label, stack_values

ARM_KEYWORDS = [
    (f"events_{arm}", f"n_{arm}", f"non_events_{arm}") for arm in ("treated", "control")
]
COUNT_KEYWORDS = [keyword for count_keywords in ARM_KEYWORDS for keyword in count_keywords]


def find_rows_with_counts(table: Table) -> Array:
    """Return the numbers of the rows that have a count and are not marked as a total or a mean."""
    has_count = np.zeros(len(table.row_numbers), bool)
    assigned_columns = table.get_assigned_columns(*COUNT_KEYWORDS)
    for column in assigned_columns + table.get_unassigned_columns(*COUNT_KEYWORDS):
        has_count |= column.map_cells(cells.resembles_count)
    summary_labels = totals.get_summary_labels(table, table.get_assigned_columns("trial"))
    return table.row_numbers[has_count & (summary_labels == "")]


def exclude_non_data_rows(table: Table) -> None:
    """Exclude continuous outcomes, rows with no counts, and labelled totals."""
    count_columns = table.get_assigned_columns(*COUNT_KEYWORDS)
    numbers.resolve_decimal_mark(table, [], count_columns)
    for column in table.get_assigned_columns("events_treated", "events_control"):
        for row in table.row_numbers[rows.find_merged_rows(table, column)]:
            raise table.make_error(
                f"row {row} shares an arm with the row above. Add them into one row."
            )
    if table.get_unassigned_columns("measure", "estimate", "error"):
        table.exclude_rows("means, and not counts", _find_continuous_outcome_rows(table))
    is_empty = rows.find_rows_without_counts(table, count_columns)
    has_one_text = np.array(
        [len(set(row) - {""}) == 1 for row in table.get_row_labels(table.columns)]
    )
    # Unless the first block has a heading, a lone text is a trial's name.
    has_first_heading = has_one_text[0] or bool(table.rows_above_header)
    rows.exclude_empty_rows(table, is_empty, may_be_heading=has_one_text & has_first_heading)
    if table.options.keywords["totals"] is None:
        _exclude_labelled_totals(table)


def _find_continuous_outcome_rows(table: Table) -> Array:
    """Return a mask of the rows with no events that have means, or whose analysis has estimates."""
    events = table.get_assigned_columns(
        *(keyword for keyword in COUNT_KEYWORDS if "events" in keyword)
    )
    has_events = _find_nonzero_rows(table, events)
    estimates = table.get_unassigned_columns("estimate") or table.get_unassigned_columns("error")
    has_estimate = _find_nonzero_rows(table, table.get_unassigned_columns("measure") + estimates)
    is_continuous = _find_nonzero_rows(table, table.get_unassigned_columns("measure")) & ~has_events
    for indices in group_indices_by_label(table.get_row_labels(table.assignments["by"])).values():
        if not has_events[indices].any():
            is_continuous[indices] = has_estimate[indices].any()
    return is_continuous


def _find_nonzero_rows(table: Table, columns: list[Column]) -> Array:
    all_false = np.zeros(len(table.row_numbers), bool)
    return np.any([all_false, *(np.abs(column.values) > 0 for column in columns)], axis=0)


def _exclude_labelled_totals(table: Table) -> None:
    labels = totals.get_summary_labels(table, table.get_assigned_columns("trial"))
    # Give each summary row a unique label, so that none is taken for a group's name.
    for column in table.get_unassigned_columns("summary"):
        labels = np.where(column.cells == "", labels, table.row_numbers.astype(str))
    totals.exclude_verified_summaries(table, table.get_assigned_columns(*COUNT_KEYWORDS), labels)


def exclude_unlabelled_totals(analysis: Table) -> None:
    """Exclude each row that is the sum of three or more adjacent rows.

    Two rows may sum to a third by chance, so that case raises TableError.
    """
    counts = stack_values(analysis.get_assigned_columns(*COUNT_KEYWORDS))
    first, last = totals.find_summed_ranges(counts)
    # The number of rows that each row sums, or 0 if one of its counts is NaN.
    term_counts = (last - first + 1) * ~np.isnan(counts).any(axis=1)
    if np.any(term_counts == 2):
        ambiguous_indices = np.flatnonzero(term_counts == 2)[:1]
        raise totals.make_ambiguous_total_error(
            analysis, ambiguous_indices, "adds up the rows beside it"
        )
    analysis.exclude_rows("totals", term_counts > 2)
