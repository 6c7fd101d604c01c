"""Detect a result that a student hard-coded instead of computing it."""

import dis
import linecache
import math
import re
from types import FunctionType, ModuleType
from typing import Any

from . import introspection

MAX_FORMULA_LITERALS = 4  # a function that inlines a data set and a grid has more
ARITHMETIC_MODULES = {"math", "numpy"}
NUMERIC_EXPRESSION = r"[-+*/().\d_eE ]*\d[-+*/().\d_eE ]*"


def is_hard_coded(function: Any, result: float) -> bool:
    """Return whether `result` is a literal in `function`, or a formula of a few literals."""
    if not isinstance(function, FunctionType):
        return False
    instructions = [
        op for code in introspection.walk_code(function) for op in dis.get_instructions(code)
    ]
    constants = [
        op.argval
        for op in instructions
        if op.opcode in dis.hasconst or op.opname == "LOAD_SMALL_INT"
    ]
    imports = {op.argval for op in instructions if op.opname == "IMPORT_NAME"}
    literals = [value for value in constants if isinstance(value, int | float)]
    has_inputs = (
        any(isinstance(value, tuple) and len(value) > 1 for value in constants)
        or bool(function.__defaults__ or function.__kwdefaults__ or function.__closure__)
        or not imports <= ARITHMETIC_MODULES
    )
    helpers = introspection.get_notebook_functions(function.__globals__)
    for name in (
        introspection.get_global_names(function) & function.__globals__.keys() - helpers.keys()
    ):
        value = function.__globals__[name]
        if isinstance(value, int | float) and _is_assigned_literal(name, function):
            literals.append(value)
        elif not (isinstance(value, ModuleType) and value.__name__ in ARITHMETIC_MODULES):
            has_inputs = True
    is_literal = any(math.isclose(result, literal, rel_tol=1e-12) for literal in literals)
    return is_literal or (not has_inputs and len(literals) <= MAX_FORMULA_LITERALS)


def _is_assigned_literal(name: str, function: FunctionType) -> bool:
    """Return whether every top-level assignment to `name` in the notebook is a numeric literal."""
    defining_cell = "".join(linecache.getlines(function.__code__.co_filename))
    source = "\n".join([defining_cell, *function.__globals__.get("_ih", [])])
    values = re.findall(rf"(?m)^{name} *[-+*/]?=([^#\n]*)", source)
    is_accumulated = re.search(rf"(?m)^\s+{name} *[-+*/]?=", source)
    are_literals = all(re.fullmatch(NUMERIC_EXPRESSION, value) for value in values)
    return bool(values) and are_literals and not is_accumulated
