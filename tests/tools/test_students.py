"""Identifying each file's student from the paths inside one input."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.grading.students import identify_owners

BLACKBOARD = "HW_1, on trials_{}_{}_2027-01-04-14-30-00"
BRIGHTSPACE = "{}-77001 - {} - Oct 1, 2026 926 PM"
MOODLE = "{}_{}_assignsubmission_file"


def identify_students(paths, receipts=None):
    """Return "name" or "name/id" for each path, or None if it has no student."""
    split_paths = [tuple(path.split("/")) for path in paths]
    notebooks = [parts for parts in split_paths if parts[-1].endswith(".ipynb")]
    owners = identify_owners(split_paths, notebooks, receipts or {})
    return ["/".join(filter(None, owners[p].student)) if p in owners else None for p in split_paths]


def make_blackboard_path(username, word="attempt"):
    return f"c.zip/{BLACKBOARD.format(username, word)}_my_work.ipynb"


LAYOUTS = {
    "one student": {"a/x.ipynb": "a", "a/data/x.csv": "a", "a/figures/x.png": "a"},
    "the book's directories": {"late/a/work/exercises/x.ipynb": "a", "late/a/essay.pdf": "a"},
    "a subdirectory": {"late/Ann/homework 1/x.ipynb": "Ann", "late/Ann/data/x.csv": "Ann"},
    "a wrapper": {
        "c.zip/c/Ann/hw/x.ipynb": "Ann",
        "c.zip/c/Bo/hw/x.ipynb": "Bo",
        "c.zip/x.txt": None,
    },
    "zips": {"c/all/s.one.zip/work/x.ipynb": "s.one", "c/all/s.two/x.html": "s.two"},
    "a Mac's accents": {unicodedata.normalize("NFD", "c/Zoë/x.ipynb"): "Zoë"},
    "an input like Canvas's": {f"stat_451_2026_hw1.zip/{n}/x.ipynb": n for n in ("Ann", "Bo")},
    "a file like Canvas's": {"c/Ann/x.ipynb": "Ann", "c/Bo/stat_451_20261002_final.ipynb": "Bo"},
    "one student's files like Canvas's": {
        "Bo/hw_1_2026_a.ipynb": "Bo",
        "Bo/hw_2_2026_a.ipynb": "Bo",
    },
    "a file like Blackboard's": {
        "c/Ann/x.ipynb": "Ann",
        make_blackboard_path("bo").replace("c.zip", "c/Bo"): "Bo",
    },
    "Moodle": {f"c.zip/{MOODLE.format('Ann Lee', n)}/x.ipynb": f"Ann Lee/{n}" for n in (1, 2)},
    "one Moodle directory": {f"{MOODLE.format('Ann', 1)}/x.ipynb": "Ann/1"},
    "Canvas": {
        "c.zip/leeann_LATE_412_90210_a.ipynb": "leeann/412",
        "c.zip/núñezzoë_7_90211_work.zip/work/a.ipynb": "núñezzoë/7",
        "c.zip/oyobo_413_text.html": "oyobo/413",
    },
    "one Canvas file": {"Downloads/leeann_412_90210_a.ipynb": "leeann/412"},
    "anonymous Canvas": {
        "c.zip/anon_Xy3aB_90210_a.ipynb": "anon_Xy3aB/Xy3aB",
        "c.zip/LATE_anon_412_90211_a.ipynb": "anon_412/412",
    },
    "Blackboard": {
        make_blackboard_path(n, "poging"): f"{n}/{n}" for n in ("a_lee", "b_lee", "s.one")
    },
    "Brightspace": {
        f"c.zip/{BRIGHTSPACE.format(41, 'Ann Lee-Oyo')} - a - b.ipynb": "Ann Lee-Oyo/41",
        f"c.zip/{BRIGHTSPACE.format(42, 'Bo')}/a.ipynb": "Bo/42",
        "c.zip/index.html": None,
    },
    "a term of exports": {
        f"term/hw{n}.zip/{name}_{number}_9021{n}_a.ipynb": f"{name}/{number}"
        for n in (1, 2)
        for name, number in (("ann", 412), ("bo", 413))
    },
}


@pytest.mark.parametrize("expected", LAYOUTS.values(), ids=LAYOUTS)
@given(data=st.data())
def test_each_path_gets_its_student_in_any_order(expected, data):
    paths = data.draw(st.permutations(list(expected)))
    assert dict(zip(paths, identify_students(paths), strict=True)) == expected


@pytest.mark.parametrize("usernames", [["ab_lee"], ["ab_lee", "ab_oyo"]])
def test_blackboards_receipt_says_where_the_title_ends(usernames):
    receipt = f"{BLACKBOARD.format('ab_lee', 'attempt')}.txt"
    paths = [f"c.zip/{receipt}", *map(make_blackboard_path, usernames)]
    receipts = {receipt: "Name: Ann (Annie) Lee (ab_lee)\r\nAssignment: HW_1, on trials"}
    assert identify_students(paths, receipts)[1:] == [f"{name}/{name}" for name in usernames]


def test_moodle_directory_is_parsed_beside_a_plain_directory():
    paths = [f"c/{MOODLE.format('Ann', 1)}/x.ipynb", "c/Late Bo/x.ipynb"]
    assert identify_students(paths) == ["Ann/1", "Late Bo"]
