"""Defer a ModuleNotFoundError to the code that uses the names it left unbound."""

from typing import Any, NoReturn

BINARY_OPERATORS = ["add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"]
COMPARISONS = ["lt", "le", "gt", "ge"]
OTHER_OPERATIONS = ["call", "getitem", "iter", "len", "neg", "abs", "float", "index", "array"]


class MissingValue:
    """A placeholder that raises `error` again on attribute access, a call or arithmetic."""

    def __init__(self, error: ModuleNotFoundError) -> None:
        self._error = error

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # `inspect` and NumPy probe for optional special attributes
            raise AttributeError(name)
        self._raise_error()

    def _raise_error(self, *_: Any, **__: Any) -> NoReturn:
        raise ModuleNotFoundError(str(self._error), name=self._error.name)


REFLECTED_OPERATORS = [f"r{operator}" for operator in BINARY_OPERATORS]
for operation in BINARY_OPERATORS + REFLECTED_OPERATORS + COMPARISONS + OTHER_OPERATIONS:
    setattr(MissingValue, f"__{operation}__", MissingValue._raise_error)
