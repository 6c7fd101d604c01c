"""Build marks files by hand, and run `totals` on them in the working directory."""

import csv
import io
from pathlib import Path

from tools.grading.totals.command import main

COLUMNS = ["student", "id", "file", "exercise", "correct", "steps"]
COLUMNS += ["review", "manual_points", "comment"]


def make_row(student, student_id, exercise, correct, **cells):
    row = {"student": student, "id": student_id, "file": f"{student}/work.ipynb"}
    return row | {"exercise": exercise, "correct": correct, "steps": exercise and 5} | cells


def make_moodle_row(student, number, exercise, correct, **cells):
    file = f"homework.zip/{student}_{number}_assignsubmission_file/work.ipynb"
    return make_row(student, number, exercise, correct, file=file) | cells


def write_marks(rows, columns=COLUMNS, separator=",", encoding="utf-8-sig", title=""):
    with open("marks.csv", "w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, columns, delimiter=separator, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def run_totals(*options, output="totals.csv"):
    main(["marks.csv", "--output", output, *options])


def read_totals(separator=",", encoding="utf-8-sig"):
    text = Path("totals.csv").read_bytes().decode(encoding)
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def compute_totals(rows):
    """Return the output's rows below the header."""
    write_marks(rows)
    run_totals()
    return read_totals()[1:]
