"""Find and parse the dose column, with its unit and whether it holds logs."""

import math
import re

import numpy as np

from ..._formatting import format_list, format_literal
from ..._typing import Array
from .. import cells, columns, headers, numbers
from ..table import Column, Table

LOG_BASES = {"10": 10, "2": 2, "e": math.e, "ln": math.e}
LOG_BASE = re.compile(
    r"(?<![a-z])(?:(?:log|lg)[ _]?(10|2|e(?![a-z]))(?!\d)|(ln)|(10)\^\(?-?[xn])", re.I
)
POWER_OF_TEN = re.compile(r"10\^\(?-?[xn]\b", re.IGNORECASE)
MINUS_LOG = re.compile(r"((^|[(\[]) ?- ?| -)(log|ln|lg)|10\^\(?-[xn]\b", re.IGNORECASE)


def choose_column(table: Table) -> Column | None:
    """Assign and return the column for `dose` or `log_dose`. Return None if there is none."""
    if not table.get_assigned_columns("dose", "log_dose"):
        _assign_by_header(table)
    if len(assigned := table.get_assigned_columns("dose", "log_dose")) > 1:
        raise table.make_error(
            f"dose and log_dose must name one column between them, got {format_list(assigned)}."
        )
    for column in table.get_assigned_columns("dose"):
        if column.role == "log_dose" or _mentions_log(_parse_unit(column)):
            table.assignments["log_dose"] = table.assignments.pop("dose")
        elif _mentions_log(column.header):
            problem = (
                f"column {format_literal(column)} may hold logs. If not, rename it. If so, type:"
            )
            raise table.make_error(problem + table.options.format_call(dose=None, log_dose=column))
    for column in assigned:
        if MINUS_LOG.search(column.header) and not table.get_requested_columns("log_dose"):
            raise table.make_error(
                f"column {format_literal(column)} holds minus the log dose. Change its sign."
            )
    return next(iter(assigned), None)


def _mentions_log(text: str) -> bool:
    """Return whether `text` denotes a log, as "logCFU" and "10^x" do and "LN-229" does not."""
    words = re.findall(r"[^\W_]+(?:-\d+)?", text)
    has_log_word = any(headers.matches_vocabulary(word, "log") for word in words)
    return has_log_word or bool(POWER_OF_TEN.search(text))


def _assign_by_header(table: Table) -> None:
    dose_columns = table.get_unassigned_columns("dose")
    level_columns = table.get_unassigned_columns("level")
    candidates = dose_columns + [column for column in level_columns if _parse_unit(column)]
    # A dose column with no unit may be a rank, beside a header such as "mg/kg".
    if candidates and not _parse_unit(candidates[0]):
        candidates += [
            column
            for column in table.get_unassigned_columns(None)
            if _is_only_a_unit(column.header)
        ]
    columns.assign_column(table, "dose", candidates)
    if not candidates:
        negative_x_columns = [
            column for column in table.get_unassigned_columns("x") if np.any(column.values < 0)
        ]
        columns.assign_column(
            table, "log_dose", table.get_unassigned_columns("log_dose") + negative_x_columns
        )


def _is_only_a_unit(header: str) -> bool:
    is_unit = headers.matches_vocabulary(header.partition("/")[0], "unit")
    return is_unit and len(header) > 1 and not headers.is_proportion(header)


def read_doses(table: Table, column: Column) -> tuple[Array, Array]:
    """Return the doses and each cell's unit. Controls have a dose of 0, or a log dose of -inf."""
    is_control = column.map_cells(lambda text: headers.is_control(text) or text.lower() == "-inf")
    number_texts, units = column.map_cells(cells.split_unit, object).T
    column.cells = np.where(is_control, "0", number_texts)
    return np.where(is_control, _get_control_dose(table), numbers.read_column(table, column)), units


def _get_control_dose(table: Table) -> float:
    return -np.inf if "log_dose" in table.assignments else 0


def get_common_unit(table: Table, column: Column, dose: Array, units: Array) -> str:
    """Return the doses' unit. Raise TableError for a negative dose or for mixed units."""
    control_dose = _get_control_dose(table)
    if dose.min() < control_dose:
        problem = (
            f"row {table.row_numbers[dose.argmin()]}: doses can't be negative. If they are logs:"
        )
        raise table.make_error(problem + table.options.format_call(dose=None, log_dose=column))
    if not any(units) and (unit_columns := table.get_unassigned_columns("unit")[:1]):
        table.assignments["unit"], units = unit_columns, unit_columns[0].cells
    row_numbers, units = table.row_numbers[dose != control_dose], units[dose != control_dose]
    if len(set(units)) > 1:
        problem = f"the doses are in different units, {format_list(dict.fromkeys(units))}."
        raise table.make_error(
            f"row {row_numbers[units != units[0]][0]}: {problem} Put them all in one."
        )
    return next(iter(units), "") or _parse_unit(column)


def parse_log_base(column: Column) -> float | None:
    """Return the base of the logarithm in the header, or None if it gives none."""
    match = LOG_BASE.search(column.header)
    return LOG_BASES.get("".join(match.groups("")).lower()) if match else None


def _parse_unit(column: Column) -> str:
    """Return the unit after the first known name in the header, or else after the first name."""
    if headers.matches_vocabulary(column.header, "any_dose") and "%" not in column.header:
        return ""
    splits = headers.list_unit_splits(column.header)
    known_units = [
        unit
        for name, unit in splits
        if headers.matches_vocabulary(name, "dose_name")
        or headers.matches_vocabulary(name, "any_dose")
    ]
    return next(iter(known_units or [unit for _, unit in splits]), "")
