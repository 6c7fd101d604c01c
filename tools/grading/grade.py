"""Mark students' notebooks by trying their functions, and print a row for each.

This executes their code, with your permissions. The files themselves are not changed, and the
marks and the feedback are only ever added to.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from evidencelab.checks.exercise import Status

from ..paths import expand_pattern
from .autograde import Marks, grade_notebook
from .feedback import FeedbackDirectory
from .gradebook import Gradebook
from .launcher import WorkerLauncher
from .notebook_files import DAMAGED_REASON, MALFORMED_ERRORS, parse_cells
from .submissions import Submission, collect_submissions


def grade_submission(submission: Submission, launcher: WorkerLauncher) -> Marks:
    exercise = submission.contents.exercise
    if submission.extracted_path is None or exercise is None:
        return Marks(diagnostics=[f"Skipped: {submission.contents.skip_reason}."])
    try:
        cells = parse_cells(submission.extracted_path.read_bytes())
        return grade_notebook(cells, exercise, launcher, submission.support_files)
    except MALFORMED_ERRORS:
        return Marks(diagnostics=[f"Skipped: {DAMAGED_REASON}."])


def require_extras(submissions: Sequence[Submission], launcher: WorkerLauncher) -> None:
    """Exit before grading if a notebook needs an extra that does not import."""
    exercises_by_extra = {
        extra: each.contents.exercise for each in submissions for extra in each.contents.extras
    }
    for extra, exercise in exercises_by_extra.items():
        with launcher.start() as send_request:
            if reason := send_request("diagnose_extra", extra):
                sys.exit(
                    f"Nothing was marked: exercise {exercise} needs {reason}. To install it, run\n"
                    f'    "{sys.executable}" -m pip install "evidencelab[{extra}]"\n'
                    "If this system has no build of it, mark that exercise on another machine."
                )


def format_result(submission: Submission, marks: Marks | None) -> str:
    """Return one line for the terminal. `marks` is None if the file is already recorded."""
    parts = [f"{submission.file} ({submission.owner.student.name}):"]
    if marks and marks.exercise:
        parts.append(
            f"exercise {marks.exercise}, {marks.correct_count} of {len(marks.steps)} steps correct."
        )
        accepted_statuses = (Status.CORRECT, Status.NEEDS_REVIEW)
        steps = enumerate(marks.steps, start=1)
        if missed_steps := [
            str(number) for number, result in steps if result.status not in accepted_statuses
        ]:
            parts.append(f"Missed: {', '.join(missed_steps)}.")
    return " ".join(
        [*parts, *(marks.diagnostics if marks else ["Already recorded, and unchanged."])]
    )


def print_line(text: str) -> None:
    """Print a line that may hold a student's text, without its control characters."""
    print("".join(character if character.isprintable() else " " for character in text), flush=True)


def grade_all(
    submissions: Sequence[Submission],
    marks_path: Path | None,
    feedback_path: Path | None,
    timeout: int,
) -> None:
    """Grade the submissions in parallel, one for each core, and record the results in order."""
    feedback = FeedbackDirectory(feedback_path) if feedback_path else None
    gradebook = Gradebook(marks_path) if marks_path else None

    def is_pending(submission: Submission) -> bool:
        fingerprint = submission.fingerprint
        lacks_row = gradebook is not None and not gradebook.has_row(submission, fingerprint)
        lacks_page = (
            feedback is not None and submission.needs_page and fingerprint not in feedback.index
        )
        return lacks_row or lacks_page or (gradebook is None and feedback is None)

    pending_flags = list(map(is_pending, submissions))
    pending = [
        submission
        for submission, needs_grading in zip(submissions, pending_flags, strict=True)
        if needs_grading
    ]
    extras = {extra for submission in pending for extra in submission.contents.extras}
    with ThreadPool(os.process_cpu_count()) as pool, WorkerLauncher(timeout, extras) as launcher:
        require_extras(pending, launcher)
        print_line("Executing the code in these notebooks, with your permissions.")
        results = pool.imap(lambda submission: grade_submission(submission, launcher), pending)
        for count, (submission, needs_grading) in enumerate(
            zip(submissions, pending_flags, strict=True), start=1
        ):
            marks = next(results) if needs_grading else None
            if marks and marks_path:  # read again, in case it has been edited meanwhile
                Gradebook(marks_path).add(submission, marks)
            if marks and feedback and submission.needs_page:
                feedback.add(submission, marks)
            print_line(f"[{count}/{len(submissions)}] {format_result(submission, marks)}")


def main() -> None:
    parser = argparse.ArgumentParser("python run.py grade", description=__doc__)
    parser.add_argument(
        "paths", nargs="+", type=expand_pattern, help="notebooks, directories or zips"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="add every detail to this file")
    parser.add_argument(
        "--feedback", type=Path, metavar="DIRECTORY", help="a page for each exercise"
    )
    parser.add_argument("--student", metavar="NAME", help="file everything under this student")
    parser.add_argument("--timeout", type=int, default=60, help="seconds a cell (default 60)")
    options = parser.parse_args()
    if options.timeout < 1:
        parser.error(f"--timeout must be at least 1 second, got {options.timeout}")
    paths = [path for matches in options.paths for path in matches]
    excluded_paths = (
        [options.csv.resolve()] if options.csv else []
    )  # it may be among the submissions
    try:
        with tempfile.TemporaryDirectory() as temporary_directory:
            student = options.student and options.student.strip()
            submissions, unowned_files = collect_submissions(
                paths, Path(temporary_directory), excluded_paths, student
            )
            for file in unowned_files:
                print_line(f"{file}: Skipped: it is among no student's files.")
            if not submissions:
                parser.error("there are no students' files there")
            grade_all(submissions, options.csv, options.feedback, options.timeout)
    except PermissionError as error:
        parser.error(
            f"{error.filename2 or error.filename} can't be written. If it is open in another "
            "program, close it and run this command again."
        )
    except (OSError, ValueError) as error:
        parser.error(str(error))
