"""Read and validate the rows of a marks file, in any format that `grade` has written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ..spreadsheet import Sheet, parse_sheet, unescape_formulas
from ..students import identify_recorded_students
from .messages import format_section, raise_if_any
from .points import parse_points

REQUIRED_COLUMNS = {"file", "exercise", "correct"}
NUMBER_COLUMNS = ["exercise", "correct", "steps", "manual_points"]
COLUMNS = ["student", "id", "file", *NUMBER_COLUMNS, "review", "comment"]
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)  # as Excel saves a long number

type Record = dict[str, str]


@dataclass(frozen=True)
class Attempt:
    """One row of the marks file. A skipped file has no `exercise`."""

    row_number: int  # as a spreadsheet numbers it
    name: str
    id: str
    file: str
    exercise: int | None
    correct: Decimal | None
    step_count: Decimal | None
    manual_points: Decimal | None
    review: str
    comment: str

    @property
    def points(self) -> Decimal:
        return (self.correct or Decimal()) + (self.manual_points or Decimal())

    @property
    def has_student(self) -> bool:
        return bool(self.name or self.id)

    def format_row(self) -> str:
        return f"row {self.row_number}: {self.file or self.name or self.id or '(no file)'}"


def read_marks_sheet(path: Path) -> Sheet:
    sheet = parse_sheet(path.read_bytes(), path.name, REQUIRED_COLUMNS.issubset)
    if sheet is None:
        raise ValueError(
            f"{path} has no header with the columns file, exercise and correct. "
            "Give the file that `grade --csv` wrote, saved as CSV."
        )
    return sheet


def parse_attempts(sheet: Sheet) -> list[Attempt]:
    """Return the non-empty rows, or raise a ValueError that names every invalid row."""
    names = [re.sub(r"^manual[ -]points$", "manual_points", name) for name in sheet.column_names]
    if duplicates := [name for name in COLUMNS if names.count(name) > 1]:
        raise ValueError(f"The marks file has duplicate columns: {', '.join(duplicates)}.")

    records = sheet.get_records()
    recorded_students = identify_recorded_students(
        [
            _parse_cell(record["file"])
            for record in records
            if record["exercise"] and not record.get("fingerprint")
        ]
    )
    attempts, errors = [], []
    first_index = sheet.header_index + 1
    for row_number, row in enumerate(sheet.rows[first_index:], start=first_index + 1):
        cells = list(map(_parse_cell, row))
        record = dict.fromkeys(COLUMNS, "") | dict(zip(names, cells, strict=False))
        if not (record["student"] or record["id"]):
            record["student"], record["id"] = recorded_students.get(record["file"], ("", ""))
        row_errors = list(_validate_record(record))
        if any(cells[len(names) :]):
            row_errors.append(f"it has {len(cells)} cells, and the header has {len(names)}")
        errors += [f"row {row_number}: {error}" for error in row_errors]
        if not row_errors and any(record[name] for name in COLUMNS):
            attempts.append(_parse_record(row_number, record))

    raise_if_any(
        format_section("Correct these rows of the marks file:", errors),
        format_section(
            "These rows have points and no exercise. Type its number into `exercise`, or clear "
            "the points:",
            (
                attempt.format_row()
                for attempt in attempts
                if attempt.exercise is None and (attempt.correct or attempt.manual_points)
            ),
        ),
        format_section(
            "These rows have marks and no student. Run `grade` again on the same files, with this "
            "marks file as --csv, to fill in `student` and `id`. For a row that still has neither, "
            "type them in (add the columns if necessary), or delete the row:",
            (each.format_row() for each in attempts if each.exercise and not each.has_student),
        ),
    )
    if not any(attempt.has_student for attempt in attempts):
        raise ValueError("No row of the marks file has a student. Run `grade` with --csv first.")
    return attempts


def _parse_cell(text: str) -> str:
    return unescape_formulas(text).strip()


def _validate_record(record: Record) -> Iterator[str]:
    for column in NUMBER_COLUMNS:
        if record[column] and parse_points(record[column]) is None:
            yield f"{column} must be a number or empty, got {record[column]!r}"
    exercise = parse_points(record["exercise"])
    if exercise is not None and (exercise < 1 or exercise != int(exercise)):
        yield f"exercise must be a positive integer, got {record['exercise']!r}"
    if ROUNDED_ID.fullmatch(record["id"]):
        yield f"a spreadsheet rounded id to {record['id']}. Format the column as text and retype it"


def _parse_record(row_number: int, record: Record) -> Attempt:
    exercise, correct, step_count, manual_points = (
        parse_points(record[column]) for column in NUMBER_COLUMNS
    )
    # Format 4 has no `review`, and leaves `correct` and `steps` empty if a step is "not marked".
    results = {
        name.removeprefix("step_"): result
        for name, result in record.items()
        if result and re.fullmatch(r"step_\d+", name)
    }
    unmarked_steps = [step for step, result in results.items() if result.startswith("not marked")]
    review = record["review"]
    if exercise and correct is None and unmarked_steps:
        correct = Decimal(list(results.values()).count("correct"))
        step_count, review = Decimal(len(results)), " ".join(unmarked_steps)
    return Attempt(
        row_number=row_number,
        name=record["student"],
        id=record["id"],
        file=record["file"],
        exercise=int(exercise) if exercise else None,
        correct=correct,
        step_count=step_count,
        manual_points=manual_points,
        review=review,
        comment=record["comment"],
    )


def format_attempt_warnings(attempts: list[Attempt]) -> list[str]:
    return [
        format_section(
            "These attempts count, but have steps that failed for a module that the grader lacked. "
            "Review those steps, and give any credit in `manual_points`:",
            (
                f"{each.format_row()}, steps to review: {each.review}"
                for each in attempts
                if each.review
            ),
        ),
        format_section(
            "These attempts count as 0, since `correct` and `manual_points` are empty:",
            (
                each.format_row()
                for each in attempts
                if each.exercise and each.correct is None and each.manual_points is None
            ),
        ),
        format_section(
            "These rows were ignored, since they have no student and no marks. Type a name into "
            "`student` to include one:",
            (each.format_row() for each in attempts if not each.has_student),
        ),
    ]
