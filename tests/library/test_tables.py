"""Dose-response tables in text files and in memory."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evidencelab import bioassay, tables
from tests.helpers.table_reading import (
    get_columns,
    has_accidental_summary,
    read_text,
    run_suggested_calls,
)

DOSE, N, Y = [10.2, 2.6, 0], [1250, 50, 49], [44, 6, 0]
CLEAN_CSV = "dose,n,y\n10.2,1250,44\n2.6,50,6\n0,49,0\n"


def matches_clean_table(data):
    return get_columns(data) == [DOSE, N, Y]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace(",", "\t"),
        CLEAN_CSV.replace(",", "   "),
        CLEAN_CSV.replace(",", " , "),
        CLEAN_CSV.replace(",", "\t").replace("2.6\t50\t6", "2.6 50 6"),
        CLEAN_CSV.replace(",", "\t").replace("10.2\t1250\t44", "10.2 1250 44"),
        CLEAN_CSV.replace(",", "\t").replace("50\t6", "50\t\t6"),
        '"dose" "n" "y" "note"\n"4" 10.2 1250 44 "a \\"b\\""\n"5" 2.6 50 6 NA\n"6" 0 49 0 NA\n',
        "dose,n,no_response_24h\n10.2,1250,1206\n2.6,50,44\n0,49,49\n",
        "tank,dose,n,y\nA,10.2,1250,44\nB,2.6,50,6,cloudy\nC,0,49,0\n",
        CLEAN_CSV.replace(",", " ", 1).replace(",", "\t"),
        CLEAN_CSV.replace(",", " \t ", 3).replace(",", "  "),
        '"dose" "n" "y"\n"7" 10.2 1250 44\n"8" 2.6 50 6\n"11" 0 49 0\n',
        "dose\tn\ty\n1\t10.2\t1250\t44\n2\t2.6\t50\t6\n3\t0\t49\t0\n",
        '"";"dose";"n";"y"\n"1";10,2;1250;44\n"2";2,6;50;6\n"3";0;49;0\n',
        CLEAN_CSV.replace("\n0,", "\nControl,"),
        "Conc,Alive,Dead\n10.2,1206,44\n2.6,44,6\n0,49,0\n",
        CLEAN_CSV.replace("1250", '"1,250"'),
        CLEAN_CSV.replace("10.2", "１０．２"),
        CLEAN_CSV.replace("y\n", "y\nmg/L,-,-\n"),
        "\ufeffRun 7;;\n;;\nDose (mg/L);Total;Dead\n10,2;1.250;44\n;;\n2,6;50;6\n0;49;0\n;;\n",
        'DEATHS,Note,Concentration [µM],No. exposed\n44,"a, b","10,2",1 250\n6,,"2,6",50\n0,,0,49',
        "dose,log dose,n,Dead (%),Dead\n1.02E+01,1,1250.0,4,44\n2.6,0.4,50,12,6\n0,,49,0,0\n",
    ],
)
def test_text_format_variants_give_same_data(read_csv, text):
    assert matches_clean_table(read_csv(text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_common_encodings_are_detected(read_csv, encoding):
    data = read_csv(CLEAN_CSV.replace("dose", "Dose (µg/L)"), encoding)
    assert matches_clean_table(data)
    assert data.unit == "µg/L"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("unit", ["μg/L", "мг", "α"])
def test_short_unicode_file_is_decoded(read_csv, encoding, unit):
    data = read_csv(f"log dose ({unit}),n,dead\n−0.86,5,0\n0.7,5,2\n", encoding)
    assert (data.log_dose.tolist(), data.unit) == ([-0.86, 0.7], unit)


@st.composite
def draw_columns(draw):
    dose = draw(st.lists(st.integers(0, 300_000), min_size=6, max_size=6, unique=True))
    n = draw(st.lists(st.integers(1, 4999), min_size=6, max_size=6, unique=True))
    assume(not has_accidental_summary(n))
    y = [draw(st.integers(0, size)) for size in n]
    return {"Dose": [hundredths / 100 for hundredths in dose], "Total": n, "Dead": y}


@pytest.mark.parametrize(
    ("separator", "decimal_mark"), [(",", "."), (";", ","), ("\t", ","), ("\t", ".")]
)
@settings(max_examples=6)
@given(columns=draw_columns(), order=st.permutations(["Dose", "Total", "Dead"]))
def test_table_round_trips(separator, decimal_mark, columns, order):
    rows = [order, *zip(*(columns[name] for name in order), strict=True)]
    lines = [separator.join(str(cell).replace(".", decimal_mark) for cell in row) for row in rows]
    assert get_columns(read_text("\n".join(lines))) == list(columns.values())


@pytest.mark.parametrize(
    "header",
    ["log_dose", "Log10(dose)", "ln conc", "Dose (log g/ml)", "Dose (10^x PFU)", "dose_cfu_log10"],
)
def test_log_dose_is_not_transformed(read_csv, header):
    data = read_csv(f"{header},n,y\n1.5,5,1\n2.5,5,4\n")
    assert data.dose is None
    assert data.log_dose.tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("unit", "base"),
    [("logCFU", None), ("LogEID50/ml", None), ("lnCFU", np.e), ("log10CFU", 10), ("log₂ mg", 2)],
)
def test_log_unit_marks_log_dose(read_csv, unit, base):
    data = read_csv(f"Dose ({unit}),n,y\n3,5,1\n4,5,4\n")
    assert (data.log_dose.tolist(), data.base) == ([3, 4], base)


@pytest.mark.parametrize("unit", ["LG-21", "LN-229", "µg LNP", "mg loganin"])
def test_unit_resembling_log_is_not_log_dose(read_csv, unit):
    assert read_csv(f"Dose ({unit}),n,y\n3,5,1\n4,5,4\n").dose.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("header", "labels"),
    [("Replicate", "1212"), ("outcome", "NYNY"), ("id", "abcd"), ("day", "1122"), ("ok", "1010")],
)
def test_non_grouping_extra_column_is_accepted(read_csv, header, labels):
    rows = zip(["1,1,0", "1,1,1", "2,1,0", "2,1,1"], labels, strict=True)
    assert read_csv("\n".join([f"dose,n,y,{header}", *map(",".join, rows)])).y.sum() == 2


def test_log_qualifier_applies_only_from_adjacent_row(read_csv):
    assert read_csv("Log,,\ndose,n,y\n3,5,1\n4,5,4\n").log_dose.tolist() == [3, 4]
    assert read_csv("Log,,\n\ndose,n,y\n3,5,1\n4,5,4\n").dose.tolist() == [3, 4]


def test_keywords_select_columns(read_csv):
    text = "Copper,Total,Dead,Immobile\n10.2,1250,1,44\n2.6,50,1,6\n0,49,0,0\n"
    assert matches_clean_table(read_csv(text, dose="copper", y="Immobile"))


def test_ambiguous_decimal_mark_raises(read_csv):
    text = "dose;n;y\n1.250;5;1\n2.500;5;4\n"
    with pytest.raises(ValueError, match='row 2.*"1.250" could be'):
        read_csv(text)
    assert read_csv(text, decimal=".").dose.tolist() == [1.25, 2.5]
    assert read_csv(text, decimal=",").dose.tolist() == [1250, 2500]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dose,n,y\n1,5,0\n2,5,6\n", "row 3, y is 6.*more than n = 5"),
        ("dose,n,y\n1,5,0\n2,5,0.2\n", "proportions, and counts are needed"),
        ("dose,n,y\n1,5,0\n2,5,20\n", "row 3.*percentages"),
        ("dose,n,% dead\n1,200,5\n2,200,20\n", "percentages"),
        (",,Percent\nDose,N,dead\n1,50,4\n2,50,20\n", "percentages"),
        (",Number,Number not\nDose,tested,responding\n1,50,40\n2,50,20\n", "no column for y"),
        ("dose,n,dead24,dead48\n1,9,1,2\n2,9,4,6\n", "Choose one:\n.*$"),
        ("dose,n,y\n-0.8,5,0\n", "(?s)can't be negative.*log_dose"),
        ("Title\n\ndose,n,y\n1,20,1\n2,20,\n", 'row 5, column "y".*empty'),
        ("dose,n,y\nn/a,20,3\n1,20,1\n", "row 2"),
        ("dose,n,y\n1,5,20,3\n2,5,20,9\n4,5,20,9\n", "more cells"),
        ("dose,n,y\n1,20,1\nPositive control,20,20\n", r"(?s)row 3.*skip=\[3\]"),
        ("Dose level,n,y\n1,20,1\n2,20,9\n", "no column for dose"),
        ("Dose,mg/kg,n,y\n1,5,20,1\n2,50,20,9\n", "could each be dose"),
        ("LG-21 dose,n,y\n1,20,1\n2,20,9\n", "no column for dose"),
        ("tank,dose,n,y\n1,1,9,1\n2,2,9,3\n3,8,9,9\n4,,9,0\n", "row 5.*empty"),
        ("tank,dose,y,alive\nA,5,1,9,10\nB,10,4,6,10\nC,20,8,2,10\n", "more cells"),
        ("Dose (mg)\tn\ty\n1\t9\t1\n2\t9\t4\n4\t9\t8\n8 9 9\n", "row 5 has another number"),
        ("dose,dead\n1,\n1,yes\n2,\n2,yes\n", "row 2.*empty"),
        ("dose,dead\n1,no\n1,yes\n2,no\n2,found dead\n", "row 5.*not a number"),
        ("dose,n,y\n24 h,,\n1,9,1\n2,9,3\n48 h,,\n1,9,4\n2,9,7\n", "row 5 has no counts"),
        ("dose,n,y\n1,9,1\n2,9,3\nTotal copper,,\n1,9,4\n2,9,7\n", "row 4 has no counts"),
        ("basin,date,dose,n,y\nA,May,1,9,1\nB,May,2,9,3\nA,June,1,9,2\n", "animals twice"),
        ("strain,dose,n,y\n,0,9,0\nA,1,9,1\n,2,9,3\n,0,9,2\nB,1,9,2\n,2,9,4\n", "rows 4, 7"),
        ("dose,alive day 0,dead\n1,10,1\n2,10,3\n", "different times"),
        ("x,n,y\n1,20,1\n2,20,9\n", "no column for dose"),
        ("dose,n,No deaths\n1,20,1\n2,20,9\n", "no column for y"),
        ("dose,n,Dead (males)\n1,20,1\n2,20,9\n", "no column for y"),
        ("dose,No.,y\n1,11,1\n2,12,9\n", "no column for n"),
        ("mouse,dose,N,y\n1,1,2,0\n2,1,2,1\n3,2,2,1\n4,2,2,1\n", "yes or no"),
        ("Animals,dose,y\n11,1,0\n12,1,1\n13,2,1\n14,2,1\n", "yes or no"),
        ("dose,n,gone\n1,9,1\n2,9,5\ndose,n,y\n1,9,2\n2,9,4\n", "second table"),
        ("dose,n,y\n1,9,1\n2,9,5\n\ndose,n,gone\n1,9,2\n2,9,4\n", "second table"),
        ("Dose,n,Dead\n1,9,1\n2,9,5\n\nDose,n,Dead\n1,9,2\n2,9,4\n", "second table"),
        ("dose,n,y\n1,20,1\n2,20,3\nTotal,40,5\n", "row 4 may be a total.*doesn't add up"),
        ("dose,n,y\n1,20,1\nhigh,20,1\n", 'row 3.*"high" is not a number'),
        ("dose,n,y\n1,20,1\nStrain B\n1,20,3\n", "row 3 has no counts"),
        ("dose,n,y\n1 mg,20,1\n2 g,20,9\n", "row 3.*different units"),
        ("Dose,Mortality%\n1,10\n2,50\n", "group sizes are needed"),
        ("Dose,Dead\n1,2\n2,5\n", "Group sizes are needed"),
        ("dose,n,mortality\n1,200,10\n2,200,90\n", "could hold percentages"),
        ("dose,n,dead,alive\n1,10,2,9\n2,10,5,5\n", "row 2.*do not add up"),
        ("dose,n,y\n3²,20,1\n", "not a number"),
        ("dose,n,y\n1,20,1\n2,1e400,1\n", "not a number"),
        ("Dilution (10^-x),n,y\n1,5,5\n2,5,1\n", "minus the log"),
        ("dose,Dead/Total\n1,3/10\n2,7/10\n", "two numbers"),
        ("dose,dead,count\n1,yes,2\n1,no,18\n2,yes,9\n2,no,11\n", "names an outcome"),
        ("dose,dead,n\n1,1,2\n1,0,18\n2,1,9\n2,0,11\n", "names an outcome"),
        ("dose,infected,uninfected,total\n1,0,5,9\n2,2,3,6\n", "do not add up"),
        ("dose,Dead 24h,Alive 48h\n1,1,8\n2,4,3\n", "different times"),
        ("dose,n,y\n1,5,20,3\n", "row 2 has more cells"),
        ("dose,n,total,y\n1,5,5,3\n", "could each be n"),
        ("-log10 conc (M),n,y\n4,5,5\n5,5,1\n", "minus the log"),
        ("line,dose,n,y\nA,1,9,1\nA,2,9,5\nB,1,9,0\nB,2,9,3\n", '"line" splits'),
        ("Compound,dose,n,y\nA,1,9,1\nA,2,9,5\nB,10,9,0\nB,20,9,3\n", '"Compound" splits'),
        ("dose,n,y\n", "no rows"),
        ("", "no column"),
        ("dose,n,y\n" + "".join(f"{i + 1},5,1\n" for i in range(5001)), "5,001 distinct"),
        ("dose,n,y\n" + "".join(f"{i},5,1\n" for i in range(20_000)) + "bad", "over 5,000"),
        ("x" * 20_000_001, "20 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_invalid_file_raises_specific_message(read_csv, text, message):
    with pytest.raises(ValueError, match=message):
        read_csv(text)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Dose mg/kg,Number tested,Dead 48h", "mg/kg"),
        ("concentration,n,mortality", ""),
        ("Conc_ppm,N animals,Incidence", "ppm"),
        ("Dose level (mg/kg),Mice,No. of deaths", "mg/kg"),
        ("Dose..mg.L.,Number.tested,No..dead", "mg.L"),
        ("Nominal concentration in µg/L,Exposed,Immobile after 24 h", "µg/L"),
        ("Conc (%),Initial,Dead", "%"),
        ("dilution,wells,positive", ""),
        ("dose,Total Mice,Mortalities", ""),
        ("dose,No.,numdead", ""),
    ],
)
def test_common_headers_are_recognised(read_csv, header, unit):
    data = read_csv(f"{header}\n0,20,0\n1,20,3\n2,20,14\n")
    assert get_columns(data) == [[0, 1, 2], [20, 20, 20], [0, 3, 14]]
    assert data.unit == unit


@pytest.mark.parametrize("numbers", ["1 2 3", "11 12 13", "20 30 40"])
def test_row_numbers_are_not_sizes(read_csv, numbers):
    rows = zip(numbers.split(), ["1,9,1", "2,5,5", "4,1,9"], strict=True)
    data = read_csv("\n".join(["No.,Dose,Alive,Dead", *map(",".join, rows)]))
    assert data.n.tolist() == [10, 10, 10]
    assert data.source.unused == ["No."]


@pytest.mark.parametrize("total", ["Total,15,80,40", "A,Total,80,40", ",,80,40"])
@pytest.mark.parametrize("index", [0, 4])
def test_total_row_is_excluded(read_csv, total, index):
    rows = ["A,1,20,2", "A,2,20,7", "A,4,20,13", "A,8,20,18"]
    rows.insert(index, total)
    data = read_csv("\n".join(["Compound,Dose,n,Dead", *rows]))
    assert data.dose.tolist() == [1, 2, 4, 8]
    assert f"Left out (totals): row {index + 2}" in str(data)


def test_replicate_totals_are_excluded(read_csv):
    text = "rep,dose,n,y\n1,1,9,1\n1,2,9,3\n2,1,9,2\n2,2,9,5\n{0},1,18,3\n{0},2,18,8\n"
    assert read_csv(text.format("All")).source.left_out == {6: "totals", 7: "totals"}
    for label in "Both", "1+2", "":
        skipped, kept = run_suggested_calls(read_csv, text.format(label), ignore="rep")
        assert (skipped.n.sum(), kept.n.sum()) == (36, 72)


def test_ambiguous_total_raises(read_csv):
    text = "dose,n,y\n1,10,1\n2,10,3\n4,10,5\n8,30,9\n"
    skipped, kept = run_suggested_calls(read_csv, text)
    assert (skipped.dose.tolist(), kept.dose.tolist()) == ([1, 2, 4], [1, 2, 4, 8])


@pytest.mark.parametrize(
    ("no", "yes"), [("0", "1"), ("no", "yes"), ("alive", "dead"), ("0", "yes")]
)
def test_one_row_per_subject_has_size_one(read_csv, no, yes):
    data = read_csv(f"animal,dose,dead\n1,1,{no}\n2,1,{no}\n3,2,{no}\n4,2,{yes}\n")
    assert get_columns(data) == [[1, 1, 2, 2], [1, 1, 1, 1], [0, 0, 0, 1]]


def test_outcome_words_are_read_beside_subject_ids(read_csv):
    rows = "101,1,20,alive\n102,1,21,alive\n103,2,20,dead\n104,2,21,alive\n"
    data = read_csv("Animal,Dose,Weight,Outcome\n" + rows, ignore="Weight")
    assert get_columns(data) == [[1, 1, 2, 2], [1, 1, 1, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("text", "dose"),
    [
        ("10²", 100),
        ("10^-1", 0.1),
        ("10⁻²", 0.01),
        ("2x10^5", 2e5),
        ("1:8", 0.125),
        ("1:1,000", 0.001),
    ],
)
def test_powers_and_dilutions_are_parsed(read_csv, text, dose):
    assert read_csv(f"dose;n;y\n0 (control);5;0\n{text};5;1\n").dose.tolist() == [0, dose]


def test_verified_averages_and_skipped_rows_are_excluded(read_csv):
    rows = "1,1,10,1\n,2,10,3\n,Mean,10,2\n,SD,0,1.4\n2,1,10,6\nPositive control,1,10,10\n"
    data = read_csv("Dose,Rep,n,Dead\n" + rows, skip=[7])
    assert get_columns(data) == [[1, 1, 2], [10, 10, 10], [1, 3, 6]]
    assert data.source.left_out == {4: "averages", 5: "averages", 7: "skipped"}
    with pytest.raises(ValueError, match="row 4 may be a total or a mean"):
        read_csv("Dose,Rep,n,Dead\n" + rows.replace("Mean,10,2", "Mean,10,7"), skip=[7])


def test_counts_at_different_times_are_not_replicates(read_csv):
    text = "dose,alive 0h,dead 24h,alive 24h,dead 48h,alive 48h\n1,9,1,8,2,7\n2,9,4,5,6,3\n"
    assert read_csv(text, n="alive 0h", y="dead 24h").y.tolist() == [1, 4]
    with pytest.raises(ValueError, match="different times"):
        read_csv(text, n=9, y=["dead 24h", "dead 48h"])


def test_binary_survival_column_is_inverted(read_csv):
    assert read_csv("dose,survived\n1,yes\n1,no\n2,no\n2,no\n").y.tolist() == [0, 1, 1, 1]


def test_where_keeps_shared_controls(read_csv):
    text = "drug,dose,n,y\ncontrol,0,20,1\nA,1,20,3\nB,1,20,2\nB,0,20,0\n"
    assert get_columns(read_csv(text, where={"drug": "A"})) == [[0, 1], [20, 20], [1, 3]]


def test_no_response_header_means_non_responders(read_csv):
    assert read_csv("Dose,N,No response\n1,20,19\n2,20,3\n").y.tolist() == [1, 17]


def test_dose_without_counts_is_recorded_as_excluded(read_csv):
    data = read_csv(
        "dose,n,y\n1,9,1\n2,NA,NA\n3,not tested,not tested\n4,,\n5,0,0\n8,9,7\nBy Kim\n"
    )
    assert get_columns(data) == [[1, 8], [9, 9], [1, 7]]
    assert data.source.left_out == dict.fromkeys([3, 4, 5, 6, 8], "no counts")


def test_survivors_of_other_outcome_do_not_determine_size(read_csv):
    text = "dose,alive,dead,paralysed\n1,19,1,5\n2,14,6,12\n"
    (data,) = run_suggested_calls(read_csv, text, y="paralysed", placeholder_values=[20])
    assert get_columns(data) == [[1, 2], [20, 20], [5, 12]]


def test_reed_muench_cumulative_columns_define_no_groups(read_csv):
    header = "dilution,positive,negative,Cumulative positive,Cumulative negative\n"
    data = read_csv(header + "1:10,8,0,20,0\n1:100,8,0,12,0\n1:1000,4,4,4,4\n1:10000,0,8,0,12\n")
    assert data.y.tolist() == [8, 8, 4, 0]


def test_possible_third_outcome_raises(read_csv):
    rows = "1,1,2,17\n2,6,4,10\n4,14,4,2\n"
    included, left_out = run_suggested_calls(
        read_csv, "Dose,Dead,Sluggish,Alive\n" + rows, placeholder_values=[20]
    )
    assert (included.n.tolist(), left_out.n.tolist()) == ([20, 20, 20], [18, 16, 16])


@pytest.mark.parametrize("totals", [(1, 9), (20, 20)])
def test_size_that_may_sum_replicates_raises(read_csv, totals):
    text = "dose,dead1,dead2,Total\n1,1,0,{}\n2,4,5,{}\n".format(*totals)
    (data,) = run_suggested_calls(read_csv, text, y=["dead1", "dead2"])
    assert data.n.tolist() == np.repeat(totals, 2).tolist()
    assert read_csv(text, y=["dead1", "dead2"], n=10).n.sum() == 40


@pytest.mark.parametrize("labels", ["T0 T1 T2 T3", "Extract Extract Extract Extract"])
@pytest.mark.parametrize("dose", [0, 5])
@pytest.mark.parametrize("reader", [bioassay.read_table, bioassay.read_groups])
def test_positive_control_is_not_read_as_dose(read_csv, labels, dose, reader):
    text = "Treatment,Dose,n,Dead\n{},0,20,0\n{},10,20,2\n{},20,20,6\n{},40,20,15\n"
    text = text.format(*labels.split()) + f"Positive control,{dose},20,20\n"
    try:
        groups = read_csv(text, reader=reader)
    except tables.TableError:
        assert read_csv(text, skip=[6]).y.sum() == 23
    else:
        assert groups["Extract"].y.sum() == 23


@pytest.mark.parametrize(
    "parenthetical", ["DMSO", "0.1% acetone", "distilled water", "0 ppm", "-", "0"]
)
def test_control_requires_inert_parenthetical(read_csv, parenthetical):
    text = "dose,n,y\nControl ({}),20,1\n1,20,9\n"
    assert read_csv(text.format(parenthetical)).controls == (20, 1)
    for other in "permethrin", "temephos 1 ppm", "+":
        with pytest.raises(ValueError, match="row 2.*not a number"):
            read_csv(text.format(other))


def test_replicate_columns_beside_their_total_define_no_groups(read_csv):
    rows = "1,20,1,1,2\n2,20,1,5,6\n4,20,10,6,16\n8,20,10,9,19\n"
    assert read_csv("Conc,n,R1,Rep 2,Total dead\n" + rows).y.tolist() == [2, 6, 16, 19]


def test_adjacent_tables_are_not_suggested_as_replicates(read_csv):
    text = "Dose,n,Dead,,Dose,n,Dead\n1,20,2,,10,20,0\n2,20,6,,20,20,3\n"
    with pytest.raises(ValueError, match="could each be dose"):
        read_csv(text)
    with pytest.raises(ValueError, match="could each be y") as error_info:
        read_csv(text, dose="Dose, column 1")
    assert "replicates" not in str(error_info.value)


def test_suggested_call_skips_every_incomplete_row(read_csv):
    (data,) = run_suggested_calls(read_csv, "dose,n,y\n1,9,1\n2,9,NA\n4,9,\n8,9,7\n")
    assert data.dose.tolist() == [1, 8]


def test_replicate_columns_are_read_as_rows(read_csv):
    text = "dose,n,dead1,dead2,dead3\n1,10,1,2,0\n2,10,5,6,4\n"
    first, all_replicates = run_suggested_calls(read_csv, text, placeholder_values=["dead1"])
    assert get_columns(all_replicates) == [[1, 1, 1, 2, 2, 2], [10] * 6, [1, 2, 0, 5, 6, 4]]
    assert 'Unused columns: "dead2", "dead3"' in str(first)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_bda3_headers_are_recognised(read_csv, separator):
    text = "x n y\n-0.86 5 0\n-0.3 5 1\n0.73 5 5\n".replace(" ", separator)
    data = read_csv(text)
    assert data.log_dose.tolist() == [-0.86, -0.3, 0.73]
    assert data.source.columns == {"log_dose": "x", "n": "n", "y": "y"}


def test_suggested_call_escapes_quotes_and_backslashes(read_csv):
    text = 'dose,n,y,"Site ""b"", \\"\n1,5,1,P\n2,5,4,P\n1,5,0,Q\n'
    *_, data = run_suggested_calls(read_csv, text)
    assert data.y.tolist() == [1, 4, 0]


def test_notebook_traceback_is_message_only(read_csv):
    with pytest.raises(tables.TableError) as error_info:
        read_csv("dose,n,Knocked over\n1,5,1\n2,5,4\n")
    rendered = " ".join(error_info.value._render_traceback_())
    assert rendered.split() == str(error_info.value).split()


def test_data_and_fit_print_their_source(read_csv):
    data = read_csv("Dose (mg/L),Total,Dead,Note\n1,20,3,ok\n2,20,9,\n4,20,17,\n")
    heading = 'From table.csv: dose="Dose (mg/L)", n="Total", y="Dead"\nUnused columns: "Note"'
    assert str(data).startswith(heading)
    assert heading in str(bioassay.fit(data, bioassay.FLAT))


@pytest.mark.parametrize(
    "make_table", [dict, pd.DataFrame, lambda c: pd.DataFrame(c).set_index("Dose")]
)
def test_dicts_and_dataframes_are_read(make_table):
    assert matches_clean_table(
        bioassay.read_table(make_table({"Dose": DOSE, "Total": np.array(N), "Dead": Y}))
    )
    data = bioassay.read_table(make_table({"Dose": [1.234, 2.5], "n": [5, 5], "y": [1, 4]}))
    assert data.dose.tolist() == [1.234, 2.5]
    assert bioassay.read_table(make_table({"Dose": [1, 2], "n": 5, "y": [1, 4]})).n.tolist() == [
        5,
        5,
    ]
    with pytest.raises(ValueError, match='column "y".*empty'):
        bioassay.read_table(make_table({"Dose": [1, 2], "n": [5, 5], "y": [1, np.nan]}))


def test_unreadable_path_raises(tmp_path):
    for path in tmp_path / "none.csv", tmp_path:
        with pytest.raises(tables.TableError, match="can't be read"):
            bioassay.read_table(path)


def test_every_example_is_credited():
    credits = (tables.DATA / "SOURCES.md").read_text()
    assert all(f"`{path.stem}`" in credits for path in tables.DATA.glob("*.csv"))


@pytest.mark.parametrize(
    "name", ["my_file.xlsx", "bda3.csv", "data/mine", r"C:\data\mine", Path("mine"), "saved"]
)
def test_example_rejects_file_path(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("saved").touch()
    with pytest.raises(ValueError, match=r"path by itself, without tables\.example"):
        tables.example(name)


def test_unknown_example_error_lists_valid_names():
    with pytest.raises(ValueError, match=r'"bda4"\. Choose from .*bda3'):
        tables.example("bda4")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"decimal": ";"}, "decimal must be .* got ';'"),
        ({"where": "F"}, "where must map headers to labels.* got 'F'"),
        ({"skip": [9]}, "skip must hold row numbers of the table, got 9"),
    ],
)
def test_invalid_option_error_names_parameter_and_value(read_csv, keywords, message):
    with pytest.raises(ValueError, match=message):
        read_csv(CLEAN_CSV, **keywords)


def test_fractions_in_memory_are_read_as_numbers():
    columns = {"dose": [Fraction(1, 2), Fraction(2)], "n": [5, 5], "y": [1, 4]}
    assert bioassay.read_table(columns).dose.tolist() == [0.5, 2]
