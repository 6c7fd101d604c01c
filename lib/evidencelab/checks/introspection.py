"""Inspect a student's function and the notebook's namespace, without calling the function."""

import ast
import dis
import inspect
import linecache
import re
import textwrap
import traceback
from collections.abc import Callable, Iterator
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

import numpy as np

MAX_DATA_SIZE = 1000  # elements; larger arrays are not tracked


def get_notebook_functions(namespace: dict[str, Any]) -> dict[str, Callable]:
    """Return the functions that the notebook's own cells have defined."""
    return {name: value for name, value in namespace.items() if _is_defined_in(value, namespace)}


def get_latest_definition(function: Any, namespace: dict[str, Any]) -> Any:
    """Return the callable now bound to a notebook function's name, or else `function` itself."""
    if _is_defined_in(function, namespace) and callable(
        redefinition := namespace.get(function.__name__)
    ):
        return redefinition
    return function


def walk_code(function: Any) -> Iterator[CodeType]:
    """Yield the code objects of `function`, its nested scopes and the notebook helpers it uses."""
    pending = [function.__code__] if isinstance(function, FunctionType) else []
    visited_names: set[str] = set()
    while pending:
        yield (code := pending.pop())
        pending += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        for name in _get_loaded_globals(code) - visited_names:
            visited_names.add(name)
            if _is_defined_in(helper := function.__globals__.get(name), function.__globals__):
                pending.append(helper.__code__)


def _get_loaded_globals(code: CodeType) -> set[str]:
    return {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}


def get_global_names(function: Any) -> set[str]:
    """Return the global names that `function` reads, directly or through notebook functions."""
    return set().union(*map(_get_loaded_globals, walk_code(function)))


def has_stub(function: Any) -> bool:
    """Return whether `function` has a reachable `return ...`."""
    if not isinstance(function, FunctionType):
        return False
    return any(
        current.opname.startswith("RETURN_")
        and (current if current.opname == "RETURN_CONST" else previous).argval is ...
        for previous, current in pairwise(dis.get_instructions(function))
    )


def has_code_after_stub(function: Any) -> bool:
    """Return whether `function` has statements after its `return ...`."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError):
        return False
    return "return ..." in [ast.unparse(line) for line in getattr(definition, "body", [])[:-1]]


def find_syntax_error(name: str, namespace: dict[str, Any]) -> str:
    """Describe the syntax error in the last cell that defines function `name`, or return ""."""
    inputs = namespace.get("_ih", [])  # IPython's input history includes cells that failed
    cells = [cell for cell in inputs if re.search(rf"def +{name}\b", cell)]
    cell = cells[-1] if cells else ""
    try:
        compile(cell, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError as error:
        preceding_lines = cell.splitlines()[: error.lineno]
        line = preceding_lines[-1].strip() if preceding_lines else ""
        return f"{type(error).__name__} at line {error.lineno} of its cell, `{line}`: {error.msg}."
    return ""


def find_student_frames(error: BaseException, function: Any) -> list[tuple[CodeType, int]]:
    """Return the code and line number of each traceback frame in `function`'s own namespace."""
    namespace = getattr(inspect.unwrap(function), "__globals__", None)
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame.f_code, number) for frame, number in frames if frame.f_globals is namespace]


def locate_error(error: BaseException, function: Any) -> str:
    """Describe the innermost student line in the traceback, or else `function`'s `def` line."""
    if frames := find_student_frames(error, function):
        code, line_number = frames[-1]
    elif isinstance(function, FunctionType):  # the call failed, as with a wrong signature
        code, line_number = function.__code__, function.__code__.co_firstlineno
    else:
        return ""
    location = f"line {line_number} of its cell, in {code.co_name}"
    line = linecache.getline(code.co_filename, line_number).strip()
    return f"{location}: `{line}`" if line else location


def _is_defined_in(value: Any, namespace: dict[str, Any]) -> bool:
    return isinstance(value, FunctionType) and value.__globals__ is namespace


def copy_notebook_data(namespace: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of each number and small array in `namespace`, by name."""
    values = {
        name: value
        for name, value in namespace.items()
        if isinstance(value, np.ndarray | int | float)
    }
    return {
        name: np.copy(value) for name, value in values.items() if np.size(value) <= MAX_DATA_SIZE
    }


def find_overwritten_names(
    function: Any, namespace: dict[str, Any], initial_data: dict[str, Any]
) -> list[str]:
    """Return the names that `function` reads whose values now differ from `initial_data`."""
    current_data = copy_notebook_data(namespace)
    used_names = sorted(get_global_names(function) & initial_data.keys())
    return [
        name
        for name in used_names
        if not np.array_equal(initial_data[name], current_data.get(name, []))
    ]
