"""Reading several experiments from one dose-response table."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidencelab import bioassay
from tests.helpers.table_reading import get_columns, read_text, run_suggested_calls


def get_doses(groups):
    return {name: data.dose.tolist() for name, data in groups.items()}


@pytest.mark.parametrize(
    ("header", "labels", "expected"),
    [
        ("sex", "M M F F unknown", {"M": [1, 2], "F": [1, 2], "unknown": [4]}),
        ("colony", "a a b b b", {"a": [1, 2], "b": [1, 2, 4]}),
        ("temperature", "20 20 25 25 25", {"20": [1, 2], "25": [1, 2, 4]}),
        ("colony", "a _ b _ _", {"a": [1, 2], "b": [1, 2, 4]}),
        ("weight", "0 0 1 1 1", {"0": [1, 2], "1": [1, 2, 4]}),
    ],
)
def test_grouping_column_is_never_pooled_implicitly(read_csv, header, labels, expected):
    counts = ["1,20,2", "2,20,9", "1,20,1", "2,20,5", "4,20,13"]
    rows = map(",".join, zip(labels.split(), counts, strict=True))
    text = "\n".join([f"{header},dose,n,y", *rows]).replace("_", "")
    placeholder_values = (
        [header] * 2 if labels[0].isdigit() else []
    )  # numeric labels need an explicit by=
    groups, with_runs, pooled = run_suggested_calls(
        read_csv, text, placeholder_values=placeholder_values
    )
    assert list(with_runs.runs) == list(groups) and not pooled.runs
    assert get_doses(groups) == expected
    assert pooled.source.unused == [header]


TWO_FACTOR_CSV = "drug,strain,replicate,date,dose,n,y\n" + "".join(
    f"{drug},{strain},{run},0{run}/01/20,{dose},20,{dose * 3}\n"
    for drug in "PQ"
    for strain in "ab"
    for run in (1, 2)
    for dose in (1, 3)
)


@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ({}, ["P, a", "P, b", "Q, a", "Q, b"]),
        ({"by": "strain"}, ["a", "b"]),
        ({"by": ["replicate", "drug"]}, ["1, P", "2, P", "1, Q", "2, Q"]),
        ({"where": {"drug": "Q"}}, ["a", "b"]),
        ({"ignore": "strain"}, ["P", "Q"]),
    ],
)
def test_keywords_select_grouping_columns(read_csv, keywords, names):
    assert list(read_csv(TWO_FACTOR_CSV, reader=bioassay.read_groups, **keywords)) == names


def test_labels_differing_only_in_case_raise(read_csv):
    text = "genotype,dose,n,y\nRr,1,20,3\nRr,2,20,9\nrr,1,20,2\nrr,2,20,7\n"
    (groups,) = run_suggested_calls(read_csv, text, reader=bioassay.read_groups)
    assert list(groups) == ["Rr", "rr"]


@pytest.mark.parametrize(
    "column", ["pH 7.1 7.2 7.3 7.3 7.4 7.5", "left 18 18 18 11 11 11", "m 10% 10% 10% 45% 45% 45%"]
)
def test_non_recurring_or_derived_numbers_define_no_groups(read_csv, column):
    rows = ["dose,n,y", "1,20,2", "2,20,2", "4,20,2", "8,20,9", "16,20,9", "32,20,9"]
    assert len(read_csv("\n".join(map(",".join, zip(rows, column.split(), strict=True)))).n) == 6


TANKS_CSV = "strain,tank,date,dose,n,y\n" + "".join(
    f"{strain},{tank},{day} May,{dose},20,{dose + day}\n"
    for strain in "ab"
    for day in (1, 2)
    for dose in (1, 3)
    for tank in (1, 2)
)


@pytest.mark.parametrize("by", [None, [], "strain", ["strain", "tank"]])
def test_tank_on_two_dates_raises(read_csv, by):
    with pytest.raises(ValueError, match="rows 2, 6 .* same animals twice"):
        read_csv(TANKS_CSV, reader=bioassay.read_groups, by=by)


def test_keywords_resolve_repeated_tank(read_csv):
    def count_subjects(**keywords):
        groups = read_csv(TANKS_CSV, reader=bioassay.read_groups, **keywords)
        return [data.n.sum() for data in groups.values()]

    assert count_subjects(where={"date": "2 May"}) == [80, 80]
    assert count_subjects(by=["strain", "date"]) == [80] * 4
    assert count_subjects(ignore="tank") == [160, 160]


def test_duplicate_tank_raises_only_if_counts_may_be_cumulative(read_csv):
    text = "tank,dose,n,y\n" + "".join(f"1,{dose},20,{dose}\n" for dose in range(1, 9))
    with pytest.raises(ValueError, match="rows 4, 10"):
        read_csv(text + "1,3,20,5\n")
    assert len(read_csv(text + "1,3,22,1\n").n) == 9


@pytest.mark.parametrize(("header", "unit"), [("Time (h)", ""), ("hpf", ""), ("Scored", " h")])
@pytest.mark.parametrize("keywords", [{}, {"reader": bioassay.read_groups, "by": []}])
def test_times_are_ignored_only_if_the_counts_cannot_be_cumulative(
    read_csv, header, unit, keywords
):
    text = f"{header},dose,n,y\n24{unit},1,20,2\n24{unit},2,20,5\n120{unit},1,20,{{}}\n"
    for deaths, may_ignore in (4, False), (1, True):
        with pytest.raises(ValueError, match="would pool") as error_info:
            read_csv(text.format(deaths), **keywords)
        assert ("ignore=" in str(error_info.value)) == may_ignore


EXTRA_COLUMNS = {
    "Temp": [20.1, 19.9, 20.2, 30.1, 29.8, 30.0],
    "Sample": ["North-1", "North-2", "North-3", "South-1", "South-2", "South-3"],
    "Pupated": [14, 12, 0, 12, 0, 0],
    "Measured conc": [1, 1, 1, 2, 2, 2],
}
REPEATED_DOSES = {"dose": [1, 2, 4] * 2, "n": [20] * 6, "y": [1, 5, 12, 8, 15, 19]}


@pytest.mark.parametrize("reader", [bioassay.read_table, bioassay.read_groups])
def test_one_error_lists_every_ambiguous_column(reader):
    table = (
        REPEATED_DOSES | EXTRA_COLUMNS | {"Notes": list("abcdef"), "left": [19, 15, 8, 12, 5, 1]}
    )
    with pytest.raises(ValueError, match='"20.1", "19.9".*"North-1"') as error_info:
        reader(table, dose="dose")
    assert str(error_info.value).endswith(f"ignore={json.dumps(list(EXTRA_COLUMNS))})")
    assert reader(table, dose="dose", ignore=list(EXTRA_COLUMNS))


def test_extra_column_is_accepted_within_groups_or_with_by():
    table = REPEATED_DOSES | {"Colony": list("aaabbb"), "Temp": EXTRA_COLUMNS["Temp"]}
    assert list(bioassay.read_groups(table)) == ["a", "b"]
    assert len(bioassay.read_groups(REPEATED_DOSES | EXTRA_COLUMNS, dose="dose", by=[])) == 1


@pytest.mark.parametrize("value", [20, 20.0, "20", np.int64(20), "20,0"])
def test_where_accepts_numbers_and_precedes_validation(read_csv, value):
    text = "temp;dose;n;y\n20,0;1;9;1\n;2;9;5\n25,0;1;9;12\n;oops;9;\n"
    assert get_columns(read_csv(text, where={"temp": value})) == [[1, 2], [9, 9], [1, 5]]


def test_shared_controls_are_added_to_every_group(read_csv):
    text = "drug,dose,n,y\ncontrol,0,20,1\nA,1,20,3\nA,2,20,9\nB,1,20,2\nB,2,20,7\n"
    assert get_doses(read_csv(text, reader=bioassay.read_groups)) == {
        "A": [0, 1, 2],
        "B": [0, 1, 2],
    }


@pytest.mark.parametrize("labels", [",,,PBO,,", ",river,,,field,"])
@pytest.mark.parametrize("by", [None, "site"])
def test_label_below_unlabelled_rows_raises(read_csv, labels, by):
    rows = [f"{label},{2 ** (i % 3)},20,{i}" for i, label in enumerate(labels.split(","))]
    text = "\n".join(["site,dose,n,y", *rows])
    with pytest.raises(ValueError, match='column "site"'):
        read_csv(text, reader=bioassay.read_groups, by=by)


def test_id_spanning_doses_defines_groups(read_csv):
    text = "ID,dose,n,y\nKisumu,1,20,2\nKisumu,2,20,9\nTiassale,10,20,1\nTiassale,20,20,8\n"
    assert list(read_csv(text, reader=bioassay.read_groups)) == ["Kisumu", "Tiassale"]


def test_control_row_before_each_group_raises(read_csv):
    text = "strain,dose,n,y\nControl,0,20,0\nS,1,20,2\nS,2,20,8\nControl,0,20,4\nR,1,20,4\n"
    with pytest.raises(ValueError, match="row 2 .* whose controls"):
        read_csv(text, reader=bioassay.read_groups)


@st.composite
def draw_group_columns(draw):
    """Draw [dose, n, y]. Every n is under twice any other, so no row is a sum of others."""
    dose = sorted(draw(st.sets(st.integers(1, 50), min_size=2, max_size=6)))
    n = [draw(st.integers(20, 29)) for _ in dose]
    return [dose, n, [draw(st.integers(0, size)) for size in n]]


@settings(max_examples=20)
@given(columns=st.lists(draw_group_columns(), min_size=2, max_size=4), has_subtotals=st.booleans())
def test_groups_round_trip_without_subtotals(columns, has_subtotals):
    expected = dict(zip("abcd", columns, strict=False))
    lines = ["Line,Dose,Total,Dead"]
    for name, (dose, n, y) in expected.items():
        lines += [f"{name},{row[0]},{row[1]},{row[2]}" for row in zip(dose, n, y, strict=True)]
        if has_subtotals:
            lines.append(f"{name},Subtotal,{sum(n)},{sum(y)}")
    groups = read_text("\n".join(lines), bioassay.read_groups)
    assert {name: get_columns(data) for name, data in groups.items()} == expected


def test_too_many_groups_raise(read_csv):
    text = "strain,dose,n,y\n" + "".join(f"s{i},1,5,1\n" for i in range(501))
    with pytest.raises(ValueError, match="501 groups"):
        read_csv(text, reader=bioassay.read_groups)


def write_many_labels(tmp_path, header, label_count=2100, last_row=""):
    rows = [f"s{i},{dose},9,{dose}\n" for i in range(label_count) for dose in (1, 2)]
    (path := tmp_path / "many.csv").write_text(f"{header},dose,n,y\n{''.join(rows)}{last_row}")
    return path


@pytest.mark.parametrize(("header", "by"), [("strain", None), ("colour", "colour")])
def test_group_limit_raises_before_last_row_is_parsed(tmp_path, header, by):
    path = write_many_labels(tmp_path, header, last_row="s,1,2,3,4,5")
    with pytest.raises(ValueError, match=f'"{header}" makes over 500 groups'):
        bioassay.read_groups(path, by=by)


def test_group_limit_is_exact(tmp_path):
    assert len(bioassay.read_groups(write_many_labels(tmp_path, "strain", 500))) == 500
    with pytest.raises(ValueError, match="501 groups, and the limit is 500"):
        bioassay.read_groups(write_many_labels(tmp_path, "strain", 501))


def test_group_limit_ignores_labels_that_define_no_groups(tmp_path):
    path = write_many_labels(tmp_path, "strain")
    assert bioassay.read_table(path, ignore="strain").n.sum() == 2100 * 18
    assert bioassay.read_table(path, where={"strain": "s7"}).n.sum() == 18
    assert len(bioassay.read_groups(path, by=[])) == 1
