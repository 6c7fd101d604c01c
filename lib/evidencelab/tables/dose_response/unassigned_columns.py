"""Classify each unassigned column as irrelevant, as defining groups, or as ambiguous."""

from collections import Counter
from itertools import pairwise

import numpy as np

from ..._formatting import format_list, format_literal
from .. import cells, columns, headers
from ..errors import TableError
from ..options import PLACEHOLDER
from ..table import Column, Table, group_indices_by_label
from .groups import ParsedRows, may_be_later_observation, validate_labels

# A column with one of these roles is irrelevant, unless its labels recur across doses.
POSSIBLE_LABEL_ROLES = ("dose", "log_dose", "level", "x", "numbering", "individual")


def choose_groups(table: Table, parsed: ParsedRows) -> None:
    """Assign `by` the columns that the caller named, or else those whose labels define groups."""
    options = table.options
    if options.keywords.get("by") is None:
        table.assignments["by"] = [
            c for c in table.get_unassigned_columns() if _defines_groups(table, c, parsed)
        ]
        for column in table.assignments["by"]:
            labels = [label for label in column.unique_texts if not headers.is_control(label)]
            columns.fail_if_labels_similar(table, labels, cells.parse_number)
        ambiguous_columns = [
            c for c in table.get_unassigned_columns() if _is_unexplained(table, c, parsed)
        ]
    else:
        table.assignments["by"] = table.get_requested_columns("by")
        time_columns = filter(_is_time, table.get_unassigned_columns())
        ambiguous_columns = [
            c
            for c in time_columns
            if _varies_within_dose(table, c, parsed) or _recurs_across_doses(c, parsed)
        ]
    validate_labels(table, parsed.is_dosed)
    if ambiguous_columns or (table.assignments["by"] and not options.is_grouped):
        raise _make_pooling_error(table, ambiguous_columns, parsed)
    for column in table.get_unassigned_columns():
        if len(positive_control_rows := table.row_numbers[column.find_matches("positive_control")]):
            raise table.make_error(
                f"row {positive_control_rows[0]} is a positive control, and so not on the curve. "
                f"To leave it out:{options.format_call_adding('skip', *positive_control_rows)}\n"
                f"To keep it:{options.format_call_adding('ignore', column)}"
            )


def _defines_groups(table: Table, column: Column, parsed: ParsedRows) -> bool:
    if column.role == "group":
        return len(set(column.cells[parsed.is_dosed])) > 1
    may_define_groups = column.role == "time" or (
        _may_hold_labels(column, parsed) and not column.is_numeric
    )
    return (
        may_define_groups
        and _recurs_across_doses(column, parsed)
        and not _is_derived_from_counts(table, column, parsed)
    )


def _is_unexplained(table: Table, column: Column, parsed: ParsedRows) -> bool:
    is_row_names = column.header == "column 1" and column.is_numeric  # as R and pandas write
    is_unknown = column.role in (None, "time") and not is_row_names
    recurs = _may_hold_labels(column, parsed) and _recurs_across_doses(column, parsed)
    is_relevant = recurs or (is_unknown and _varies_within_dose(table, column, parsed))
    return is_relevant and not _is_derived_from_counts(table, column, parsed)


def _may_hold_labels(column: Column, parsed: ParsedRows) -> bool:
    """Return whether the column's role allows group labels, which subject IDs do not."""
    is_subject_id = column.role == "individual" and parsed.n.max() == 1
    return column.role in (None, *POSSIBLE_LABEL_ROLES) and not is_subject_id


def _is_time(column: Column) -> bool:
    if column.role == "time" or (column.role is None and headers.mentions_time(column.header)):
        return True
    return all(map(headers.TIME.fullmatch, filter(None, column.unique_texts)))


def _varies_within_dose(table: Table, column: Column, parsed: ParsedRows) -> bool:
    """Return whether two rows with the same group and non-zero dose differ in `column`."""
    group_labels = table.get_row_labels(table.get_assigned_columns("by"))
    keys = zip(group_labels, parsed.dose.tolist(), strict=True)
    rows = zip(keys, column.cells, parsed.is_dosed, strict=True)
    pairs = {(key, cell) for key, cell, is_dosed in rows if is_dosed}
    distinct_keys = {key for key, _ in pairs}
    return len(pairs) > len(distinct_keys)


def _recurs_across_doses(column: Column, parsed: ParsedRows) -> bool:
    """Return whether `column` has several labels, and one occurs at several doses.

    Numbers can recur by chance, so in a numeric column other than a time, every label must recur.
    """
    pairs = zip(column.cells[parsed.is_dosed], parsed.dose[parsed.is_dosed].tolist(), strict=True)
    dose_counts = Counter(label for label, _ in set(pairs))
    spans_doses = [count > 1 for label, count in dose_counts.items() if label]
    requires_all = column.is_numeric and column.role != "time"
    return len(dose_counts) > 1 and (all(spans_doses) if requires_all else any(spans_doses))


def _is_derived_from_counts(table: Table, column: Column, parsed: ParsedRows) -> bool:
    """Return whether `column` is derived from n and y: a count, a proportion or an outcome."""
    _, _, n, y = parsed
    if not column.is_numeric:
        # An outcome column has two labels, in one-to-one correspondence with two values of y / n.
        pairs = set(zip(column.cells, y / n, strict=True))
        return len(pairs) == len(column.unique_texts) == len(set(y / n)) == 2
    values = column.map_cells(lambda text: cells.parse_number(text.rstrip("% ")), float)
    third_outcomes = [
        n - y - other.values for other in table.unused_columns if other.role == "alive"
    ]
    equals_count = [np.array_equal(values, count) for count in (n, y, n - y, *third_outcomes)]
    proportions = [
        (values / scale, numerator / n) for scale in (1, 100) for numerator in (y, n - y)
    ]
    # The tolerance is the error of rounding a proportion to two decimal places.
    return any(equals_count) or any(np.allclose(*pair, rtol=0, atol=0.0051) for pair in proportions)


def _make_pooling_error(
    table: Table, ambiguous_columns: list[Column], parsed: ParsedRows
) -> TableError:
    """Return the error that lists the columns that one curve would pool, with suggested calls."""
    options, group_columns = table.options, table.assignments["by"]
    reported_columns = (
        ambiguous_columns if options.is_grouped else group_columns + ambiguous_columns
    )
    problems = []
    for column in reported_columns:
        description = (
            "splits the rows into groups" if column in group_columns else "differs from row to row"
        )
        examples = format_list(filter(None, column.unique_texts), max_items=4)
        problems.append(f"{format_literal(column)} {description} ({examples})")
    by_argument = [*group_columns, PLACEHOLDER] if ambiguous_columns else None
    groups_call = options.format_groups_call(by_argument)
    lines = [
        f"column {'; column '.join(problems)}. One curve would pool those rows.",
        f"To read each experiment, by a label that its rows share:{groups_call}",
    ]
    time_columns = [
        column
        for column in reported_columns
        if _is_time(column) and _may_be_cumulative(table, column, parsed)
    ]
    if time_columns:
        where_call = options.format_call(
            where={**(options.keywords["where"] or {}), time_columns[0].header: PLACEHOLDER}
        )
        lines.append(
            f"{format_list(time_columns)} may count the same animals again. "
            f"To keep one time:{where_call}"
        )
    if other_columns := [column for column in reported_columns if column not in time_columns]:
        is_only_column = len(reported_columns) == 1 and not ambiguous_columns
        run = other_columns[0] if is_only_column else PLACEHOLDER
        lines.append(f"If they are repeats of one experiment:{options.format_call(run=run)}")
        ignore_call = options.format_call_adding("ignore", *other_columns)
        lines.append(f"If the difference doesn't matter:{ignore_call}")
    return table.make_error("\n".join(lines))


def _may_be_cumulative(table: Table, time_column: Column, parsed: ParsedRows) -> bool:
    """Return whether at least half of the successive times could recount the same subjects."""
    times = time_column.map_cells(
        lambda text: cells.parse_number(headers.extract_time(text) or text) or 0, float
    )
    groups = table.get_row_labels(
        [column for column in table.get_assigned_columns("by") if column is not time_column]
    )
    is_recount = []
    for indices in group_indices_by_label(zip(groups, parsed.dose.tolist(), strict=True)).values():
        _, time_index = np.unique(times[indices], return_inverse=True)
        n, y = (np.bincount(time_index, counts[indices]) for counts in (parsed.n, parsed.y))
        is_recount += [may_be_later_observation(n, y, *pair) for pair in pairwise(range(len(n)))]
    return not is_recount or 2 * sum(is_recount) >= len(is_recount)
