"""Read a course platform's gradebook export."""

from pathlib import Path
from typing import NamedTuple

from ..spreadsheet import FileFormat, Sheet, detect_file_format, parse_sheet

CANVAS_ID_COLUMNS = ("id", "sis user id", "sis login id", "integration id")
MOODLE_ID_COLUMNS = ("id number", "email address", "username")
BLACKBOARD_ID_COLUMNS = ("username", "student id")


class RosterLayout(NamedTuple):
    """The normalised column names that identify an export, and the students in it."""

    name_columns: tuple[str, ...]  # the last name comes first
    id_columns: tuple[str, ...]  # at least one is required
    other_columns: tuple[str, ...] = ()

    def matches_header(self, columns: set[str]) -> bool:
        required_columns = {*self.name_columns, *self.other_columns}
        return required_columns <= columns and not columns.isdisjoint(self.id_columns)


ROSTER_LAYOUTS = [
    RosterLayout(("student",), CANVAS_ID_COLUMNS, other_columns=("section",)),
    RosterLayout(("lastname", "firstname"), CANVAS_ID_COLUMNS, other_columns=("section",)),
    RosterLayout(("last name", "first name"), (*MOODLE_ID_COLUMNS, *BLACKBOARD_ID_COLUMNS)),
    RosterLayout(("surname", "first name"), MOODLE_ID_COLUMNS),
]


class RosterEntry(NamedTuple):
    """A student's row of the roster."""

    row_index: int
    last_name: str
    first_name: str
    ids: tuple[str, ...]
    canvas_id: str  # the ID column, which has the user id in Canvas's file names

    @property
    def label(self) -> str:
        name = f"{self.first_name} {self.last_name}".strip()
        return f"{name} (roster row {self.row_index + 1})"


class Roster(NamedTuple):
    sheet: Sheet
    file_format: FileFormat
    entries: list[RosterEntry]
    is_canvas: bool


def read_roster(path: Path) -> Roster:
    content = path.read_bytes()
    sheet = parse_sheet(content, path.name, lambda columns: bool(_find_layout(columns)))
    layout = _find_layout(set(sheet.column_names)) if sheet else None
    if sheet is None or layout is None:
        raise ValueError(
            f"{path} is not a gradebook export in CSV or tab-separated text. --roster needs the "
            "columns Student, ID and Section (Canvas); First name, Last name, and ID number or "
            "Email address (Moodle); or Last Name, First Name and Username (Blackboard)."
        )
    entries = []
    for index in range(sheet.header_index + 1, len(sheet.rows)):
        record = dict(zip(sheet.column_names, map(str.strip, sheet.rows[index]), strict=False))
        name_parts = [record.get(column, "") for column in layout.name_columns]
        if len(name_parts) == 1:  # "Last, First"
            name_parts = list(name_parts[0].partition(",")[::2])
        last_name, first_name = map(str.strip, name_parts)
        ids = tuple(record[column] for column in layout.id_columns if record.get(column))
        if (ids or first_name or last_name) and not is_points_possible_row(sheet.rows[index]):
            entries.append(RosterEntry(index, last_name, first_name, ids, record.get("id", "")))
    if not entries:
        raise ValueError(f"{path} has no students. Export the gradebook again.")
    file_format = detect_file_format(content, path.name, sheet)
    return Roster(sheet, file_format, entries, is_canvas=layout.id_columns == CANVAS_ID_COLUMNS)


def is_points_possible_row(row: list[str]) -> bool:
    return bool(row) and row[0].strip() == "Points Possible"


def _find_layout(columns: set[str]) -> RosterLayout | None:
    return next((layout for layout in ROSTER_LAYOUTS if layout.matches_header(columns)), None)
