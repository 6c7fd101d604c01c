"""The notebooks' structure. nbval tests their outputs."""

import re

import pytest

from tools import paths
from tools.notebooks import exercises, ipynb

SOLUTIONS = paths.list_notebooks("solutions")
SOURCE_NOTEBOOKS = paths.list_notebooks("chapters", "solutions")
UNMODIFIED_EXERCISES = [
    path for path in paths.list_notebooks("exercises") if not exercises.is_modified(path)
]


def parametrize_paths(notebook_paths):
    return pytest.mark.parametrize(
        "path", notebook_paths, ids=lambda p: f"{p.parent.name}/{p.stem}"
    )


def read_code_cells(path):
    return [cell for cell in ipynb.read(path).cells if cell.cell_type == "code"]


@parametrize_paths(SOURCE_NOTEBOOKS + UNMODIFIED_EXERCISES)
def test_outputs_are_stored_and_clean(path):
    """nbval compares nothing in a cell that was never run."""
    for cell in read_code_cells(path):
        assert cell.execution_count or not cell.source
        assert not [
            output
            for output in cell.outputs
            if output.output_type == "error" or output.get("name") == "stderr"
        ]


@parametrize_paths(SOURCE_NOTEBOOKS)
def test_figures_have_alt_text_and_captions(path):
    for cell in read_code_cells(path):
        if any("image/png" in output.get("data", {}) for output in cell.outputs):
            assert len(cell.metadata.mystnb.image.alt) > 40
            has_tables = any("text/html" in output.get("data", {}) for output in cell.outputs)
            # A cell's caption would be repeated under each of its tables.
            assert ("figure" in cell.metadata.mystnb) != has_tables
            assert has_tables or cell.metadata.mystnb.figure.caption


@parametrize_paths(SOLUTIONS)
def test_solutions_are_correct(path):
    output_text = "".join(map(ipynb.get_output_text, read_code_cells(path)))
    statuses = re.findall(r"Step \d+: (.*)", output_text)
    assert len(statuses) >= 3
    assert set(statuses) == {"correct"}
    assert f"\n{len(statuses)} of {len(statuses)} steps correct.\n" in output_text


@parametrize_paths(SOLUTIONS)
def test_exercise_has_duration_hints_and_no_answers(path):
    blank = "\n".join(cell.source for cell in exercises.make_blank(path).cells)
    assert re.search(r"About \d+ minutes", blank)
    assert "Write your answer here" in blank
    assert "**Answer.**" not in blank
    assert all("<details>" in step for step in blank.split("## Step")[1:])
    assert blank.count("return ...") == blank.count("check.step(")


@parametrize_paths(SOLUTIONS)
def test_exercise_has_not_drifted_from_its_solution(path):
    if exercises.is_modified(exercises.get_exercise_path(path)):
        pytest.skip("a student has worked on this exercise")
    assert not exercises.has_drifted(path), "run: python run.py exercises"


@parametrize_paths(paths.list_notebooks("chapters"))
def test_chapters_link_to_their_exercise_and_solution(path):
    text = path.read_text()
    assert f"(../exercises/{path.name}) · [Solution](../solutions/{path.name})" in text
