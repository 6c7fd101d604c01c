"""Read a table of trials from a user's file. chapters/tables.md describes the formats."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._display import Report, TextTable, add_repr
from .._export import build_frame
from .._provenance import GroupedData, Headers, Source, TableSource

if TYPE_CHECKING:
    from pandas import DataFrame


@add_repr(lambda trials: Report(str(trials.source), *trials.build_preview()))
class TrialTable(dict[str, dict[str, int]]):
    """A dict of each trial's four counts by name. Print it to see how the table was read."""

    source: Source

    def to_dataframe(self) -> "DataFrame":
        """Return the trials as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            A row per trial, with the columns `trial`, `events_treated`, `n_treated`,
            `events_control` and `n_control`.

        Raises
        ------
        ModuleNotFoundError
            If pandas is not installed. The `arviz` extra includes it.

        Examples
        --------
        >>> bcg = counts.read_table(tables.example("bcg"))
        >>> bcg.to_dataframe().shape
        (13, 5)
        """
        return build_frame([{"trial": name, **counts} for name, counts in self.items()])

    def build_preview(self) -> list[TextTable]:
        """Return the table of counts that is displayed below the source."""
        treated = "{events_treated:,} of {n_treated:,}"
        control = "{events_control:,} of {n_control:,}"
        rows = [
            (name, treated.format(**counts), control.format(**counts))
            for name, counts in self.items()
        ]
        return [TextTable(("trial", "treated", "controls"), rows)]


def read_table(
    path: TableSource,
    *,
    events_treated: str | None = None,
    n_treated: str | None = None,
    non_events_treated: str | None = None,
    events_control: str | None = None,
    n_control: str | None = None,
    non_events_control: str | None = None,
    trial: Headers | None = None,
    year: str | None = None,
    ignore: Headers | None = None,
    where: Mapping[str, Any] | None = None,
    skip: Sequence[int] | None = None,
    totals: Sequence[int] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> TrialTable:
    """Read a table of two-arm trials from a file, a dict of columns or a DataFrame.

    Each row is one trial, and each arm needs two of its events, its non-events and its size. Common
    headers are recognised, such as metafor's, meta's and Cochrane's. Name any other by keyword, as
    in ``n_treated="Aspirin"``.

    Parameters
    ----------
    path : str, path-like, dict or pandas.DataFrame
        A CSV, TSV or xlsx file of at most 20 MB, or a table in memory. A dict maps each header to
        a list of values, or to one value for every row.
    events_treated : str, optional
        The header of the number of patients with the event in the treated arm. By default, a
        header such as "ai", "event.e" or "Experimental cases".
    n_treated : str, optional
        The header of the number of patients in the treated arm. By default, a header such as
        "n1i", "n.e" or "Experimental N".
    non_events_treated : str, optional
        The header of the number of patients without the event in the treated arm. By default, a
        header such as "bi" or "tneg".
    events_control : str, optional
        The header of the number of patients with the event in the control arm. By default, a
        header such as "ci", "event.c" or "Control cases".
    n_control : str, optional
        The header of the number of patients in the control arm. By default, a header such as
        "n2i", "n.c" or "Control N".
    non_events_control : str, optional
        The header of the number of patients without the event in the control arm. By default, a
        header such as "di" or "cneg".
    trial : str or list of str, optional
        The header of the trials' names, which must be unique together with `year`. A list, such as
        ``["Study", "Centre"]``, joins several columns, for rows with separate patients. By
        default, a header such as "trial", "study" or "author".
    year : str, optional
        The header of the years, which are appended to the names. By default, one such as "year".
    ignore : str or list of str, optional
        Headers of columns to leave unused. By default, none.
    where : dict, optional
        Keep only the rows with these labels, as in ``where={"blind": "yes"}``.
        By default, all rows.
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
    dict of str to dict
        Each trial's `events_treated`, `n_treated`, `events_control` and `n_control`, under its
        name. Pass the whole result to `pool`, or one trial to `analyse` with ``**``. Its `source`
        attribute records which columns and rows were used, and `to_dataframe()` converts it.

    Raises
    ------
    tables.TableError
        If the file is unreadable, a cell or an option is invalid, or the table is ambiguous or has
        several groups. This is a `ValueError`, and its message gives a corrected call where one
        exists.

    Examples
    --------
    >>> covid = counts.read_table(tables.example("covid"))
    >>> len(covid), list(covid)[0]
    (4, 'RECOVERY hydroxychloroquine 2020')
    """
    count_options = {
        "events_treated": events_treated,
        "n_treated": n_treated,
        "non_events_treated": non_events_treated,
        "events_control": events_control,
        "n_control": n_control,
        "non_events_control": non_events_control,
    }
    name_options = {"trial": trial, "year": year}
    row_filters = {"where": where, "skip": skip, "totals": totals}
    other_options = {"ignore": ignore, "decimal": decimal, "sheet": sheet, "encoding": encoding}
    keywords = count_options | name_options | row_filters | other_options
    (trials,) = _read_grouped_data(path, keywords, is_grouped=False).values()
    return trials


def read_groups(
    path: TableSource, by: Headers | None = None, **keywords: Any
) -> GroupedData[TrialTable]:
    """Read a table of trials that has several outcomes or analyses, such as a Cochrane export.

    An invalid analysis is excluded, unless all are invalid. Print the result to see the reason.

    Parameters
    ----------
    path : str, path-like, dict or pandas.DataFrame
        A CSV, TSV or xlsx file of at most 20 MB, or a table in memory. A dict maps each header to
        a list of values, or to one value for every row.
    by : str or list of str, optional
        The headers of the columns that identify an analysis. By default, headers such as
        "Outcome", "Analysis number" and "Subgroup".
    **keywords
        Any keyword of `read_table`, with the same default: `events_treated`, `n_treated`,
        `non_events_treated`, `events_control`, `n_control`, `non_events_control`, `trial`, `year`,
        `ignore`, `where`, `skip`, `totals`, `decimal`, `sheet` or `encoding`.

    Returns
    -------
    dict of str to dict
        Each analysis's trials, as `read_table` returns them, under the analysis's name. A table
        with no analysis column gives one entry, named after the file. `to_dataframe()` gives one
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
    >>> columns = {"outcome": ["death", "stroke"], "study": "A"}
    >>> columns |= {"ai": [4, 9], "n1i": 120, "ci": [11, 8], "n2i": 130}
    >>> list(counts.read_groups(columns))
    ['death', 'stroke']
    """
    return _read_grouped_data(path, keywords | {"by": by}, is_grouped=True)


def _read_grouped_data(
    path: TableSource, keywords: dict[str, Any], is_grouped: bool
) -> GroupedData[TrialTable]:
    # Imported here, so that importing the model does not load the table readers.
    from ..tables.options import ReadOptions, fill_default_options
    from ..tables.trial_counts.reader import read_analyses

    options = ReadOptions("counts", path, fill_default_options(read_table, keywords), is_grouped)
    analyses: GroupedData[TrialTable] = GroupedData()
    for counts_by_trial, source in read_analyses(options):
        trials = analyses[source.group or source.name] = TrialTable(counts_by_trial)
        trials.source = source
    return analyses
