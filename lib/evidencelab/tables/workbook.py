"""Read the sheets of an xlsx workbook as the text that Excel displays."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .._formatting import format_list
from .cells import convert_to_text
from .errors import TableError

MAX_UNZIPPED_BYTES = 200_000_000
MAX_MERGED_COLUMN = 256  # a merged cell's text is not copied beyond this column
CORRUPT_FILE_ERRORS = (zipfile.BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError)

type NumberedRows = Iterator[tuple[int, list[str]]]  # each row's number and cells


class TableLayout(NamedTuple):
    """One candidate source of rows: a sheet, or a text file split at one separator."""

    rows: NumberedRows
    separator: str = ""
    sheet: str = ""
    hidden_rows: Sequence[int] = ()
    merged_ranges: Sequence[Any] = ()  # openpyxl's cell ranges
    quotes_row_numbers: bool = False  # R quotes row names, but not other numbers
    encoding: str | None = None  # of a text file, unless it is UTF-8


def read_sheets(content: bytes, file_name: str, sheet_name: str | None) -> Iterator[TableLayout]:
    """Yield the sheet called `sheet_name`, or every visible sheet if that is None."""
    try:
        workbook = _load_with_formula_results(content, file_name)
    except TableError:
        raise
    except CORRUPT_FILE_ERRORS:
        raise TableError(f"{file_name} is not a readable xlsx workbook. Save it again.") from None
    titles = [sheet.title for sheet in workbook.worksheets]
    if sheet_name is not None and sheet_name not in titles:
        raise TableError(
            f"{file_name} has no sheet called {sheet_name!r}, only {format_list(titles)}."
        )
    for sheet in workbook.worksheets:
        if sheet.title == sheet_name or (sheet_name is None and sheet.sheet_state == "visible"):
            hidden_rows = [number for number, row in sheet.row_dimensions.items() if row.hidden]
            merged_ranges = list(sheet.merged_cells.ranges)
            yield TableLayout(
                _iter_rows(sheet),
                sheet=sheet.title,
                hidden_rows=hidden_rows,
                merged_ranges=merged_ranges,
            )


def _load_with_formula_results(content: bytes, file_name: str) -> Any:
    """Load the workbook with each formula replaced by its cached result, or "=" if it has none."""
    import openpyxl

    def load_workbook(**options: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl lacks
            return openpyxl.load_workbook(io.BytesIO(content), rich_text=True, **options)

    archive = zipfile.ZipFile(io.BytesIO(content))
    unzipped_size = sum(part.file_size for part in archive.infolist())
    if unzipped_size > MAX_UNZIPPED_BYTES:
        raise TableError(
            f"{file_name} unpacks to over 200 MB: {unzipped_size:,} bytes. Save just the table."
        )
    workbook = load_workbook()
    formulas = [
        cell
        for sheet in workbook.worksheets
        for cell in _list_non_empty_cells(sheet)
        if cell.data_type == "f"
    ]
    results = load_workbook(data_only=True) if formulas else workbook
    # Some programs store 0 for every formula, and ask Excel to calculate on opening. openpyxl
    # reports that request even where the file makes none.
    settings = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall("{*}calcPr")
    is_stale = any(setting.get("fullCalcOnLoad") in ("1", "true") for setting in settings)
    for formula in formulas:
        cell = results[formula.parent.title][formula.coordinate]
        is_empty_text = cell.data_type == "str"
        if (cell.value is None and not is_empty_text) or (is_stale and cell.value == 0):
            cell.value = "="
    return results


def _list_non_empty_cells(sheet: Any) -> list[Any]:
    """Return the cells that have a value.

    `iter_rows` would instantiate every cell up to the last formatted one.
    """
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _iter_rows(sheet: Any) -> NumberedRows:
    """Yield each row's number and cell texts, with merged cells filled in.

    In a hidden column, " - hidden" is appended to any text that starts with a letter.
    """
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    for cell in _list_non_empty_cells(sheet):
        texts[cell.row][cell.column] = _format_cell(cell)
    for cell_range in sheet.merged_cells.ranges:
        columns = range(cell_range.min_col, min(cell_range.max_col, MAX_MERGED_COLUMN) + 1)
        text = texts[cell_range.min_row].get(cell_range.min_col, "")
        for row_number in range(cell_range.min_row, cell_range.max_row + 1):
            texts[row_number] |= dict.fromkeys(columns, text)
    spans = (span for span in sheet.column_dimensions.values() if span.hidden)
    hidden_columns = {column for span in spans for column in range(span.min, span.max + 1)}
    for row_number, row in sorted(texts.items()):
        for column in hidden_columns & row.keys():
            if row[column][:1].isalpha():
                row[column] += " - hidden"  # so its header is listed, but is not recognised
        yield row_number, [row.get(column + 1, "") for column in range(max(row, default=0))]


def _format_cell(cell: Any) -> str:
    if isinstance(cell.value, list):  # rich text
        return "".join(map(_format_text_run, cell.value))
    if cell.data_type == "n":
        without_literals = re.sub(r'"[^"]*"|[\\_].', "", cell.number_format)
        if "%" in without_literals:
            return convert_to_text(100 * cell.value) + "%"
        if cell.number_format.startswith('"10^"'):
            return "10^" + convert_to_text(cell.value)
    return convert_to_text(cell.value)


def _format_text_run(run: Any) -> str:
    """Return a run of rich text, with "^" before a superscript number so that 10³ is not 103."""
    is_superscript = not isinstance(run, str) and run.font.vertAlign == "superscript"
    return f"^{run}" if is_superscript and re.match(r"-?\d", str(run)) else str(run)
