"""Split a table of trials into analyses, and check that no patient is counted twice in one."""

import re
from dataclasses import replace
from typing import NamedTuple

from ..._formatting import format_list, format_literal
from ..._provenance import Source
from ..._typing import Array
from .. import headers, numbers
from ..columns import fail_if_labels_similar
from ..errors import TableError
from ..labels import fail_if_labels_missing
from ..options import PLACEHOLDER
from ..table import Table, format_group_names, group_indices_by_label
from .data_rows import ARM_KEYWORDS, exclude_unlabelled_totals

ANALYSIS_NUMBER_ROLES = ("comparison_number", "analysis_number")
ANALYSIS_ID_ROLES = (*ANALYSIS_NUMBER_ROLES, "outcome")
ANALYSIS_ROLES = (*ANALYSIS_ID_ROLES, "subgroup")
NAME_TOKEN = re.compile(r"[^\s.,;()]+")  # so that "Smith, 2001" matches "smith 2001"

type CountsByTrial = dict[str, dict[str, int]]  # each trial's four counts, under its name


class AnalysisCounts(NamedTuple):
    trials: CountsByTrial
    source: Source


def split_analyses(table: Table) -> list[AnalysisCounts]:
    """Return each analysis. An invalid one is recorded as excluded, unless all are invalid."""
    _validate_analysis_labels(table)
    indices_by_label = group_indices_by_label(table.get_row_labels(table.assignments["by"]))
    titles = format_group_names([_join_analysis_number(table, key) for key in indices_by_label])
    if table.options.keywords["by"] is None:
        fail_if_labels_similar(table, titles)
    if len(indices_by_label) > 1 and not table.options.is_grouped:
        raise _make_multiple_analyses_error(table, titles)
    trials_by_title, errors = {}, []
    for title, indices in zip(titles, indices_by_label.values(), strict=True):
        try:
            trials_by_title[title] = _read_trials(table.select_rows(indices))
        except TableError as error:
            errors.append(error)
            error_prefix = str(table.make_error(""))
            message = str(error).removeprefix(error_prefix).splitlines()[0]
            table.excluded_rows |= dict.fromkeys(
                table.row_numbers[indices].tolist(), f"all of {title}: {message}"
            )
    if not trials_by_title:
        raise errors[0]
    source = table.build_source()
    return [
        AnalysisCounts(trials, replace(source, group=title))
        for title, trials in trials_by_title.items()
    ]


def _validate_analysis_labels(table: Table) -> None:
    """Raise TableError for a blank analysis label.

    A subgroup may be blank if a column with one of ANALYSIS_ID_ROLES has labels.
    """
    columns = [column for column in table.assignments["by"] if column.role in ANALYSIS_ROLES]
    has_analysis = any(
        column.role in ANALYSIS_ID_ROLES and any(column.cells) for column in table.columns
    )
    required = [column for column in columns if column.role != "subgroup" or not has_analysis]
    fail_if_labels_missing(
        table, {column: column.cells == "" for column in required if any(column.cells)}
    )


def _make_multiple_analyses_error(table: Table, titles: list[str]) -> TableError:
    options = table.options
    problem = (
        f"the rows hold {len(titles)} outcomes or analyses, "
        f"{format_list(titles, max_items=4)}, counting any subgroups. "
        f"To read each:{options.format_groups_call(None)}"
    )
    if not _describe_duplicate_trials(table):
        ignore_call = options.format_call_adding("ignore", *table.assignments["by"])
        problem += f"\nIf they may be pooled:{ignore_call}"
    return table.make_error(problem)


def _read_trials(analysis: Table) -> CountsByTrial:
    if analysis.options.keywords["totals"] is None:
        exclude_unlabelled_totals(analysis)
    columns: dict[str, Array] = {}
    for count_keywords in ARM_KEYWORDS:
        events, size, _ = count_keywords
        n, y = numbers.read_counts(analysis, count_keywords)
        columns |= {events: y[:, 0], size: n[:, 0]}
    numbers.fail_if_row_errors(analysis)
    for column in analysis.get_assigned_columns("trial")[:1]:
        if column.role and any(column.cells):  # an unnamed row may be another arm of a named trial
            fail_if_labels_missing(analysis, {column: column.cells == ""})
    _fail_if_trials_repeat(analysis)
    for column in analysis.get_unassigned_columns("outcome"):
        if len(column.unique_texts) > 1:
            problem = (
                f"one group holds several of {format_literal(column)}.\nAdd that to by=, or type:"
            )
            raise analysis.make_error(
                problem + analysis.options.format_call_adding("ignore", column)
            )
    return {
        name: {keyword: int(counts[i]) for keyword, counts in columns.items()}
        for i, name in enumerate(_build_trial_names(analysis))
    }


def _join_analysis_number(table: Table, key: tuple[str, ...]) -> tuple[str, ...]:
    """Convert Cochrane's ("1", "4", "Pain") to ("1.4 Pain",). Return other keys unchanged."""
    number_column_count = sum(
        column.role in ANALYSIS_NUMBER_ROLES for column in table.assignments["by"][:2]
    )
    title = ", ".join(filter(None, key[2:]))
    return (f"{key[0]}.{key[1]} {title}".strip(),) if number_column_count == 2 else key


def _build_trial_names(table: Table) -> list[str]:
    names = []
    trial_labels = table.get_row_labels(table.get_assigned_columns("trial"))
    year_labels = table.get_row_labels(table.get_assigned_columns("year"))
    for row, parts, years in zip(table.row_numbers, trial_labels, year_labels, strict=True):
        name, *others = parts or [""]
        for year in years:
            if year != "0" and not headers.matches_vocabulary(year, "missing") and year not in name:
                name = f"{name} {year}".strip()
        name = ", ".join(filter(None, [name, *others]))
        names.append(name if any(parts) else f"{name} (row {row})".strip())
    return names


def _describe_duplicate_trials(table: Table) -> list[str]:
    names = _build_trial_names(table)
    index_groups = group_indices_by_label(
        tuple(NAME_TOKEN.findall(name.lower())) for name in names
    ).values()
    duplicates = (indices for indices in index_groups if len(indices) > 1)
    return [
        f"{format_literal(names[indices[0]])} is on rows {format_list(table.row_numbers[indices])}"
        for indices in duplicates
    ]


def _fail_if_trials_repeat(table: Table) -> None:
    if not (duplicates := _describe_duplicate_trials(table)):
        return
    lines = [
        f"a trial is named twice, so its patients could count twice: {'; '.join(duplicates)}.",
        "If the rows are outcomes, follow-up times or subgroups, choose one with where=, or read "
        "each with counts.read_groups.",
        "If two arms share a control, add them into one row.",
    ]
    # Subgroups may share patients, so don't suggest separate names for them.
    if not any(column.role == "subgroup" for column in table.columns):
        trial_argument = format_literal([*table.get_assigned_columns("trial"), PLACEHOLDER])
        lines.append(f"If the patients are separate, name them apart: trial={trial_argument}.")
    raise table.make_error("\n".join(lines))
