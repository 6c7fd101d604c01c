"""A unit may follow a known header, however it is attached."""

import pytest

from evidencelab import bioassay, tables

UNIT_FORMATS = [
    *("{} ({})", "{}[{}]", "{} {}", "{}_{}", "{}.{}", "{}..{}.", "{}-{}", "{} - {}", "{}/{}"),
    *("{}, {}", "{}: {}", "{}{}", "{} in {}", "{}_in_{}", "{}In{}"),
]
TIME_NAMES = ["Time", "time", "TIME", "Exposure", "Exposure time", "Duration", "TimePoint"]
TIME_UNITS = ["h", "hr", "Hr", "hours", "d", "Days", "min", "wk", "sec", "hpf"]
DOSE_NAMES = ["Dose", "conc", "Concentration", "NominalConc", "Dose level"]
DOSE_UNITS = [
    "mgL",
    "mg/kg",
    "ppm",
    "uM",
    "µg/mL",
    "ngml",
    "mg_per_kg",
    "MgKg",
    "mg/kg/day",
    "mg L-1",
    "ug/larva",
]


def iter_headers(unit_format, names, units):
    """Yield (header, unit) for each unit. The names rotate, so the formats cover every pair."""
    for index, unit in enumerate(units, start=UNIT_FORMATS.index(unit_format)):
        yield unit_format.format(names[index % len(names)], unit), unit


def make_two_time_table(header):
    """Return cumulative counts of 40 animals in each of two strains, at 24 h and 48 h."""
    return {
        "strain": ["lab"] * 4 + ["field"] * 4,
        header: [24, 24, 48, 48] * 2,
        "dose": [1, 2] * 4,
        "n": 20,
        "dead": [1, 4, 5, 11, 0, 2, 3, 7],
    }


@pytest.mark.parametrize("unit_format", UNIT_FORMATS)
def test_time_with_unit_is_never_pooled(unit_format):
    for header, unit in iter_headers(unit_format, TIME_NAMES, TIME_UNITS):
        if (unit_format, unit) == ("{}{}", "d"):  # "Timed" is a word
            continue
        table = make_two_time_table(header)
        with pytest.raises(tables.TableError, match="may count the same animals again"):
            bioassay.read_groups(table, by="strain")
        assert list(bioassay.read_groups(table)) == ["lab, 24", "lab, 48", "field, 24", "field, 48"]


@pytest.mark.parametrize("header", ["Time_hr", "TimeHr", "Time-hours", "time in days", "Time/h"])
def test_keyword_may_omit_time_unit(header):
    groups = bioassay.read_groups(make_two_time_table(header), where={"time": 48})
    assert [data.y.tolist() for data in groups.values()] == [[5, 11], [3, 7]]


@pytest.mark.parametrize(
    "header", ["Scored_h", "t (min)", "Hours post exposure", "DaysAfterSpraying", "Read time", "h"]
)
@pytest.mark.parametrize("by", [None, "strain"])
def test_unknown_header_that_mentions_time_raises(header, by):
    with pytest.raises(tables.TableError, match="may count the same animals again"):
        bioassay.read_groups(make_two_time_table(header), by=by)


@pytest.mark.parametrize(
    "header", ["pH", "Weight_g", "Exposure (mg/L)", "Feed (mg/day)", "Weight day 7", "Thr", "Min T"]
)
def test_other_measurement_is_not_a_time(header):
    groups = bioassay.read_groups(make_two_time_table(header), by="strain")
    assert groups["lab"].source.unused == [header]


@pytest.mark.parametrize("unit_format", UNIT_FORMATS)
def test_dose_keeps_its_unit(unit_format):
    for header, unit in iter_headers(unit_format, DOSE_NAMES, DOSE_UNITS):
        data = bioassay.read_table({header: [3, 4], "n": 9, "y": [1, 5]})
        assert (data.dose.tolist(), data.unit) == ([3, 4], unit), header


@pytest.mark.parametrize("header", ["LogDoseMgL", "log10conc-uM", "DoseLog10CFU"])
def test_log_dose_with_unit_is_not_logged_again(header):
    assert bioassay.read_table({header: [3, 4], "n": 9, "y": [1, 5]}).log_dose.tolist() == [3, 4]


def test_bracketed_unit_keeps_leading_slash():
    assert bioassay.read_table({"Dose (/mL)": [3, 4], "n": 9, "y": [1, 5]}).unit == "/mL"


@pytest.mark.parametrize(("header", "is_time"), [("Exposure_s", True), ("Observations", False)])
def test_seconds_differ_from_a_plural(header, is_time):
    with pytest.raises(tables.TableError) as error_info:
        bioassay.read_table(make_two_time_table(header))
    assert ("same animals" in str(error_info.value)) == is_time


def test_negated_log_after_name_raises():
    with pytest.raises(tables.TableError, match="minus the log"):
        bioassay.read_table({"Conc -logM": [3, 4], "n": 9, "y": [5, 1]})


@pytest.mark.parametrize("header", ["Concl", "Dose_h", "DoseGroup", "Conc-SD", "Dose_LD", "Dosing"])
def test_other_suffix_is_not_a_dose_unit(header):
    with pytest.raises(tables.TableError, match="no column for dose"):
        bioassay.read_table({header: [3, 4], "n": 9, "y": [1, 5]})


@pytest.mark.parametrize("header", ["Cadmium", "Vitamin D", "Cu-Mg"])
def test_unknown_name_is_not_split_into_a_unit(header):
    data = bioassay.read_table({header: [3, 4], "n": 9, "y": [1, 5]}, dose=header)
    assert (data.dose.tolist(), data.unit) == ([3, 4], "")


@pytest.mark.parametrize("header", ["Dead.24h", "Dead_96hpf", "Dead-at-30-mins", "Dead day-2"])
def test_count_header_may_have_a_time(header):
    assert bioassay.read_table({"dose": [3, 4], "n": 9, header: [1, 5]}).y.tolist() == [1, 5]


def test_camel_case_percentage_is_not_a_count():
    with pytest.raises(tables.TableError, match="holds percentages"):
        bioassay.read_table({"dose": [3, 4], "n": 90, "DeadPct": [10, 50]}, y="DeadPct")
