"""Reading tables of trials, in groups header convention."""

import io
from functools import partial

import pandas as pd
import pytest

from evidencelab import counts
from tests.helpers.table_reading import run_suggested_calls

TRIALS = {"A": [4, 123, 11, 139], "B": [6, 306, 29, 303]}
ROWS_WITH_SIZES = "A,4,123,11,139\nB,6,306,29,303\n"
ROWS_WITH_NON_EVENTS = "A,4,119,11,128\nB,6,300,29,274\n"


@pytest.fixture
def read_trials(read_csv):
    return partial(read_csv, reader=counts.read_table)


def get_counts(trials):
    return {name: list(trial.values()) for name, trial in trials.items()}


@pytest.mark.parametrize(
    "text",
    [
        "trial,events_treated,n_treated,events_control,n_control\n" + ROWS_WITH_SIZES,
        "study,ai,n1i,ci,n2i\n" + ROWS_WITH_SIZES,
        "author,event.e,n.e,event.c,n.c\n" + ROWS_WITH_SIZES,
        "Author,Ee,Ne,Ec,Nc\n" + ROWS_WITH_SIZES,
        "Name,Events 1,Total 1,Events 2,Total 2\n" + ROWS_WITH_SIZES,
        "Study or Subgroup,Experimental,,Control,\n,Events,Total,Events,Total\n" + ROWS_WITH_SIZES,
        ",Experimental,,Control,\nStudy,Events,Total,Events,Total\n" + ROWS_WITH_SIZES,
        ",Deaths,,Total,\nStudy,Treatment,Control,Treatment,Control\nA,4,11,123,139\nB,6,29,306,303",
        "Study,Treatment deaths,Treatment total,Placebo deaths,Placebo total\n" + ROWS_WITH_SIZES,
        "study,ai,n1i,ci,n2i\n" + ROWS_WITH_SIZES + "Total (95% CI),10,429,40,442\n",
        "study,ai,n1i,ci,n2i\n" + ROWS_WITH_SIZES + "Random effects model,10,429,40,442\n",
        "Study,Treatment n,Treatment N,Control n,Control N\n" + ROWS_WITH_SIZES,
        "Study,Treated event,Treated no event,Control event,Control no event\n"
        + ROWS_WITH_NON_EVENTS,
        "study,ai,bi,ci,di\n" + ROWS_WITH_NON_EVENTS,
        "trial,tpos,tneg,cpos,cneg\n" + ROWS_WITH_NON_EVENTS,
    ],
)
def test_header_conventions_give_same_counts(read_trials, text):
    assert get_counts(read_trials(text)) == TRIALS


def test_dataframe_index_names_trials():
    table = pd.DataFrame(TRIALS.values(), index=list(TRIALS), columns=["ai", "n1i", "ci", "n2i"])
    assert get_counts(counts.read_table(table)) == TRIALS


def test_author_and_year_form_trial_name(read_trials):
    trials = read_trials("trial,author,year,ablat,ai,n1i,ci,n2i\n1,Aronson,1948,44,4,123,11,139\n")
    assert list(trials) == ["Aronson 1948"]
    assert 'Unused columns: "trial", "ablat"' in str(trials)


def test_keywords_select_columns(read_trials):
    text = "Study;Placebo deaths;Placebo total;ai;n1i\nA;2;36;1;40\nB;790;3.155;421;1.561\n"
    trials = read_trials(text, events_treated="ai", n_treated="n1i")
    assert get_counts(trials) == {"A": [1, 40, 2, 36], "B": [421, 1561, 790, 3155]}
    with pytest.raises(ValueError, match="row 2, events_treated is 40"):
        read_trials(text, events_treated="n1i", n_treated="ai")


def test_duplicate_trial_raises_with_its_rows(read_trials):
    text = "Study,Year,Part,ai,n1i,ci,n2i\nA,2001,M,1,9,2,9\nA,2005,,2,8,2,9\nA,2001,F,3,7,2,9"
    with pytest.raises(ValueError, match='(?s)"A 2001" is on rows 2, 4.*where=.*add them.*trial='):
        read_trials(text)
    by_part = read_trials(text, trial=["Study", "Part"])
    assert list(by_part) == ["A 2001, M", "A 2005", "A 2001, F"]
    assert list(read_trials(text, where={"Year": 2005})) == ["A 2005"]


@pytest.mark.parametrize(
    "duplicate_row", [",,3,7,2,9", "A,,3,7,2,9", "a,2001,3,7,2,9", '"A, 2001",,3,7,2,9']
)
def test_duplicate_detection_ignores_case_and_punctuation(read_trials, duplicate_row):
    with pytest.raises(ValueError, match="named twice"):
        read_trials(f"study,year,ai,n1i,ci,n2i\nA,2001,1,9,2,9\n{duplicate_row}\n")


@pytest.mark.parametrize("header", ["Study (year)", "Study_Year", "Author (year)"])
def test_study_year_header_is_name_column(read_trials, header):
    text = f"Country,{header},ai,n1i,ci,n2i\nUK,A (1990),5,50,9,52\nUK,B (1995),8,60,13,62\n"
    assert list(read_trials(text)) == ["A (1990)", "B (1995)"]
    with pytest.raises(ValueError, match="named twice"):
        read_trials(text.replace("B (1995)", "A (1990)"))


def test_pandas_duplicate_suffix_is_not_revman_arm_number():
    table = pd.read_csv(io.StringIO("Study,Events,Total,Events,Total\n" + ROWS_WITH_SIZES))
    with pytest.raises(ValueError, match="no column for events_treated or n_treated or events_c"):
        counts.read_table(table)


def test_where_does_not_fill_blank_cells(read_trials):
    text = "study,ai,n1i,ci,n2i,blind\nA,1,9,2,9,yes\nB,3,7,2,8,\nC,2,9,4,9,no\n"
    assert list(read_trials(text, where={"blind": "yes"})) == ["A"]


def test_by_puts_unreported_values_in_blank_group(read_csv):
    text = (
        "study,quality,ai,n1i,ci,n2i\nA,high,1,9,2,9\nB,,3,9,6,9\nC,low,2,8,3,8\nD,high,4,7,1,7\n"
    )
    groups = read_csv(text, reader=counts.read_groups, by="quality")
    assert (list(groups["high"]), list(groups["(blank)"])) == (["A", "D"], ["B"])


def test_by_does_not_mix_outcomes(read_csv):
    text = "outcome,age,study,ai,n1i,ci,n2i\npain,old,A,1,9,2,9\nrash,old,B,3,7,2,8\n"
    with pytest.raises(ValueError, match='several of "outcome"'):
        read_csv(text, reader=counts.read_groups, by="age")


def test_duplicates_under_unknown_header_raise(read_trials):
    assert get_counts(read_trials("Paper,ai,n1i,ci,n2i\n" + ROWS_WITH_SIZES)) == TRIALS
    with pytest.raises(ValueError, match="named twice"):
        read_trials("Paper,ai,n1i,ci,n2i\n" + ROWS_WITH_SIZES + "A,5,120,11,139\n")


def test_swapped_event_columns_require_explicit_sizes(read_trials):
    text = "Study,Events 1,Total 1,Events 2,Total 2\nA,11,139,4,123\n"
    swapped = {"events_treated": "Events 2", "events_control": "Events 1"}
    (trials,) = run_suggested_calls(
        read_trials, text, placeholder_values=["Total 2", "Total 1"], **swapped
    )
    assert get_counts(trials) == {"A": TRIALS["A"]}


def test_events_and_non_events_must_sum_to_size(read_trials):
    text = "study,ai,bi,n1i,ci,di,n2i\nA,4,119,123,11,128,139\nB,6,300,306,29,247,303\n"
    with pytest.raises(ValueError, match=r"row 3.*29 \+ 247 is not 303"):
        read_trials(text)
    assert get_counts(read_trials(text, ignore="di")) == TRIALS


@pytest.mark.parametrize("name", ["AVERAGE", "TOTAL", "Mean", "Overall", "Positive control"])
@pytest.mark.parametrize("index", [0, 1, 2])
def test_trial_named_like_summary_is_kept(read_trials, name, index):
    rows = ROWS_WITH_SIZES.splitlines()
    rows.insert(index, f"{name},25,210,31,205")
    assert name in read_trials("\n".join(["study,ai,n1i,ci,n2i", *rows]))


@pytest.mark.parametrize("cells", ["NA,NA,NA,NA", ",,,", "NR,NR,NR,NR", "-,-,-,-", "0,0,0,0"])
@pytest.mark.parametrize("index", [0, 1, 2])
def test_unreported_trial_is_recorded_as_excluded(read_trials, cells, index):
    rows = ROWS_WITH_SIZES.splitlines()
    rows.insert(index, f"C,{cells}")
    trials = read_trials("\n".join(["study,ai,n1i,ci,n2i", *rows]))
    assert (get_counts(trials), trials.source.left_out) == (TRIALS, {index + 2: "no counts"})


def test_heading_among_trials_raises(read_trials):
    with pytest.raises(ValueError, match='row 4 has no counts, only "Nausea"'):
        read_trials("study,ai,n1i,ci,n2i\nDeath\nA,1,9,2,9\nNausea\nB,3,9,2,9\n")


def test_partial_forest_plot_totals_are_excluded(read_trials):
    totals = "Subtotal (95% CI),,429,,442\nTotal events,10,,40,\nHeterogeneity: P = 0.3\n"
    assert get_counts(read_trials("study,ai,n1i,ci,n2i\n" + ROWS_WITH_SIZES + totals)) == TRIALS


def test_non_events_are_never_a_size(read_trials):
    text = "trial,tpos,tneg,cpos,cneg\n" + ROWS_WITH_NON_EVENTS
    (trials,) = run_suggested_calls(read_trials, text, n_treated="tneg")
    assert get_counts(trials) == TRIALS


def test_unknown_headers_suggest_call_with_placeholders(read_trials):
    text = "Study,Control relapses,Control total,Treated relapses,Treated total\nA,11,139,4,123\n"
    (trials,) = run_suggested_calls(
        read_trials, text, placeholder_values=["Treated relapses", "Control relapses"]
    )
    assert get_counts(trials) == {"A": TRIALS["A"]}


def test_missing_count_raises_with_its_row(read_trials):
    with pytest.raises(ValueError, match='row 3, column "ai": "NA"'):
        read_trials("study,ai,n1i,ci,n2i\nA,1,9,2,9\nB,NA,9,2,9\nC,3,9,2,9\n")


def test_outcomes_are_not_mixed(read_trials):
    text = "outcome,study,ai,n1i,ci,n2i\ndeath,A,4,123,11,139\nstroke,B,6,306,29,303\n"
    groups, pooled = run_suggested_calls(read_trials, text)
    assert {name: list(trials) for name, trials in groups.items()} == {
        "death": ["A"],
        "stroke": ["B"],
    }
    assert get_counts(pooled) == TRIALS


COCHRANE_CSV = """Analysis group,Analysis number,Analysis name,Subgroup,Study,Study year,\
GIV SE,Experimental SD,Experimental cases,Experimental N,Control cases,Control N
4,1,Total deaths,M,A,1990,0,0,1,50,2,60
4,1,Total deaths,women,B 1991,1991,0,0,0,70,0,80
4,10,Total deaths,,A,1990,0,0,1,120,2,140
4,2,Days in hospital,,A,1990,0,2.2,,50,,60
4,2,Days in hospital,,B 1991,1991,0,0,0,70,0,80
5,1,Survival time,,C,0,0.3,0,0,70,0,80
"""


@pytest.mark.parametrize("space", [" ", "."])
def test_cochrane_export_is_split_into_analyses(read_csv, space):
    header, rows = COCHRANE_CSV.split("\n", 1)
    text = f"{header.replace(' ', space)}\n{rows}"
    analyses = read_csv(text, reader=counts.read_groups)
    assert {name: list(trials) for name, trials in analyses.items()} == {
        "4.1 Total deaths, M": ["A 1990"],
        "4.1 Total deaths, women": ["B 1991"],
        "4.10 Total deaths": ["A 1990"],
    }
    assert "Left out (means, and not counts): rows 5, 6, 7" in str(analyses)
    pooled = counts.pool(
        read_csv(text, reader=counts.read_groups, ignore="Subgroup")["4.1 Total deaths"]
    )
    assert "group 4.1 Total deaths" in str(pooled) and len(pooled.observed) == 2
    assert len(read_csv(text, reader=counts.read_table, where={"Analysis number": 10})) == 1
    with pytest.raises(ValueError, match="(?s)3 outcomes or analyses.*counts.read_groups"):
        read_csv(text, reader=counts.read_table)


FOLLOW_UPS_CSV = """outcome,Subgroup,study,ai,n1i,ci,n2i
Relapse,6 months,A,1,50,2,60
Relapse,12 months,A,3,50,5,60
Death,NA,A,1,50,1,60
Death,NA,B,0,40,2,40
"""


def test_a_trial_in_two_subgroups_is_never_counted_twice(read_csv):
    names = ["Relapse, 6 months", "Relapse, 12 months", "Death"]
    assert list(read_csv(FOLLOW_UPS_CSV, reader=counts.read_groups)) == names
    (groups,) = run_suggested_calls(read_csv, FOLLOW_UPS_CSV, reader=counts.read_table)
    assert list(groups) == names
    with pytest.raises(ValueError, match="named twice") as error_info:
        read_csv(
            FOLLOW_UPS_CSV,
            reader=counts.read_table,
            ignore="Subgroup",
            where={"outcome": "Relapse"},
        )
    assert "trial=" not in str(error_info.value)


def test_empty_tsv_cell_preserves_alignment(read_csv):
    text = FOLLOW_UPS_CSV.replace("NA,", ",").replace(",", "\t")
    assert len(read_csv(text, reader=counts.read_groups)["Death"]) == 2


@pytest.mark.parametrize("label", ["death", "Death."])
def test_similar_outcome_labels_raise(read_csv, label):
    text = FOLLOW_UPS_CSV.replace("Death", label, 1)
    (groups,) = run_suggested_calls(read_csv, text, reader=counts.read_groups)
    assert list(groups)[-2:] == [label, "Death"]


def test_subgroup_is_not_filled_into_next_analysis(read_csv):
    text = FOLLOW_UPS_CSV.replace("NA", "")
    assert list(read_csv(text, reader=counts.read_groups))[-1] == "Death"


@pytest.mark.parametrize(
    ("row", "reason"),
    [("A,0,9,0,9", "named twice"), ("C,7,5,1,9", "more than"), ("C,x,9,1,9", "not a number")],
)
def test_invalid_analysis_is_excluded_with_reason(read_csv, row, reason):
    groups = read_csv(f"{FOLLOW_UPS_CSV}Death,NA,{row}\n", reader=counts.read_groups)
    left_out = groups["Relapse, 6 months"].source.left_out
    assert len(groups) == 2 and list(left_out) == [4, 5, 6]
    assert reason in left_out[4] and "Left out (all of Death" in str(groups)


def test_zero_event_trial_is_not_continuous_outcome(read_csv):
    header = "outcome,study,GIV Mean,GIV SE,Variance,Control SD,ai,n1i,ci,n2i\n"
    rows = "x,A,0,1.6,2.6,0,0,40,0,40\nx,B,0,0.2,0.04,0,64,246,26,132\ny,A,0,1.6,2.6,0,0,40,0,40\n"
    groups = read_csv(header + rows + "z,A,0.4,0.2,0,0,0,40,0,40", reader=counts.read_groups)
    assert {name: len(trials) for name, trials in groups.items()} == {"x": 2, "y": 1}


def test_one_error_lists_every_invalid_row(read_trials):
    text = "study,ai,n1i,ci,n2i\nA,0.5,21,1.5,21\nB,1,20,2,20\nC,3,20,x,20\nD,2,20,30,20\n"
    with pytest.raises(ValueError, match="(?s)row 2.*continuity.*row 4.*row 5") as error_info:
        read_trials(text)
    assert "proportion" not in str(error_info.value)
    assert list(run_suggested_calls(read_trials, text)[0]) == ["B"]


def test_where_raises_if_number_matches_two_labels(read_trials):
    text = "part,study,ai,n1i,ci,n2i\n4.1,A,1,9,2,9\n4.10,A,3,9,2,9\n"
    assert read_trials(text, where={"part": "4.10"})["A"]["events_treated"] == 3
    with pytest.raises(ValueError, match="as text"):
        read_trials(text, where={"part": 4.1})


def test_revman_totals_and_means_are_excluded(read_trials):
    trials = read_trials(
        "Name,Events 1,Mean 1,SD 1,Total 1,Events 2,Total 2,P(Q)\n"
        "Mortality,10,,,429,40,442,0.4\n"
        "A,4,0,0,123,11,139,\nB,6,0,0,306,29,303,\n"
        "C,0,5.1,4.7,13,0,13,\n"
    )
    assert get_counts(trials) == TRIALS
    assert trials.source.left_out == {2: "totals", 5: "means, and not counts"}
