"""The exercises' checks, their feedback, and the tally."""

import doctest
import linecache
import re
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
from scipy import special, stats

from evidencelab import checks, needs
from evidencelab.checks import assertions, exercise
from tests.helpers.answers import ANSWERS, EQUIVALENT_MUTANT_PATTERNS, OK
from tests.helpers.extras import import_or_skip
from tests.helpers.mutants import generate_mutants
from tests.helpers.sweeps import sweep
from tools import paths
from tools.extras import find_extras
from tools.notebooks import exercises, ipynb

SOLUTIONS = paths.list_notebooks("solutions")
CHAPTERS = range(1, len(SOLUTIONS) + 1)
pytestmark = pytest.mark.filterwarnings("ignore:PyMC not installed")
cell_numbers = count()


@pytest.fixture(autouse=True)
def restore_torch_dtype():
    yield
    if not needs.get_advice("pyro"):
        import torch

        torch.set_default_dtype(torch.float32)


def read_cells(chapter, read_notebook=ipynb.read):
    """Return the source of the setup cell, and a list with each step's source."""
    path = SOLUTIONS[chapter - 1]
    if "pyro" in find_extras(path):
        import_or_skip("pyro")
    code = [cell.source for cell in read_notebook(path).cells if cell.cell_type == "code"]
    setup = next(source for source in code if "checks.Exercise(" in source)
    return setup, [source for source in code if "check.step(" in source]


def run_cells(*sources, namespace=None):
    """Run cells as a kernel does, keeping their text for tracebacks."""
    if namespace is None:
        namespace = {"np": np, "special": special, "stats": stats, "display": print}
    for source in sources:
        name = f"cell-{next(cell_numbers)}.py"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        exec(compile(source, name, "exec"), namespace)
    return namespace


def strip_check_call(source):
    return re.sub(r"check\.step.*", "", source)


def capture_stdout(capsys, namespace, *sources):
    capsys.readouterr()
    run_cells(*sources, namespace=namespace)
    return capsys.readouterr().out


@pytest.mark.parametrize(("chapter", "step", "old", "new", "expected"), ANSWERS)
def test_feedback_for_alternative_answer(chapter, step, old, new, expected, capsys):
    if "preliz" in new:
        import_or_skip("preliz")
    setup, steps = read_cells(chapter)
    assert old in steps[step - 1]
    namespace = run_cells(setup, *map(strip_check_call, steps[: step - 1]))
    output = capture_stdout(capsys, namespace, steps[step - 1].replace(old, new))
    feedback = output.split(f"Step {step}")[1]
    assert expected in feedback
    assert feedback.startswith(OK) == (expected == OK)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_step_has_correct_and_incorrect_alternatives(chapter):
    covered = {(step, expected == OK) for c, step, *_, expected in ANSWERS if c == chapter}
    assert len(covered) == 2 * len(read_cells(chapter)[1])


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_non_equivalent_mutant_fails(chapter, capsys):
    setup, steps = read_cells(chapter)
    namespace, surviving_mutants = run_cells(setup), set()
    for step, source in enumerate(steps, start=1):
        check = source.splitlines()[-1]
        assert (mutants := generate_mutants(strip_check_call(source)))
        for line, mutant in mutants.items():
            is_equivalent = re.search(EQUIVALENT_MUTANT_PATTERNS.get((chapter, step), "^$"), line)
            if not is_equivalent and capture_stdout(capsys, namespace, mutant, check).startswith(
                f"Step {step}{OK}"
            ):
                surviving_mutants.add((chapter, step, line))
        assert capture_stdout(capsys, namespace, source) == f"Step {step}{OK}\n"
    assert not surviving_mutants, "\n".join(map(str, surviving_mutants))


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_skipped_step_makes_no_step_incorrect(chapter, capsys):
    setup, solved = read_cells(chapter)
    blank = read_cells(chapter, exercises.make_blank)[1]
    for skipped in range(len(solved)):
        steps = [*solved[:skipped], blank[skipped], *solved[skipped + 1 :]]
        output = capture_stdout(capsys, run_cells(setup), *steps, "check.tally()")
        assert f"Step {skipped + 1}: not done yet" in output
        assert "not right" not in output and "look at again" not in output


# Chapters 5, 7 and 10 sample in Pyro, so only the release tests run them.
@pytest.mark.parametrize("chapter", sweep(CHAPTERS, [1, 2, 3, 4, 6, 8, 9]))
def test_supplied_cells_depend_only_on_setup_and_steps(chapter, capsys):
    setup, steps = read_cells(chapter)
    code = [c.source for c in ipynb.read(SOLUTIONS[chapter - 1]).cells if c.cell_type == "code"]
    for supplied_cell in (
        source for source in code[code.index(setup) + 1 : -1] if source not in steps
    ):
        assert "This cell waits" in capture_stdout(capsys, run_cells(setup), supplied_cell)
        assert "waits" not in capture_stdout(
            capsys, run_cells(setup, *map(strip_check_call, steps)), supplied_cell
        )


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_invalid_results_get_feedback_without_traceback(chapter, capsys):
    setup, steps = read_cells(chapter)
    check = run_cells(setup)["check"]
    invalid_results = [
        None,
        "text",
        7,
        np.nan,
        [],
        [[], []],
        (1, 2),
        ([1], [2, 3]),
        {},
        np.ones((2, 2)),
    ]
    for step in range(1, len(steps) + 1):
        for value in invalid_results:
            check.step(step, lambda *_, value=value: value)
        check.step(step, lambda *_: 1 / 0)
        check.step(step, 3.5)
    lines = capsys.readouterr().out.splitlines()[1:]
    assert len(lines) == 12 * len(steps) and all("not right yet" in line for line in lines)
    assert not any("can't use the result" in line for line in lines)


@pytest.mark.parametrize(("chapter", "step"), [(2, 7), (4, 4), (5, 4), (6, 4)])
def test_monte_carlo_answers_pass_with_any_seed(chapter, step, capsys):
    setup, steps = read_cells(chapter)
    namespace = run_cells(setup, *steps[:step])
    for seed in range(10):
        reseed = (
            "pyro.set_rng_seed({})" if "pyro" in namespace else "rng = np.random.default_rng({})"
        )
        answer = steps[step - 1].replace("20_000", "4000")
        assert (
            capture_stdout(capsys, namespace, reseed.format(seed), answer)
            == f"Step {step}: correct\n"
        )


def test_tally_uses_current_definitions(capsys):
    setup, steps = read_cells(2)
    namespace = run_cells(setup, *steps)
    assert capture_stdout(capsys, namespace, setup, "check.tally()").count("12 of 12") == 1
    output = capture_stdout(
        capsys, namespace, strip_check_call(steps[1]).replace("[0, 10]", "[0, 5]"), "check.tally()"
    )
    assert "9 of 12" in output and "again: 2.\nHeld up by an earlier step: 3, 11." in output
    assert "calls `log_prior`, from step 2, which is not right" in capture_stdout(
        capsys, namespace, steps[10]
    )
    output = capture_stdout(capsys, namespace, steps[1], "check.tally()")
    assert "12 of 12" in output and "restart" in output


def test_tally_tracks_renamed_function(capsys):
    setup, steps = read_cells(8)
    renamed = steps[2].replace("pool", "combine")
    namespace = run_cells(setup, *steps[:2], renamed, setup)
    assert "3 of 4" in capture_stdout(capsys, namespace, "check.tally()")
    assert "2 of 4" in capture_stdout(
        capsys, namespace, "def combine(a, b): return 0, 1", "check.tally()"
    )


def test_unexecuted_dependency_is_reported(capsys):
    setup, steps = read_cells(2)
    output = capture_stdout(capsys, run_cells(setup), steps[2], "check.tally()")
    assert "from step 2, whose cell has not been run" in output
    assert "Not run since the kernel started: 1, 2, 4," in output


def test_error_line_and_unreachable_code_are_reported(capsys):
    namespace, check = run_cells(read_cells(1)[0]), "check.step(2, slope_marginal)"
    output = capture_stdout(
        capsys, namespace, "def slope_marginal(mass):\n  a = 1\n  return mass.add(a)", check
    )
    assert "AttributeError" in output and "line 3" in output and "return mass.add(a)" in output
    output = capture_stdout(
        capsys, namespace, "def slope_marginal(mass):\n  return ...\n  return 1", check
    )
    assert "not done yet. Your code stands under `return ...`" in output


def test_unrecognised_mistake_shows_simplest_case(capsys):
    checks.Exercise(2).step(10, lambda beta: 0.1)
    expected = "Given beta=[3, -1, 8, 5]: the result is 0.1, and should be 0.75."
    assert expected in capsys.readouterr().out


def test_random_answer_has_deterministic_result(capsys):
    setup, steps = read_cells(1)
    random_sum = (
        "np.random.default_rng().random() + np.random.rand() + random.random() + rng.random()"
    )
    namespace = run_cells(setup, "import random; rng = np.random.default_rng()")
    for level in (1, 1.5, 2, 2.5, 3):
        answer = steps[1].replace("axis=1)", f"axis=1) * ({random_sum} < {level})")
        outputs = {capture_stdout(capsys, namespace, answer) for _ in range(5)}
        assert outputs == {f"Step 2: {namespace['check'].mark(2).message}\n"}
        is_correct = outputs == {"Step 2: correct\n"}
        assert namespace["check"].passed(2) == is_correct
        assert capture_stdout(capsys, namespace, "check.tally()").startswith(f"{is_correct:d} of 4")


def test_check_restores_generator_state():
    setup, steps = read_cells(2)
    first, second = (
        run_cells(setup, *map(transform, steps[:7])) for transform in (str, strip_check_call)
    )
    assert first["rng"].random() == second["rng"].random()


@pytest.mark.parametrize("method", ["passed", "mark"])
def test_unknown_step_number_raises_value_error(method):
    with pytest.raises(ValueError, match="step must be a whole number from 1 to 4, got 5"):
        getattr(checks.Exercise(9), method)(5)


def test_step_result_imports_without_scipy():
    code = "import sys, evidencelab.checks.exercise; sys.exit('scipy' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(mass):\n  raise ValueError('ellipsis')", "ValueError: ellipsis (line 2"),
        ("def f(mass):\n  total = ...\n  return total + 1", "`return total + 1`"),
        ("def f(mass):\n  assert mass is None", "raised AssertionError (line 2"),
        ("def f(mass):\n  raise SystemExit", "raised SystemExit (line 2"),
        ("def f():\n  return 1", "line 1 of its cell, in f: `def f():`"),
    ],
)
def test_every_exception_is_reported_with_its_line(source, expected, capsys):
    output = capture_stdout(capsys, run_cells(read_cells(1)[0]), source, "check.step(2, f)")
    assert output.startswith("Step 2: not right yet") and expected in output


def test_steps_are_checked_against_declared_data(capsys):
    setup, steps = read_cells(2)
    new_setup = setup.replace("[0, 1, 3, 5]", "[1, 1, 3, 4]")
    namespace = run_cells(
        new_setup, *steps[:10], steps[10].replace("0.1) + 0.05", "0.02) + 0.01"), steps[11]
    )
    assert "12 of 12" in capture_stdout(capsys, namespace, "check.tally()")
    old_data = steps[2].replace("    terms =", "    y = np.array([0, 1, 3, 5])\n    terms =")
    assert "not right yet" in capture_stdout(capsys, namespace, old_data)
    run_cells(setup, old_data, new_setup, namespace=namespace)
    assert namespace["check"].mark(3).status is exercise.Status.INCORRECT


def test_a_first_cell_without_set_data_uses_bda3s_data(capsys):
    setup, steps = read_cells(2)
    namespace = run_cells(re.sub(r"check\.set_data.*", "", setup), *steps[:5], steps[10])
    assert namespace["check"].passed(1, 3, 11)


def test_invalid_data_get_feedback(capsys):
    setup, steps = read_cells(2)
    namespace = run_cells(setup.replace("[0, 1, 3, 5]", "[0, 1, 3, 6]"))
    assert "top of this notebook are invalid" in capture_stdout(capsys, namespace, steps[0])


def test_a_function_may_use_its_own_value_of_a_declared_name(capsys):
    setup, steps = read_cells(2)
    answer = steps[0].replace("111", "len(range(n))")
    assert "Step 1: correct" in capture_stdout(capsys, run_cells(setup), "n = 111", answer)


@pytest.mark.parametrize(
    ("source", "is_computed"),
    [
        ("def tail(): return 3.2e-6", False),
        ("def tail():\n  p = 3.2\n  return np.float64(p / 10**6)", False),
        ("def tail(): return np.exp(-12.65)", False),
        ("P = 3.2e-6\ndef tail(): return P", False),
        ("def helper(): return 32 / 1e7\ndef tail(): return helper()", False),
        ("computed = tail()\ndef tail(): return computed", True),
        ("cell_masses = np.full(2, tail() / 2)\ndef tail(): return cell_masses.sum()", True),
    ],
)
def test_a_hard_coded_result_is_rejected(source, is_computed, capsys):
    setup, steps = read_cells(2)
    namespace = run_cells(setup, *map(strip_check_call, steps[:11]))
    expected = OK if is_computed else "typed in"
    assert expected in capture_stdout(capsys, namespace, source, "check.step(11, tail)")


def test_arvizs_r_hat_is_accepted(capsys):
    array_stats = pytest.importorskip("arviz_stats.base").array_stats
    checks.Exercise(10).step(4, lambda chains: array_stats.rhat(chains, method="identity"))
    assert "Step 4: correct" in capsys.readouterr().out


def run_custom_check(check, body, monkeypatch, capsys):
    """Return the feedback that `check` gives to `def odds(p): body`."""
    monkeypatch.setattr(exercise, "get_checks", lambda chapter: [check])
    namespace = run_cells("from evidencelab import checks; check = checks.Exercise(1)")
    output = capture_stdout(capsys, namespace, f"def odds(p):\n    {body}", "check.step(1, odds)")
    return output.strip().removeprefix("Step 1: ")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return ...", "not done yet"),
        ("return p", "not right yet. Even chances have odds of 1."),
        ("return p / 0", "`return p / 0`)"),
        ("pass", "'NoneType' and 'int'"),
        ("return p / (1 - p)", "correct"),
    ],
)
def test_a_check_may_use_plain_assert(body, expected, monkeypatch, capsys):
    source = 'def odds(f): assert abs(f(0.5) - 1) < 1e-9, "Even chances have odds of 1."'
    assert run_custom_check(run_cells(source)["odds"], body, monkeypatch, capsys).endswith(expected)


def test_documented_check_prints_documented_feedback(monkeypatch, capsys):
    page = (paths.ROOT / "chapters/authoring.md").read_text().partition("## Writing a check")[2]
    (check,) = run_cells(re.search(r"(?s)```python\n(.*?)```", page)[1])["STEPS"]
    rows = re.findall(r"(?m)^\| `(return .*)` \| (.*) \|$", page)
    assert len(rows) == 5
    for body, expected in rows:
        assert run_custom_check(check, body, monkeypatch, capsys) == expected


def test_assertion_docstring_examples_pass():
    failure_count, example_count = doctest.testmod(assertions)
    assert failure_count == 0 and example_count > 0


def test_overwritten_data_variable_is_reported(capsys):
    setup, steps = read_cells(2)
    namespace = run_cells(setup, *steps[:3], "y = np.zeros(4)")
    assert "`y`, which a cell has overwritten" in capture_stdout(capsys, namespace, steps[2])
    assert "`y`, which a cell has overwritten" in capture_stdout(capsys, namespace, "check.tally()")
    assert capture_stdout(capsys, namespace, setup, steps[2]).endswith("Step 3: correct\n")
