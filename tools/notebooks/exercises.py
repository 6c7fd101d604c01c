"""Generate exercises/ from solutions/, without ever overwriting a student's work."""

import argparse
import json
import re
import sys
from pathlib import Path

from nbformat import NotebookNode, ValidationError

from .. import paths
from ..files import compute_digest
from . import ipynb

SOLUTION_BLOCK = re.compile(
    r"^( +)### BEGIN SOLUTION\n.*?### END SOLUTION$", re.DOTALL | re.MULTILINE
)
INSTRUCTIONS = (
    "To work on this page, [set up](../chapters/setup.md) first. Run the first cell before any "
    "other, and again after each restart. In each step, write the body of the function and run its "
    "cell. The check on its last line tries your function, and says how it went."
)
PLACEHOLDER = "*Write your answer here.*"
ON_PAPER_INSTRUCTIONS = (
    "Type your answer under each problem, or paste a photo of your working there."
)
SOLUTION_POINTER = "The worked answers are in the [solution](../solutions/{name})."


def make_blank(solution: Path) -> NotebookNode:
    """Return the exercise for `solution`, without its marked code, answers and outputs."""
    notebook = ipynb.clear_outputs(ipynb.read(solution))
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.source = SOLUTION_BLOCK.sub(
                r"\1return ...  # Replace this with your code.", cell.source
            )
        elif {"answer", "worked"} & set(cell.metadata.get("tags", [])):
            cell.source, cell.metadata.tags = PLACEHOLDER, ["answer"]
        elif cell.source.startswith("## On paper"):
            cell.source += (
                f"\n\n{ON_PAPER_INSTRUCTIONS} {SOLUTION_POINTER.format(name=solution.name)}"
            )
        if re.search("(BEGIN|END) SOLUTION", cell.source, re.IGNORECASE):
            raise ValueError(
                f"{solution.name} has a stray solution marker. Markers go in pairs, inside a "
                f"function:\n{cell.source}"
            )
    title_cell = notebook.cells[0]
    title_cell.source = title_cell.source.replace("# Solution", "# Exercise", 1)
    title_cell.source = title_cell.source.replace(
        "[Exercise](../exercises/", "[Solution](../solutions/"
    )
    title_cell.source += f"\n\n{INSTRUCTIONS}"
    return notebook


def _compute_notebook_digest(notebook: NotebookNode, include_outputs: bool = False) -> str:
    nonempty_cells = (cell for cell in notebook.cells if cell.source)
    cells = [
        [cell.source, ipynb.get_output_text(cell) if include_outputs else ""]
        for cell in nonempty_cells
    ]
    return compute_digest(json.dumps(cells), 16)


def generate_exercise(solution: Path) -> NotebookNode:
    """Return the blank exercise, executed and fingerprinted."""
    notebook = make_blank(solution)
    ipynb.execute(notebook)
    return add_fingerprint(notebook)


def add_fingerprint(notebook: NotebookNode) -> NotebookNode:
    """Store a digest of the sources and outputs in the notebook's metadata, and return it."""
    notebook.metadata.generated = {
        "fingerprint": _compute_notebook_digest(notebook, include_outputs=True)
    }
    return notebook


def is_modified(exercise: Path) -> bool:
    """Return whether the file differs from its stored fingerprint, or is unreadable."""
    if not exercise.exists():
        return False
    try:
        notebook = ipynb.read(exercise)
    except ValueError, ValidationError, AttributeError:
        return True
    stored_fingerprint = notebook.metadata.get("generated", {}).get("fingerprint")
    return stored_fingerprint != _compute_notebook_digest(notebook, include_outputs=True)


def has_drifted(solution: Path) -> bool:
    """Return whether `solution` has changed since its exercise was generated."""
    exercise = get_exercise_path(solution)
    return not exercise.exists() or _compute_notebook_digest(
        ipynb.read(exercise)
    ) != _compute_notebook_digest(make_blank(solution))


def get_exercise_path(solution: Path) -> Path:
    return solution.parent.parent / "exercises" / solution.name


def regenerate_exercise(solution: Path) -> None:
    exercise, notebook = get_exercise_path(solution), generate_exercise(solution)
    if is_modified(exercise):
        print(f"kept    exercises/{exercise.name}: it has been worked on. Rename it for a new one.")
    else:
        ipynb.write(notebook, exercise)
        print(f"wrote   exercises/{exercise.name}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python run.py exercises", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if any is edited or out of date")
    solutions = paths.list_notebooks("solutions")
    if not parser.parse_args().check:
        for solution in solutions:
            regenerate_exercise(solution)
    elif stale_names := [
        path.name for path in solutions if is_modified(get_exercise_path(path)) or has_drifted(path)
    ]:
        sys.exit(f"Not as generated from solutions/: {', '.join(stale_names)}")


if __name__ == "__main__":
    main()
