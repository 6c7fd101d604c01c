"""Lines, tables and notes that print as plain text, and wrap to fit the page in a notebook."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ._export import build_frame

if TYPE_CHECKING:
    from pandas import DataFrame

NOTE_WIDTH = 76  # characters

type Format = str | Callable[[Any], str]


class TextTable(NamedTuple):
    """A table whose cells are already text. A row's first cell is its label."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def to_text(self) -> str:
        """Return aligned columns, with the labels on the left and the values on the right."""
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = []
        for name, *values in lines:
            cells = [name.ljust(widths[0]), *map(str.rjust, values, widths[1:])]
            padded.append("  ".join(cells).rstrip())
        return "\n".join(padded)

    def to_html(self) -> str:
        """Return a table element."""
        header = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in self.header)
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in self.rows)
        body = "".join(f"<tr>{row}</tr>\n" for row in rows)
        return f"<table><thead><tr>{header}</tr></thead>\n<tbody>{body}</tbody></table>"


class Report(str):
    """A string with an HTML representation, in which its text is escaped."""

    _html: str

    def __new__(cls, *blocks: str | TextTable, notes: Iterable[str] = ()) -> Self:
        """Join `blocks` by lines, and follow them with `notes` as a list."""
        text, html = [], []
        for block in blocks:
            text.append(block.to_text() if isinstance(block, TextTable) else block)
            html.append(
                block.to_html() if isinstance(block, TextTable) else _convert_lines_to_html(block)
            )
        if notes := list(notes):
            text += [
                textwrap.fill(f"- {note}", NOTE_WIDTH, subsequent_indent="  ") for note in notes
            ]
            html += ["<ul>", *(f"<li>{escape(note)}</li>" for note in notes), "</ul>"]
        report = super().__new__(cls, "\n".join(text))
        report._html = "\n".join(html)
        return report

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        return f'<div class="result tex2jax_ignore mathjax_ignore">\n{self._html}\n</div>'


class ValueTable(Report):
    """A formatted table that keeps its unformatted values."""

    _header: list[str]
    _rows: list[list[Any]]

    def to_dataframe(self) -> "DataFrame":
        """Return the unformatted values as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            A column for each header.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> plots.table({"died": ".0%"}, [[0.02]]).to_dataframe()
           died
        0  0.02
        """
        # pandas would store a 0-dimensional array or tensor as an object.
        rows = [
            [value.item() if getattr(value, "ndim", None) == 0 else value for value in row]
            for row in self._rows
        ]
        return build_frame(rows, self._header)


def add_repr[Class: type](describe: Callable[[Any], Report]) -> Callable[[Class], Class]:
    """Return a class decorator that sets `__repr__` and `_repr_html_` from `describe`."""

    def decorate(cls: Any) -> Any:
        cls.__repr__ = lambda self: repr(describe(self))
        cls._repr_html_ = lambda self: describe(self)._repr_html_()
        return cls

    return decorate


def table(columns: Mapping[str, Format], rows: Iterable[Iterable[Any]]) -> ValueTable:
    """Format rows of values as a table that prints as text and displays as HTML.

    Parameters
    ----------
    columns : mapping of str to str or callable
        Each header, with a format specification such as ".2f", or a function from a value
        to text.
    rows : iterable of iterables
        The values, one for each column in each row.

    Returns
    -------
    str
        The table. In a notebook it displays as HTML. Its `to_dataframe()` returns the unformatted
        values as a pandas DataFrame.

    Examples
    --------
    >>> rows = [("drug", 0.02), ("none", 0.04)]
    >>> plots.table({"arm": "", "died": ".0%"}, rows)
    arm   died
    drug    2%
    none    4%
    """
    formats, values = list(columns.values()), [list(row) for row in rows]
    cells = [[_format_value(*pair) for pair in zip(row, formats, strict=True)] for row in values]
    result = ValueTable(TextTable(list(columns), cells))
    result._header, result._rows = list(columns), values
    return result


def _format_value(value: Any, specification: Format) -> str:
    return specification(value) if callable(specification) else format(value, specification)


def _convert_lines_to_html(text: str) -> str:
    html = []
    for line in text.splitlines():
        indent = ' style="margin-left:1em"' if line.startswith(" ") else ""
        html.append(f"<div{indent}>{escape(line.strip()) or '<br>'}</div>")
    return "\n".join(html)
