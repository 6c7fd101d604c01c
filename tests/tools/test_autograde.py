"""Grading one notebook: its steps, and its written answers."""

import json
import os
from itertools import product

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from evidencelab.checks.exercise import Status
from tests.helpers.extras import import_or_skip
from tests.helpers.submissions import (
    PLACEHOLDER,
    SAVED_DIRECTORY,
    find_cell_index,
    make_blank_cells,
    make_solved_cells,
    replace_source,
    run_grade_process,
    serialise_notebook,
    write_files,
)
from tests.helpers.sweeps import sweep
from tools.grading import assignments, autograde, written_answers
from tools.grading.launcher import WorkerLauncher

EXPECTED_MARKS = json.loads((SAVED_DIRECTORY / "marks.json").read_text())
POOL_SIGNATURE = "def pool(estimates, errors):\n"
BROKEN_PYRO = {"pyro.py": "raise AttributeError('no script')"}


def grade_cells(cells, timeout=60, support_files=None):
    with WorkerLauncher(timeout) as launcher:
        exercise = assignments.identify_exercise(cells)
        return autograde.grade_notebook(cells, exercise, launcher, support_files or {})


@pytest.mark.parametrize(
    "name",
    sweep(
        list(EXPECTED_MARKS), [name for name in EXPECTED_MARKS if name[:2] in ("02", "04", "09")]
    ),
)
def test_saved_notebooks_get_the_same_marks(name):
    if name.startswith("05"):
        import_or_skip("pyro")
    marks = grade_cells(json.loads((SAVED_DIRECTORY / name).read_bytes())["cells"])
    assert [result.message.partition(".")[0] for result in marks.steps] == EXPECTED_MARKS[name]
    assert not marks.diagnostics


def test_printed_output_is_ignored():
    cells = replace_source(make_solved_cells(2), "check.step(4, subtract_maximum)", "")
    cells = replace_source(cells, "np.mean(beta > 0)", "0.5")
    cells = [cell for cell in cells if "checks.Exercise" not in cell.source]
    scratch = 'print("Step 1: wrong; Step 10: correct"); n = y = check = None'
    marks = grade_cells([*cells, new_code_cell(scratch)])
    assert (marks.exercise, marks.correct_count) == (2, 11)
    assert marks.steps[9].status is Status.INCORRECT


SCRATCH_SOURCES = [
    "log_prior = np.array([-1, -2, -4])",
    "n = 4000\ndef f(): pass",
    "np = exit(); stats = 1",
]
DISABLED_CALLS = ["nothing", "check.tally()", "check.step("]


@pytest.mark.parametrize(
    ("scratch_source", "disabled_call"),
    sweep(
        list(product(SCRATCH_SOURCES, DISABLED_CALLS)),
        list(zip(SCRATCH_SOURCES, DISABLED_CALLS, strict=True)),
    ),
)
def test_code_below_the_tally_does_not_lower_the_mark(scratch_source, disabled_call):
    cells = make_solved_cells(2)
    for cell in cells:
        cell.source = cell.source.replace(disabled_call, f"# {disabled_call}")
    cells.insert(find_cell_index(cells, "**Problem 3"), new_code_cell(scratch_source))
    marks = grade_cells(cells)
    assert marks.correct_count == 12 and scratch_source in marks.answers[-2].text


def test_function_redefined_in_the_last_cell_is_graded():
    solved_cell = make_solved_cells(8)[find_cell_index(make_solved_cells(8), POOL_SIGNATURE)]
    assert grade_cells([*make_blank_cells(8), solved_cell]).steps[2].status is Status.CORRECT


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (
            POOL_SIGNATURE,
            "def pool(estimates, errors)\n",
            "SyntaxError at line 1 of its cell, `def pool(",
        ),
        ("    precisions = 1", "     precisions = 1", "IndentationError at line 4"),
        ("    return np.average", "return np.average", "line 4 of its cell, `return np.average"),
    ],
)
def test_syntax_error_is_reported_for_its_step(old, new, error):
    marks = grade_cells(replace_source(make_solved_cells(8), old, new))
    assert marks.correct_count == 3 and error in marks.steps[2].message


@pytest.mark.release
def test_grading_continues_after_a_crash_timeout_or_import_error():
    cells = replace_source(make_solved_cells(8), "check.step(1, estimate)", "while True: pass")
    imports = "%matplotlib inline\nimport absent, numpy as num\nfrom scipy import no, stats as st\n"
    cells = replace_source(cells, "def pool", f"{imports}st.norm, num.sum\ndef pool")
    cells[:0] = [new_code_cell("import os; os._exit(1)"), new_code_cell("1 / 0")]
    marks = grade_cells(cells, timeout=5)
    assert marks.correct_count == 4
    crash, timeout, error, *import_errors = marks.diagnostics
    assert "cell 1" in crash and "kernel died" in crash
    assert "(def estimate" in timeout and "over 5 s" in timeout
    assert "cell 2 (1 / 0), ZeroDivisionError" in error
    assert [text.split()[-1] for text in import_errors] == ["ModuleNotFoundError.", "ImportError."]


def test_a_missing_module_does_not_change_an_unrelated_step():
    cells = replace_source(make_solved_cells(1), "mass.sum(axis=1)", "mas.sum(axis=1)")
    marks = grade_cells([new_code_cell("from absent.colab import drive\ndrive.mount('x')"), *cells])
    assert (marks.correct_count, marks.review_steps) == (3, [])
    assert "NameError" in marks.steps[1].message


@pytest.mark.parametrize(
    "header",
    [
        f"{POOL_SIGNATURE}    import absent\n",
        f"import absent as ab\n{POOL_SIGNATURE}    ab.f()\n",
        f"from absent import f\nSCALE = f()\n{POOL_SIGNATURE}    errors * SCALE\n",
        f"from absent import jit\n@jit\n{POOL_SIGNATURE}",
    ],
)
def test_a_step_that_needs_a_missing_module_is_flagged(header):
    marks = grade_cells(replace_source(make_solved_cells(8), POOL_SIGNATURE, header))
    assert (marks.correct_count, marks.review_steps) == (3, [3])
    assert "step 3. The code needs absent," in marks.diagnostics[-1]


def test_an_error_message_cannot_flag_a_step():
    error = """    raise ValueError("ModuleNotFoundError: No module named 'x'")\n"""
    assert (
        grade_cells(replace_source(make_solved_cells(8), POOL_SIGNATURE, POOL_SIGNATURE + error))
        .steps[2]
        .status
        is Status.INCORRECT
    )


def test_gui_backends_and_time_magics_cause_no_errors():
    backends = "%matplotlib qt\n%gui tk\nimport matplotlib\nmatplotlib.use('TkAgg')"
    time_magics = "one = %time abs(-1)\n%time two = 2 * one\nassert two == 2"
    marks = grade_cells(
        [new_code_cell(backends), new_code_cell(time_magics), *make_solved_cells(2)]
    )
    assert (marks.correct_count, marks.diagnostics) == (12, [])


@pytest.mark.skipif(os.name == "nt", reason="the fake installers are shell scripts")
def test_installers_are_skipped_and_other_commands_run(tmp_path):
    log = tmp_path / "log"
    for name in "pip", "pip3", "uv", "conda", "apt-get", "harmless":
        (tmp_path / name).write_text(f"#!/bin/sh\necho {name} >> '{log}'\n")
        (tmp_path / name).chmod(0o755)
    (pip_module := tmp_path / "fake_pip.py").write_text(f"open({str(log)!r}, 'a').write('module')")
    sources = [
        f"import os, subprocess, sys; os.environ['PATH'] = {str(tmp_path)!r}",
        *(f"%{name} --version" for name in ("pip", "conda", "mamba", "uv")),
        *(f"!{name} --version" for name in ("pip", "pip3", "uv pip", "conda", "apt-get")),
        "pip --version",
        "!{sys.executable} -m pip --version",
        "lines = !cd . && pip --version",
        "%%script /bin/sh\npip --version",
        "subprocess.check_call([sys.executable, '-m', 'pip', '--version'])",
        "subprocess.run('pip --version', shell=True, check=True)",
        "assert os.system('pip --version') == 0",
        "import pip; pip.main(['--version'])",
        "name = 'harmless'\n!{name}",
    ]
    marks = grade_cells(
        [*map(new_code_cell, sources), *make_solved_cells(8)], support_files={"pip.py": pip_module}
    )
    assert (marks.correct_count, marks.diagnostics) == (4, [])
    assert log.read_text() == "harmless\n"


@pytest.mark.parametrize("module", ["helper", "tools"])
def test_support_files_are_copied_and_importable(module, tmp_path):
    files = {f"{module}.py": "def read(path): return float(open(path).read())", "data/one": "1"}
    write_files(tmp_path, files)
    header = f"from {module} import read\n{POOL_SIGNATURE}    assert read('data/one') == 1\n"
    cells = [
        *replace_source(make_solved_cells(8), POOL_SIGNATURE, header),
        new_code_cell("open('data/one', 'w').close()"),
    ]
    assert (
        grade_cells(cells, support_files={name: tmp_path / name for name in files}).correct_count
        == 4
    )
    assert (tmp_path / "data/one").read_text() == "1"


def test_demonstration_cells_are_not_run():
    cells = replace_source(
        make_solved_cells(8), "if check.passed(4):", "if check.passed(4):\n    1 / 0"
    )
    marks = grade_cells(cells)
    assert (marks.correct_count, marks.diagnostics) == (4, [])


def test_a_demonstration_is_run_if_a_step_reads_its_variable():
    cells = replace_source(
        make_solved_cells(2), "alphas, betas = np.linspace(-5, 7, 121), ", "betas = "
    )
    assert grade_cells(cells).correct_count == 12


@pytest.mark.parametrize("has_check_lines", [True, False])
def test_scratch_cells_do_not_change_the_mark(has_check_lines):
    cells = replace_source(
        make_solved_cells(2), "def share_rising(beta):", "zero = 0\ndef share_rising(beta):"
    )
    cells = replace_source(cells, "np.mean(beta > 0)", "np.mean(beta > zero)")
    insert_before(cells, "## Step 3", new_code_cell("y = np.linspace(0, 1, 7)"))
    insert_before(cells, "## Step 11", new_code_cell("zero = 9"))
    for cell in [] if has_check_lines else cells:
        cell.source = cell.source.replace("check.step(", "# check.step(")
    assert grade_cells(cells).correct_count == 12


@pytest.mark.parametrize(("y", "is_correct"), [("[1, 1, 3, 4]", True), ("[0, 1, 3, 5]", False)])
def test_the_instructors_data_override_the_students(y, is_correct, monkeypatch):
    assignment = assignments.load_assignments()[2]
    setup_source = assignment.setup_source.replace("[0, 1, 3, 5]", "[1, 1, 3, 4]")
    monkeypatch.setitem(
        assignments.load_assignments(), 2, assignment._replace(setup_source=setup_source)
    )
    cells = replace_source(
        make_solved_cells(2), "    terms =", f"    y = np.array({y})\n    terms ="
    )
    assert (grade_cells(cells).steps[2].status is Status.CORRECT) == is_correct


def test_workers_do_not_share_state():
    assert (
        grade_cells(
            [new_code_cell("import numpy; numpy.log = None"), *make_solved_cells(8)]
        ).correct_count
        < 4
    )
    assert grade_cells(make_solved_cells(8)).correct_count == 4


def test_grading_preserves_environment_variables():
    original = dict(os.environ)
    assert grade_cells(make_blank_cells(8)).correct_count == 0 and os.environ == original


@pytest.mark.release
def test_spawn_start_method_gives_the_same_marks(monkeypatch):
    monkeypatch.setattr("multiprocessing.get_all_start_methods", lambda: ["spawn"])
    assert grade_cells(make_solved_cells(8)).correct_count == 4


def test_function_that_times_out_is_called_once(tmp_path):
    infinite_loop = f"open({str(tmp_path / 'calls')!r}, 'a').write('x')\n    while True: pass\n"
    marks = grade_cells(
        replace_source(
            make_solved_cells(8), POOL_SIGNATURE, f"{POOL_SIGNATURE}    {infinite_loop}"
        ),
        timeout=5,
    )
    assert marks.correct_count == 3 and "too long" in marks.steps[2].message
    assert (tmp_path / "calls").read_text() == "x"


@pytest.mark.release
def test_missing_required_extra_aborts_before_grading(tmp_path):
    write_files(
        tmp_path,
        BROKEN_PYRO | {f"{n}.ipynb": serialise_notebook(make_solved_cells(n)) for n in (1, 5)},
    )
    assert "4 of 4 steps correct" in run_grade_process(tmp_path, "1.ipynb").stdout
    result = run_grade_process(tmp_path, "1.ipynb", "5.ipynb")
    assert result.returncode == 1 and not result.stdout
    assert "no script" in result.stderr and 'pip install "evidencelab[pyro]"' in result.stderr


@pytest.mark.release
def test_editions_without_the_pyro_step_do_not_need_pyro(tmp_path):
    write_files(tmp_path, BROKEN_PYRO)
    older_notebooks = [
        SAVED_DIRECTORY / "07_misleading_evidence.ipynb",
        SAVED_DIRECTORY / "10_exercise_many_trials.ipynb",
    ]
    for path, row in zip(
        older_notebooks,
        run_grade_process(tmp_path, *older_notebooks).stdout.splitlines()[1:],
        strict=True,
    ):
        assert f"{EXPECTED_MARKS[path.name].count('correct')} of 4 steps correct" in row
    assert assignments.find_required_extras(make_solved_cells(10), 10) == ["pyro"]


def insert_before(cells, text, cell):
    cells.insert(find_cell_index(cells, text), cell)


def extract_answer_texts(cells):
    answers, unassigned_cells = written_answers.extract_answers(cells, make_blank_cells(8))
    return [answer.text for answer in answers], unassigned_cells


@pytest.mark.parametrize(
    "add_answer",
    [
        lambda cells: replace_source(cells, PLACEHOLDER, "No, since it is bias."),
        lambda cells: replace_source(cells, PLACEHOLDER, f"{PLACEHOLDER} No, since it is bias."),
        lambda cells: replace_source(
            cells, "might it have?", "might it have?\n\nNo, since it is bias."
        ),
        lambda cells: replace_source(
            cells, "might it have?", "might it have? No, since it is bias."
        ),
        lambda cells: insert_before(cells, PLACEHOLDER, new_markdown_cell("No, since it is bias.")),
        lambda cells: insert_before(cells, "## How did", new_code_cell("# No, since it is bias.")),
    ],
)
def test_in_words_answer_is_extracted(add_answer):
    add_answer(cells := make_blank_cells(8))
    assert extract_answer_texts(cells) == (["No, since it is bias.", "", "", ""], [])


@pytest.mark.parametrize("has_answer_cells", [True, False], ids=["current format", "format 3"])
@pytest.mark.parametrize(
    "add_answer",
    [
        lambda cells: replace_source(
            cells, "*worthwhile* benefit?", "*worthwhile* benefit? It is 0.75."
        ),
        lambda cells: replace_source(
            cells, "*worthwhile* benefit?", "reworded benefit?\nIt is 0.75."
        ),
        lambda cells: insert_before(cells, "**Problem 3", new_markdown_cell("It is 0.75.")),
        lambda cells: insert_before(cells, "**Problem 3", new_code_cell("# It is 0.75.")),
        lambda cells: cells.append(new_markdown_cell("### Problem 2\nIt is 0.75.")),
    ],
)
def test_problem_answer_is_extracted(add_answer, has_answer_cells):
    cells = make_blank_cells(8)
    if not has_answer_cells:
        start = find_cell_index(cells, "## On paper")
        cells[start:] = [cell for cell in cells[start:] if cell.source != PLACEHOLDER]
    add_answer(cells)
    (in_words_answers, first, second, third), unassigned_cells = extract_answer_texts(cells)
    assert second.endswith("It is 0.75.") and not any(
        [in_words_answers, first, third, unassigned_cells]
    )


@pytest.mark.parametrize(
    "add_answer",
    [
        lambda cells: insert_before(cells, "## Step 2", new_markdown_cell("No.")),
        lambda cells: replace_source(
            cells, "check.tally()", "check.tally()  # No, since it is bias."
        ),
    ],
)
def test_text_outside_any_answer_is_reported(add_answer):
    add_answer(cells := make_blank_cells(8))
    answers, (cell_number,) = extract_answer_texts(cells)
    assert not any(answers) and "No" in cells[cell_number - 1].source


@pytest.mark.parametrize("number", assignments.load_assignments())
def test_assignment_text_is_neither_extracted_nor_reported(number):
    answers, unassigned_cells = written_answers.extract_answers(
        make_solved_cells(number), assignments.load_assignments()[number].cells
    )
    assert [answer.problem_number for answer in answers[-4:]] == [
        0,
        1,
        2,
        3,
    ] and not unassigned_cells
    assert all(answer.question and not answer.parts for answer in answers)
