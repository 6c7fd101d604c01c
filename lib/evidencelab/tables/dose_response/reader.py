"""Read a dose-response table into validated columns for each experiment."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._formatting import format_list
from ..._provenance import Source
from ..._typing import Array
from .. import columns
from ..header_detection import load_table
from ..options import ReadOptions
from ..table import Column, Table
from . import data_rows, doses, groups, responses, runs, unassigned_columns

EARLY_LIMIT_FACTOR = 1.5  # allows for totals and controls, which don't count towards a limit


class ExperimentColumns(NamedTuple):
    """At each dose, y of n responded. Controls have a dose of 0, or a log dose of -inf."""

    dose: Array
    is_log: bool
    n: Array
    y: Array
    run: Array | None
    unit: str
    base: float | None  # of the logs, if the header gives it
    source: Source


def read_experiments(options: ReadOptions, max_doses: int) -> list[ExperimentColumns]:
    """Return the columns of each group in the table, or of the whole table if it has no groups."""
    table = load_table(options, partial(_fail_if_oversized, max_doses=max_doses))
    dose_column = _choose_columns(table)
    data_rows.exclude_non_data_rows(table, dose_column)
    dose, units = doses.read_doses(table, dose_column)
    n, y = responses.read_responses(table, dose_column)
    unit = doses.get_common_unit(table, dose_column, dose, units)
    is_log = "log_dose" in table.assignments
    is_dosed = dose > (-np.inf if is_log else 0)
    parsed = groups.ParsedRows(dose, is_dosed, n.sum(axis=1), y.sum(axis=1))
    columns.assign_requested_columns(table, "run")
    unassigned_columns.choose_groups(table, parsed)
    indices_by_group = groups.split_groups(table, is_dosed)
    groups.fail_if_replicates_repeat(table, parsed)
    run = runs.read_runs(table, parsed, indices_by_group.values())

    experiments, source = [], table.build_source()
    for name, indices in indices_by_group.items():
        repeated_indices = np.repeat(indices, y.shape[1])  # one for each replicate column
        experiment = ExperimentColumns(
            dose=dose[repeated_indices],
            is_log=is_log,
            n=n[indices].ravel(),
            y=y[indices].ravel(),
            run=None if run is None else run[repeated_indices],
            unit=unit,
            base=doses.parse_log_base(dose_column),
            source=replace(source, group=name),
        )
        experiments.append(experiment)
    return experiments


def _choose_columns(table: Table) -> Column:
    """Assign the dose and count columns, and apply the row filters. Return the dose column."""
    columns.assign_requested_columns(table, "dose", "log_dose", "alive", "y")
    responses.assign_size(table)
    dose = doses.choose_column(table)
    data_rows.apply_row_filters(table, dose)
    missing = responses.choose_columns(table, dose)
    advice = ""
    if "n" in missing:
        advice = "Group sizes are needed: n=20 gives all one size, or name alive=. "
    if dose is None:
        missing, advice = ["dose", *missing], f"Use log_dose for dose if they are logs. {advice}"
    if dose is None or missing:
        raise columns.make_missing_columns_error(table, missing, advice)
    return dose


def _fail_if_oversized(table: Table, max_doses: int) -> None:
    """Raise TableError if the rows read so far are well over the limit on doses or groups."""
    requested = table.get_requested_columns("dose") + table.get_requested_columns("log_dose")
    dose = requested or table.get_unassigned_columns("dose", "log_dose")[:1]
    if table.options.keywords.get("by") is None:
        by = table.get_unassigned_columns("group")
    else:
        by = table.get_requested_columns("by")
    limits = (dose, max_doses, "distinct doses"), (by, groups.MAX_GROUPS, "groups")
    for label_columns, limit, noun in limits:
        label_count = len(set(table.get_row_labels(label_columns)))
        if label_count > EARLY_LIMIT_FACTOR * limit and not table.options.keywords["where"]:
            raise table.make_error(
                f"{format_list(label_columns)} makes over {limit:,} {noun}, which is the limit."
            )
