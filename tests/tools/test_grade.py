"""The `grade` command: identifying students, and appending to the marks file and feedback."""

import csv
import hashlib
import io
import os
import shutil
import signal
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell

from tests.helpers.submissions import (
    PLACEHOLDER,
    SAVED_DIRECTORY,
    make_answered_notebook,
    make_blank_cells,
    make_solved_cells,
    make_zip,
    read_rows,
    replace_source,
    run_grade_process,
    serialise_notebook,
    write_files,
)
from tools import paths
from tools.grading import archives, grade
from tools.grading.notebook_files import inspect_file
from tools.grading.totals import command as totals

MOODLE_DIRECTORY = "Zoë O'Brien-Núñez de la Fuente y Montenegro Jr._1234567_assignsubmission_file"


@pytest.fixture
def run_grade(monkeypatch, tmp_path):
    def run_main(*inputs, outputs=("--csv", "marks.csv", "--feedback", "feedback")):
        monkeypatch.setattr(sys, "argv", ["grade", *map(str, inputs), *outputs])
        grade.main()
        return read_rows(tmp_path / "marks.csv")

    monkeypatch.chdir(tmp_path)
    return run_main


def read_pages(directory):
    feedback = directory / "feedback"
    files = feedback.rglob("*.html")
    return {path.relative_to(feedback).as_posix(): path.read_text() for path in files}


def test_class_zip_gives_rows_and_feedback_pages(run_grade, tmp_path, capsys):
    ann_notebook = serialise_notebook(replace_source(make_solved_cells(8), PLACEHOLDER, "=1+1, α"))
    solution = paths.list_notebooks("solutions")[7].read_text()
    work = {
        "work\\a.ipynb.json": make_answered_notebook("No"),
        "work\\Thumbs.db": "",
        "work\\b.ipynb": solution,
    }
    files = {
        "Ann/A.IPYNB": ann_notebook,
        "Ann/.ipynb_checkpoints/a.ipynb": ann_notebook,
        "Ann/essay.pdf": b"\x89\xff",
        "__MACOSX/Ann/._A.IPYNB": "",
        "../Ned/work.zip": make_zip(work),
        "Ola/export.html": "<!DOCTYPE html>",
        "Ola/truncated.ipynb": ann_notebook[:99],
        "Ola/truncated.zip": "PK",
        "Pat/essay.docx": "PK",
    }
    write_files(tmp_path, {"class.zip": (content := make_zip(files))})
    rows = {row["file"].removeprefix("class.zip/"): row for row in run_grade("class.zip")}
    assert list(rows) == sorted(rows)
    assert capsys.readouterr().out.splitlines()[-1].startswith("[9/9] class.zip/Pat/essay.docx")
    ann_row, ned_row = rows.pop("Ann/A.IPYNB"), rows.pop("../Ned/work.zip/work/a.ipynb.json")
    assert (ann_row["student"], ann_row["correct"], ann_row["answer_1"]) == ("Ann", "4", "'=1+1, α")
    assert (ned_row["student"], ned_row["correct"], ned_row["steps"]) == ("Ned", "0", "4")
    assert "book's own solution" in rows["../Ned/work.zip/work/b.ipynb"]["problem"]
    assert all(row["problem"].startswith("Skipped") and not row["correct"] for row in rows.values())
    assert (tmp_path / "class.zip").read_bytes() == content

    pages = read_pages(tmp_path)
    assert len(pages) == 5
    assert "4 of 4" in pages["Ann/A.html"] and "Hint" not in pages["Ann/A.html"]
    assert pages["Ned/a.ipynb.json.html"].count("Hint") == 4
    assert "damaged" in pages["Ola/truncated (not marked).html"]
    assert "not a notebook" in pages["Pat/essay.docx (not marked).html"]
    assert all(f"<strong>{name[:3]}</strong>" in page for name, page in pages.items())


def test_moodle_gets_one_page_under_its_own_directory_name(run_grade, tmp_path):
    note = MOODLE_DIRECTORY.replace("_file", "_onlinetext")
    names = [
        f"{MOODLE_DIRECTORY}/a.html",
        f"{MOODLE_DIRECTORY}/a.ipynb - Colab.pdf",
        f"{note}/onlinetext.html",
    ]
    files = dict.fromkeys(names, "<html>") | {
        f"{MOODLE_DIRECTORY}/a.ipynb": make_answered_notebook("No")
    }
    write_files(tmp_path, {"class.zip": make_zip(files)})
    students = {(row["student"], row["id"]) for row in run_grade("class.zip")}
    assert students == {(MOODLE_DIRECTORY.split("_")[0], "1234567")}
    assert list(read_pages(tmp_path)) == [f"{MOODLE_DIRECTORY}/a.html"]
    assert "0 of 4" in read_pages(tmp_path)[f"{MOODLE_DIRECTORY}/a.html"]


def test_brightspace_gives_a_page_to_each_student_and_none_to_its_index(run_grade, tmp_path):
    prefix = "{}-77 - Same Name - Oct 1, 2026 926 PM - "
    files = {prefix.format(1) + "a.ipynb": make_answered_notebook("No"), "index.html": "<html>"}
    files |= {prefix.format(2) + name: "" for name in ("a.pdf", "b.pdf")}
    write_files(tmp_path, {"class.zip": make_zip(files)})
    assert [row["id"] for row in run_grade("class.zip")] == ["1", "2", "2"]
    assert ["not marked" in name for name in sorted(read_pages(tmp_path))] == [False, True]


def test_parent_directories_of_the_input_are_ignored(run_grade, tmp_path):
    files = {
        f"stat_301_2027_spring/hw/{name}/x.ipynb": make_answered_notebook("The same")
        for name in "ab"
    }
    write_files(tmp_path, files)
    for inputs in (["stat_301_2027_spring/hw"], ["stat_301_2027_spring"], files):
        assert [row["student"] for row in run_grade(*inputs)] == ["a", "b"]
    assert set(read_pages(tmp_path)) == {"a/x.html", "b/x.html"}


def test_the_student_option_overrides_the_layout(run_grade, tmp_path):
    for name in ("Ann", "Bo"):
        write_files(tmp_path, {"late/homework 1/x.ipynb": make_answered_notebook("The same")})
        rows = run_grade("late", "--student", name)
    assert [row["student"] for row in run_grade("late", "--student", "Bo")] == ["Ann", "Bo"]
    assert len(rows) == 2
    assert set(read_pages(tmp_path)) == {f"{n}/homework 1/x.html" for n in ("Ann", "Bo")}


def test_identical_files_at_two_paths_get_two_rows(run_grade, tmp_path):
    write_files(
        tmp_path,
        {f"Ann/{name}/x.ipynb": make_answered_notebook("No") for name in ("work", "exercises")},
    )
    assert len(run_grade("Ann")) == len(run_grade("Ann")) == len(read_pages(tmp_path)) == 2
    assert {row["student"] for row in run_grade("Ann/work")} == {"Ann"}


def test_untouched_exercises_in_a_work_directory_get_no_marks(run_grade, tmp_path):
    files = {
        f"work/{number}.ipynb": serialise_notebook(make_blank_cells(number))
        for number in range(1, 11)
    }
    files["work/0.ipynb"] = serialise_notebook(
        replace_source(make_blank_cells(1), "return ...", "return 0")
    )
    write_files(
        tmp_path,
        {"Ann.zip": make_zip(files), "Bo/x.ipynb": serialise_notebook(make_blank_cells(1))},
    )
    graded = [
        (row["student"], row["correct"]) for row in run_grade("Ann.zip", "Bo") if row["exercise"]
    ]
    assert graded == [("Ann", "0"), ("Bo", "0")] and len(read_pages(tmp_path)) == 2


def test_an_untouched_exercise_of_any_format_is_recognised():
    for path in SAVED_DIRECTORY.glob("*.ipynb"):
        assert not inspect_file(path.name, path.read_bytes()).is_untouched
    reworded = serialise_notebook(
        replace_source(make_blank_cells(8), "def pool(estimates, errors)", "def pool(means, sds)")
    )
    assert inspect_file("x.ipynb", reworded.encode()).is_untouched


@pytest.mark.parametrize("prefix", ["Ann/", "ann_412_90210_"], ids=["directory", "Canvas"])
def test_changed_support_file_causes_regrading(run_grade, tmp_path, prefix):
    signature = "def pool(estimates, errors):\n"
    body = "    import mine\n    assert mine.VALUE == open('value.txt').read()\n"
    files = {
        "x.ipynb": serialise_notebook(
            replace_source(make_solved_cells(8), signature, signature + body)
        ),
        "value.txt": "right",
    }
    for value in ("wrong", "right", "right"):
        files["mine.py"] = f"VALUE = {value!r}"
        other = {prefix.replace("nn", "l").replace("412", "413") + "mine.py": "VALUE = 'other'"}
        write_files(
            tmp_path, {"class.zip": make_zip({prefix + n: t for n, t in files.items()} | other)}
        )
        rows = run_grade("class.zip")
    assert [row["correct"] for row in rows if row["exercise"]] == ["3", "4"]


def test_a_notebook_of_nbformat_3_is_marked(run_grade, tmp_path):
    old = nbformat.convert(nbformat.v4.new_notebook(cells=make_solved_cells(8)), 3)
    write_files(tmp_path, {"Ann/x.ipynb": nbformat.writes(old, 3)})
    assert [row["correct"] for row in run_grade("Ann")] == ["4"]


def test_a_misfiled_row_of_format_4_gets_no_duplicate_after_a_move(run_grade, tmp_path):
    write_files(
        tmp_path,
        {f"moved/{name}/x.ipynb": make_answered_notebook("The same") for name in ("Ann", "Bo")},
    )
    digest = hashlib.sha256(make_answered_notebook("The same").encode()).hexdigest()[:12]
    old = f"STAT,301,STAT_301_2027_Spring/Ann/x.ipynb,8,0,c{digest}-00000000-00000000"
    (tmp_path / "marks.csv").write_text(f"student,id,file,exercise,correct,fingerprint\n{old}")
    assert [row["student"] for row in run_grade("moved")] == ["STAT", "Bo"]


def test_no_cell_is_a_formula_under_any_separator(run_grade, tmp_path):
    write_files(tmp_path, {"a;=1+1/x.ipynb": make_answered_notebook('So;=1+1\n=2\t@x;"-1,+2')})
    (row,) = run_grade("a;=1+1")
    assert row["manual_points"] == row["comment"] == ""
    for separator in ",;\t":
        with (tmp_path / "marks.csv").open(newline="") as file:
            cells = [cell for line in csv.reader(file, delimiter=separator) for cell in line]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_late_submissions_are_appended_without_duplicates(run_grade, tmp_path, capsys):
    write_files(
        tmp_path, {f"late/{name}/x.ipynb": make_answered_notebook("The same") for name in "ab"}
    )
    run_grade("late/a")
    rows, pages = run_grade("late/b"), read_pages(tmp_path)
    assert [row["student"] for row in rows] == ["a", "b"] and set(pages) == {"a/x.html", "b/x.html"}

    shutil.make_archive("again", "zip", "late")
    capsys.readouterr()
    assert run_grade("late", tmp_path / "late/a/x.ipynb", "again.zip") == rows
    Path("again.zip").unlink()
    assert run_grade(".") == rows
    assert read_pages(tmp_path) == pages and "steps correct" not in capsys.readouterr().out

    write_files(
        tmp_path,
        {"late/a/x.ipynb": make_answered_notebook("Better"), "feedback/a/x.html": "Well done."},
    )
    *old, new = run_grade("late")
    assert old == rows and new["answer_1"] == "Better"
    assert read_pages(tmp_path)["a/x.html"] == "Well done."
    assert "Better" in read_pages(tmp_path)["a/x (2).html"]


def test_malformed_notebook_does_not_abort_grading(run_grade, tmp_path):
    malformed_cells = [
        *make_blank_cells(8),
        {"cell_type": "markdown", "source": "x", "attachments": {"a": 1}},
    ]
    files = {
        "a": serialise_notebook(malformed_cells),
        "b": make_answered_notebook("α \0 \ud83d " + "> " * 5000),
        "c": make_answered_notebook("β"),
    }
    write_files(tmp_path, {f"class/{name}/x.ipynb": text for name, text in files.items()})
    damaged, *rest = run_grade("class")
    assert "damaged" in damaged["problem"] and [row["answer_1"][0] for row in rest] == ["α", "β"]
    assert len(read_pages(tmp_path)) == 3


def test_a_missing_page_is_written_with_no_second_row(run_grade, tmp_path):
    write_files(tmp_path, {"a/x.ipynb": make_answered_notebook("No")})
    assert run_grade("a", outputs=["--csv", "marks.csv"]) == run_grade("a") and read_pages(tmp_path)


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_instructor_edits_are_preserved(run_grade, tmp_path, separator, encoding):
    write_files(
        tmp_path,
        {
            "Zoë/x.ipynb": make_answered_notebook('"No";\nnever'),
            "Bo/x.ipynb": make_answered_notebook("Yes"),
        },
    )
    (row,) = run_grade("Zoë")
    edited = {"Comment": "Très bien; 4,5"} | row | {"correct": "3", "step_1": "=1+1"}
    writer = csv.DictWriter(text := io.StringIO(), edited, delimiter=separator)
    writer.writeheader()
    writer.writerow(edited)
    (tmp_path / "marks.csv").write_bytes(text.getvalue().encode(encoding))
    run_grade("Zoë", "Bo")
    old, new = read_rows(tmp_path / "marks.csv", separator)
    assert list(old.items()) == list(edited.items()) and new["answer_1"] == "Yes"


def test_rows_of_formats_2_and_3_are_backfilled(run_grade, tmp_path):
    write_files(
        tmp_path, {f"c/{name}/x.ipynb": make_answered_notebook(f"{name}'s") for name in "abc"}
    )
    write_files(tmp_path, {"c/a/x.ipynb": make_answered_notebook("a's ![p](attachment:p)")})
    results = ",".join(["not done yet"] * 4)
    header = "file,exercise,correct,steps,step_1,step_2,step_3,step_4,answer_1,problem"
    lines = [
        header,
        f"c/a/x.ipynb,8,2,4,{results},a's ![p](attachment:p),,a note",
        f"c/b/x.ipynb,8,0,4,{results},old,",
    ]
    (tmp_path / "marks.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    rows = run_grade("c")
    assert [row["answer_1"][:3] for row in rows] == ["a's", "old", "b's", "c's"]
    assert run_grade("c") == rows
    saved_lines = (tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()
    assert all(map(str.startswith, saved_lines, lines, strict=False)) and rows[0]["student"] == "a"


def test_unrelated_csv_is_rejected_as_the_marks_file(run_grade, tmp_path, capsys):
    write_files(tmp_path, {"a.txt": "", "marks.csv": "dose,n\n1,2"})
    with pytest.raises(SystemExit):
        run_grade("a.txt")
    assert "Give another name" in capsys.readouterr().err
    assert (tmp_path / "marks.csv").read_text() == "dose,n\n1,2"


def test_a_step_that_needs_a_missing_module_is_flagged_until_it_is_installed(
    run_grade, tmp_path, monkeypatch
):
    signature = "def pool(estimates, errors):\n"
    cells = replace_source(
        make_solved_cells(8), signature, f"import absent as ab\n{signature}    ab.value\n"
    )
    write_files(tmp_path, {"a.ipynb": serialise_notebook(cells)})
    (row,) = run_grade("a.ipynb")
    assert (row["correct"], row["step_1"], row["review"]) == ("3", "correct", "3")
    assert "absent" in row["problem"]
    assert run_grade("a.ipynb") == [row] and len(read_pages(tmp_path)) == 1
    write_files(tmp_path, {"installed/absent.py": "value = 1"})
    monkeypatch.syspath_prepend(tmp_path / "installed")
    assert [row["correct"] for row in run_grade("a.ipynb")] == ["3", "4"]
    assert len(run_grade("a.ipynb")) == len(read_pages(tmp_path)) == 2


def test_zip_depth_and_file_count_are_limited(tmp_path):
    nested = make_zip({"a.txt": "text"})
    for _ in range(2):
        nested = make_zip({"in.zip": nested})
    many_files = make_zip({f"{number}.txt": "" for number in range(10_001)})
    files = {"deep.zip": nested, "big.zip": many_files, "last.zip": make_zip({"a": "text"})}
    (tmp_path / "class.zip").write_bytes(make_zip(files))
    too_many, too_deep, last = archives.read_files(tmp_path / "class.zip")
    assert "10,000 files" in too_many.error and "3 deep" in too_deep.error
    assert last == (("last.zip", "a"), b"text", "")


def test_locked_marks_file_fails_before_grading(run_grade, tmp_path, monkeypatch, capsys):
    """On Windows, opening a file that Excel has open raises PermissionError."""
    (tmp_path / "a.txt").touch()
    open_path = Path.open

    def open_unless_locked(path, *arguments, **options):
        if path.name == "marks.csv":
            raise PermissionError(13, "Permission denied", str(path))
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    with pytest.raises(SystemExit):
        run_grade("a.txt")
    printed = capsys.readouterr()
    assert "open in another program" in printed.err and not printed.out


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signal to send")
@pytest.mark.release
def test_grading_resumes_after_sigint(tmp_path):
    pid, marks = tmp_path / "pid", tmp_path / "marks.csv"
    interrupt = f"""\
import os, pathlib, time
if not pathlib.Path({str(pid)!r}).exists():
    while "a.txt" not in pathlib.Path({str(marks)!r}).read_text():
        time.sleep(0.05)
    pathlib.Path({str(pid)!r}).write_text(str(os.getpid()))
    os.killpg(0, {signal.SIGINT:d})
    while True: pass"""
    notebook = serialise_notebook([new_code_cell(interrupt), *make_blank_cells(8)])
    write_files(tmp_path, {"c/a.txt": "", "c/b.ipynb": notebook, "c/c.txt": ""})
    result = run_grade_process(tmp_path, "c", "--csv", marks, start_new_session=True)
    assert result.returncode == 130 and result.stderr.strip().startswith("Stopped.")
    assert len(read_rows(marks)) == 1
    workers = [process for process in psutil.process_iter() if process.pid == int(pid.read_text())]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in workers)
    run_grade_process(tmp_path, "c", "--csv", marks)
    assert [row["file"] for row in read_rows(marks)] == ["c/a.txt", "c/b.ipynb", "c/c.txt"]


def test_grade_output_is_accepted_by_totals(run_grade, tmp_path):
    incomplete = serialise_notebook(
        replace_source(make_solved_cells(8), "def pool(", "def unused(")
    )
    for name, files in {
        "hw1.zip": {
            "Ann_11": serialise_notebook(make_solved_cells(1)),
            "Bo_12": serialise_notebook(make_blank_cells(1)),
        },
        "hw2.zip": {"Ann_25": incomplete, "Bo_26": serialise_notebook(make_solved_cells(8))},
        "again.zip": {"Ann_25": serialise_notebook(make_solved_cells(8))},
    }.items():
        entries = {f"{key}_assignsubmission_file/x.ipynb": text for key, text in files.items()}
        write_files(tmp_path, {name: make_zip(entries)})
        run_grade(name)
    totals.main(["marks.csv", "--output", "totals.csv", "--feedback", "feedback"])
    rows = read_rows(tmp_path / "totals.csv")
    assert [(row["student"], row["total"]) for row in rows] == [("Ann", "8"), ("Bo", "4")]
