"""Record the source of a table's data, and how its rows and columns were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from ._display import Report, add_repr
from ._export import import_optional
from ._formatting import format_list, format_literal

if TYPE_CHECKING:
    from pandas import DataFrame

type TableSource = str | PathLike | Mapping[str, Any]  # or a pandas DataFrame
type Headers = str | Sequence[str]


@dataclass(frozen=True)
class Source:
    """The source of some data, and the rows and columns that were used. Print it for a summary.

    The readers create it, as the `source` attribute of their result.

    Examples
    --------
    >>> sexes = bioassay.read_groups(tables.example("budworms"))
    >>> sexes["male"].source.columns["y"]
    'dead'
    """

    name: str
    """The file's name, with the sheet's name for a workbook."""
    columns: Mapping[str, str | Sequence[str] | int]
    """The header or headers used for each reader keyword. `n` may be one size for all groups."""
    unused: Sequence[str] = ()
    """The headers of the non-empty columns that were not used."""
    left_out: Mapping[int, str] = field(default_factory=dict)
    """The reason for excluding each row that was not data, by 1-based row number."""
    group: str = ""
    """The group's name, or "" if the table has no groups."""
    encoding: str | None = None
    """The text file's encoding, such as "cp1252". None for UTF-8 and for other sources."""

    @property
    def title(self) -> str:
        """The file's name, followed by the group's name if there is one."""
        return f"{self.name}, group {self.group}" if self.group else self.name

    def __str__(self) -> str:
        columns = ", ".join(
            f"{key}={format_literal(header)}" for key, header in self.columns.items()
        )
        if all(key == header for key, header in self.columns.items()):
            columns = f"the columns {', '.join(self.columns)}"
        lines = [f"From {self.title}: {columns}"]
        if self.encoding:
            lines.append(f"Encoding: {self.encoding} (if letters are garbled, set encoding=)")
        if self.unused:
            lines.append(f"Unused columns: {format_list(self.unused, max_items=60)}")
        for reason in dict.fromkeys(self.left_out.values()):
            row_numbers = sorted(
                row for row, row_reason in self.left_out.items() if row_reason == reason
            )
            noun = "rows" if len(row_numbers) > 1 else "row"
            lines.append(f"Left out ({reason}): {noun} {format_list(row_numbers, 20)}")
        return "\n".join(lines)


def _build_groups_report(groups: "GroupedData") -> Report:
    source = next((data.source for data in groups.values() if data.source), None)
    heading = [str(replace(source, group=""))] if source else []
    blocks = [
        block for name, data in groups.items() for block in (f"\n{name}", *data.build_preview())
    ]
    return Report(*heading, *blocks)


@add_repr(_build_groups_report)
class GroupedData[Data](dict[str, Data]):
    """A dict of each group's data by name. Print it to see how the table was read.

    Each value has `source`, `build_preview()` and `to_dataframe()`.
    """

    def to_dataframe(self) -> "DataFrame":
        """Return all the groups' rows as one DataFrame.

        Returns
        -------
        pandas.DataFrame
            A `group` column, followed by the columns of each group's own `to_dataframe()`.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> sexes = bioassay.read_groups(tables.example("budworms"))
        >>> list(sexes.to_dataframe())
        ['group', 'dose', 'n', 'y']
        """
        groups: Mapping[str, Any] = self
        frames = {name: data.to_dataframe() for name, data in groups.items()}
        combined = import_optional("pandas").concat(frames, names=["group"])
        return combined.reset_index("group").reset_index(drop=True)
