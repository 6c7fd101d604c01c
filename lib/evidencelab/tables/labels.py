"""Blank labels: filled down where each label is written once above its block, or else an error."""

from collections.abc import Mapping

import numpy as np

from .._formatting import format_list, format_literal
from .._typing import Array
from . import headers
from .numbers import MAX_LISTED_ROWS
from .table import Column, Table


def fill_down(table: Table, column: Column, is_control: Array) -> None:
    """Fill a column's blanks from above, if each of its labels is written once, above its block.

    Unlabelled controls may precede the first label, unless other controls are unlabelled too.
    """
    is_blank = column.cells == ""
    if is_blank.all() or not is_blank.any():
        return
    is_leading = np.logical_and.accumulate(is_blank)
    is_unlabelled_control = is_blank & is_control
    if is_leading.any() and not np.array_equal(is_leading, is_unlabelled_control):
        return
    starts = _find_block_starts(column)
    is_unique = len(set(column.cells[starts])) == len(starts)
    # A repeated label with no blank below it labels a single row, and not a block.
    has_only_blocks = np.append(is_blank, False)[starts + 1].all()
    if is_unique or (has_only_blocks and is_written_once_per_block(table, column)):
        column.cells = column.get_filled_cells(is_blank)


def is_written_once_per_block(table: Table, column: Column) -> bool:
    """Return whether no label repeats within a block of the enclosing columns.

    A column encloses this one if it changes only where a label is written, as a compound does for
    the strains that are listed under it. A label never repeats the one just before it.
    """
    is_blank, starts = column.cells == "", _find_block_starts(column)
    is_below_label = is_blank & np.logical_or.accumulate(~is_blank)
    filled_columns = [other.get_filled_cells(other.cells == "") for other in table.columns]
    # The columns whose value equals the previous row's wherever this column continues a block.
    enclosing_columns = [
        cells for cells in filled_columns if np.all((cells == np.roll(cells, 1))[is_below_label])
    ]
    labels = column.cells[starts]
    keys = set(zip(labels, *(cells[starts] for cells in enclosing_columns), strict=True))
    return len(keys) == len(starts) and bool(np.all(labels[1:] != labels[:-1]))


def _find_block_starts(column: Column) -> Array:
    """Return the indices of the labels, except for a "Total" or a "Mean" that ends a block."""
    is_blank = column.cells == ""
    is_summary = column.find_matches("summary")
    is_next_different = ~is_blank[1:] & (column.cells[1:] != column.cells[:-1])
    precedes_other_label = np.append(is_next_different, True)
    may_precede_summary = (is_blank | is_summary) & precedes_other_label
    ends_block = is_summary & precedes_other_label & np.append(False, may_precede_summary[:-1])
    return np.flatnonzero(~is_blank & ~ends_block)


def is_shared_label(label: str) -> bool:
    """Return whether a row of controls with this label may be shared by every group."""
    return not label or headers.is_control(label)


def find_missing_labels(column: Column, is_control: Array) -> Array:
    """Return a mask of the rows that lack a label. Controls need one only if others have one."""
    has_labelled_controls = np.any(is_control & ~column.map_cells(is_shared_label))
    return (column.cells == "") & (~is_control | has_labelled_controls)


def fail_if_labels_missing(table: Table, masks: Mapping[Column, Array], advice: str = "") -> None:
    """Raise one error that names every row in each column's mask of missing labels."""
    problems = [
        f"column {format_literal(column)} has no label in row{'s' * int(mask.sum() > 1)} "
        + format_list(table.row_numbers[mask], MAX_LISTED_ROWS)
        for column, mask in masks.items()
        if mask.any()
    ]
    if problems:
        row_numbers = table.row_numbers[np.any(list(masks.values()), axis=0)]
        raise table.make_error(
            f"{'; '.join(problems)}. A blank is filled down only where each label is written once, "
            "above its block.\nFill in the labels, or leave those rows out:"
            f"{table.options.format_call_adding('skip', *row_numbers[:MAX_LISTED_ROWS])}{advice}"
        )
