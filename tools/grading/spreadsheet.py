"""Delimited text as a spreadsheet saves it, and cells that a spreadsheet will not evaluate."""

import csv
import io
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from evidencelab.tables.sources import decode_text

MAX_HEADER_INDEX = 20  # a title may have been typed above the header
# A cell starts a formula with one of these characters. So does the text after any separator in a
# cell, if the spreadsheet expects a separator other than the file's and so ignores the quotes.
FORMULA_START = re.compile(r"""^(?=\s*[=+\-@])|(?<=[,;\t\r\n])(?="*[=+\-@])""")
FORMULA_ESCAPE = re.compile(r"""^'(?=\s*[=+\-@])|(?<=[,;\t\r\n])'(?="*[=+\-@])""")
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252"]
BYTE_ORDER_MARK = "\ufeff"


class FileFormat(NamedTuple):
    """How rows are serialised. By default Excel opens the file as UTF-8."""

    separator: str = ","
    encoding: str = "utf-8"
    prefix: str = BYTE_ORDER_MARK
    line_terminator: str = "\r\n"
    quotes_all: bool = False

    def encode_rows(self, rows: list[list[str]]) -> bytes:
        buffer = io.StringIO()
        csv.writer(
            buffer,
            delimiter=self.separator,
            lineterminator=self.line_terminator,
            quoting=csv.QUOTE_ALL if self.quotes_all else csv.QUOTE_MINIMAL,
        ).writerows(rows)
        return (self.prefix + buffer.getvalue()).encode(self.encoding)


class Sheet(NamedTuple):
    """Every row of a file, including any above the header."""

    rows: list[list[str]]
    separator: str
    header_index: int

    @property
    def column_names(self) -> list[str]:
        return normalise_header(self.rows[self.header_index])

    def get_records(self) -> list[dict[str, str]]:
        """Return the non-empty rows below the header, keyed by column name."""
        names, rows = self.column_names, self.rows[self.header_index + 1 :]
        blank = dict.fromkeys(names, "")
        return [blank | dict(zip(names, row, strict=False)) for row in rows if any(row)]


def parse_sheet(content: bytes, name: str, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """Find the separator and the row whose column names satisfy `is_header`, or return None."""
    text = decode_text(content, name)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    for separator in ",;\t":
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
        for index, row in enumerate(rows[:MAX_HEADER_INDEX]):
            if is_header(set(normalise_header(row))):
                return Sheet(rows, separator, index)
    return None


def detect_file_format(content: bytes, name: str, sheet: Sheet) -> FileFormat:
    """Return the format of `content`, which `parse_sheet` parsed as `sheet`."""
    text = decode_text(content, name)
    line_end = re.search(r"\r\n?|\n", text)
    line_terminator = line_end[0] if line_end else "\r\n"
    quoted_header = sheet.separator.join(f'"{cell}"' for cell in sheet.rows[sheet.header_index])
    quotes_all = quoted_header in text
    for encoding, prefix in itertools.product(ENCODINGS, ("", BYTE_ORDER_MARK)):
        if (prefix + text).encode(encoding, errors="replace") == content:
            return FileFormat(sheet.separator, encoding, prefix, line_terminator, quotes_all)
    raise ValueError(f"{name} has an unsupported encoding. Save it as CSV in UTF-8.")


def normalise_header(header: list[str]) -> list[str]:
    return [name.strip().lower() for name in header]


def escape_formulas(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet could start a formula."""
    return FORMULA_START.sub("'", text)


def unescape_formulas(text: str) -> str:
    """Remove the apostrophes that `escape_formulas` inserts."""
    return FORMULA_ESCAPE.sub("", text)
