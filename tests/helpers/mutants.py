"""Mutation testing: change one of a function's operators, axes, signs, constants or arguments."""

import ast
import copy

OPERATOR_REPLACEMENTS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
}
ATTRIBUTE_REPLACEMENTS = {
    "max": "min",
    "sum": "mean",
    "mean": "sum",
    "prod": "sum",
    "argmax": "argmin",
    "log": "log10",
    "exp": "exp2",
    "sqrt": "square",
    "abs": "asarray",
    "cumsum": "cumprod",
}


def generate_mutants(source):
    """Return each mutant's source, keyed by its one changed line."""
    tree = ast.parse(source)
    mutants = {}
    for index, node in enumerate(ast.walk(tree)):
        for replacement in _mutate_node(node):
            mutant = copy.deepcopy(tree)
            target = list(ast.walk(mutant))[index]
            target.__class__, target.__dict__ = type(replacement), vars(replacement)
            original_lines, mutant_lines = (
                ast.unparse(module).splitlines() for module in (tree, mutant)
            )
            for old_line, new_line in zip(original_lines, mutant_lines, strict=True):
                if old_line != new_line:
                    mutants[new_line.strip()] = "\n".join(mutant_lines)
    return mutants


def _mutate_node(node):
    def copy_with(**fields):
        changed = copy.deepcopy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.BinOp(left, op, right):
            yield from (copy_with(op=other()) for other in OPERATOR_REPLACEMENTS.get(type(op), []))
            if isinstance(op, ast.Sub | ast.Div):
                yield copy_with(left=right, right=left)
        case ast.Compare(ops=[op]):
            yield from (
                copy_with(ops=[other()]) for other in OPERATOR_REPLACEMENTS.get(type(op), [])
            )
        case ast.UnaryOp(op=ast.USub()):
            yield copy_with(op=ast.UAdd())
        case ast.Constant(value=bool(value)):
            yield copy_with(value=not value)
        case ast.Constant(value=int(value)):
            yield from (copy_with(value=value + step) for step in (-1, 1))
        case ast.Constant(value=float(value)):
            yield from (copy_with(value=other) for other in (value + 0.1, value * 0.9 - 0.02))
        case ast.Attribute(attr=name) if name in ATTRIBUTE_REPLACEMENTS:
            yield copy_with(attr=ATTRIBUTE_REPLACEMENTS[name])
        case ast.Call(args=[first, second, *rest]):
            yield copy_with(args=[second, first, *rest])
        case ast.Tuple(elts=[first, second, *rest]) | ast.List(elts=[first, second, *rest]):
            yield copy_with(elts=[second, first, *rest])
