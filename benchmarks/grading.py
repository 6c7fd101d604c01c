"""Time `grade` against `jupyter execute`, on a class's copies of exercise 2."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nbformat.v4 import new_notebook

from benchmarks.measurement import time_call
from benchmarks.report import Row
from tests.helpers.submissions import make_solved_cells, read_rows, run_grade_process
from tools.notebooks import ipynb

CLASS_SIZES = (1, 10, 200)


def generate_rows() -> Iterator[Row]:
    for size in CLASS_SIZES:
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            paths = [directory / "class" / f"student {i}" / "exercise.ipynb" for i in range(size)]
            for path in paths:
                path.parent.mkdir(parents=True)
                ipynb.write(new_notebook(cells=make_solved_cells(2)), path)
            outputs = "--csv", "marks.csv", "--feedback", "feedback"
            _, grade_seconds = time_call(partial(run_grade_process, directory, "class", *outputs))
            assert [row["correct"] for row in read_rows(directory / "marks.csv")] == ["12"] * size
            command = [sys.executable, "-m", "jupyter", "execute", *paths]
            _, jupyter_seconds = time_call(
                partial(subprocess.run, command, check=True, capture_output=True)
            )
        yield str(size), f"1 ({grade_seconds:.2g} s)", f"{jupyter_seconds / grade_seconds:.1f}"
