"""Add the columns of points to a roster, and leave its other cells and its format unchanged."""

import re
from decimal import Decimal

from .messages import format_section
from .points import format_points, parse_points
from .roster import Roster, is_points_possible_row
from .students import StudentRecord
from .table import get_points_by_column

# What follows a column's name once it has been imported: in Canvas, Moodle and Blackboard.
HEADER_SUFFIX = r"( \(\d+\)| \(Real\)|( \[[^\]]*\])? ?\|\d+)?"
EMPTY_GRADES = ("", "-")  # Moodle exports a dash


def encode_import(
    roster: Roster, matches: dict[int, StudentRecord], points_possible: dict[str, Decimal]
) -> tuple[bytes, list[str]]:
    """Return the file to import, and warnings about grades that the roster already had."""
    rows = [row.copy() for row in roster.sheet.rows]
    header = rows[roster.sheet.header_index]
    header += [""] * (max(map(len, rows)) - len(header))
    indices = {column: _find_or_add_column(header, column) for column in points_possible}
    for row in filter(None, rows[roster.sheet.header_index :]):
        row += [""] * (len(header) - len(row))

    decimal_separator = _detect_decimal_separator(roster)
    low_maxima = []
    for row in filter(is_points_possible_row, rows):
        for column, index in indices.items():
            maximum = format_points(points_possible[column], decimal_separator)
            row[index] = row[index] or maximum
            if 0 < (parse_points(row[index]) or 0) < points_possible[column]:
                low_maxima.append(f"{column} is out of {row[index]}, and has {maximum} steps")

    conflicts = []
    for row_index, student in sorted(matches.items()):
        row, points = rows[row_index], get_points_by_column(student)
        for column, index in indices.items():
            old_text, old_points = row[index].strip(), parse_points(row[index])
            if column in points:
                row[index] = format_points(points[column], decimal_separator)
            if old_text in EMPTY_GRADES:
                continue
            if column not in points and old_points:
                conflicts.append(f"{student.label}: {column} stays {old_text}, and is not in total")
            elif column in points and (old_points is None or old_points > points[column]):
                conflicts.append(f"{student.label}: {column} was {old_text}, and is {row[index]}")
    maximum_warning = format_section(
        "The roster's Points Possible were kept. Raise these on the platform:", low_maxima
    )
    grade_warning = format_section(
        "The roster has grades that the marks file does not support. To keep a change that was "
        "made on the platform, enter it in `manual_points`:",
        conflicts,
    )
    return roster.file_format.encode_rows(rows), [maximum_warning, grade_warning]


def _find_or_add_column(header: list[str], column: str) -> int:
    """Return the column's index. Case matters, since "Total" is Blackboard's calculated column."""
    pattern = re.compile(column + HEADER_SUFFIX)
    indices = [index for index, name in enumerate(header) if pattern.fullmatch(name.strip())]
    if len(indices) > 1:
        names = ", ".join(repr(header[index]) for index in indices)
        raise ValueError(f"The roster has several columns for {column}: {names}. Keep only one.")
    if indices:
        return indices[0]
    header.append(column)
    return len(header) - 1


def _detect_decimal_separator(roster: Roster) -> str:
    """Use that of the roster's own numbers, or else a comma if semicolons separate the cells."""
    for row in roster.sheet.rows:
        for cell in row:
            if match := re.fullmatch(r"-?\d+([.,])\d+", cell):
                return match[1]
    return "," if roster.sheet.separator == ";" else "."
