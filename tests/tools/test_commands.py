"""The commands behind run.py, which must never overwrite a student's work."""

import re
import shutil
import subprocess
import sys

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from tests.helpers.sweeps import sweep
from tools import paths
from tools.notebooks import exercises, ipynb

NOTEBOOK_NAME = "06_exact_answers.ipynb"


def add_cell(path, cell):
    notebook = ipynb.read(path)
    notebook.cells.append(cell)
    ipynb.write(notebook, path)


@pytest.mark.parametrize("execute", sweep([False, True]))
def test_regenerate_updates_only_unmodified_exercise(checkout, monkeypatch, execute):
    if not execute:
        monkeypatch.setattr(ipynb, "execute", lambda notebook: None)
    solution, exercise = (
        checkout / "solutions" / NOTEBOOK_NAME,
        checkout / "exercises" / NOTEBOOK_NAME,
    )
    exercise.unlink()
    exercises.regenerate_exercise(solution)
    assert not exercises.is_modified(exercise)
    add_cell(solution, new_markdown_cell("One more remark."))
    assert exercises.has_drifted(solution)
    exercises.regenerate_exercise(solution)
    assert not exercises.has_drifted(solution)

    add_cell(exercise, new_markdown_cell("My own words."))
    modified_content = exercise.read_bytes()
    exercises.regenerate_exercise(solution)
    assert exercise.read_bytes() == modified_content


@pytest.mark.release
def test_modified_exercise_is_skipped_by_pytest_and_fails_check(checkout, run_module):
    exercise = checkout / "exercises" / NOTEBOOK_NAME
    add_cell(exercise, new_markdown_cell("My own words."))
    shutil.copy(exercise, checkout / "exercises" / "mine.ipynb")
    collected = run_module("pytest", "--nbval", "--collect-only", "-q", "exercises").stdout
    assert f"{NOTEBOOK_NAME}::" not in collected
    assert "mine.ipynb::" not in collected
    assert f"Skipped exercises/{NOTEBOOK_NAME}" in collected
    assert NOTEBOOK_NAME in run_module("tools.notebooks.exercises", "--check").stderr


def test_damaged_exercise_counts_as_modified(tmp_path):
    (tmp_path / NOTEBOOK_NAME).write_text('{"cells": [<<<<<<< HEAD')
    assert exercises.is_modified(tmp_path / NOTEBOOK_NAME)


def test_stray_solution_marker_raises(checkout):
    add_cell(checkout / "solutions" / NOTEBOOK_NAME, new_code_cell("# begin solution\nanswer = 42"))
    with pytest.raises(ValueError, match="stray"):
        exercises.make_blank(checkout / "solutions" / NOTEBOOK_NAME)


@pytest.mark.release
def test_changed_prior_fails_nbval(checkout, run_module):
    with (checkout / "lib/evidencelab/trial/model.py").open("a") as model:
        model.write("\nPRIOR = Prior(weights=(0.79, 0.16, 0.05))\n")
    result = run_module("pytest", "--nbval", "-x", "chapters/07_misleading_evidence.ipynb")
    assert result.returncode == 1
    assert "Cell outputs differ" in result.stdout


@pytest.mark.release
def test_changed_table_value_fails_nbval(checkout, run_module):
    path = checkout / "solutions" / "09_small_enough.ipynb"
    notebook = ipynb.read(path)
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    table = next(output.data for output in outputs if "text/html" in output.get("data", {}))
    table["text/html"] = re.sub(r"\d+\.\d", "987.6", table["text/html"], count=1)
    ipynb.write(notebook, path)
    process = run_module("pytest", "--nbval", "-q", "solutions/09_small_enough.ipynb")
    assert "1 failed" in process.stdout and "987.6" in process.stdout


@pytest.mark.parametrize("command", sweep(["grading", "lab"]))
def test_stale_modules_do_not_shadow_packages(checkout, run_module, command):
    for name in ("lab", "grading", "install", "copies", "notebooks"):
        (checkout / "tools" / f"{name}.py").write_text("raise SystemExit('an old file ran')")
    process = run_module(f"tools.{command}", "--help")
    assert process.returncode == 0, process.stderr


def test_grader_imports_without_nbformat():
    code = "import sys, tools.grading.grade; assert 'nbformat' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=paths.ROOT, check=True)
