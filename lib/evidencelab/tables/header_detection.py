"""Locate the table in a source: its sheet or separator, its header row and its data rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, zip_longest
from typing import NamedTuple

import numpy as np

from .._formatting import format_list
from . import cells, headers, sources
from .errors import TableError
from .options import PLACEHOLDER, ReadOptions
from .table import Column, Table

MAX_HEADER_ROW = 100
SAMPLE_ROW_COUNT = 8  # rows below a header that are inspected to find its numeric columns
# Two numbers with only a space between them.
ADJACENT_NUMBERS = re.compile(r"(^| )[\d.,-]*\d [\d.,-]*\d$")

type NumberedRow = tuple[int, Sequence[str]]


class HeaderScore(NamedTuple):
    """A row's score as a header. Scores compare as tuples, so the first field has priority."""

    is_aligned: bool  # whether most sampled rows have a matching number of cells
    recognised_column_count: int  # numeric columns whose header is recognised
    numeric_column_count: int  # numeric columns that have a header


class HeaderCandidate(NamedTuple):
    """A possible header row, with the rows read so far above and below it."""

    score: HeaderScore
    header: Sequence[str]
    rows_above: list[NumberedRow]
    rows_below: list[NumberedRow]
    layout: sources.TableLayout


def load_table(
    options: ReadOptions, validate_partial: Callable[[Table], None] = lambda table: None
) -> Table:
    """Load the table in `options.source`.

    `validate_partial` is called each time the row count doubles, so that it can reject an oversized
    table before every row is parsed.
    """
    name = options.path.name if options.path else "your table"
    _, header, rows_above, rows, layout = _find_best_candidate(options, name)
    name += f", sheet {layout.sheet}" if layout.sheet else ""
    columns = list(_create_columns(header, options.subject))
    table = Table(options, name, columns, dict(rows_above), layout)
    while rows:
        _append_rows(table, rows, len(header))
        validate_partial(table)
        rows = list(islice(_iter_non_empty_rows(layout.rows), len(table.row_numbers)))
    return table


def _create_columns(header: Sequence[str], subject: str) -> Iterator[Column]:
    """Yield an empty column for each header. A blank or duplicate header gets its column number.

    R and pandas add a suffix such as ".1" to a duplicate, which is ignored in finding its role.
    """
    occurrences = Counter(header)
    for column_number, name in enumerate(header, start=1):
        stem = re.sub(r"\.\d+$", "", name)
        role = headers.get_role(stem if stem in occurrences else name, subject)
        unique_name = (
            name
            if name and occurrences[name] == 1
            else f"{name}, column {column_number}".lstrip(", ")
        )
        yield Column(unique_name, role, np.array([], object))


def _append_rows(table: Table, rows: list[NumberedRow], width: int) -> None:
    for row_number, row in rows:
        if problem := _describe_misalignment(row, width, table.layout.separator):
            raise table.make_error(f"row {row_number} has {problem}.")
        while len(table.columns) < len(row):
            blanks = np.full(len(table.row_numbers), "", object)
            table.columns.append(Column(f"column {len(table.columns) + 1}", None, blanks))
    for index, column in enumerate(table.columns):
        texts = [row[index] if index < len(row) else "" for _, row in rows]
        column.cells = np.append(column.cells, np.array(texts, object))
    table.row_numbers = np.append(table.row_numbers, [row_number for row_number, _ in rows])


def _find_best_candidate(options: ReadOptions, name: str) -> HeaderCandidate:
    best_per_layout = []
    for layout in sources.list_layouts(options):
        preview_rows = list(
            _iter_non_empty_rows(islice(layout.rows, MAX_HEADER_ROW + SAMPLE_ROW_COUNT))
        )
        header_indices = range(min(len(preview_rows), MAX_HEADER_ROW if options.path else 1))
        if candidates := [
            _build_candidate(preview_rows, index, layout, options) for index in header_indices
        ]:
            best_per_layout.append(max(candidates, key=lambda candidate: candidate.score))
    table_sheets = [
        best.layout.sheet for best in best_per_layout if best.score.numeric_column_count > 1
    ]
    recognised_layout_count = sum(
        best.score.recognised_column_count > 1 for best in best_per_layout
    )
    sheets = list(filter(None, table_sheets))  # a text file's layouts have no sheet name
    if len(sheets) > 1 and recognised_layout_count != 1:
        problem = f"{name} has a table on each of the sheets {format_list(sheets)}. Choose one:"
        raise TableError(problem + options.format_call(sheet=PLACEHOLDER))
    best = max(best_per_layout, key=_rank_candidate, default=None)
    if best is None or not best.score.numeric_column_count:
        advice = ""
        if best and best.layout.encoding:
            retry_call = options.format_call(encoding=PLACEHOLDER)
            advice = f" If its encoding is not {best.layout.encoding}:{retry_call}"
        raise TableError(
            f"There is no column with a header and numbers under it in {name}: there is no "
            f"header, or there are no rows. Put a row of headers above the data.{advice}"
        )
    return best


def _rank_candidate(candidate: HeaderCandidate) -> tuple[int, ...]:
    """Return a sort key that penalises misaligned rows, which can inflate a header's score."""
    width, separator = len(candidate.header), candidate.layout.separator
    misaligned_count = sum(
        bool(_describe_misalignment(row, width, separator)) for _, row in candidate.rows_below
    )
    is_aligned, recognised_column_count, numeric_column_count = candidate.score
    return (
        is_aligned,
        recognised_column_count > 1,
        -misaligned_count,
        recognised_column_count,
        numeric_column_count,
    )


def _build_candidate(
    preview_rows: list[NumberedRow],
    header_index: int,
    layout: sources.TableLayout,
    options: ReadOptions,
) -> HeaderCandidate:
    """Score the row at `header_index` as a header, joined to any second header row."""
    header = _prepend_qualifiers(preview_rows, header_index)
    rows_below = preview_rows[header_index + 1 :]
    is_title = len(set(header) - {""}) == 1  # even if it is merged across the table
    sample = [row for _, row in rows_below[:SAMPLE_ROW_COUNT]]
    if _has_row_names(header, sample, layout, options):
        header = ["", *header]
    columns = enumerate(zip_longest(*sample, fillvalue=""))
    numeric_indices = [index for index, column in columns if any(map(cells.is_numeric, column))]
    if sample and options.path and not is_title and _continues_header(sample[0], numeric_indices):
        header, rows_below = _join_header_rows(header, sample.pop(0)), rows_below[1:]
    numeric_headers = {header[i] for i in numeric_indices if i < len(header) and header[i]}
    names = [name for name in numeric_headers if cells.parse_number(name) is None]
    recognised_column_count = sum(
        options.is_header_requested(name) or bool(headers.get_role(name, options.subject))
        for name in names
    )
    misaligned_count = sum(
        bool(_describe_misalignment(row, len(header), layout.separator)) for row in sample
    )
    is_aligned = len(names) > 1 and 2 * misaligned_count < len(sample)
    return HeaderCandidate(
        HeaderScore(is_aligned, recognised_column_count, len(names)),
        header,
        preview_rows[:header_index],
        rows_below,
        layout,
    )


def _prepend_qualifiers(preview_rows: list[NumberedRow], header_index: int) -> list[str]:
    """Return the header, with any qualifier in the row above, such as "Percent", prepended."""
    row_number, header = preview_rows[header_index]
    row_above = chain(dict(preview_rows[:header_index]).get(row_number - 1, ()), repeat(""))
    pairs = zip(row_above, header, strict=False)
    return [
        f"{word} {name}" if headers.matches_vocabulary(word, "qualifier") else name
        for word, name in pairs
    ]


def _has_row_names(
    header: Sequence[str],
    sample: list[Sequence[str]],
    layout: sources.TableLayout,
    options: ReadOptions,
) -> bool:
    """Return whether the first column holds row names, which R's write.table gives no header.

    Row names are quoted numbers, the sequence 1, 2, 3, or words under a numeric role's header.
    """
    if not layout.separator or max(map(len, sample), default=0) != len(header) + 1:
        return False
    first_cells = [row[0] for row in sample]
    role = headers.get_role(header[0], options.subject) or ""
    expects_numbers = bool(re.fullmatch("(log_)?dose|[ny]|alive|.*_(treated|control)", role))
    serial_numbers = [str(i + 1) for i in range(len(first_cells))]
    is_sequence = len(first_cells) > 2 and first_cells == serial_numbers
    has_unexpected_text = expects_numbers and not any(map(cells.is_numeric, first_cells))
    return layout.quotes_row_numbers or is_sequence or has_unexpected_text


def _describe_misalignment(row: Sequence[str], width: int, separator: str) -> str:
    """Return why a numeric row does not align with a header of `width` cells, or "" if it does."""
    if not separator or len(row) == width:
        return ""
    is_data = sum(map(cells.is_numeric, row)) > 1
    if is_data and any(map(cells.is_numeric, row[width:])):
        return "more cells than the header. Give every column a header, and quote any separator"
    has_adjacent_numbers = any(
        ADJACENT_NUMBERS.search(cell) and cells.parse_number(cell) is None for cell in row
    )
    if (is_data and separator == " ") or (has_adjacent_numbers and separator.isspace()):
        return "another number of cells than the header. Separate the columns with commas or tabs"
    return ""


def _iter_non_empty_rows(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Yield the non-empty rows, with their text cleaned and trailing blank cells removed."""
    for row_number, raw_row in rows:
        row = list(map(cells.clean_text, raw_row))
        while row and not row[-1]:
            row.pop()
        if row:
            yield row_number, tuple(row)


def _continues_header(row: Sequence[str], numeric_indices: list[int]) -> bool:
    """Return whether a row has units or subheadings in the numeric columns, and no data."""
    texts = [text for text in row if text.strip("-:") and not headers.TIME.fullmatch(text)]
    if any(
        cells.resembles_count(text) or headers.matches_vocabulary(text, "missing") for text in texts
    ):
        return False
    is_merged_heading = len(row) > 1 and len(set(row)) == 1
    if is_merged_heading:
        return False
    has_subheading = any(row[index].strip("-:") for index in numeric_indices if index < len(row))
    return has_subheading and not any(map(headers.is_control, texts[:1]))


def _join_header_rows(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Join two rows into one header. A heading extends right over subheadings that lack one."""
    header, heading = [], ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        if bottom != top:  # the two may be one merged cell
            bottom = bottom.strip("-:()[]")
        heading = top or (heading if bottom else "")
        has_both = heading and bottom and heading != bottom
        header.append(f"{heading} ({bottom})" if has_both else heading or bottom)
        heading = heading if bottom else ""
    return header
