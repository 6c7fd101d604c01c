"""Total each student's best attempt at each exercise, from the marks file that `grade` wrote.

An attempt is worth `correct` plus `manual_points`. The marks file and the roster are only read.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .attempts import format_attempt_warnings, parse_attempts, read_marks_sheet
from .gradebook_import import encode_import
from .matching import match_students
from .output import write_outputs
from .pages import format_stale_page_warning, render_pages
from .roster import read_roster
from .students import format_identity_warnings, group_by_student
from .table import compute_points_possible, encode_totals


def write_totals(
    marks_path: Path, output_path: Path, roster_path: Path | None, feedback_directory: Path | None
) -> None:
    sheet = read_marks_sheet(marks_path)
    attempts = parse_attempts(sheet)
    students = group_by_student(attempts)
    warnings = format_attempt_warnings(attempts) + format_identity_warnings(students)

    if roster_path:
        roster = read_roster(roster_path)
        matches, match_warnings = match_students(students, roster)
        content, grade_warnings = encode_import(roster, matches, compute_points_possible(students))
        warnings += grade_warnings + match_warnings
        summary = f"Students matched to the roster: {len(matches)} of {len(students)}."
    else:
        content = encode_totals(students, sheet.separator)
        summary = f"Students: {len(students)}."

    pages = {}
    if feedback_directory:
        if feedback_directory.resolve().is_relative_to(output_path.resolve()):
            raise ValueError(f"--output must be a file, and --feedback needs {output_path}/.")
        pages = render_pages(students, feedback_directory)
        warnings.append(format_stale_page_warning(feedback_directory, pages))
        summary += f" Pages in {feedback_directory}: {len(pages)}."

    write_outputs({output_path: content} | pages, list(filter(None, [marks_path, roster_path])))
    print(f"Wrote {output_path}. {summary}", flush=True)
    for warning in filter(None, warnings):
        print(f"\n{warning}", file=sys.stderr)


def parse_path(text: str) -> Path:
    return Path(text).expanduser()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python run.py totals", description=__doc__)
    parser.add_argument("marks", type=parse_path, help="the file that `grade --csv` wrote")
    parser.add_argument(
        "--output", type=parse_path, required=True, metavar="FILE", help="the CSV file to write"
    )
    parser.add_argument(
        "--roster",
        type=parse_path,
        metavar="FILE",
        help="a gradebook export from Canvas, Moodle or Blackboard, to copy with the totals added",
    )
    parser.add_argument(
        "--feedback", type=parse_path, metavar="DIRECTORY", help="write a page for each student"
    )
    options = parser.parse_args(arguments)
    try:
        write_totals(options.marks, options.output, options.roster, options.feedback)
    except ValueError as error:
        sys.exit(f"{error}\nNothing was written.")
    except OSError as error:
        advice = " If another program has it open, close it." * isinstance(error, PermissionError)
        path = error.filename2 or error.filename or options.output
        sys.exit(f"{path}: {error.strerror}.{advice}")
