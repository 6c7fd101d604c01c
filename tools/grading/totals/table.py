"""The columns of points, and the table of totals that is written when there is no roster."""

from collections import defaultdict
from decimal import Decimal

from ..spreadsheet import FileFormat, escape_formulas
from .points import format_points
from .students import StudentRecord


def get_points_by_column(student: StudentRecord) -> dict[str, Decimal]:
    """An exercise with no attempt has no entry."""
    points = {f"exercise_{number}": each.points for number, each in student.best_attempts.items()}
    return points | {"total": student.total}


def compute_step_counts(students: list[StudentRecord]) -> dict[int, Decimal]:
    """Return the largest `steps` for each exercise that anyone attempted, in order of exercise."""
    counts: dict[int, Decimal] = defaultdict(Decimal)
    for student in students:
        for attempt in student.attempts:
            if attempt.exercise:
                counts[attempt.exercise] = max(
                    counts[attempt.exercise], attempt.step_count or Decimal()
                )
    return dict(sorted(counts.items()))


def compute_points_possible(students: list[StudentRecord]) -> dict[str, Decimal]:
    """Return the number of steps for every column of points, in the output's order."""
    counts = compute_step_counts(students)
    points = {f"exercise_{number}": count for number, count in counts.items()}
    return points | {"total": sum(counts.values(), Decimal())}


def encode_totals(students: list[StudentRecord], marks_separator: str) -> bytes:
    """A marks file with semicolons comes from a spreadsheet that expects decimal commas too."""
    separator, decimal_separator = (";", ",") if marks_separator == ";" else (",", ".")
    columns = list(compute_points_possible(students))
    rows = [["student", "id", *columns]]
    for student in students:
        points = get_points_by_column(student)
        cells = [format_points(points.get(column), decimal_separator) for column in columns]
        rows.append([escape_formulas(student.name), escape_formulas(student.id), *cells])
    return FileFormat(separator).encode_rows(rows)
