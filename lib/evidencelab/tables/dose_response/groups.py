"""Split a dose-response table into experiments, and check that no subject is counted twice."""

from itertools import groupby
from typing import NamedTuple

from ..._formatting import format_list, format_literal
from ..._typing import Array
from ..labels import fail_if_labels_missing, find_missing_labels, is_shared_label
from ..options import PLACEHOLDER
from ..table import Column, Table, format_group_names, group_indices_by_label

MAX_GROUPS = 500


class ParsedRows(NamedTuple):
    """Each row's dose, whether that is above zero, and its counts."""

    dose: Array
    is_dosed: Array
    n: Array
    y: Array


def validate_labels(table: Table, is_dosed: Array) -> None:
    """Raise an error for the rows that have no label in a column that makes groups."""
    by, options = table.assignments["by"], table.options
    masks = {column: find_missing_labels(column, is_control=~is_dosed) for column in by}
    incomplete = [column for column in by if masks[column].any()]
    if options.keywords.get("by") is None:
        call = options.format_call_adding("ignore", *incomplete)
    else:
        call = options.format_groups_call([column for column in by if column not in incomplete])
    fail_if_labels_missing(table, masks, f"\nIf {format_list(incomplete)} makes no groups:{call}")


def split_groups(table: Table, is_dosed: Array) -> dict[str, list[int]]:
    """Return each group's row indices. Controls with no group label are added to every group."""
    by, options = table.assignments["by"], table.options
    labels = table.get_row_labels(by)
    indices_by_label = group_indices_by_label(labels)
    groups = {key: rows for key, rows in indices_by_label.items() if is_dosed[rows].any() or not by}
    if len(groups) > MAX_GROUPS:
        problem = f"there are {len(groups):,} groups, and the limit is {MAX_GROUPS}. Choose fewer:"
        raise table.make_error(problem + options.format_groups_call(PLACEHOLDER))
    for column in by:
        if len(rows := table.row_numbers[column.cells == "="]):
            raise table.make_error(
                f"column {format_literal(column)} has a formula that was never calculated in rows "
                f"{format_list(rows)}. Fill those in, or if this column makes no groups:"
                + options.format_groups_call([other for other in by if other != column])
            )
    block_keys = [key for key, _ in groupby(labels)]  # one for each run of equal adjacent labels
    control_keys = [key for key in indices_by_label if key not in groups]
    for key in control_keys:
        matching_groups = [group for group in groups if all(map(_control_applies_to, key, group))]
        # Each group has its own block of these controls, so they may not be shared.
        group_count = len(matching_groups)
        has_block_per_group = (
            group_count > 1
            and block_keys.count(key) == group_count
            and len(block_keys) == 2 * group_count
        )
        if has_block_per_group or not matching_groups:
            rows = table.row_numbers[indices_by_label[key]]
            raise table.make_error(
                f"row {rows[0]} is at dose zero, and its label, {format_list(key)}, "
                "doesn't say whose controls it holds. "
                'Label each, or put shared ones together as "control".\n'
                f"If {format_list(by)} makes no groups:{options.format_groups_call([])}\n"
                f"To leave such rows out:{options.format_call_adding('skip', *rows)}"
            )
        groups |= {
            group: sorted(groups[group] + indices_by_label[key]) for group in matching_groups
        }
    return dict(zip(format_group_names(list(groups)), groups.values(), strict=True))


def _control_applies_to(control_label: str, label: str) -> bool:
    return control_label == label or is_shared_label(control_label)


def fail_if_replicates_repeat(table: Table, parsed: ParsedRows) -> None:
    """Raise TableError if a replicate occurs twice at one dose, which may count subjects twice."""
    doses = parsed.dose.tolist()
    # If each row is one subject, a cage or a tank has several rows.
    roles = ["individual"] if parsed.n.max() == 1 else ["individual", "replicate"]
    id_columns = [
        column
        for column in _get_columns_with_role(table, *roles)
        if column not in table.get_requested_columns("ignore")
    ]
    if table.get_unassigned_columns("date"):
        # With dates, an unrecognised column whose labels each have one dose may identify tanks.
        for column in table.get_unassigned_columns(None):
            label_dose_pairs = set(zip(column.cells, doses, strict=True))
            if len(label_dose_pairs) == len(column.unique_texts):
                id_columns.append(column)
    group_columns = table.get_assigned_columns("by", "run")
    group_columns += _get_columns_with_role(table, "batch", "group")
    id_labels, group_labels = table.get_row_labels(id_columns), table.get_row_labels(group_columns)
    indices_by_key = group_indices_by_label(zip(id_labels, group_labels, doses, strict=True))
    duplicates = [
        indices for (ids, *_), indices in indices_by_key.items() if len(indices) > 1 and any(ids)
    ]
    # Accept a few duplicates as numbering errors, if their counts can't be of the same subjects.
    if len(duplicates) < len(indices_by_key) / 4:
        duplicates = [
            indices
            for indices in duplicates
            if may_be_later_observation(parsed.n, parsed.y, *indices[:2])
        ]
    if duplicates:
        raise table.make_error(
            f"rows {format_list(table.row_numbers[duplicates[0]])} have the same "
            f"{format_list(id_columns)} and dose, so they may count the same animals twice. "
            "Keep one time with where=, or make a group of each with by=. "
            "If they are different animals, type:"
            + table.options.format_call_adding("ignore", *id_columns)
        )


def may_be_later_observation(n: Array, y: Array, first: int, second: int) -> bool:
    """Return whether the counts at index `second` could recount the subjects at index `first`."""
    is_cumulative = n[second] <= n[first] and y[second] >= y[first]
    may_be_survivors = n[second] <= n[first] - y[first]
    return is_cumulative or may_be_survivors


def _get_columns_with_role(table: Table, *roles: str) -> list[Column]:
    return [
        column
        for column in table.unused_columns + table.get_assigned_columns("by")
        if column.role in roles
    ]
