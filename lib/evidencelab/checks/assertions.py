"""Helpers for checks: call the student's function, and compare its results with a reference."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._typing import Array
from .hard_coding import is_hard_coded
from .introspection import locate_error

# These tolerances accept a result rounded to three decimals, or computed on a reasonable grid. On
# every step's test cases, each plausible mistake changes the result by far more.
ATOL, RTOL = 6e-4, 2e-3
SIMULATION_REPEATS = 16
MAX_SIMULATION_SD = 0.02  # the most that Monte Carlo error may add to ATOL
MAX_KS_STATISTIC = 0.025

type KnownMistakes = Mapping[str, Any]  # a feedback message -> a function that makes that mistake


class NotDoneError(Exception):
    """The student's function returned the stub's `...`."""


class IncorrectAnswerError(Exception):
    """The student's function failed a check. The message is the feedback."""


class StudentCodeError(IncorrectAnswerError):
    """The student's function raised `error`."""

    def __init__(self, error: BaseException, function: Any) -> None:
        self.error = error
        message = f"Your code raised {format_error(error)}"
        location = locate_error(error, function)
        super().__init__(f"{message} ({location})" if location else message)


class DescribedCase(tuple):
    """A tuple of arguments, with a `description` that feedback prints instead of their values."""

    description: str

    def __new__(cls, description: str, *arguments: Any) -> "DescribedCase":
        """Create the tuple from `arguments` alone."""
        case = super().__new__(cls, arguments)
        case.description = description
        return case


def call_function(student_function: Any, *arguments: Any, expects_result: bool = True) -> Any:
    """Call the student's function on copies of any arrays, and return its result.

    Parameters
    ----------
    student_function : callable
        The function under test.
    *arguments : object
        Its positional arguments. Arrays are copied, including those nested in tuples and lists,
        so the function may modify them in place.
    expects_result : bool, default True
        Whether a result of None is an error. Pass False for a step that only plots.

    Returns
    -------
    object
        The function's result.

    Raises
    ------
    NotDoneError
        If the function returns the stub's `...`.
    IncorrectAnswerError
        If it is not callable, raises an exception, or returns None when a result is expected.

    Examples
    --------
    >>> from evidencelab.checks.assertions import call_function
    >>> call_function(lambda p: p / (1 - p), 0.75)
    3.0
    """
    fail_if(
        not callable(student_function), "Pass the function itself to the check, without calling it."
    )
    try:
        result = student_function(*_copy_arrays(arguments))
    except (Exception, SystemExit) as error:
        raise StudentCodeError(error, student_function) from None
    if result is ...:
        raise NotDoneError
    fail_if(expects_result and result is None, "The function returns nothing. Is `return` missing?")
    return result


def _copy_arrays(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_copy_arrays, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def to_float_array(result: Any, shape: tuple[int, ...] | None = None) -> Array:
    """Convert a student's result to a float array.

    Parameters
    ----------
    result : number, list, array or tensor
        What the student's function returned.
    shape : tuple of int or None, default None
        The expected shape, ignoring axes of length 1 in `result`. Pass `()` for one number. None
        accepts any shape.

    Returns
    -------
    ndarray
        The result, with shape `shape` if one is given.

    Raises
    ------
    IncorrectAnswerError
        If `result` is not numeric, or has another shape.

    Examples
    --------
    >>> from evidencelab.checks.assertions import to_float_array
    >>> to_float_array([[1], [2]], shape=(2,))
    array([1., 2.])
    """
    try:
        array = np.asarray(result, dtype=float)
    except (TypeError, ValueError):
        raise IncorrectAnswerError("The result should hold numbers and nothing else.") from None
    if shape is None:
        return array
    expected = f"shape {shape}" if shape else "one number"
    has_wrong_shape = np.squeeze(array).shape != shape
    fail_if(has_wrong_shape, f"The result has shape {array.shape}; give {expected}.")
    return array.reshape(shape)


def to_vector_pair(result: Any, description: str) -> tuple[Array, Array]:
    """Convert `result` to two finite one-dimensional arrays, which may differ in length."""
    items = list(result) if np.iterable(result) else []
    fail_if(len(items) != 2, f"Return {description}.")
    first, second = map(to_float_array, items)
    fail_if(first.ndim != 1 or second.ndim != 1, f"Return {description}, each one-dimensional.")
    fail_if(not np.isfinite([*first, *second]).all(), "The result holds NaN or infinite values.")
    return first, second


def make_arrays(*lists: Any) -> tuple[Array, ...]:
    """Return a tuple with an array for each list."""
    return tuple(map(np.array, lists))


def fail_if(condition: Any, message: str) -> None:
    """Raise IncorrectAnswerError with `message` if `condition` is true."""
    if condition:
        raise IncorrectAnswerError(message)


def assert_computed(student_function: Callable, result: float) -> None:
    """Reject a hard-coded result, in a step that has no arguments for a check to vary.

    Parameters
    ----------
    student_function : callable
        The function under test.
    result : float
        What it returned.

    Raises
    ------
    IncorrectAnswerError
        If `result` is a literal in the function, or a formula of a few literals.

    Examples
    --------
    >>> from evidencelab.checks.assertions import assert_computed
    >>> try:
    ...     assert_computed(lambda: 0.25, 0.25)
    ... except Exception as error:
    ...     print(error)
    The result is typed in. Compute it from the data.
    """
    fail_if(
        is_hard_coded(student_function, result), "The result is typed in. Compute it from the data."
    )


def assert_matches_reference(
    student_function: Callable,
    reference_solution: Callable,
    cases: Sequence[tuple],
    mistakes: KnownMistakes,
    *,
    alternative_solutions: Iterable[Callable] = (),
    allow_simulation: bool = True,
    **tolerance: Any,
) -> None:
    """Assert that the student's function agrees with a reference solution on every case.

    Parameters
    ----------
    student_function : callable
        The function under test.
    reference_solution : callable
        A correct function. Feedback prints its parameters' names, so use the step's.
    cases : sequence of tuple
        The arguments of each call. Feedback shows the first case that fails, so put the simplest
        first.
    mistakes : mapping of str to callable
        Each feedback message, and a function that makes the mistake that it describes. The
        message is given only if that function agrees with the student's on every case.
    alternative_solutions : iterable of callable, default ()
        Other functions whose results are accepted.
    allow_simulation : bool, default True
        Whether a scalar result may vary between calls. If it varies, the mean of 16 calls is
        compared, with a wider tolerance. This has no effect if `atol` is given.
    **tolerance : dict
        `atol` (default 6e-4) and `rtol` (default 2e-3), as in `np.isclose`, and `transform`, a
        function that is applied to both results before the comparison (default: none).

    Raises
    ------
    NotDoneError
        If the function returns the stub's `...`.
    IncorrectAnswerError
        If it raises an exception, or a result differs. The message is the feedback.

    Examples
    --------
    >>> from evidencelab.checks.assertions import assert_matches_reference
    >>> assert_matches_reference(
    ...     lambda p: 1 / (1 - p) - 1,
    ...     lambda p: p / (1 - p),
    ...     cases=[(0.2,), (0.9,)],
    ...     mistakes={"Those are the odds against.": lambda p: 1 / p - 1},
    ... )
    """
    results = [to_float_array(call_function(student_function, *case)) for case in cases]
    if "atol" not in tolerance and all(result.ndim == 0 for result in results):
        repeated_results = _collect_scalar_results(student_function, cases)
        if not np.array_equal(results, repeated_results, equal_nan=True):
            fail_if(not allow_simulation, "The result changes from call to call. Don't draw here.")
            results, tolerance["atol"] = _average_simulations(student_function, cases)
    for solution in alternative_solutions:
        if matches_function(results, solution, cases, **tolerance):
            return
    assert_results_match(results, reference_solution, cases, mistakes, **tolerance)


def _collect_scalar_results(student_function: Callable, cases: Sequence[tuple]) -> list[Array]:
    return [to_float_array(call_function(student_function, *case), ()) for case in cases]


def _average_simulations(
    student_function: Callable, cases: Sequence[tuple]
) -> tuple[list[Array], float]:
    """Return each case's mean result, and an `atol` that allows for moderate Monte Carlo error."""
    results = np.array(
        [_collect_scalar_results(student_function, cases) for _ in range(SIMULATION_REPEATS)]
    )
    return list(results.mean(axis=0)), ATOL + min(results.std(axis=0).max(), MAX_SIMULATION_SD)


def assert_results_match(
    results: Sequence[Array],
    reference_solution: Callable,
    cases: Sequence[tuple],
    mistakes: KnownMistakes,
    label: str = "the result",
    **tolerance: Any,
) -> None:
    """Do as `assert_matches_reference` does, given the student's `results` on `cases`.

    Feedback refers to a result as `label`.
    """
    if matches_function(results, reference_solution, cases, **tolerance):
        return
    for message, incorrect_solution in mistakes.items():
        fail_if(matches_function(results, incorrect_solution, cases, **tolerance), message)
    proportions = [np.divide(result, 100) for result in results]
    is_percentage = matches_function(proportions, reference_solution, cases, **tolerance)
    fail_if(is_percentage, "That is 100 times too large.")
    for result, case in zip(results, cases, strict=True):
        expected = reference_solution(*case)
        if not is_close(result, expected, **tolerance):
            suffix = ", give or take a constant" if "transform" in tolerance else ""
            raise IncorrectAnswerError(
                f"Try this case by hand. Given {_describe_case(case, reference_solution)}: "
                f"{label} is {format_array(result)}, "
                f"and should be {format_array(expected)}{suffix}."
            )


def assert_follows_distribution(draws: Array, distribution: Any, name: str) -> None:
    """Assert that 10,000 or more `draws` follow the SciPy `distribution`, described as `name`."""
    from scipy import stats  # deferred, so that importing `Status` does not load SciPy

    ks_statistic = stats.kstest(draws, distribution.cdf).statistic
    fail_if(ks_statistic > MAX_KS_STATISTIC, f"The draws don't have the shape of {name}.")


def matches_function(
    results: Sequence[Array], function: Callable, cases: Sequence[tuple], **tolerance: Any
) -> bool:
    """Return whether each of `results` is close to what `function` returns for its case."""
    return all(
        is_close(result, function(*case), **tolerance)
        for result, case in zip(results, cases, strict=True)
    )


def is_close(
    result: Array,
    expected: ArrayLike,
    atol: ArrayLike = ATOL,
    rtol: float = RTOL,
    transform: Callable[[Array], Array] = np.asarray,
) -> bool:
    """Return whether the shapes match, ignoring axes of length 1, and the values are close.

    `transform` is applied to both arrays before their values are compared.
    """
    result = np.squeeze(np.asarray(result, dtype=float))
    expected = np.squeeze(np.asarray(expected, dtype=float))
    if result.shape != expected.shape:
        return False
    are_close = np.isclose(
        transform(result), transform(expected), rtol, np.asarray(atol), equal_nan=True
    )
    return bool(np.all(are_close))


def remove_additive_constant(log_densities: Array) -> Array:
    """Subtract the maximum, so that log densities that differ by a constant compare equal."""
    return log_densities - log_densities.max()


def format_error(error: BaseException) -> str:
    """Return the exception's type and message, on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")


def format_array(value: Any) -> str:
    """Format a number or an array on one line, eliding the middle of a long array."""
    if isinstance(value, tuple) and np.ndim(value[0]):
        return f"({', '.join(map(format_array, value))})"
    formatter: Any = {"float_kind": lambda x: f"{x:z.7g}"}
    text = np.array2string(
        np.asarray(value), max_line_width=200, separator=", ", threshold=12, formatter=formatter
    )
    return " ".join(text.split()).replace("[ ", "[")


def _describe_case(case: tuple, reference_solution: Callable) -> str:
    if isinstance(case, DescribedCase):
        return case.description
    names = inspect.signature(reference_solution).parameters
    arguments = zip(names, case, strict=True)
    return ", ".join(f"{name}={format_array(value)}" for name, value in arguments)
