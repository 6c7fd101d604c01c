"""Read a table of trials into four counts for each trial in each analysis."""

import re

import numpy as np

from ..._formatting import format_list
from .. import columns, rows
from ..header_detection import load_table
from ..options import ReadOptions
from ..table import Column, Table
from . import analyses, data_rows
from .analyses import ANALYSIS_ROLES, AnalysisCounts
from .data_rows import ARM_KEYWORDS, COUNT_KEYWORDS


def read_analyses(options: ReadOptions) -> list[AnalysisCounts]:
    """Return the trials of each analysis, or of the whole table if it has no analysis columns."""
    table = load_table(options)
    _assign_requested_columns(table)
    analysis_columns = _assign_analysis_columns(table)
    _assign_name_columns(table)
    _apply_row_filters(table, analysis_columns)
    _assign_count_columns(table)
    _assign_fallback_name_column(table)
    data_rows.exclude_non_data_rows(table)
    return analyses.split_analyses(table)


def _assign_requested_columns(table: Table) -> None:
    columns.assign_requested_columns(table, "trial", "year", *COUNT_KEYWORDS)
    for keyword in COUNT_KEYWORDS:
        if len(assigned := table.get_assigned_columns(keyword)) > 1:
            raise table.make_error(f"{keyword} must name one column, got {format_list(assigned)}.")


def _assign_analysis_columns(table: Table) -> list[Column]:
    """Assign `by`. Return the columns with an analysis role, even if the caller named others."""
    for column in table.get_unassigned_columns("subgroup"):
        column.cells = np.where(column.find_matches("missing"), "", column.cells)
    analysis_columns = [c for role in ANALYSIS_ROLES for c in table.get_unassigned_columns(role)]
    if table.options.keywords.get("by") is None:
        table.assignments["by"] = analysis_columns
    else:
        table.assignments["by"] = table.get_requested_columns("by")
    return analysis_columns


def _assign_name_columns(table: Table) -> None:
    """Assign `trial` and `year`, and fill in the year on a trial's later rows."""
    # Prefer a text column to a serial number as the name, even under "Study (year)".
    for role in "trial", "author", "year":
        text_columns = [c for c in table.get_unassigned_columns(role) if not c.is_numeric]
        columns.assign_column(table, "trial", text_columns)
    candidates = table.get_unassigned_columns("trial") or table.get_unassigned_columns("author")
    columns.assign_column(table, "trial", candidates)
    columns.assign_column(table, "year", table.get_unassigned_columns("year"))
    name_columns = table.get_assigned_columns("trial")[:1]
    for name, year in zip(name_columns, table.get_assigned_columns("year"), strict=False):
        is_second_arm = (name.cells == "") | (name.cells == np.roll(name.cells, 1))
        year.cells = year.get_filled_cells(is_second_arm & (year.cells == ""))


def _apply_row_filters(table: Table, analysis_columns: list[Column]) -> None:
    name_columns = table.get_assigned_columns("trial")[:1]
    candidates = [*table.assignments["by"], *analysis_columns, *name_columns]
    # If there is another analysis column, a blank subgroup means that the analysis has none.
    label_columns = [c for c in candidates if c.role != "subgroup" or analysis_columns == [c]]
    rows.apply_row_filters(table, label_columns, data_rows.find_rows_with_counts(table))


def _assign_count_columns(table: Table) -> None:
    has_swapped_arms = any(
        column.role in other_arm
        for arm, other_arm in (ARM_KEYWORDS, ARM_KEYWORDS[::-1])
        for column in table.get_assigned_columns(*arm)
    )
    if has_swapped_arms:  # the other count columns may be swapped too, so discard their roles
        for column in table.get_unassigned_columns(*COUNT_KEYWORDS):
            column.role = None
    for events, size, _ in ARM_KEYWORDS:  # in Cochrane's n/N, lowercase n is the event count
        sizes = table.get_unassigned_columns(size)
        lowercase_n = [column for column in sizes if re.search(r"\bn\b", column.header)]
        if any(re.search(r"\bN\b", column.header) for column in sizes):
            columns.assign_column(table, events, lowercase_n)
    missing = [key for arm in ARM_KEYWORDS for key in columns.assign_count_columns(table, arm)]
    if missing:
        advice = "A trial takes one row. For those without the event, use non_events_. "
        raise columns.make_missing_columns_error(table, missing, advice)


def _assign_fallback_name_column(table: Table) -> None:
    """If `trial` is unassigned, use an unrecognised text column, preferably with unique values."""
    text_columns = [c for c in table.get_unassigned_columns(None) if not c.is_numeric]
    unique_columns = [c for c in text_columns if len(c.unique_texts) == len(table.row_numbers)]
    columns.assign_column(table, "trial", unique_columns[:1] or text_columns)
