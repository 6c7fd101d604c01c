"""Read a file or an in-memory table as numbered rows of text, once for each possible layout."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import charset_normalizer
import numpy as np

from .._formatting import format_list, format_literal
from . import workbook
from .cells import convert_to_text
from .errors import TableError
from .options import PLACEHOLDER, ReadOptions
from .workbook import TableLayout

MAX_BYTES = 20_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def list_layouts(options: ReadOptions) -> list[TableLayout]:
    """Return every layout of the source, the most likely first. Rows are read lazily."""
    if options.path is None:
        _fail_if_encoding_given(options, "a table in memory")
        return [TableLayout(enumerate(_iter_in_memory_rows(options.source)))]
    path = options.path.expanduser()
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise TableError(
                f"{path.name} has {size:,} bytes, and the limit is 20 MB. Pool its replicates."
            )
        content = path.read_bytes()
    except OSError as error:
        advice = "Check its name and its directory, and that it is not open in Excel."
        raise TableError(f"{path} can't be read: {error.strerror}. {advice}") from None
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise TableError(f"{path.name} is not CSV, TSV or xlsx. Save it as one of those.")
    sheet = options.keywords.get("sheet")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        _fail_if_encoding_given(options, "a workbook")
        return list(workbook.read_sheets(content, path.name, sheet))
    if sheet is not None:
        raise TableError(f"{path.name} has no sheets. Type:{options.format_call(sheet=None)}")
    return _list_text_layouts(*_decode_table(content, path.name, options))


def _fail_if_encoding_given(options: ReadOptions, source_kind: str) -> None:
    if options.keywords["encoding"] is not None:
        problem = f"encoding= applies to text files, and not to {source_kind}. Type:"
        raise TableError(problem + options.format_call(encoding=None))


def _decode_table(content: bytes, name: str, options: ReadOptions) -> tuple[str, str | None]:
    """Return the file's text, and the canonical name of its encoding or None if that is UTF-8."""
    encoding, retry_call = options.keywords["encoding"], options.format_call(encoding=PLACEHOLDER)
    if encoding is None:
        encoding = _detect_encoding(content, name, f" Or give its encoding:{retry_call}")
    try:
        text, codec_name = content.decode(encoding), codecs.lookup(encoding).name
    except UnicodeDecodeError as error:
        raise TableError(
            f"{name} is not valid {encoding}: byte {error.object[error.start]:#04x} at offset "
            f"{error.start} can't be decoded. Give the encoding that it was saved in:{retry_call}"
        ) from None
    except (LookupError, TypeError, ValueError):
        raise TableError(
            f'encoding must name a text encoding, such as "cp1250" or "shift_jis", got '
            f"{format_literal(encoding)}. Type:{retry_call}"
        ) from None
    return text.removeprefix("\ufeff"), None if codec_name.startswith("utf-8") else codec_name


def decode_text(content: bytes, name: str) -> str:
    """Decode a file's bytes in whichever of ENCODINGS is detected, without a byte order mark."""
    return content.decode(_detect_encoding(content, name)).removeprefix("\ufeff")


def _detect_encoding(content: bytes, name: str, advice: str = "") -> str:
    matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1)
    if not matches:
        raise TableError(f"{name} is not readable text. Save it as CSV in UTF-8.{advice}")
    # Prefer UTF-8 whatever its score: text in another encoding is almost never valid UTF-8.
    return max(
        matches, key=lambda match: match.encoding == "utf_8" and b"\0" not in content
    ).encoding


def _list_text_layouts(text: str, encoding: str | None) -> list[TableLayout]:
    """Return a layout for each separator, and two for columns separated by whitespace."""

    def iter_lines() -> Iterator[str]:
        return io.StringIO(text, newline=None)

    aligned_lines = (re.sub(r"\s{2,}", "\t", line.strip()) for line in iter_lines())
    space_separated_lines = (
        line.strip().replace("\t", " ").replace('\\"', '""') for line in iter_lines()
    )
    splits = [(_split_lines(iter_lines(), separator), separator) for separator in ";\t,|"]
    splits += [
        (_split_lines(aligned_lines, "\t"), " "),
        (_split_lines(space_separated_lines, " "), " "),
    ]
    last_line = text.rstrip().rpartition("\n")[2]
    has_r_row_names = bool(re.match(r'"\d+".*[,;\s](-?\d|NA)', last_line))
    return [
        TableLayout(*split, quotes_row_numbers=has_r_row_names, encoding=encoding)
        for split in splits
    ]


def _split_lines(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from enumerate(reader, start=1)
    except csv.Error as error:
        raise TableError(f"Line {reader.line_num} is not a row of a table: {error}.") from None


def _iter_in_memory_rows(table: Any) -> Iterator[list[str]]:
    """Yield the header, and then the rows, of a dict of columns or a pandas DataFrame."""
    if not hasattr(table, "items"):
        type_name = type(table).__name__
        raise TableError(
            f"path must be a file's path, a dict of columns or a DataFrame, got {type_name}."
        )
    if hasattr(table, "reset_index") and (any(table.index.names) or table.index.dtype.kind != "i"):
        table = table.reset_index(allow_duplicates=True)  # the index holds labels
    headers, columns = [], []
    for header, column in table.items():
        column = column.tolist() if isinstance(column, np.ndarray) and not column.ndim else column
        if isinstance(column, dict) or not (np.isscalar(column) or hasattr(column, "__len__")):
            raise TableError(
                f"Column {format_list([str(header)])} must be a list with one value per row, "
                f"got {type(column).__name__}."
            )
        headers.append(" ".join(map(str, header)) if isinstance(header, tuple) else str(header))
        columns.append(column)
    lengths = {len(column) for column in columns if not np.isscalar(column)}
    if len(lengths) != 1:
        raise TableError(f"The columns must be lists of one length, got lengths {sorted(lengths)}.")
    yield headers
    (length,) = lengths
    broadcast_columns = ([column] * length if np.isscalar(column) else column for column in columns)
    for row in zip(*broadcast_columns, strict=True):
        yield [convert_to_text(value) for value in row]
