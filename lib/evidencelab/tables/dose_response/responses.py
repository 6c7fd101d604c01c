"""Find and parse a dose-response table's counts: the group sizes and the responses."""

import re
from functools import partial
from numbers import Real

import numpy as np

from ..._formatting import format_list, format_literal
from ..._typing import Array
from ..._validation import MAX_COUNT, validate_int
from .. import columns, headers, numbers, rows
from ..options import PLACEHOLDER
from ..table import Column, Table, group_indices_by_label, stack_values

COUNT_KEYWORDS = ("y", "n", "alive")


def assign_size(table: Table) -> None:
    """Apply the option `n`, which is either one size for every group or the names of columns."""
    if isinstance(size := table.options.keywords["n"], Real):
        table.fixed_size = validate_int("n", size, 1, MAX_COUNT)
    else:
        columns.assign_requested_columns(table, "n")


def choose_columns(table: Table, dose: Column | None) -> list[str]:
    """Assign the count columns. Return the keywords that are still missing."""
    if not table.get_unassigned_columns("y"):
        outcome_columns = [
            c
            for c in table.get_unassigned_columns()
            if all(headers.matches_vocabulary(text, "vital_status") for text in c.cells)
        ]
        columns.assign_column(table, "y", outcome_columns)
    if "n" in columns.assign_count_columns(table, COUNT_KEYWORDS, _suggest_replicates_call(table)):
        # "No." may number the rows, but not if it is constant.
        columns.assign_column(
            table,
            "n",
            [c for c in table.get_unassigned_columns("numbering") if len(c.unique_texts) == 1],
        )
    for column in table.get_assigned_columns("y", "alive"):
        if not np.any(column.values > 1):
            encode_outcome = partial(
                _encode_outcome, is_survival_column=column in table.get_assigned_columns("alive")
            )
            column.cells = column.map_cells(encode_outcome, object)
    missing = columns.assign_count_columns(table, COUNT_KEYWORDS)
    if missing == ["n"] and dose and _has_binary_responses(table, dose):
        table.fixed_size = 1
        return []
    return missing


def _suggest_replicates_call(table: Table) -> str:
    """Return advice to read columns such as "dead 1" and "dead 2" together, or "" if none exist."""
    counts = list(filter(columns.may_hold_counts, table.get_unassigned_columns("y")))
    sizes = table.get_unassigned_columns("n")
    is_numbered = all(re.findall(r"\d+", c.header) == [str(i)] for i, c in enumerate(counts, 1))
    is_timed = any(headers.extract_time(column.header) for column in counts)
    if len(counts) < 2 or not is_numbered or is_timed or table.get_unassigned_columns("dose"):
        return ""
    n = table.options.keywords["n"] or (sizes if len(sizes) == len(counts) else None)
    call = table.options.format_call(y=counts, n=n)
    return f"\nOr, if they are replicates of one experiment, read them all:{call}"


def _encode_outcome(text: str, is_survival_column: bool) -> str:
    """Convert a word such as "yes" or "dead" to "1" or "0". Return other text unchanged."""
    # "dead" matches "yes" and "alive" matches "no", so a survival column inverts those words.
    is_inverted = is_survival_column and headers.matches_vocabulary(text, "vital_status")
    if headers.matches_vocabulary(text, "yes"):
        return "0" if is_inverted else "1"
    if headers.matches_vocabulary(text, "no"):
        return "1" if is_inverted else "0"
    return text


def _has_binary_responses(table: Table, dose: Column) -> bool:
    """Return whether every response is 0 or 1 and a dose repeats, as with one row per subject."""
    is_summary = dose.find_matches("summary")
    responses = stack_values(table.get_assigned_columns("y", "alive"))[~is_summary]
    return not np.any(responses > 1) and len(dose.unique_texts) < len(table.row_numbers)


def read_responses(table: Table, dose: Column) -> tuple[Array, Array]:
    """Return the validated n and y, each with shape (rows, replicates)."""
    counts = table.get_assigned_columns("y") or table.get_assigned_columns("alive")
    if any(
        len(table.get_assigned_columns(keyword)) not in (0, 1, len(counts))
        for keyword in COUNT_KEYWORDS
    ):
        raise table.make_error(
            f"n, y and alive must each name 1 or {len(counts)} columns, got "
            f"{format_list(table.get_assigned_columns(*COUNT_KEYWORDS))}."
        )
    if len({headers.extract_time(column.header) for column in counts}) > 1:
        raise table.make_error(
            f"{format_list(counts)} count the same animals at different times. Choose one."
        )
    n, y = numbers.read_counts(table, COUNT_KEYWORDS)
    numbers.fail_if_row_errors(table)
    if "n" not in table.assignments and not table.fixed_size:
        _fail_if_outcomes_incomplete(table, n[:, 0])
    if "y" in table.assignments and not table.options.get_list("n"):
        _fail_if_counts_ambiguous(table, n)
        for column in table.get_assigned_columns("n"):
            _fail_if_sizes_ambiguous(table, column, y, dose)
    return n, y


def _fail_if_counts_ambiguous(table: Table, n: Array) -> None:
    """Raise TableError if the column for y may hold outcome codes or percentages."""
    y_column = table.assignments["y"][0]
    if n.max() == 1 and (frequency_columns := table.get_unassigned_columns("frequency")):
        raise table.make_error(
            f"column {format_literal(y_column)} names an outcome, and "
            f"{format_list(frequency_columns)} says how many had it. "
            "Give each dose one row, with a column for each outcome."
        )
    is_ambiguous = headers.matches_vocabulary(
        headers.TIME.sub("", y_column.header), "count_or_proportion"
    )
    if (
        is_ambiguous
        and not table.get_requested_columns("y")
        and y_column.values.max() <= 100 < n.min()
    ):
        raise table.make_error(
            f"column {format_literal(y_column)} never passes 100, so it could hold percentages. "
            f"Convert them, or if they are counts, type:{table.options.format_call(y=y_column)}"
        )


def _fail_if_sizes_ambiguous(table: Table, size_column: Column, y: Array, dose: Column) -> None:
    """Raise TableError if the column for n may not be the size of the group in its row."""
    n, format_call = size_column.values, table.options.format_call
    if y.any() and n.max() > 1 and _has_binary_responses(table, dose):
        # n may be a subject's ID, an outcome's frequency, or the number of rows at the dose.
        sizes_by_dose = [
            n[indices].clip(1) for indices in group_indices_by_label(dose.cells).values()
        ]
        is_ambiguous = any(
            np.ptp(sizes) > 0 or len(sizes) % sizes[0] == 0 for sizes in sizes_by_dose
        )
        if is_ambiguous or table.get_unassigned_columns("individual"):
            raise table.make_error(
                f"column {format_list(table.assignments['y'])} names an outcome, yes or no. "
                f"If a row is one subject, type:{format_call(n=1)}\n"
                f"If it is a group of that size:{format_call(n=size_column)}\n"
                f"If {format_literal(size_column)} counts those with the row's outcome, "
                "give each dose one row, and each outcome a column."
            )
    # A size shared by several counts is per replicate only if their sum exceeds it somewhere.
    size_cell_ids = np.cumsum(~rows.find_merged_rows(table, size_column))
    summed_y = np.bincount(size_cell_ids, y.sum(axis=1))[size_cell_ids]
    has_shared_sizes = y.size > len(set(size_cell_ids))
    if has_shared_sizes and np.all(summed_y <= n):
        raise table.make_error(
            f"column {format_literal(size_column)} may add up the replicates' sizes. "
            "If so, give the size of one, as in n=20. "
            f"If each has that size, type:{format_call(n=size_column)}"
        )


def _fail_if_outcomes_incomplete(table: Table, n: Array) -> None:
    """Raise TableError if y + alive may not be n, because of a third outcome or different times."""
    count_columns = table.get_assigned_columns("y", "alive")
    times = {headers.extract_time(column.header) for column in count_columns}
    if len(times - {""}) > 1 or "0" in times:
        raise table.make_error(
            f"{format_list(count_columns)} are at different times. Give the size with n=."
        )
    for column in table.get_unassigned_columns():
        makes_sizes_equal = len(n) > 2 and np.ptp(n) > 0 and np.ptp(n + column.values) == 0
        if makes_sizes_equal or column.role == "other_outcome":
            raise table.make_error(
                f"column {format_literal(column)} may count a third outcome. "
                f"To include it, give the group's size:{table.options.format_call(n=PLACEHOLDER)}\n"
                f"To leave it out:{table.options.format_call_adding('ignore', column)}"
            )
