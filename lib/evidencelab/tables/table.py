"""A table of text cells, with its column assignments, excluded rows and row errors."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from .._formatting import format_list, format_literal
from .._provenance import Source
from .._typing import Array
from . import cells, headers
from .errors import TableError
from .options import ReadOptions
from .workbook import TableLayout


@dataclass(eq=False)
class Column:
    """A header, its role in headers.toml (None if unrecognised), and the text of its cells."""

    header: str
    role: str | None
    cells: Array
    decimal: str | None = None

    def __str__(self) -> str:
        return self.header

    @property
    def unique_texts(self) -> list[str]:
        """The distinct cell texts, in order of first occurrence."""
        return list(dict.fromkeys(self.cells))

    @property
    def values(self) -> Array:
        """The cells as numbers, with NaN for any other text."""
        return self.map_cells(partial(cells.parse_number, decimal=self.decimal), float)

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of the distinct non-blank texts are numeric."""
        texts = set(self.cells) - {""}
        return 2 * sum(map(cells.is_numeric, texts)) >= len(texts)

    def map_cells(self, function: Callable[[str], Any], dtype: type = bool) -> Array:
        """Apply `function` to each cell, and return the results as an array."""
        return np.array(list(map(cache(function), self.cells.tolist())), dtype)

    def find_matches(self, key: str) -> Array:
        """Return a mask of the cells that match `key` in the [cells] section of headers.toml."""
        return self.map_cells(partial(headers.matches_vocabulary, key=key))

    def get_filled_cells(self, is_blank: Array) -> Array:
        """Return the cells, forward-filled where the mask `is_blank` is True."""
        source_indices = np.where(is_blank, 0, np.arange(len(is_blank)))
        return self.cells[np.maximum.accumulate(source_indices)]


@dataclass
class Table:
    """A table's columns, and the state of reading it. Row numbers are 1-based, as in Excel."""

    options: ReadOptions
    name: str
    columns: list[Column]
    rows_above_header: dict[int, Sequence[str]]  # by row number
    layout: TableLayout
    row_numbers: Array = field(default_factory=lambda: np.array([], int))
    assignments: dict[str, list[Column]] = field(default_factory=dict)  # by keyword
    excluded_rows: dict[int, str] = field(default_factory=dict)  # row number -> reason
    row_errors: dict[int, str] = field(default_factory=dict)  # row number -> first error
    fixed_size: int | None = None  # every group's size, if no column gives it

    @property
    def unused_columns(self) -> list[Column]:
        """The non-empty columns that are assigned to no keyword, including those in `ignore`."""
        assigned = self.get_assigned_columns(*self.assignments)
        return [column for column in self.columns if column not in assigned and any(column.cells)]

    def get_unassigned_columns(self, *roles: str | None) -> list[Column]:
        """Return the unused columns that are not in `ignore`: all, or those with these `roles`."""
        ignored = self.get_requested_columns("ignore")
        unassigned = [column for column in self.unused_columns if column not in ignored]
        return [column for column in unassigned if not roles or column.role in roles]

    def get_assigned_columns(self, *keywords: str) -> list[Column]:
        """Return the columns that are assigned to these keywords."""
        return [column for keyword in keywords for column in self.assignments.get(keyword, [])]

    def get_requested_columns(self, keyword: str) -> list[Column]:
        """Return the columns that the caller named in `keyword`."""
        return [self.find_column(text) for text in self.options.get_list(keyword)]

    def find_column(self, name: object) -> Column:
        """Return the one column that matches `name`, which may omit the unit or punctuation."""
        text = cells.clean_text(str(name))
        exact_matches = [column for column in self.columns if column.header == text]
        inexact_matches = [
            column for column in self.columns if headers.matches_name(column.header, text)
        ]
        non_proportion_matches = [
            column for column in inexact_matches if not headers.is_proportion(column.header)
        ]
        matches = exact_matches or non_proportion_matches or inexact_matches
        if len(matches) != 1:
            raise self.make_error(
                f"{format_literal(text)} must name one of {format_list(self.columns, 60)}."
            )
        return matches[0]

    def get_row_labels(self, columns: Sequence[Column]) -> list[tuple[str, ...]]:
        """Return a tuple for each row, of its texts in `columns`."""
        texts = [column.cells.tolist() for column in columns]
        return list(zip(*texts, strict=True)) or [()] * len(self.row_numbers)

    def exclude_rows(self, reason: str, mask: Array) -> None:
        """Remove the rows in `mask`, and record `reason`. Raise TableError if no row remains."""
        self.excluded_rows |= dict.fromkeys(self.row_numbers[mask].tolist(), reason)
        self.row_numbers = self.row_numbers[~mask]
        for column in self.columns:
            column.cells = column.cells[~mask]
        if mask.all():
            raise self.make_error(f"there are no rows of data: the last were left out as {reason}.")

    def select_rows(self, indices: Sequence[int]) -> "Table":
        """Return a copy with only the rows at `indices`. It shares this table's `excluded_rows`."""
        copies = {column: replace(column, cells=column.cells[indices]) for column in self.columns}
        assignments = {
            keyword: [copies[c] for c in columns] for keyword, columns in self.assignments.items()
        }
        columns, row_numbers = list(copies.values()), self.row_numbers[indices]
        return replace(
            self, columns=columns, row_numbers=row_numbers, assignments=assignments, row_errors={}
        )

    def build_source(self) -> Source:
        """Return the provenance record: assigned and unused columns, and excluded rows."""
        columns: dict[str, Any] = {}
        for keyword in self.options.keywords:
            if names := [column.header for column in self.get_assigned_columns(keyword)]:
                columns[keyword] = names[0] if len(names) == 1 else names
        if self.fixed_size:
            columns["n"] = self.fixed_size
        exclusion_reasons = (
            dict.fromkeys(self.rows_above_header, "above the header") | self.excluded_rows
        )
        unused = [column.header for column in self.unused_columns]
        return Source(self.name, columns, unused, exclusion_reasons, encoding=self.layout.encoding)

    def make_error(self, problem: object) -> TableError:
        return TableError(f"In {self.name}, {problem}")


def stack_values(columns: Sequence[Column]) -> Array:
    """Return the columns' numbers as an array of shape (rows, columns)."""
    return np.column_stack([column.values for column in columns])


def group_indices_by_label(labels: Iterable[Hashable]) -> dict[Any, list[int]]:
    """Return the indices at which each label occurs."""
    indices_by_label = defaultdict(list)
    for i, label in enumerate(labels):
        indices_by_label[label].append(i)
    return indices_by_label


def format_group_names(keys: Sequence[tuple[str, ...]]) -> list[str]:
    """Join each group's labels with commas, or quote them if the names would not be unique."""
    names = [", ".join(filter(None, key)) or ("(blank)" if key else "") for key in keys]
    return names if len(set(names)) == len(names) else [format_literal(key) for key in keys]
