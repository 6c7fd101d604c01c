"""`totals` without a roster: the marks file, students' identities, outputs and feedback pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import run
from tests.helpers.marks_files import (
    COLUMNS,
    compute_totals,
    make_moodle_row,
    make_row,
    read_totals,
    run_totals,
    write_marks,
)
from tools import environment
from tools.grading.spreadsheet import escape_formulas, unescape_formulas

ADA = make_row("Ada Example", "", 1, 3)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def get_error(*options, **keywords):
    """Return the error message, and assert that no file was created or changed."""

    def read_files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = read_files()
    with pytest.raises(SystemExit) as error:
        run_totals(*options, **keywords)
    assert read_files() == before
    return error.value.code


def test_best_attempt_includes_manual_points(capsys):
    rows = [
        make_row("Ada Example", "", 10, 5, manual_points="'-2"),
        make_row("Ada Example", "", 10, 4, manual_points="0.1"),
        make_row("Ada Example", "", 2, 0, manual_points="0.2", review="3 4"),
        make_row("Bo Sample", "", "", ""),
        make_row("'=Cy", "", 2, 0, manual_points="-1"),
    ]
    assert compute_totals(rows) == [
        ["'=Cy", "", "-1", "", "-1"],
        ["Ada Example", "", "0.2", "4.1", "4.3"],
        ["Bo Sample", "", "", "", "0"],
    ]
    assert read_totals()[0] == ["student", "id", "exercise_2", "exercise_10", "total"]
    assert "row 4: Ada Example/work.ipynb, steps to review: 3 4" in capsys.readouterr().err


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_reads_a_file_saved_by_a_spreadsheet(separator, encoding):
    row = make_row("Zoë Exemple", "", "1,0", 3, **{"Manual Points": "1,50", "seen": "yes"})
    columns = ["seen", *COLUMNS[:6], "Manual Points"]
    write_marks([{}, row], columns, separator, encoding, title="Marks, spring\r\n\r\n")
    run_totals()
    output_separator, points = (";", "4,5") if separator == ";" else (",", "4.5")
    assert read_totals(output_separator)[1:] == [["Zoë Exemple", "", points, points]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"manual_points": "late"}, "manual_points must be a number"),
        ({"correct": "NaN"}, "correct must be a number"),
        ({"exercise": "1.5"}, "exercise must be a positive integer"),
        ({"id": "1,23457E+17"}, "a spreadsheet rounded id"),
        ({"exercise": "", "correct": "", "manual_points": 2}, "points and no exercise"),
        ({"student": "", "file": "/home/a/x.ipynb"}, "Run `grade` again"),
    ],
)
def test_error_names_every_invalid_row(cells, expected):
    write_marks([ADA | cells, ADA, ADA | cells], title="Marks\n")
    message = get_error("--feedback", "pages")
    assert expected in message and re.findall(r"row (\d+):", message) == ["3", "5"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "has no header"),
        ("file,exercise,correct\n", "No row of the marks file has a student"),
        ("file,exercise,correct,steps\na.ipynb,1,3,5\n", "Run `grade` again"),
        ("student,file,exercise,correct,Correct\n", "duplicate columns: correct"),
        ("student,file,exercise,correct\nAda,a,1,3,5\n", "row 2: it has 5 cells"),
    ],
)
def test_unusable_marks_file_is_an_error(text, expected):
    Path("marks.csv").write_text(text)
    assert expected in get_error()


def test_formats_2_and_3_take_their_students_from_the_paths():
    rows = ["class/Ann/01.ipynb,1,3,4", "class/Bo/01.ipynb,1,2,4"]
    rows += ["/home/me/hw2.zip/Ann_77_assignsubmission_file/02.ipynb,2,9,11"]
    Path("marks.csv").write_text("\n".join(["file,exercise,correct,steps", *rows]))
    run_totals()
    assert read_totals()[1:] == [["Ann", "", "3", "9", "12"], ["Bo", "", "2", "", "2"]]


def test_formats_2_and_3_accept_paths_with_formula_escapes():
    rows = ["file,exercise,correct", "'@class/Ann/01.ipynb,1,3", "'@class/Bo/01.ipynb,1,2"]
    Path("marks.csv").write_text("\n".join(rows))
    run_totals()
    assert read_totals()[1:] == [["Ann", "", "3", "3"], ["Bo", "", "2", "2"]]


def test_missing_marks_file_is_an_error():
    assert get_error().startswith("marks.csv: No such file")


def test_format_4_counts_the_marked_steps(capsys):
    steps = {"step_1": "correct", "step_2": "not marked", "step_3": "correct"}
    write_marks([make_row("Ada Example", "", 1, "", **steps)], [*COLUMNS[:6], *steps])
    run_totals()
    assert read_totals()[1] == ["Ada Example", "", "2", "2"]
    assert "steps to review: 2" in capsys.readouterr().err


def test_stable_ids_separate_namesakes_and_join_anonymous_rows(capsys):
    rows = [make_row("exampleada", "101", 1, 1), make_row("exampleada", "102", 1, 2)]
    rows += [make_row("anon", "101", 2, 3), make_row("anon_102", "102", 2, 4)]
    assert compute_totals(rows) == [
        ["exampleada", "101", "1", "3", "4"],
        ["exampleada", "102", "2", "4", "6"],
    ]
    assert not capsys.readouterr().err
    assert compute_totals([*rows, make_row("exampleada", "", 2, 5)])[0][1:] == ["", "", "5", "5"]
    assert "exampleada, row 6" in capsys.readouterr().err


def test_one_id_with_two_names_is_reported(capsys):
    assert len(compute_totals([make_row("Ada", "7", 1, 1), make_row("Bo", "007", 2, 1)])) == 1
    assert "one id and different names" in capsys.readouterr().err


def test_moodle_student_has_one_row_over_the_term():
    rows = [make_moodle_row("Zoë Exemple", 11, 1, 1), make_moodle_row("Bo Sample", 21, 1, 5)]
    rows += [make_moodle_row("zoe\u0308  exemple", 21, 2, 2), make_row("ZOË EXEMPLE", "", 2, 3)]
    assert compute_totals(rows) == [
        ["Bo Sample", "", "5", "", "5"],
        ["Zoë Exemple", "", "1", "3", "4"],
    ]


def test_moodle_student_may_submit_one_exercise_to_two_assignments():
    rows = [make_moodle_row("Ada Example", 11, 1, 2), make_moodle_row("Ada Example", 21, 1, 4)]
    rows[1]["file"] = rows[1]["file"].replace("homework", "resit")
    assert compute_totals(rows) == [["Ada Example", "", "4", "4"]]


def test_moodle_namesakes_stay_apart_until_ids_are_typed(capsys):
    marks = [(11, 1, 1), (12, 1, 2), (21, 2, 3), (22, 2, 5)]
    rows = [make_moodle_row("Ada Example", *each) for each in marks]
    assert [row[-1] for row in compute_totals(rows)] == ["1", "2", "3", "5"]
    assert "Type a stable id" in capsys.readouterr().err
    rows[0]["id"] = rows[2]["id"] = "900"
    assert [row[-1] for row in compute_totals(rows)] == ["2", "5", "4"]
    assert "Ada Example (22), row 5" in capsys.readouterr().err
    rows[1]["id"] = rows[3]["id"] = "901"
    assert [(row[1], row[-1]) for row in compute_totals(rows)] == [("900", "4"), ("901", "7")]
    assert not capsys.readouterr().err


ATTEMPTS = st.tuples(
    st.integers(0, 7),  # student index
    st.integers(1, 3),  # exercise
    st.integers(0, 5),  # correct
    st.integers(-4, 4).map(lambda quarters: quarters / 4),  # manual_points
    st.sampled_from([str.upper, str.title]),
)


@given(attempts=st.lists(ATTEMPTS, min_size=1, max_size=60), data=st.data())
def test_totals_are_sums_of_maxima_in_any_row_order(attempts, data):
    rows, best_points = [], {}
    for index, exercise, correct, manual_points, change_case in attempts:
        name = change_case(f"student {index}")
        make = make_moodle_row if index % 2 else make_row
        student_id = index + 100 * exercise if index % 2 else index
        rows.append(make(name, student_id, exercise, correct, manual_points=manual_points))
        best_points.setdefault(f"student {index}", {}).setdefault(exercise, [])
        best_points[f"student {index}"][exercise].append(correct + manual_points)
    totals = compute_totals(rows)
    expected = [(name, sum(map(max, each.values()))) for name, each in sorted(best_points.items())]
    assert [(row[0].lower(), float(row[-1])) for row in totals] == expected
    assert compute_totals(data.draw(st.permutations(rows))) == totals


def test_replaces_only_its_own_unedited_output():
    compute_totals([ADA])
    assert compute_totals([ADA | {"correct": 4}]) == [["Ada Example", "", "4", "4"]]
    assert "are inputs" in get_error(output="marks.csv")
    Path("notes.csv").write_text("notes")
    assert "notes.csv" in get_error(output="notes.csv")
    assert "must be directories" in get_error("--feedback", "notes.csv")
    Path("totals.csv").write_text("edited")
    assert "edited since" in get_error("--feedback", "pages")


def test_locked_output_is_intact_and_replaceable_later(monkeypatch):
    original = compute_totals([ADA])
    replace = Path.replace

    def replace_unless_locked(source, target):
        if target.name == "totals.csv":
            raise PermissionError(13, "Permission denied", str(target))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_unless_locked)
        with pytest.raises(SystemExit, match="close it"):
            compute_totals([ADA | {"correct": 4}])
    assert read_totals()[1:] == original and not list(Path().glob("*.partial"))
    assert compute_totals([ADA | {"correct": 5}])[0][-1] == "5"


def test_page_has_marks_and_every_comment_as_text():
    rows = [ADA | {"comment": "<b>x</b> *y*"}, ADA | {"manual_points": 1.5, "comment": "'- Good"}]
    write_marks([*rows, make_row("Ada Example", "", "", "", comment="Send the notebook")])
    run_totals("--feedback", "pages")
    page = Path("pages/Ada Example - totals.html").read_text(encoding="utf-8")
    expected = ["<title>Feedback", "Total: 4.5", "3 of 5", "<td>1.5<", "Send the notebook"]
    assert [text for text in expected if text not in page] == []
    assert "&lt;b&gt;x&lt;/b&gt; *y*" in page and ">- Good<" in page


def test_pages_are_separate_and_never_overwrite_edits(capsys):
    rows = [make_row("A/B", "", 1, 1), make_row("a:b", "", 1, 2), make_row("../Cy", "", 1, 3)]
    write_marks([*rows, make_row("Ada", "1", 1, 4), make_row("Ada", "2", 1, 5)])
    run_totals("--feedback", "pages")
    pages = [path.read_text(encoding="utf-8") for path in Path("pages").glob("*.html")]
    assert sorted(re.search(r"Total: (\d)", page)[1] for page in pages) == list("12345")
    write_marks([make_row("Ada", "1", 1, 4)])
    run_totals("--feedback", "pages")
    assert "Ada (2) - totals.html" in capsys.readouterr().err
    Path("pages/Ada (1) - totals.html").write_text("edited")
    assert "Ada (1) - totals.html" in get_error("--feedback", "pages")


@pytest.mark.parametrize("text", ["=1", " -1", "a;=b", 'a,"+b', "'quoted'", "a\n- b"])
def test_unescape_inverts_escape(text):
    assert unescape_formulas(escape_formulas(text)) == text


def test_run_py_uses_relative_paths_and_no_extras_in_a_class_copy(tmp_path, monkeypatch):
    installed_extras, root = [], environment.ROOT

    class FakeEnvironment(environment.Environment):
        def create(self):
            self.python = sys.executable

        def install(self, groups, extras):
            installed_extras.append(extras)

        def link_library(self):
            pass

    def call(command, cwd, env):
        env |= {"PYTHONPATH": os.pathsep.join([str(root), str(root / "lib")])}
        return subprocess.run(command, cwd=cwd, env=env).returncode

    monkeypatch.setattr(environment, "Environment", FakeEnvironment)
    monkeypatch.setattr(environment, "ROOT", tmp_path / "class_copy")
    monkeypatch.setattr(run.signal, "signal", lambda *_: None)
    monkeypatch.setattr(subprocess, "call", call)
    write_marks([ADA])
    assert run.main("totals", "marks.csv", "--output", "totals.csv") == 0
    assert installed_extras == [[]] and read_totals()[1] == ["Ada Example", "", "3", "3"]
