"""Detect rows that are totals or averages. A label marks a candidate, and its counts verify it."""

from collections.abc import Sequence

import numpy as np

from .._typing import Array
from . import headers
from .errors import TableError
from .table import Column, Table, stack_values

MAX_AVERAGED_ROWS = 50


def get_summary_labels(table: Table, label_columns: Sequence[Column]) -> Array:
    """Return each row's first label that denotes a total or an average, or "" if it has none."""
    labels = np.full(len(table.row_numbers), "", object)
    for column in reversed(label_columns):
        labels = np.where(column.find_matches("summary"), column.cells, labels)
    return labels


def find_summed_ranges(counts: Array) -> tuple[Array, Array]:
    """Return, for each row, the first and last index of the adjacent rows that sum to it.

    Both are -1 if there are no such rows. A row's NaN counts are left out of the comparison.
    """
    indices = np.arange(len(counts))
    first, last = np.full((2, len(counts)), -1)
    complete_counts = np.where(np.isnan(counts).any(axis=1, keepdims=True), 0, counts)
    # cumulative[i] is the sum of the complete rows before index i.
    cumulative = np.vstack([0 * complete_counts[0], complete_counts.cumsum(axis=0)])
    # Search above each row (sign -1), then below it (+1). `boundary` indexes `cumulative` at the
    # end of the range that adjoins the row, and `other_boundary` at the opposite end.
    for sign, boundary in (-1, indices), (1, indices + 1):
        target = cumulative[boundary] + sign * counts
        for column, column_target in zip(cumulative.T, target.T, strict=True):
            other_boundary = np.searchsorted(column, column_target).clip(0, len(counts))
            has_mismatch = np.any(np.abs(cumulative[other_boundary] - target) > 0, axis=1)
            is_match = ~has_mismatch & (other_boundary != boundary)
            first[is_match] = np.minimum(boundary, other_boundary)[is_match]
            last[is_match] = np.maximum(boundary, other_boundary)[is_match] - 1
    return first, last


def exclude_verified_summaries(
    table: Table, count_columns: Sequence[Column], labels: Array
) -> None:
    """Exclude each row with a label from `get_summary_labels`, if its counts verify the label."""
    if not any(labels):
        return
    counts, data_indices = stack_values(count_columns), np.flatnonzero(labels == "")
    first, last = find_summed_ranges(counts)
    is_total, is_average = np.zeros((2, len(labels)), bool)
    for i in np.flatnonzero(labels):
        if headers.matches_vocabulary(labels[i], "average"):
            indices_above = data_indices[: np.searchsorted(data_indices, i)]
            nearest_indices = indices_above[::-1][:MAX_AVERAGED_ROWS]
            is_average[i] = _is_average(counts[i], counts[nearest_indices])
        else:
            # A label that is repeated on an adjacent row may be a group's name.
            is_isolated = np.sum(labels[max(0, i - 1) : i + 2] == labels[i]) == 1
            sums_several_rows = last[i] > first[i]
            has_summed_range = first[i] >= 0
            is_total[i] = sums_several_rows or (has_summed_range and is_isolated)
    for reason, is_verified in ("totals", is_total), ("averages", is_average):
        if is_verified.any():  # recurse: a grand total may now be adjacent to its terms
            table.exclude_rows(reason, is_verified)
            return exclude_verified_summaries(table, count_columns, labels[~is_verified])
    _fail_if_summary_unverified(table, counts, labels)


def make_ambiguous_total_error(table: Table, selection: Array, reason: str) -> TableError:
    """Return the error for rows that may be totals. `selection` is a mask or an index array."""
    row_numbers = table.row_numbers[selection]
    verified_rows = sorted(
        row
        for row, exclusion_reason in table.excluded_rows.items()
        if exclusion_reason in ("totals", "averages")
    )
    return table.make_error(
        f"row {row_numbers[0]} may be a total or a mean: it {reason}. To leave it out, type:"
        f"{table.options.format_call_adding('skip', *row_numbers)}\n"
        f"To keep it:{table.options.format_call(totals=verified_rows)}"
    )


def _is_average(row: Array, rows_above: Array) -> bool:
    """Return whether `row` is the rounded mean, sd or standard error of the nearest rows above."""
    # The rounding error: to one decimal place for a fractional value, or else to an integer.
    tolerance = np.where(row % 1, 0.0501, 0.501)
    for count in range(2, len(rows_above) + 1):
        mean, sd = rows_above[:count].mean(axis=0), rows_above[:count].std(axis=0, ddof=1)
        for summary in mean, sd, sd / count**0.5:
            if not np.any(np.abs(row - summary) > tolerance):
                return True
    return False


def _fail_if_summary_unverified(table: Table, counts: Array, labels: Array) -> None:
    """Raise TableError for an unverified summary row whose size is plausible for a summary.

    Such a row may be a summary with a typing error. Any other unverified row is treated as data.
    """
    sizes = np.nan_to_num(counts).max(axis=1)
    for i in np.flatnonzero(labels):
        for neighbour_sizes in sizes[max(0, i - 2) : i], sizes[i + 1 : i + 3]:
            is_plausible = (
                neighbour_sizes == sizes[i]
                if headers.matches_vocabulary(labels[i], "average")
                else neighbour_sizes < sizes[i]
            )
            if is_plausible.sum() == 2:
                raise make_ambiguous_total_error(
                    table, labels == labels[i], "says so, but doesn't add up"
                )
