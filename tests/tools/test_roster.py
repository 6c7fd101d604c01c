"""`totals --roster`: from a marks file and a platform's export to the file that it imports."""

from pathlib import Path

import pytest

from tests.helpers.marks_files import (
    make_moodle_row,
    make_row,
    read_totals,
    run_totals,
    write_marks,
)

MOODLE_HEADER = '"First name","Last name","ID number","Email address"'
MOODLE_NAMESAKES = f"{MOODLE_HEADER}\nAda,Example,1,a@example.org\nAda,Example,2,b@example.org\n"


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_import(rows, roster, encoding="utf-8"):
    write_marks(rows)
    Path("roster.csv").write_bytes(roster.encode(encoding))
    run_totals("--roster", "roster.csv")
    assert Path("roster.csv").read_bytes() == roster.encode(encoding)
    return Path("totals.csv").read_bytes().decode(encoding)


def make_canvas_row(student, user_id, exercise, correct):
    return make_row(student, user_id, exercise, correct, file=f"{student}_{user_id}_555_a.ipynb")


def test_canvas_roster_gets_totals(capsys):
    lines = [
        ("Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7)", "exercise_1,exercise_2,total"),
        (",,,,,Manual Posting", ",,"),
        ("    Points Possible,,,,,10.00", "5,5,10"),
        ('"Example, Ada",101,0042,ada1,A,9.00', "3,4,7"),
        ('"Example, Ada",102,0043,ada2,A,', "2,,2"),
        ('"Sample, Bo",103,102,bo,A,', ",,"),
        ('"O\'Test, Cy",104,0045,cy,A,', "1,,1"),
    ]
    rows = [make_canvas_row("exampleada", 101, 1, 3), make_canvas_row("anon", 101, 2, 4)]
    rows += [make_canvas_row("exampleada", 102, 1, 2), make_canvas_row("samplebo", 999, 1, 5)]
    rows += [make_row("Cy OTest", "", 1, 1)]
    output = build_import(rows, "".join(f"{line}\n" for line, _ in lines))
    assert output == "".join(f"{line},{added}\n" for line, added in lines)
    warnings = capsys.readouterr().err
    assert "samplebo (999), row 5: matches no one" in warnings
    assert "Bo Sample (roster row 6)" in warnings and "Points Possible" not in warnings


@pytest.mark.parametrize(("separator", "points"), [(",", "2.5"), (";", "2,5")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_moodle_roster_gets_totals(separator, points, encoding):
    lines = [
        ["First name", "Last name", "ID number", "Email address", "Course total (Real)"],
        ["Zoë", "Exemple", "", "zoe@example.org", "-"],
        ["Bo", "Sample", "007", "bo@example.org", "-"],
    ]
    rows = [make_moodle_row("Zoë Exemple", 7, 1, 2, manual_points=0.5)]
    rows += [make_moodle_row("Sample Bo", 8, 1, 4)]
    build_import(rows, "\r\n".join(map(separator.join, lines)), encoding)
    added = [["exercise_1", "total"], [points, points], ["4", "4"]]
    expected = [line + cells for line, cells in zip(lines, added, strict=True)]
    assert read_totals(separator, encoding) == expected


@pytest.mark.parametrize(
    ("separator", "encoding"), [("\t", "utf-16-le"), ("\t", "utf-16-be"), (",", "utf-8")]
)
def test_blackboard_roster_gets_totals(separator, encoding):
    def format_export(lines):
        quoted = (separator.join(f'"{cell}"' for cell in line.split("/")) for line in lines)
        return "\ufeff" + "".join(f"{line}\r\n" for line in quoted)

    header = "Last Name/First Name/Username/Total [Total Pts: up to 0 Score] |71"
    lines = [header, "Exemple/Zoë/z_ex.1/9", "Sample/Bo/b_ex.1/"]
    rows = [make_row("z_ex.1", "z_ex.1", 1, 3), make_row("bosample", "bosample", 1, 5)]
    expected = [f"{header}/exercise_1/total", f"{lines[1]}/3/3", f"{lines[2]}//"]
    assert build_import(rows, format_export(lines), encoding) == format_export(expected)


@pytest.mark.parametrize("suffix", ["", " (812)", " (Real)", " [Total Pts: 5 Score] |812"])
def test_columns_from_an_earlier_import_are_updated(suffix, capsys):
    header = f"Last Name,First Name,Username,exercise_1{suffix},total{suffix}"
    roster = f"{header}\nExample,Ada,ada,5,5\nSample,Bo,bo,2,2\n"
    output = build_import([make_row("ada", "ada", 1, 4), make_row("ada", "ada", 10, 3)], roster)
    assert output == f"{header},exercise_10\nExample,Ada,ada,4,7,3\nSample,Bo,bo,2,2,\n"
    assert "ada: exercise_1 was 5, and is 4" in capsys.readouterr().err


def test_canvas_user_id_does_not_match_another_students_sis_id(capsys):
    roster = 'Student,ID,SIS User ID,Section\n"Sample, Bo",103,102,A\n'
    build_import([make_canvas_row("exampleada", 102, 1, 4)], roster)
    assert read_totals()[1][-2:] == ["", ""]
    assert "exampleada (102), row 2: matches no one" in capsys.readouterr().err


def test_outdated_points_possible_are_kept_and_reported(capsys):
    roster = 'Student,ID,Section,total (9)\nPoints Possible,,,5.00\n"Example, Ada",101,A,3.00\n'
    build_import([make_canvas_row("exampleada", 101, number, 3) for number in (1, 2)], roster)
    assert [row[3] for row in read_totals()] == ["total (9)", "5.00", "6"]
    assert "total is out of 5.00, and has 10 steps" in capsys.readouterr().err


def test_roster_namesakes_need_an_id_on_every_row(capsys):
    rows = [make_moodle_row("Ada Example", 1, 1, 3), make_moodle_row("Ada Example", 21, 2, 4)]
    for row, student_id in zip(rows, ["A@example.org", "b@example.org"], strict=True):
        build_import(rows, MOODLE_NAMESAKES)
        assert [cells[-1] for cells in read_totals()] == ["total", "", ""]
        assert "(roster row 2) and Ada Example (roster row 3)" in capsys.readouterr().err
        row["id"] = student_id
    build_import(rows, MOODLE_NAMESAKES)
    assert [cells[-1] for cells in read_totals()] == ["total", "3", "4"]


@pytest.mark.parametrize(
    "rows",
    [
        [make_moodle_row("Ada Example", 1, 1, 3), make_moodle_row("Ada Example", 2, 1, 4)],
        [make_row("Ada Example", "", 1, 3), make_row("Example Ada", "", 1, 4)],
    ],
)
def test_two_students_never_share_a_roster_row(rows, capsys):
    output = build_import(rows, f"{MOODLE_HEADER}\nAda,Example,1,a@example.org\n")
    assert output.endswith('"a@example.org","",""\n')
    unmatched = capsys.readouterr().err.partition("NOT in the output")[2]
    assert "row 2:" in unmatched and "row 3:" in unmatched


@pytest.mark.parametrize(
    ("roster", "expected"),
    [
        ("name,grade\nAda,1\n", "not a gradebook export"),
        (f"{MOODLE_HEADER}\n", "has no students"),
        (f"{MOODLE_HEADER},total (1),total (2)\nAda,Example,1,,,\n", "several columns for total"),
    ],
)
def test_unusable_roster_is_an_error(roster, expected):
    with pytest.raises(SystemExit, match=expected):
        build_import([make_row("Ada Example", "", 1, 3)], roster)
    assert not Path("totals.csv").exists()


def test_earlier_output_given_as_the_roster_is_not_overwritten():
    build_import([make_row("Ada Example", "1", 1, 3)], MOODLE_NAMESAKES)
    with pytest.raises(SystemExit, match="are inputs"):
        run_totals("--roster", "totals.csv")
