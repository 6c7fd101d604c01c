"""Weighing Evidence: python run.py COMMAND

  lab                    open your own copies of the notebooks in JupyterLab
  book [--no-solutions]  execute every notebook and build the website
  test [PYTEST OPTIONS]  check every notebook and the library
  grade PATH...          mark students' notebooks
  totals FILE [OPTIONS]  total each student's marks, for a platform's gradebook
  exercises [--check]    regenerate exercises/ from solutions/
  refresh [NOTEBOOK...]  run notebooks again, and store their new outputs
  benchmark              compare speed and error with NumPy, torch and Pyro
  lint                   run ruff and mypy
  lock                   renew requirements.lock with the newest versions

Each first makes .venv, and installs into it what that command needs.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

# An older Python must be able to run this file as far as the version check.
PYTHON_VERSION = (3, 15)
# A notebook's cells share one worker. In collection order the notebooks, which are slowest, start
# first, so that the two workers finish together.
TEST_COMMAND = "pytest --nbval --numprocesses=2 --dist=loadfile --no-loadscope-reorder"
LOCK_COMMAND = (
    "uv pip compile pyproject.toml --all-extras --group=all --universal --only-binary=:all: "
    "--upgrade --no-annotate --no-header --quiet --output-file=requirements.lock"
)
COMMANDS = {  # the dependency groups that each needs, and the modules that it runs
    "lab": (["lab"], ["tools.lab"]),
    "book": (["lab", "grade", "book"], ["tools.site.website"]),
    "test": (["lab", "grade", "book", "test", "lock"], [TEST_COMMAND]),
    "grade": (["lab", "grade"], ["tools.grading"]),
    "totals": (["grade"], ["tools.grading.totals"]),
    "exercises": (["lab"], ["tools.notebooks.exercises"]),
    "refresh": (["lab"], ["tools.notebooks.refresh"]),
    "benchmark": (["lab", "grade", "test"], ["benchmarks"]),
    "lint": (["lab", "grade", "book", "lint"], ["ruff check", "ruff format --check", "mypy"]),
    "lock": (["lock"], [LOCK_COMMAND]),
}


def main(command: str = "--help", *arguments: str) -> int:
    if command not in COMMANDS:
        print(__doc__)
        return 0 if command in ("-h", "--help") else 2
    if sys.version_info < PYTHON_VERSION:
        required = ".".join(map(str, PYTHON_VERSION))
        sys.exit(
            f"This is Python {sys.version.split()[0]}, and the book needs {required}. Install "
            f"Python {required} from https://www.python.org/downloads/, and use it instead."
        )

    from tools.environment import Environment
    from tools.extras import EXTRAS
    from tools.paths import ROOT

    if command not in ("lab", "grade", "totals") and not (ROOT / "tests").is_dir():
        sys.exit(f"This copy is for class. `{command}` needs the book's whole repository.")
    groups, modules = COMMANDS[command]
    environment = Environment(ROOT / ".venv", PYTHON_VERSION)
    environment.create()
    environment.install(groups, extras=[] if command in ("lock", "totals") else list(EXTRAS))
    environment.link_library()

    takes_relative_paths = command in ("grade", "totals", "refresh")
    directory = Path.cwd() if takes_relative_paths else ROOT
    settings = {"PYTHONPATH": str(ROOT), "JUPYTER_PREFER_ENV_PATH": "1"}
    if command in ("book", "test", "refresh", "exercises"):
        settings["OMP_NUM_THREADS"] = "1"  # they run two notebooks at a time
    signal.signal(signal.SIGINT, lambda *_: None)  # the child process handles Ctrl+C
    for module in modules:
        call = [str(environment.python), "-m", *module.split(), *arguments]
        if status := subprocess.call(call, cwd=directory, env=os.environ | settings):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
