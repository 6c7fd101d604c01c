"""Classify a submitted file. A notebook is recognised by its content, and not by its name."""

import ast
import json
import re
from typing import NamedTuple

lazy import nbformat

from . import assignments, written_answers
from .assignments import Cells, get_source

MALFORMED_ERRORS = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
DAMAGED_REASON = "a damaged notebook, which can't be read"
FUNCTION_DEFINITION = re.compile(r"^def \w+.*\n(?:(?:[ )].*)?\n)*", re.MULTILINE)


class FileContents(NamedTuple):
    """The exercise that a file holds, or why it is skipped."""

    exercise: int | None = None
    skip_reason: str = ""
    is_unreadable: bool = False  # a corrupt notebook or zip, and not just another file type
    is_untouched: bool = False  # the exercise was not attempted
    extras: tuple[str, ...] = ()
    code: str = ""


def inspect_file(name: str, content: bytes) -> FileContents:
    try:
        cells = parse_cells(content)
        if (exercise := assignments.identify_exercise(cells)) is None:
            return FileContents(skip_reason="not one of the book's exercises")
        if assignments.is_solution(cells):
            return FileContents(skip_reason="the book's own solution, which earns no marks")
        extras = tuple(assignments.find_required_extras(cells, exercise))
        is_untouched = _is_untouched(cells, exercise)
        return FileContents(
            exercise, is_untouched=is_untouched, extras=extras, code=_join_code(cells)
        )
    except MALFORMED_ERRORS:
        if name.lower().endswith((".html", ".htm")) or re.match(
            rb"(?i)\W*(!doctype )?html", content
        ):
            return FileContents(skip_reason="an HTML export or note, and not the notebook itself")
        if name.lower().endswith(".ipynb"):
            return FileContents(skip_reason=DAMAGED_REASON, is_unreadable=True)
        return FileContents(skip_reason="not a notebook")


def parse_cells(content: bytes) -> Cells:
    """Return a notebook's cells. nbformat is slow to import, so only older formats use it."""
    notebook = json.loads(content)
    if "worksheets" in notebook:
        notebook = nbformat.convert(nbformat.reader.reads(json.dumps(notebook)), 4)
    return notebook["cells"]


def _is_untouched(cells: Cells, exercise: int) -> bool:
    """Return whether there is no written answer, and no function but stubs and the book's own."""
    assignment = assignments.load_assignments()[exercise]
    code, assignment_code = _join_code(cells), _join_code(assignment.cells)
    functions = FUNCTION_DEFINITION.findall(code)
    answers, unassigned_cells = written_answers.extract_answers(cells, assignment.cells)
    return (
        all(text.strip() in assignment_code or _is_stub(text) for text in functions)
        and sum(map(_is_stub, functions)) == assignments.count_steps(cells, exercise)
        and code.count("lambda") <= assignment_code.count("lambda")
        and not (unassigned_cells or any(answer.parts for answer in answers))
    )


def _is_stub(source: str) -> bool:
    try:
        (function,) = ast.parse(source).body
    except SyntaxError:
        return False
    assert isinstance(function, ast.FunctionDef)
    body = function.body[bool(ast.get_docstring(function)) :]
    return list(map(ast.unparse, body)) == ["return ..."]


def _join_code(cells: Cells) -> str:
    return "".join(f"{get_source(cell)}\n" for cell in cells if cell["cell_type"] == "code")
