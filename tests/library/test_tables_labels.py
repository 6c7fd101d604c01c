"""A blank label is filled down only where each label is written once, above its block."""

from itertools import product

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidencelab import bioassay, counts, tables
from tests.helpers.table_reading import read_text, run_suggested_calls


def make_csv(**columns):
    """Return CSV text from space-separated cells, where "_" is a blank."""
    rows = zip(*(cells.replace("_", "").split(" ") for cells in columns.values()), strict=True)
    return "\n".join(map(",".join, [columns, *rows]))


def make_bioassay_csv(dose, **labels):
    row_count = len(dose.split())
    sizes, deaths = " ".join(["50"] * row_count), " ".join(map(str, range(1, row_count + 1)))
    return make_csv(**labels, dose=dose, n=sizes, y=deaths)


def make_trials_csv(study, **labels):
    events = " ".join(str(index + 1) for index in range(len(study.split())))
    sizes = " ".join(["50"] * len(study.split()))
    return make_csv(**labels, study=study, ai=events, n1i=sizes, ci=events, n2i=sizes)


def get_deaths(groups):
    return {name: data.y.tolist() for name, data in groups.items()}


@pytest.mark.parametrize("header", ["strain", "colony", "run", "date"])
@pytest.mark.parametrize("reader", [bioassay.read_table, bioassay.read_groups])
@settings(max_examples=15)
@given(rows=st.permutations(list(product("abc", "1248"))), blank_index=st.integers(0, 11))
def test_one_blank_among_repeated_labels_raises_with_its_row(header, reader, rows, blank_index):
    labels, doses = map(list, zip(*rows, strict=True))
    labels[blank_index] = "_"
    text = make_bioassay_csv(" ".join(doses), **{header: " ".join(labels)})
    row = f"row {blank_index + 2}"
    message = rf'"{header}" has no label in {row}\.|{row} has no run in column "{header}"'
    with pytest.raises(tables.TableError, match=message):
        read_text(text, reader)


@settings(max_examples=10)
@given(sizes=st.lists(st.integers(2, 4), min_size=4, max_size=4))
def test_labels_written_once_equal_labels_on_every_row(sizes):
    blocks = [(*key, size) for key, size in zip(product("PQ", "ab"), sizes, strict=True)]
    rows = [(drug, strain, index) for drug, strain, size in blocks for index in range(size)]
    dose = " ".join(str(2**index) for *_, index in rows)
    full = {"drug": " ".join(row[0] for row in rows), "strain": " ".join(row[1] for row in rows)}
    once = {
        "drug": " ".join(
            drug if (strain, index) == ("a", 0) else "_" for drug, strain, index in rows
        ),
        "strain": " ".join("_" if index else strain for _, strain, index in rows),
    }
    expected = get_deaths(read_text(make_bioassay_csv(dose, **full), bioassay.read_groups))
    assert len(expected) == 4
    for labels in once, once | {"drug": full["drug"]}:
        groups = read_text(make_bioassay_csv(dose, **labels), bioassay.read_groups)
        assert get_deaths(groups) == expected


@pytest.mark.parametrize(
    ("dose", "strain", "rows"),
    [
        ("1 1 2 2 4 4", "S _ S _ S _", "rows 3, 5, 7"),
        ("1 1 2 2 4 4", "S R S _ S _", "rows 5, 7"),
        ("1 2 1 2 4 8", "S _ R _ S _", "rows 3, 5, 7"),
        ("0 0 1 1 2 2", "S _ S R S R", "row 3"),
    ],
)
@pytest.mark.parametrize("keywords", [{}, {"by": "strain"}, {"where": {"strain": "S"}}])
def test_every_unlabelled_row_is_named(read_csv, dose, strain, rows, keywords):
    with pytest.raises(tables.TableError, match=rf"no label in {rows}\."):
        read_csv(make_bioassay_csv(dose, strain=strain), reader=bioassay.read_groups, **keywords)


def test_suggested_calls_skip_the_row_or_ignore_the_column(read_csv):
    text = make_bioassay_csv("1 1 2 2 4 4", strain="S R S _ S R")
    skipped, pooled = run_suggested_calls(read_csv, text, reader=bioassay.read_groups)
    assert get_deaths(skipped) == {"S": [1, 3, 5], "R": [2, 6]}
    assert get_deaths(pooled) == {"table.csv": [1, 2, 3, 4, 5, 6]}


def test_only_unlabelled_controls_are_shared(read_csv):
    text = make_bioassay_csv("1 1 2 2 0", strain="S R S R _")
    assert get_deaths(read_csv(text, reader=bioassay.read_groups)) == {
        "S": [1, 3, 5],
        "R": [2, 4, 5],
    }


def test_where_allows_a_blank_in_an_excluded_row_or_a_total(read_csv):
    text = make_bioassay_csv("1 1 2 2 4", strain="S R S R _", sex="F F F F M") + "\n,,Total,250,15"
    assert read_csv(text, where={"strain": "S", "sex": "F"}).y.tolist() == [1, 3]


def test_subtotal_rows_do_not_prevent_filling(read_csv):
    text = "strain,dose,n,y\nS,1,9,1\n,2,9,5\nTotal,,18,6\nR,1,9,0\n,2,9,3\nTotal,,18,3\n"
    assert get_deaths(read_csv(text, reader=bioassay.read_groups)) == {"S": [1, 5], "R": [0, 3]}


def test_run_written_twice_above_blanks_raises(read_csv):
    with pytest.raises(tables.TableError, match="rows 3, 5, 7 have no run"):
        read_csv(make_bioassay_csv("1 2 1 2 4 8", run="a _ b _ a _"))


def test_dose_is_filled_only_if_written_once_in_its_group(read_csv):
    with pytest.raises(tables.TableError, match=r'(?s)row 4, column "dose".*row 6.*row 7'):
        read_csv(make_bioassay_csv("1 1 _ 2 _ _", tank="a b c d e f"))
    text = make_bioassay_csv("1 _ 2 _ 1 _ 2", strain="S _ _ _ R _ _", tank="a b c d e f g")
    groups = read_csv(text, reader=bioassay.read_groups)
    assert [data.dose.tolist() for data in groups.values()] == [[1, 1, 2, 2], [1, 1, 2]]


def test_blank_below_merged_labels_raises(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["strain", "dose", "n", "y"])
    for strain, dose in zip(["S", None, None, "R", None], [1, 2, 4, 1, 2], strict=True):
        workbook.active.append([strain, dose, 20, dose])
    workbook.active.merge_cells("A2:A3")
    workbook.active.merge_cells("A5:A6")
    workbook.save(path := tmp_path / "merged.xlsx")
    with pytest.raises(tables.TableError, match=r"no label in row 4\."):
        bioassay.read_groups(path)


@pytest.mark.parametrize("header", ["outcome", "subgroup"])
@pytest.mark.parametrize(
    "labels", ["pain rash pain _", "pain pain rash _", "overall overall rash _"]
)
@pytest.mark.parametrize("reader", [counts.read_table, counts.read_groups])
def test_trial_without_analysis_label_raises(read_csv, header, labels, reader):
    text = make_trials_csv("A B C D", **{header: labels})
    for where in None, {header: "rash"}:
        with pytest.raises(tables.TableError, match=r"no label in row 5\."):
            read_csv(text, reader=reader, where=where)


def test_analysis_label_written_once_is_filled(read_csv):
    groups = read_csv(
        make_trials_csv("A B A B", outcome="pain _ rash _"), reader=counts.read_groups
    )
    assert {name: "".join(trials) for name, trials in groups.items()} == {
        "pain": "AB",
        "rash": "AB",
    }


def test_unnamed_row_is_not_a_separate_trial(read_csv):
    text = make_trials_csv("A B A _", outcome="pain _ rash _")
    with pytest.raises(tables.TableError, match=r'"study" has no label in row 5\.'):
        read_csv(text, reader=counts.read_table, where={"outcome": "rash"})
    groups = read_csv(text, reader=counts.read_groups)
    assert "no label in row 5" in groups["pain"].source.left_out[5]
