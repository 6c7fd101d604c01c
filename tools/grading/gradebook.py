"""The marks file, which is append-only. A spreadsheet may have saved it between two runs.

Formats 2 and 3 are those of earlier releases, whose rows have no student, id or fingerprint.
"""

import csv
import io
import re
from pathlib import Path

from ..files import write_atomically
from . import written_answers
from .assignments import load_assignments
from .autograde import Marks
from .fingerprints import Fingerprint, FingerprintIndex
from .spreadsheet import Sheet, escape_formulas, parse_sheet
from .submissions import Submission

MAX_CELL_LENGTH = 32_000  # characters; Excel holds 32,767
FIRST_COLUMNS = ["student", "id", "file", "exercise", "correct", "steps", "review"]
INSTRUCTOR_COLUMNS = ["manual_points", "comment"]
BACKFILLED_COLUMNS = re.compile(r"student|id|paper_\d+|fingerprint")  # in a row of format 2 or 3
IMAGE_PLACEHOLDER = re.compile(r"\[(a )?picture[^][]*\]")

type Row = dict[str, str]


class Gradebook:
    """The marks file as it is when this is constructed."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        with self.path.open("a+b") as file:  # so that a file that can't be written fails now
            file.seek(0)
            content = file.read()
        if content:
            sheet = parse_sheet(content, path.name, {"file", "exercise"}.issubset)
        else:
            sheet = Sheet([_list_columns()], separator=",", header_index=0)
        if sheet is None:
            raise ValueError(f'{path} has no columns "file" and "exercise". Give another name.')
        self.sheet, self._index = sheet, FingerprintIndex()
        self._files: dict[tuple[str, str], list[str]] = {}  # by (content digest, review)
        for record in sheet.get_records():
            fingerprints = Fingerprint.find_all(" ".join(record.values()))
            self._index.update(fingerprints)
            for content_digest, _, _, review in fingerprints:
                self._files.setdefault((content_digest, review), []).append(record["file"])

    def has_row(self, submission: Submission, fingerprint: Fingerprint) -> bool:
        """A row also matches by its path, in case it was filed under another student's name."""
        suffix = "/".join(submission.owner.identifying_path)
        files = self._files.get((fingerprint.content, fingerprint.review), []) if suffix else []
        return fingerprint in self._index or any(
            f"/{file}".endswith(f"/{suffix}") for file in files
        )

    def add(self, submission: Submission, marks: Marks) -> None:
        """Append a row and save, unless one exists. A matching older row is backfilled instead."""
        fingerprint = submission.fingerprint.flag_for_review(marks.review_steps)
        if self.has_row(submission, fingerprint):
            return
        new_row = _make_row(submission, marks) | {"fingerprint": str(fingerprint)}
        rows, header = self.sheet.rows, self.sheet.rows[self.sheet.header_index]
        header += [""] * (max(map(len, rows)) - len(header))
        header += [
            name for name in new_row if name not in self.sheet.column_names and new_row[name]
        ]
        names = self.sheet.column_names
        for row in filter(None, rows):
            row += [""] * (len(header) - len(row))
        body = filter(None, rows[self.sheet.header_index + 1 :])
        matches = (row for row in body if _is_same_row(dict(zip(names, row, strict=True)), new_row))
        if (cells := next(matches, None)) is None:
            rows.append(cells := [""] * len(header))
        else:
            new_row = {
                name: text for name, text in new_row.items() if BACKFILLED_COLUMNS.fullmatch(name)
            }
        for name in filter(new_row.get, new_row):
            cells[names.index(name)] = cells[names.index(name)] or new_row[name]
        self._save()

    def _save(self) -> None:
        csv.writer(text := io.StringIO(), delimiter=self.sheet.separator).writerows(self.sheet.rows)
        # The byte order mark tells Excel that the text is UTF-8.
        write_atomically(self.path, text.getvalue().encode("utf-8-sig", errors="replace"))


def _list_columns() -> list[str]:
    """Return enough columns for any exercise, so that a term's columns stay in order."""
    assignments = load_assignments().values()
    answer_lists = [
        written_answers.extract_answers(each.cells, each.cells).answers for each in assignments
    ]
    counts = {
        "step": max(len(each.function_names) for each in assignments),
        "answer": max(
            sum(not answer.problem_number for answer in answers) for answers in answer_lists
        ),
        "paper": max(answer.problem_number for answers in answer_lists for answer in answers),
    }
    numbered_columns = [
        f"{prefix}_{n + 1}" for prefix, count in counts.items() for n in range(count)
    ]
    return [*FIRST_COLUMNS, *INSTRUCTOR_COLUMNS, *numbered_columns, "problem", "fingerprint"]


def _make_row(submission: Submission, marks: Marks) -> Row:
    name, student_id = submission.owner.student
    row = {"student": name, "id": student_id, "file": submission.file}
    if marks.exercise:
        row |= {"exercise": str(marks.exercise), "correct": str(marks.correct_count)}
        row |= {"steps": str(len(marks.steps)), "review": " ".join(map(str, marks.review_steps))}
    row |= {f"step_{n}": result.message for n, result in enumerate(marks.steps, start=1)}
    row |= {f"answer_{n}": answer.text for n, answer in enumerate(marks.in_words_answers, start=1)}
    row |= {
        f"paper_{answer.problem_number}": answer.text
        for answer in marks.answers
        if answer.problem_number
    }
    row["problem"] = " ".join(marks.diagnostics)
    return {column: _format_cell(text) for column, text in row.items()}


def _format_cell(text: str) -> str:
    text = escape_formulas(text.replace("\0", ""))  # a NUL would make the file look like UTF-16
    if len(text) > MAX_CELL_LENGTH:
        return f"{text[:MAX_CELL_LENGTH]} [cut short: see the feedback page]"
    return text


def _is_same_row(old_row: Row, new_row: Row) -> bool:
    """Return whether a row with no fingerprint is of the same file, with the same outcome.

    A file that is skipped has no outcome to add to such a row.
    """
    if old_row.get("fingerprint") or Path(old_row["file"]).name != Path(new_row["file"]).name:
        return False
    is_same_outcome = "exercise" not in new_row or _has_same_outcome(old_row, new_row)
    return is_same_outcome and Path(old_row["file"]).resolve() == Path(new_row["file"]).resolve()


def _has_same_outcome(old_row: Row, new_row: Row) -> bool:
    """Compare only what is stable across spreadsheets and releases.

    That is which steps are correct, and the ASCII letters of the answers, apart from pictures.
    """

    def normalise_cell(name: str, text: str) -> str | bool:
        if name.startswith("step_"):
            return text == "correct"
        return re.sub(
            "[^A-Za-z0-9]",
            "",
            IMAGE_PLACEHOLDER.sub("", written_answers.EMBEDDED_IMAGE.sub("", text)),
        )

    names = [name for name in new_row if name.startswith(("step_", "answer_"))]
    return all(
        normalise_cell(n, old_row.get(n, "")) == normalise_cell(n, new_row[n]) for n in names
    )
