"""Rewrite a cell's top-level statements for the grader."""

import ast
import symtable
from collections.abc import Iterable, Iterator

GUARD_TEMPLATE = """\
try:
    pass
except Exception:
    __import__("IPython").get_ipython().handle_statement_error({names!r})"""


class StatementGuardTransformer(ast.NodeTransformer):
    """Wraps each statement in `try`, and drops the book's demonstrations.

    A demonstration is kept only if it assigns one of `required_names`.
    """

    def __init__(self, required_names: set[str]) -> None:
        self.required_names = required_names

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        if len(cell.body) == 1 and isinstance(cell.body[0], ast.Expr):
            return cell  # nothing follows it, and `%time` returns only a bare expression's value
        statements = filter(self._is_required, cell.body)
        cell.body = [_add_guard(part) for each in statements for part in _split_imports(each)]
        return cell

    def _is_required(self, statement: ast.stmt) -> bool:
        if not _is_demonstration(statement):
            return True
        return not self.required_names.isdisjoint(_find_assigned_names(statement))


def find_unresolved_names(cells: Iterable[ast.Module], function_names: Iterable[str]) -> set[str]:
    """Return the globals that are read but never assigned, outside the book's demonstrations.

    `function_names` are the steps' functions, which the checks read.
    """
    read_names, assigned_names = set(function_names), set[str]()
    for statement in (statement for cell in cells for statement in cell.body):
        if not _is_demonstration(statement):
            assigned_names.update(_find_assigned_names(statement))
            read_names.update(_find_read_globals(_build_symbol_table(statement)))
    return read_names - assigned_names


def _is_demonstration(statement: ast.stmt) -> bool:
    """Return whether it is `if check.passed(...)`, which every edition uses for ungraded code."""
    match statement:
        case ast.If(test=ast.Call(func=ast.Attribute(ast.Name("check"), "passed")), orelse=[]):
            return True
    return False


def _build_symbol_table(statement: ast.stmt) -> symtable.SymbolTable:
    try:
        return symtable.symtable(ast.unparse(statement), "<cell>", "exec")
    except SyntaxError, RecursionError:  # such as a top-level `await`, which only IPython allows
        return symtable.symtable("", "<cell>", "exec")


def _find_assigned_names(statement: ast.stmt) -> list[str]:
    symbols = _build_symbol_table(statement).get_symbols()
    return [symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()]


def _find_read_globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _find_read_globals(child)


def _split_imports(statement: ast.stmt) -> list[ast.stmt]:
    """Give each imported name its own statement, so that one failure leaves the others bound."""
    parts = [statement]
    if isinstance(statement, ast.Import):
        parts = [ast.Import([name]) for name in statement.names]
    elif isinstance(statement, ast.ImportFrom):
        parts = [ast.ImportFrom(statement.module, [n], statement.level) for n in statement.names]
    return [ast.copy_location(part, statement) for part in parts]


def _add_guard(statement: ast.stmt) -> ast.stmt:
    (guard,) = ast.parse(GUARD_TEMPLATE.format(names=_find_assigned_names(statement))).body
    if isinstance(guard, ast.Try) and getattr(statement, "module", "") != "__future__":
        guard.body = [statement]
        return guard
    return statement
