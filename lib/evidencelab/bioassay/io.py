"""Read a dose-response table from a user's file. chapters/tables.md describes the formats."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._provenance import GroupedData, Headers, TableSource
from .data import DoseResponse
from .validation import MAX_DOSES


def read_table(
    path: TableSource,
    *,
    dose: str | None = None,
    log_dose: str | None = None,
    n: Headers | int | None = None,
    y: Headers | None = None,
    alive: Headers | None = None,
    run: str | None = None,
    base: float | None = None,
    ignore: Headers | None = None,
    where: Mapping[str, Any] | None = None,
    skip: Sequence[int] | None = None,
    totals: Sequence[int] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> DoseResponse:
    """Read one dose-response experiment from a file, a dict of columns or a DataFrame.

    The table needs a dose or a log dose, and two of `n`, `y` and `alive`. With one row per subject,
    `y` alone is enough. Common headers are recognised; name any other by keyword.

    Parameters
    ----------
    path : str, path-like, dict or pandas.DataFrame
        A CSV, TSV or xlsx file of at most 20 MB, or a table in memory. A dict maps each header to
        a list of values, or to one value for every row.
    dose : str, optional
        The header of the doses, all in one unit. They are converted to log10, and 0 or "control"
        marks the controls. By default, a header such as "dose" or "concentration".
    log_dose : str, optional
        The header of the log doses, which are used unchanged. Give this or `dose`, but not both.
        By default, a header such as "log dose".
    n : str, list of str or int, optional
        The header of the group sizes, a header for each replicate column, or one size for every
        group, as in ``n=20``. By default, a header such as "n" or "tested".
    y : str or list of str, optional
        The header of the number that responded, as in ``y="Knocked down"``. A list reads several
        columns as replicates. By default, a header such as "y" or "dead".
    alive : str or list of str, optional
        The header of the number that did not respond, or a header for each replicate column. By
        default, a header such as "alive" or "survivors".
    run : str, optional
        The header of the labels that identify repeats of the experiment. By default, the first of
        date, run, batch, block, plate and replicate whose labels span several doses.
    base : float, optional
        The base of the logarithms in `log_dose`, from 1.001 to 1000. By default, the base in the
        header, if it has one.
    ignore : str or list of str, optional
        Headers of columns to leave unused. By default, none.
    where : dict, optional
        Keep only the rows with these labels, as in ``where={"sex": "F"}``. By default, all rows.
    skip : list of int, optional
        Rows to exclude, numbered from 1 as in a spreadsheet. By default, none.
    totals : list of int, optional
        The numbers of the rows that are totals or means, which are excluded. ``totals=[]`` keeps
        every row. By default they are detected from their counts.
    decimal : {".", ","}, optional
        The decimal mark in ambiguous numbers such as 1,234. By default it is inferred from the
        table's other numbers.
    sheet : str, optional
        The name of a workbook's sheet. By default, the visible sheet that holds a table.
    encoding : str, optional
        A text file's encoding, such as "cp1250". By default UTF-8, UTF-16, UTF-32 and
        Windows-1252 are detected; any other must be given.

    Returns
    -------
    DoseResponse
        The doses and counts. Its `source` records which columns and rows were used.

    Raises
    ------
    tables.TableError
        If the file is unreadable, a cell or an option is invalid, or the table is ambiguous or has
        several groups. This is a `ValueError`, and its message gives a corrected call where one
        exists.

    Examples
    --------
    >>> columns = {"mg/L": [1, 2, 4], "Tested": [9, 9, 9], "Dead": [1, 5, 8]}
    >>> bioassay.read_table(columns, dose="mg/L").y
    array([1., 5., 8.])
    """
    column_options = {
        "dose": dose,
        "log_dose": log_dose,
        "n": n,
        "y": y,
        "alive": alive,
        "run": run,
    }
    row_filters = {"where": where, "skip": skip, "totals": totals}
    other_options = {
        "base": base,
        "ignore": ignore,
        "decimal": decimal,
        "sheet": sheet,
        "encoding": encoding,
    }
    keywords = column_options | row_filters | other_options
    (data,) = _read_grouped_data(path, keywords, is_grouped=False).values()
    return data


def read_groups(
    path: TableSource, by: Headers | None = None, **keywords: Any
) -> GroupedData[DoseResponse]:
    """Read several dose-response experiments from one table.

    Parameters
    ----------
    path : str, path-like, dict or pandas.DataFrame
        A CSV, TSV or xlsx file of at most 20 MB, or a table in memory. A dict maps each header to
        a list of values, or to one value for every row.
    by : str or list of str, optional
        The headers of the columns that define groups; ``by=[]`` gives one group. By default, each
        column with a header such as "strain", or with text labels that recur across doses.
    **keywords
        Any keyword of `read_table`, with the same default: `dose`, `log_dose`, `n`, `y`, `alive`,
        `run`, `base`, `ignore`, `where`, `skip`, `totals`, `decimal`, `sheet` or `encoding`.

    Returns
    -------
    dict of str to DoseResponse
        Each group's data, for at most 500 groups. A group's name is its labels, joined by commas.
        A table with no groups gives one entry, named after the file. `to_dataframe()` gives one
        DataFrame of them all, with a `group` column.

    Raises
    ------
    tables.TableError
        If the file is unreadable, a cell or an option is invalid, or the table is ambiguous.
        This is a `ValueError`, and its message gives a corrected call where one exists.
    TypeError
        If a keyword is unknown.

    Examples
    --------
    >>> list(bioassay.read_groups(tables.example("budworms"), by="sex"))
    ['male', 'female']
    """
    return _read_grouped_data(path, keywords | {"by": by}, is_grouped=True)


def _read_grouped_data(
    path: TableSource, keywords: dict[str, Any], is_grouped: bool
) -> GroupedData[DoseResponse]:
    # Imported here, so that importing the model does not load the table readers.
    from ..tables import TableError
    from ..tables.dose_response.reader import read_experiments
    from ..tables.options import ReadOptions, fill_default_options

    options = ReadOptions("bioassay", path, fill_default_options(read_table, keywords), is_grouped)
    groups: GroupedData[DoseResponse] = GroupedData()
    for dose, is_log, n, y, run, unit, base, source in read_experiments(options, MAX_DOSES):
        doses: dict[str, Any] = {"log_dose" if is_log else "dose": dose}
        base = keywords.get("base") or base
        try:
            data = DoseResponse(**doses, n=n, y=y, run=run, unit=unit, base=base, source=source)
        except ValueError as error:
            raise TableError(f"In {source.name}, {error}") from None
        groups[source.group or source.name] = data
    return groups
