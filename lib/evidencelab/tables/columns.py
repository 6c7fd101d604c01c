"""Assign columns to keywords, from the caller's options or else from the headers."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from .._formatting import format_list, format_literal
from . import cells, headers
from .errors import TableError
from .options import PLACEHOLDER
from .table import Column, Table, group_indices_by_label

type CountKeywords = tuple[str, str, str]  # for the events, the group size and the non-events


def assign_requested_columns(table: Table, *keywords: str) -> None:
    """Assign each keyword the columns that the caller named. Call this before matching headers."""
    for keyword in keywords:
        for column in table.get_requested_columns(keyword):
            if column in table.get_assigned_columns(*table.assignments):
                raise table.make_error(
                    f"column {format_literal(column)} is named twice. Use it once."
                )
            table.assignments.setdefault(keyword, []).append(column)


def assign_column(
    table: Table, keyword: str, candidates: Sequence[Column], advice: str = ""
) -> None:
    """Assign the only candidate to an unassigned keyword. Raise TableError if there are several."""
    if keyword in table.assignments or not candidates:
        return
    if len(candidates) > 1:
        problem = f"the columns {format_list(candidates)} could each be {keyword}. Choose one:"
        raise table.make_error(
            problem + table.options.format_call(**{keyword: PLACEHOLDER}) + advice
        )
    table.assignments[keyword] = list(candidates)


def assign_count_columns(
    table: Table, count_keywords: CountKeywords, advice: str = ""
) -> list[str]:
    """Assign two of the three counts, which determine the third. Return the missing keywords."""
    events, size, non_events = count_keywords
    for column in table.get_assigned_columns(size):
        if column.role == non_events and not headers.extract_time(column.header):
            problem = f"column {format_literal(column)} counts only those without the event. Type:"
            raise table.make_error(
                problem + table.options.format_call(**{size: None, non_events: column})
            )

    def get_missing_keywords() -> list[str]:
        assigned = [*table.assignments, size] if table.fixed_size else table.assignments
        return [keyword for keyword in count_keywords if keyword not in assigned]

    for keyword in count_keywords:
        # A non-events column may be the complement of an unassigned events column instead.
        has_other_events = keyword == non_events and any(
            map(may_hold_counts, table.get_unassigned_columns(events))
        )
        missing = get_missing_keywords()
        if keyword in missing and len(missing) > 1 and not has_other_events:
            candidates = table.get_unassigned_columns(keyword)
            assign_column(
                table, keyword, list(filter(may_hold_counts, candidates)) or candidates, advice
            )
    for column in table.get_assigned_columns(*count_keywords):
        if headers.is_proportion(column.header):
            raise table.make_error(
                f"column {format_literal(column)} holds percentages or proportions. Counts and "
                "group sizes are needed: 50% of 4 says far less than 50% of 400."
            )
    # Two counts determine the third, so one unassigned keyword is not reported.
    missing = get_missing_keywords()
    return missing[1:] if non_events in table.assignments else missing[:-1]


def may_hold_counts(column: Column) -> bool:
    return column.is_numeric and not headers.is_proportion(column.header)


def make_missing_columns_error(table: Table, missing: Sequence[str], advice: str) -> TableError:
    """Return the error for the keywords in `missing`, which have no column."""
    # A name or a dilution may hold a slash.
    label_columns = table.get_assigned_columns("trial", "dose")
    for column in table.columns:
        if column not in label_columns and cells.FRACTION.fullmatch(column.cells[0]):
            return table.make_error(
                f"column {format_literal(column)} holds two numbers. Give each a column."
            )
    return table.make_error(
        f"there is no column for {' or '.join(missing)}. The headers are "
        f"{format_list(table.columns, 60)}. {advice}Put the right ones in the blanks:"
        + table.options.format_call(**dict.fromkeys(missing, PLACEHOLDER))
    )


def fail_if_labels_similar(
    table: Table, labels: Sequence[str], key: Callable[[str], Any] = lambda label: None
) -> None:
    """Raise TableError for labels that differ only in case or a final full stop.

    They may be a typing error ("Kis" and "KIS.") or distinct groups ("Rr" and "rr"). Labels for
    which `key` returns the same truthy value are also similar.
    """
    normalised = (key(label) or re.sub(r"\.(?=,|$)", "", label.casefold()) for label in labels)
    for indices in group_indices_by_label(normalised).values():
        if len(indices) > 1:
            raise table.make_error(
                f"there are the labels {format_list(labels[i] for i in indices)}. "
                "Spell them alike, or if they are different groups, type:"
                + table.options.format_groups_call(table.assignments["by"])
            )
