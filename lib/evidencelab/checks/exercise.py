"""Run an exercise's checks on the functions that the notebook currently defines."""

import _thread
import copy
import importlib
import inspect
import io
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._validation import validate_int
from . import introspection
from .assertions import IncorrectAnswerError, NotDoneError, StudentCodeError, format_error
from .seeding import seed_generators

EXERCISE_COUNT = len(list(Path(__file__).parent.glob("exercises/exercise[0-9][0-9].py")))
DEFAULT_STEP_COUNTS = {
    2: 11,
    5: 4,
    7: 4,
    8: 3,
    10: 4,
}  # step counts when a notebook passes no `steps`


class Status(Enum):
    """The outcome of a step. Marks and dependencies are decided on this, never on a message."""

    CORRECT = auto()
    INCORRECT = auto()
    BLOCKED = auto()  # it fails, and calls an earlier step that fails
    NOT_DONE = auto()
    NOT_RUN = auto()
    NEEDS_REVIEW = auto()  # it raised ModuleNotFoundError
    NOT_TRIED = auto()  # the grader's worker crashed or timed out on it


class StepResult(NamedTuple):
    """A step's status, and the feedback for the student."""

    status: Status
    message: str
    missing_module: str | None = None  # for NEEDS_REVIEW
    dependency_status: Status | None = None  # for BLOCKED

    @property
    def root_status(self) -> Status:
        """The status of the step that blocks this one, or else its own."""
        return self.dependency_status or self.status


class StepAttempt(NamedTuple):
    """The function last passed to `Exercise.step`, and the notebook's state at that time."""

    student_function: Any
    functions_at_pass: dict[str, Callable] | None  # the notebook's functions; None if it failed
    data: Mapping[str, Any]


TALLY_HEADINGS = {
    Status.INCORRECT: "To look at again",
    Status.NEEDS_REVIEW: "In need of a module that is not installed",
    Status.BLOCKED: "Held up by an earlier step",
    Status.NOT_DONE: "Not done yet",
    Status.NOT_RUN: "Not run since the kernel started",
}
CORRECT = StepResult(Status.CORRECT, "correct")
NOT_DONE = StepResult(Status.NOT_DONE, "not done yet")
NOT_RUN = StepResult(Status.NOT_RUN, "not done yet. Its cell has not been run.")


def get_checks(chapter: int) -> list[Callable]:
    """Return an exercise's checks, each named after the function that its step asks for."""
    return importlib.import_module(f".exercises.exercise{chapter:02d}", __package__).STEPS


class Exercise:
    """The checks for one chapter's exercise.

    Create it in the notebook's first cell. It finds the student's functions among the global
    variables of its caller.

    Parameters
    ----------
    chapter : int
        The chapter's number, from 1.
    steps : int or None, default None
        The number of steps in this copy of the notebook. None means the number that the exercise
        had when it was first released.

    Raises
    ------
    ValueError
        If there is no such chapter, or `steps` is not from 1 to the exercise's number of steps.

    Examples
    --------
    >>> check = checks.Exercise(9)
    Exercise 9 has 4 steps.
    >>> check.step(1, lambda treated, control: ...)
    Step 1: not done yet
    """

    _timeout: float = threading.TIMEOUT_MAX  # in seconds; `run.py grade` sets one
    _data: Mapping[str, Any] = {}  # from `set_data`

    def __init__(self, chapter: int, steps: int | None = None) -> None:
        self.chapter = validate_int("chapter", chapter, 1, EXERCISE_COUNT)
        checks = get_checks(self.chapter)
        steps = DEFAULT_STEP_COUNTS.get(self.chapter, len(checks)) if steps is None else steps
        step_count = validate_int("steps", steps, 1, len(checks))
        self._checks = dict(enumerate(checks[:step_count], start=1))
        self._namespace = sys._getframe(1).f_globals
        # This state is stored in the notebook's namespace, so it survives rerunning the first cell.
        self._attempts: dict[int, StepAttempt] = self._namespace.setdefault(
            f"_attempts_{chapter}", {}
        )
        self._timed_out_functions: list[Any] = self._namespace.setdefault(
            "_timed_out_functions", []
        )
        self._initial_values: dict[str, Any] = {}  # each variable's value when first seen by `step`
        print(f"Exercise {self.chapter} has {len(self._checks)} steps.")

    def set_data(self, **data: Any) -> None:
        """Declare the data at the top of the notebook, each under the name of its variable.

        Steps are checked against these values, even if a later cell reuses one of the names.

        Parameters
        ----------
        **data : array_like
            Each variable's value, with the variable's name as the keyword. The values are copied.
        """
        self._data = copy.deepcopy(data)

    def step(self, number: int, answer: Callable) -> None:
        """Run the student's function on the step's test cases, and print the feedback.

        Parameters
        ----------
        number : int
            The step's number, from 1.
        answer : callable
            The student's function. An exception that it raises is printed as feedback.

        Raises
        ------
        ValueError
            If the exercise has no step `number`.
        """
        number = self._validate_step(number)
        self._initial_values = (
            introspection.copy_notebook_data(self._namespace) | self._initial_values
        )
        result = self._evaluate_step(number, answer)
        is_correct = result.status is Status.CORRECT
        functions = introspection.get_notebook_functions(self._namespace) if is_correct else None
        self._attempts[number] = StepAttempt(answer, functions, self._data)
        print(f"Step {number}: {result.message}")
        self._warn_of_overwritten_data([answer], {} if is_correct else self._initial_values)

    def passed(self, *numbers: int) -> bool:
        """Return whether the given steps are correct, and print the numbers of any that are not.

        Parameters
        ----------
        *numbers : int
            The steps' numbers, from 1.

        Returns
        -------
        bool
            True if `tally` would count every one of them as correct.

        Raises
        ------
        ValueError
            If the exercise has no step with one of these numbers.
        """
        pending_steps = []
        for number in map(self._validate_step, numbers):
            result, function = self._get_step_result(number)
            if result.status is Status.CORRECT:
                # The calling cell uses the step's name, even if the student chose another.
                self._namespace[self._checks[number].__name__] = function
            else:
                pending_steps.append(str(number))
        if pending_steps:
            noun = "steps" if len(pending_steps) > 1 else "step"
            print(f"This cell waits for {noun} {', '.join(pending_steps)}.")
        return not pending_steps

    def tally(self) -> None:
        """Print the number of correct steps, and list the other steps by status."""
        results = {number: self._get_step_result(number) for number in self._checks}
        statuses = {number: result.status for number, (result, _) in results.items()}
        correct_count = list(statuses.values()).count(Status.CORRECT)
        print(f"{correct_count} of {len(statuses)} steps correct.")
        for status, heading in TALLY_HEADINGS.items():
            if numbers := [str(number) for number in statuses if statuses[number] is status]:
                print(f"{heading}: {', '.join(numbers)}.")
        self._warn_of_overwritten_data(
            [function for _, function in results.values()], self._initial_values
        )
        print("Before you hand in, restart the kernel and run all cells.")

    def mark(self, number: int) -> StepResult:
        """Return a step's result without printing it, for `run.py grade`.

        Parameters
        ----------
        number : int
            The step's number, from 1.

        Returns
        -------
        StepResult
            A named tuple with the step's `status` and its feedback `message`.

        Raises
        ------
        ValueError
            If the exercise has no step `number`.
        """
        result, _ = self._get_step_result(self._validate_step(number))
        return result

    def _validate_step(self, number: int) -> int:
        return validate_int("step", number, 1, len(self._checks))

    def _get_step_result(self, number: int) -> tuple[StepResult, Any]:
        """Return a step's result, and the function that it applies to.

        The candidates are the current definition of the function last passed to `step`, and then
        the function with the step's name. An earlier pass remains valid while no function and no
        declared data have changed, even if a later cell has rebound a variable that it reads.
        """
        name = self._checks[number].__name__
        candidates = [self._namespace.get(name)]
        if attempt := self._attempts.get(number):
            previous_functions = attempt.functions_at_pass
            current_functions = introspection.get_notebook_functions(self._namespace)
            is_unchanged = (
                previous_functions is not None
                and previous_functions.items() <= current_functions.items()
            )
            if is_unchanged and not self._find_changed_data(attempt.data):
                return CORRECT, attempt.student_function
            latest = introspection.get_latest_definition(attempt.student_function, self._namespace)
            candidates.insert(0, latest)
        failures = []
        for function in dict.fromkeys(filter(callable, candidates)):
            result = self._evaluate_step_silently(number, function)
            if result.status is Status.CORRECT:
                return result, function
            failures.append((result, function))
        result, student_function = failures[0] if failures else (NOT_RUN, None)
        if error := introspection.find_syntax_error(name, self._namespace):
            result = _make_incorrect_result(error)
        return result, student_function

    def _find_changed_data(self, values: Mapping[str, Any]) -> set[str]:
        """Return the declared names that `values` lacks, or binds to a different value."""
        return {
            name for name, value in self._data.items() if not _is_equal(value, values.get(name))
        }

    def _warn_of_overwritten_data(
        self, functions: list[Any], initial_values: dict[str, Any]
    ) -> None:
        values = initial_values | introspection.copy_notebook_data(dict(self._data))
        overwritten_names = (
            introspection.find_overwritten_names(function, self._namespace, values)
            for function in functions
        )
        for name in sorted(set().union(*overwritten_names)):
            print(f"Your code reads `{name}`, which a cell has overwritten. Rerun the first.")

    def _call_check(self, number: int, student_function: Any) -> None:
        """Call a step's check with a timeout. A function that has timed out is not run again."""
        used_values = [
            student_function,
            *map(self._namespace.get, introspection.get_global_names(student_function)),
        ]
        if any(
            function is timed_out
            for function in used_values
            for timed_out in self._timed_out_functions
        ):
            raise TimeoutError
        timer = threading.Timer(self._timeout, _thread.interrupt_main)
        timer.daemon = True
        timer.start()
        try:
            with warnings.catch_warnings(action="ignore"), seed_generators(self._namespace):
                check = self._checks[number]
                if "data" in inspect.signature(check).parameters:
                    check(student_function, data=self._data)
                else:
                    check(student_function)
        except KeyboardInterrupt:
            if self._timeout == threading.TIMEOUT_MAX:  # the student interrupted the kernel
                raise
            self._timed_out_functions.append(student_function)
            raise TimeoutError from None
        finally:
            timer.cancel()

    def _run_check(self, number: int, student_function: Any) -> StepResult:
        try:
            self._call_check(number, student_function)
        except Exception as error:
            return _convert_error(error, student_function)
        return CORRECT

    def _evaluate_step(self, number: int, student_function: Any) -> StepResult:
        overwritten_names = self._find_changed_data(self._namespace)
        with _bind_temporarily(self._namespace, copy.deepcopy(self._data)):
            result = self._run_check(number, student_function)
        uses_overwritten_data = overwritten_names & introspection.get_global_names(student_function)
        if result.status is not Status.CORRECT and uses_overwritten_data:
            # The function may depend on the student's own value, such as a reshaped `y`.
            retry = self._run_check(number, student_function)
            result = retry if retry.status is Status.CORRECT else result
        if result.status in (Status.CORRECT, Status.NEEDS_REVIEW):
            return result
        if introspection.has_code_after_stub(student_function):
            advice = "Your code stands under `return ...`, so it never runs. Delete that line."
            return StepResult(Status.NOT_DONE, f"not done yet. {advice}")
        return self._find_failed_dependency(number, student_function) or result

    def _evaluate_step_silently(self, number: int, student_function: Any) -> StepResult:
        with redirect_stdout(io.StringIO()):
            return self._evaluate_step(number, student_function)

    def _find_failed_dependency(self, number: int, student_function: Any) -> StepResult | None:
        """Return a BLOCKED result if `student_function` calls a failing earlier step."""
        messages = {
            Status.INCORRECT: "not right yet. {} which is not right. Fix that first.",
            Status.NOT_DONE: "not done yet. {} which is not done.",
            Status.NOT_RUN: "not done yet. {} whose cell has not been run since the kernel "
            "started. Run that first.",
        }
        used_names = introspection.get_global_names(student_function)
        for earlier_step in range(1, number):
            name = self._checks[earlier_step].__name__
            if name not in used_names:
                continue
            is_defined = name in self._namespace
            if not is_defined and not introspection.find_syntax_error(name, self._namespace):
                status = Status.NOT_RUN
            else:
                result = self._evaluate_step_silently(earlier_step, self._namespace.get(name))
                status = result.root_status
                status = Status.NOT_DONE if status is Status.NOT_RUN else status
            if status in messages:
                message = messages[status].format(f"It calls `{name}`, from step {earlier_step},")
                return StepResult(Status.BLOCKED, message, dependency_status=status)
        return None


def _convert_error(error: Exception, student_function: Any) -> StepResult:
    """Return the result for an exception raised by a check of `student_function`."""
    is_feedback = isinstance(error, NotDoneError | IncorrectAnswerError)
    if not is_feedback and introspection.find_student_frames(error, student_function):
        # The check called the function directly, and not through `call_function`.
        error = StudentCodeError(error, student_function)
    match error:
        case NotDoneError():
            return NOT_DONE
        case StudentCodeError(error=ModuleNotFoundError() as cause):
            return StepResult(Status.NEEDS_REVIEW, f"not marked. {error}", cause.name)
        case IncorrectAnswerError():
            return _make_incorrect_result(str(error))
        case TimeoutError():
            return _make_incorrect_result("It ran for too long. Is there an endless loop?")
        case _ if introspection.has_stub(student_function):
            return NOT_DONE
        case AssertionError():
            return _make_incorrect_result(str(error) or "The result is not the expected one.")
        case _:
            return _make_incorrect_result(f"The check can't use the result: {format_error(error)}")


def _make_incorrect_result(reason: str) -> StepResult:
    return StepResult(Status.INCORRECT, f"not right yet. {reason}")


def _is_equal(first: Any, second: Any) -> bool:
    return type(first) is type(second) and np.array_equal(first, second)


@contextmanager
def _bind_temporarily(namespace: dict[str, Any], values: Mapping[str, Any]) -> Iterator[None]:
    previous = {name: namespace[name] for name in values if name in namespace}
    namespace.update(values)
    try:
        yield
    finally:
        for name in values:
            namespace.pop(name, None)
        namespace.update(previous)
