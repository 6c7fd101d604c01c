"""Load the book's blank exercises, and identify which of them a submitted notebook is."""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from evidencelab.checks.exercise import DEFAULT_STEP_COUNTS

from .. import paths
from ..extras import find_extras

# By exercise number. The steps before these are graded without Pyro.
FIRST_STEP_NEEDING_EXTRAS = {7: 5, 10: 5}
MIN_DEFINED_PROPORTION = 0.5  # of an exercise's functions, to identify it by them alone

type Cell = dict[str, Any]
type Cells = Sequence[Cell]


class Assignment(NamedTuple):
    """A blank notebook in exercises/."""

    cells: Cells
    setup_source: str  # the cell that constructs `checks.Exercise` and declares the data
    function_names: list[str]  # one for each step
    hints: list[str]  # one for each step
    extras: list[str]  # the optional dependencies that it imports, such as "pyro"


@cache
def load_assignments() -> dict[int, Assignment]:
    """Return every assignment, keyed by exercise number."""
    return {
        int(path.name[:2]): _read_assignment(path) for path in paths.list_notebooks("exercises")
    }


def _read_assignment(path: Path) -> Assignment:
    cells = json.loads(path.read_bytes())["cells"]
    text = _join_sources(cells)
    return Assignment(
        cells=cells,
        setup_source=next(s for s in map(get_source, cells) if "checks.Exercise(" in s),
        function_names=re.findall(r"check\.step\(\d+, (\w+)\)", text),
        hints=re.findall(r"(?s)## Step \d.*?</summary>\s*(.*?)\s*</details>", text),
        extras=find_extras(path),
    )


def get_source(cell: Cell) -> str:
    return "".join(cell["source"])


def get_tags(cell: Cell) -> list[str]:
    return cell.get("metadata", {}).get("tags", [])


def identify_exercise(cells: Cells) -> int | None:
    """Return the number in the call to `Exercise`, or else infer it from the functions defined."""
    code = _join_sources([cell for cell in cells if cell["cell_type"] == "code"])
    for number in map(int, re.findall(r"(?m)^[^#\n]*Exercise\((\d+)", code)):
        if number in load_assignments():
            return number
    defined_names = set(re.findall(r"(?m)^def (\w+)", code))
    proportions = {
        number: len(defined_names.intersection(each.function_names)) / len(each.function_names)
        for number, each in load_assignments().items()
    }
    best_match = max(proportions, key=proportions.__getitem__)
    proportion, calls_checks = proportions[best_match], "check." in code
    is_identified = proportion >= MIN_DEFINED_PROPORTION or (proportion > 0 and calls_checks)
    return best_match if is_identified else None


def is_solution(cells: Cells) -> bool:
    """Return whether `cells` have a solution's markers, and also its title or worked answers."""
    text = _join_sources(cells)
    has_worked_answers = any("worked" in get_tags(cell) for cell in cells)
    has_title = bool(re.search(r"(?m)^# Solution \d+:", text))
    return "### BEGIN SOLUTION" in text and (has_title or has_worked_answers)


def count_steps(cells: Cells, exercise: int) -> int:
    """Return the number of steps in the edition of the exercise that `cells` came from.

    A step that was added after the first edition counts if its heading, its function, its
    `check.step` call or the matching `steps=` argument is present.
    """
    text, function_names = _join_sources(cells), load_assignments()[exercise].function_names
    step_count = DEFAULT_STEP_COUNTS.get(exercise, len(function_names))
    for step, name in enumerate(function_names, start=1):
        if re.search(rf"steps={step}\)|## Step {step}\.|check\.step\({step},|def {name}\(", text):
            step_count = max(step_count, step)
    return step_count


def find_required_extras(cells: Cells, exercise: int) -> list[str]:
    """Return the extras without which some step in `cells` can't be graded."""
    needs_extras = count_steps(cells, exercise) >= FIRST_STEP_NEEDING_EXTRAS.get(exercise, 1)
    return load_assignments()[exercise].extras if needs_extras else []


def _join_sources(cells: Cells) -> str:
    return "\n".join(map(get_source, cells))
