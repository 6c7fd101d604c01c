"""The options of a call to a reader, and the corrected calls that error messages suggest."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._formatting import format_list, format_literal
from .._provenance import TableSource
from . import headers
from .datasets import DATA

PLACEHOLDER = "..."  # marks an argument that the user must supply in a suggested call


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of a call to `read_table` or `read_groups`."""

    subject: str  # "bioassay" or "counts": the reader's module, and its section of headers.toml
    source: TableSource
    keywords: Mapping[str, Any]
    is_grouped: bool = False  # True for `read_groups`

    @property
    def path(self) -> Path | None:
        """The file's path, or None for an in-memory table."""
        return Path(self.source) if isinstance(self.source, str | PathLike) else None

    def get_list(self, keyword: str) -> list[Any]:
        """Return a keyword's value as a flat list, which is empty if the value is None."""
        value = self.keywords.get(keyword)
        return [] if value is None else np.array(value, object).ravel().tolist()

    def is_header_requested(self, header: str) -> bool:
        """Return whether the value of any keyword matches `header`."""
        texts = (text for keyword in self.keywords for text in self.get_list(keyword))
        return any(isinstance(text, str) and headers.matches_name(header, text) for text in texts)

    def format_call_adding(self, keyword: str, *values: Any) -> str:
        """Format this call with `values` appended to the list in `keyword`."""
        return self.format_call(**{keyword: [*self.get_list(keyword), *values]})

    def format_groups_call(self, by: Any) -> str:
        """Format this call as a call to `read_groups` with the given `by`."""
        return replace(self, is_grouped=True).format_call(by=by)

    def format_call(self, **overrides: Any) -> str:
        """Format this call as code on a new, indented line. `overrides` replace its keywords."""
        if self.path is None:
            source = "table"
        elif self.path.parent == DATA:
            source = f"tables.example({format_literal(self.path.stem)})"
        else:
            source = format_literal(str(self.path))
        keywords = {**self.keywords, **overrides}
        arguments = [
            f"{key}={format_literal(value)}" for key, value in keywords.items() if value is not None
        ]
        reader = "read_groups" if self.is_grouped else "read_table"
        return f"\n    {self.subject}.{reader}({', '.join([source, *arguments])})"


def fill_default_options(read_table: Callable, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return every keyword of `read_table`, and `by`, with None for those not in `keywords`.

    Raise TypeError for an unknown keyword, as Python does.
    """
    defaults = dict.fromkeys([*inspect.getfullargspec(read_table).kwonlyargs, "by"])
    if unknown := keywords.keys() - defaults.keys():
        raise TypeError(
            f"There is no keyword {format_list(unknown)}. Choose from {format_list(defaults, 20)}."
        )
    return defaults | dict(keywords)
