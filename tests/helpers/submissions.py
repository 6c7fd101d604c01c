"""Helpers for the tests of `grade`: students' notebooks, and the files that they come in."""

import csv
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tools import paths
from tools.grading.feedback import render_feedback
from tools.grading.fingerprints import Fingerprint
from tools.grading.notebook_files import FileContents
from tools.grading.students import assign_owner
from tools.grading.submissions import Submission
from tools.notebooks import exercises, ipynb

SAVED_DIRECTORY = paths.ROOT / "tests" / "saved"
PLACEHOLDER = "*Write your answer here.*"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="


def make_blank_cells(number):
    return exercises.make_blank(paths.list_notebooks("solutions")[number - 1]).cells


def make_solved_cells(number):
    """Return the cells of exercise `number`, with the solution's code."""
    solution = ipynb.read(paths.list_notebooks("solutions")[number - 1])
    cells_by_id = {cell.id: cell for cell in solution.cells}
    return [
        cells_by_id[cell.id] if cell.cell_type == "code" else cell
        for cell in make_blank_cells(number)
    ]


def replace_source(cells, old, new):
    """Replace `old` with `new` in the first cell that contains it, and return `cells`."""
    cell = next(cell for cell in cells if old in cell.source)
    cell.source = cell.source.replace(old, new)
    return cells


def find_cell_index(cells, text):
    return next(i for i, cell in enumerate(cells) if text in cell.source)


def serialise_notebook(cells):
    return json.dumps({"cells": cells})


def make_answered_notebook(text):
    """Return the JSON of a blank exercise 8, with `text` as its first written answer."""
    return serialise_notebook(replace_source(make_blank_cells(8), PLACEHOLDER, text))


def make_zip(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def write_files(directory, files):
    """Write `files`, which maps relative paths to text or bytes, under `directory`."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)


def read_rows(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def run_grade_process(directory, *arguments, **options):
    """Run `grade` in a subprocess, with `directory` first on its module search path."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [directory, paths.ROOT]))}
    command = [sys.executable, "-m", "tools.grading", *arguments]
    return subprocess.run(
        command, cwd=directory, env=env, capture_output=True, text=True, **options
    )


def render_page(marks, name="x"):
    """Return the feedback page for these marks."""
    submission = Submission("x", Path("x"), "0", FileContents(marks.exercise))
    submission.owner = assign_owner(("x",), name)
    submission.fingerprint = Fingerprint("0", "0", "0")
    return render_feedback(submission, marks)
