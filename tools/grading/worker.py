"""The worker process, which runs one notebook's cells in IPython and checks its functions."""

import ast
import copy
import multiprocessing
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from evidencelab import checks, needs
from evidencelab.checks.exercise import Exercise, StepResult, get_checks

from . import installers
from .missing_modules import MissingValue
from .statements import StatementGuardTransformer, find_unresolved_names

SCRIPT_MAGICS = {"bash", "sh", "script", "cmd", "python", "python3"}


def _preload_libraries() -> None:
    """Import the libraries in the fork server, so that every worker inherits them."""
    import_module("scipy.stats")
    for name in "bioassay", "counts", "means", "plots", "trial":
        import_module(f"evidencelab.{name}")
    for extra in os.environ.get("GRADING_EXTRAS", "").split():
        needs.diagnose_import(extra)


class GradingShell(InteractiveShell):
    """An IPython shell that records errors, opens no window and runs no installer."""

    errors: list[str]

    def showtraceback(self, *_: Any, **__: Any) -> None:
        self.errors.append(type(sys.exception()).__name__)

    showsyntaxerror = showindentationerror = showtraceback

    def handle_statement_error(self, assigned_names: list[str]) -> None:
        """Record the current exception. If a module is missing, defer it to each unbound name."""
        self.showtraceback()
        if isinstance(error := sys.exception(), ModuleNotFoundError):
            for name in assigned_names:
                self.user_ns.setdefault(name, MissingValue(error))

    def enable_gui(self, gui: Any = None) -> None:
        """Ignore `%gui`: there is no event loop."""

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        """Ignore the backend that `%matplotlib` names."""
        return None, "agg"

    system = InteractiveShell.system_raw  # unlike the default, this goes through `subprocess`

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if installers.is_installer_command(magic_name):
            return None
        return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name in SCRIPT_MAGICS and installers.is_installer_command(f"{line} {cell}"):
            return None
        return super().run_cell_magic(magic_name, line, cell)


class GradedExercise(Exercise):
    """Keeps the first data declared in this process, which the instructor's first cell declares."""

    def set_data(self, **data: Any) -> None:
        if not GradedExercise._data:
            GradedExercise._data = copy.deepcopy(data)


class NotebookRunner:
    """The methods that the parent process calls through `launcher.SendRequest`."""

    def __init__(self) -> None:
        config = Config(HistoryManager={"enabled": False})
        self.shell = GradingShell.instance(config=config, ast_node_interactivity="none")

    def prepare(self, exercise: int, sources: list[str]) -> None:
        """Install the statement transformer. `sources` has the code of every cell to be run."""
        self.exercise = exercise
        self.function_names = [check.__name__ for check in get_checks(exercise)]
        cells = []
        for source in sources:
            with suppress(SyntaxError, RuntimeError):  # reported when the cell is run
                cells.append(ast.parse(self.shell.input_transformer_manager.transform_cell(source)))
        required_names = find_unresolved_names(cells, self.function_names)
        self.shell.ast_transformers.append(StatementGuardTransformer(required_names))

    def run_cell(self, source: str) -> list[str]:
        """Run a cell, and return the type name of each error."""
        self.shell.errors = []
        self.shell.run_cell(source, store_history=True)
        plt.close("all")  # as Jupyter does
        return self.shell.errors

    def check_step(self, step: int) -> None:
        """Run the equivalent of `check.step(step, function)`, if the function is defined."""
        if function := self.shell.user_ns.get(self.function_names[step - 1]):
            self._make_exercise(step).step(step, function)

    def grade_step(self, step: int) -> StepResult:
        return self._make_exercise(step).mark(step)

    def _make_exercise(self, step_count: int) -> Exercise:
        """Construct it in the student's namespace: it finds functions in its caller's globals."""
        call = f"make({self.exercise}, {step_count})"
        return eval(call, self.shell.user_ns, {"make": GradedExercise})

    def diagnose_extra(self, extra: str) -> str:
        """Return why `extra` can't be imported, or "" if it can."""
        return needs.diagnose_import(extra)


def serve(connection: Connection, directory: str, timeout: int) -> None:
    """Handle requests on `connection` until the parent kills this process, or exits."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _enter_directory(directory)
    _pin_backend()
    installers.disable_installers()
    vars(checks).update(Exercise=GradedExercise)
    for file_descriptor in range(3):  # stdin, stdout and stderr
        os.dup2(os.open(os.devnull, os.O_RDWR), file_descriptor)
    # A check times out before its request does, so that the worker need not be restarted.
    Exercise._timeout = 0.8 * timeout
    runner = NotebookRunner()
    connection.send("ready")
    while True:
        method, *arguments = connection.recv()
        connection.send(getattr(runner, method)(*arguments))


def _enter_directory(directory: str) -> None:
    """Make `directory` the working directory, and its modules importable."""
    os.chdir(directory)
    sys.path.insert(0, directory)
    own_package = __name__.partition(".")[0]  # a student's module may have the same name
    for name in [name for name in sys.modules if name.partition(".")[0] == own_package]:
        del sys.modules[name]


def _pin_backend() -> None:
    """Select Matplotlib's Agg backend, and ignore later requests for another."""
    plt.switch_backend("agg")
    vars(plt).update(switch_backend=lambda *_, **__: None)
    vars(matplotlib).update(use=lambda *_, **__: None)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_preload_libraries()
