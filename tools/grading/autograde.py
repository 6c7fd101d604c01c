"""Grade one notebook: run its cells and check its functions. Its printed output is ignored."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evidencelab.checks.exercise import Status, StepResult

from . import written_answers
from .assignments import Cells, count_steps, get_source, load_assignments
from .launcher import WorkerLauncher

NOT_TRIED = StepResult(Status.NOT_TRIED, "could not be tried")
STATUS_RANKS = {
    Status.CORRECT: 3,
    Status.NEEDS_REVIEW: 2,
    Status.INCORRECT: 1,
    Status.NOT_TRIED: -1,
}
END_OF_STEPS = re.compile(r"\.tally\(\)|^## (How did it go|On paper)")


@dataclass
class Marks:
    """The result of grading one file. `exercise` is None if the file was skipped."""

    exercise: int | None = None
    steps: list[StepResult] = field(default_factory=list)
    answers: list[written_answers.WrittenAnswer] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)  # for the marks file's `problem` column

    @property
    def correct_count(self) -> int:
        return sum(result.status is Status.CORRECT for result in self.steps)

    @property
    def in_words_answers(self) -> list[written_answers.WrittenAnswer]:
        """The answers to the questions "In words", without the problems on paper."""
        return [answer for answer in self.answers if not answer.problem_number]

    @property
    def review_steps(self) -> list[int]:
        """The numbers of the steps that raised ModuleNotFoundError."""
        results = enumerate(self.steps, start=1)
        return [number for number, result in results if result.status is Status.NEEDS_REVIEW]


@dataclass
class Task:
    """A cell to run, or a step to check."""

    name: str  # as diagnostics refer to it
    source: str = ""
    step: int = 0  # 0 for a cell
    failure_count: int = 0  # timeouts and crashes
    is_graded: bool = True  # False for a step's implicit check line, whose result is not recorded
    errors: list[str] = field(default_factory=list)

    @property
    def is_exhausted(self) -> bool:
        """A step has one attempt. A cell has a second, with only its definitions."""
        max_attempts = 1 if self.step else 2
        return self.failure_count >= max_attempts


def grade_notebook(
    cells: Cells, exercise: int, launcher: WorkerLauncher, support_files: Mapping[str, Path] = {}
) -> Marks:
    """Run a notebook's cells and grade its steps.

    `support_files` maps relative POSIX paths in the working directory to the files to copy there.
    """
    answers, unassigned_cells = written_answers.extract_answers(
        cells, load_assignments()[exercise].cells
    )
    marks = Marks(exercise, [NOT_TRIED] * count_steps(cells, exercise), answers)
    if unassigned_cells:
        cell_labels = ", ".join(_format_cell_label(cells, number) for number in unassigned_cells)
        marks.diagnostics.append(f"There is text that was not read, in {cell_labels}.")
    tasks = _plan_tasks(cells, exercise, len(marks.steps))
    while not _run_tasks(tasks, marks, launcher, support_files):
        pass  # each retry starts a new worker, with the failed task reduced or skipped
    for task in tasks:
        marks.diagnostics += [
            f"In {task.name}, {error_name}." for error_name in dict.fromkeys(task.errors)
        ]
    if marks.review_steps:
        marks.diagnostics.append(_describe_review(marks))
    return marks


def _plan_tasks(cells: Cells, exercise: int, step_count: int) -> list[Task]:
    """Return the tasks in order of execution.

    The steps are checked both at the tally and after the last cell, so that code below the tally
    cannot lower the mark.
    """
    step_tasks = [Task(f"step {step}", step=step) for step in range(1, step_count + 1)]
    setup = Task(
        "the set-up", load_assignments()[exercise].setup_source
    )  # declares the instructor's data
    tasks = [Task("parsing the cells"), setup]
    for number, cell in enumerate(cells, start=1):
        source = get_source(cell)
        if END_OF_STEPS.search(source) and tasks[-1] is not step_tasks[-1]:
            tasks += step_tasks
        if cell["cell_type"] == "code" and source.strip() not in ("", "check.tally()"):
            tasks.append(Task(_format_cell_label(cells, number), source))
            tasks += _make_missing_check_lines(
                source, load_assignments()[exercise].function_names[:step_count]
            )
    return tasks if tasks[-1] is step_tasks[-1] else tasks + step_tasks


def _make_missing_check_lines(source: str, function_names: list[str]) -> list[Task]:
    """Return a task for each step that `source` defines without its check line."""
    return [
        Task(f"step {step}", step=step, is_graded=False)
        for step, name in enumerate(function_names, start=1)
        if re.search(rf"(?m)^def {name}\(", source)
        and not re.search(rf"(?m)^check\.step\({step},", source)
    ]


def _run_tasks(
    tasks: list[Task], marks: Marks, launcher: WorkerLauncher, support_files: Mapping[str, Path]
) -> bool:
    """Run each task in one worker. Return False if a task timed out or crashed the worker."""
    with launcher.start(support_files) as send_request:
        for task in (task for task in tasks if not task.is_exhausted):
            try:
                if task is tasks[0]:  # if parsing the cells fails, the retry omits them
                    sources = [] if task.failure_count else [each.source for each in tasks]
                    send_request("prepare", marks.exercise, sources)
                elif not task.step:
                    task.errors = send_request("run_cell", task.source)
                elif not task.is_graded:
                    send_request("check_step", task.step)
                elif (previous := marks.steps[task.step - 1]).status is not Status.CORRECT:
                    result = send_request("grade_step", task.step)
                    marks.steps[task.step - 1] = max(previous, result, key=_rank_result)
            except (TimeoutError, EOFError) as error:
                cause = "the kernel died"
                if isinstance(error, TimeoutError):
                    cause = f"it ran for over {launcher.timeout} s"
                if task.is_graded and not task.failure_count:
                    marks.diagnostics.append(f"In {task.name}, {cause}.")
                task.source = _extract_definitions(task.source)
                task.failure_count += 1
                return False
    return True


def _rank_result(result: StepResult) -> int:
    """Return the sort key for two results of one step. In a tie, the earlier result is kept."""
    return STATUS_RANKS.get(result.root_status, 0)


def _describe_review(marks: Marks) -> str:
    modules = sorted({result.missing_module for result in marks.steps if result.missing_module})
    steps = "steps" if len(marks.review_steps) > 1 else "step"
    return (
        f"Flagged for review: {steps} {', '.join(map(str, marks.review_steps))}. The code needs "
        f"{', '.join(modules) or 'a module'}, which this machine lacks. If you trust it, install "
        "it into .venv and grade again, or else mark by hand."
    )


def _extract_definitions(source: str) -> str:
    """Return the functions and imports in `source`, and the assignments above its last function."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return ""
    function_indices = [i for i, each in enumerate(statements) if isinstance(each, ast.FunctionDef)]
    last_function_index = max(function_indices, default=-1)
    definitions = [
        statement
        for index, statement in enumerate(statements)
        if isinstance(statement, ast.FunctionDef | ast.Import | ast.ImportFrom)
        or (isinstance(statement, ast.Assign) and index < last_function_index)
    ]
    return "\n".join(map(ast.unparse, definitions))


def _format_cell_label(cells: Cells, number: int) -> str:
    """Return the cell's `number`, counted from 1, and the start of its first line."""
    first_line = get_source(cells[number - 1]).strip().partition("\n")[0][:30]
    return f"cell {number} ({first_line})"
