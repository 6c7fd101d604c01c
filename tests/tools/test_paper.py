"""The problems on paper: their form, and each number that a worked answer gives."""

import re

import pytest

from tests.helpers.worked_answers import PASSAGE_GENERATORS
from tools import paths
from tools.notebooks import exercises, ipynb
from tools.site import website

SOLUTIONS = dict(enumerate(paths.list_notebooks("solutions"), start=1))
PROBLEMS = [(chapter, problem) for chapter in SOLUTIONS for problem in (1, 2, 3)]
NUMBER_WORDS = r"\b(?:two|three|four|five|six|seven|eight|nine|ten|twenty|fifty|hundred)\b"


def read_worked_answers(chapter):
    cells = ipynb.read(SOLUTIONS[chapter]).cells
    return [cell.source for cell in cells if "worked" in cell.metadata.get("tags", [])]


def find_mismatches(answer, passages):
    """Return the first of `passages` not found in order, or else the numbers outside them all."""
    gaps = []
    for passage in passages:
        pattern = rf"(?<![-−\d.]){re.escape(passage)}(?![\d%]|\.\d)"
        before, *after = re.split(pattern, answer, maxsplit=1)
        if not after:
            return [passage]
        gaps.append(before)
        answer = after[0]
    remainder = " ".join([*gaps, answer])
    working = remainder.partition("*Four marks:*")[0]  # the marking points have a test of their own
    return re.findall(r"\d+", remainder) + re.findall(NUMBER_WORDS, working)


def generate_mutants(answer):
    """Yield `answer` with one number replaced, perturbed, negated, or its % sign toggled."""
    for match in re.finditer(r"([-−]?)(\d+(?:\.\d+)?)(%?)", answer):
        sign, digits, percent = match.groups()
        perturbed = f"{digits[:-1]}{(int(digits[-1]) + 1) % 10}"
        for replacement in (
            f"{sign}987.654{percent}",
            f"{sign}{perturbed}{percent}",
            f"{sign}{digits}1{percent}",
            f"{'' if sign else '-'}{digits}{percent}",
            f"{sign}{digits}{'' if percent else '%'}",
        ):
            yield answer[: match.start()] + replacement + answer[match.end() :]
    for match in re.finditer(NUMBER_WORDS, answer.partition("*Four marks:*")[0]):
        yield answer[: match.start()] + "ninety" + answer[match.end() :]


@pytest.mark.parametrize(("chapter", "problem"), PROBLEMS)
def test_worked_answer_numbers_match_the_computation(chapter, problem):
    assert not find_mismatches(
        read_worked_answers(chapter)[problem - 1], PASSAGE_GENERATORS[chapter][problem - 1]()
    )


@pytest.mark.parametrize(("chapter", "problem"), PROBLEMS)
def test_every_mutated_number_is_detected(chapter, problem):
    answer, passages = (
        read_worked_answers(chapter)[problem - 1],
        list(PASSAGE_GENERATORS[chapter][problem - 1]()),
    )
    assert not [
        mutant for mutant in generate_mutants(answer) if not find_mismatches(mutant, passages)
    ]


@pytest.mark.parametrize(("chapter", "problem"), PROBLEMS)
def test_the_marking_points_add_up_to_four(chapter, problem):
    points = read_worked_answers(chapter)[problem - 1].split("*Four marks:*")[1].split(";")
    marks_by_phrase = {"(two marks)": 2, "each of the three": 3}
    marks = [
        next((marks_by_phrase[phrase] for phrase in marks_by_phrase if phrase in point), 1)
        for point in points
    ]
    assert sum(marks) == 4


@pytest.mark.parametrize("chapter", SOLUTIONS)
def test_an_exercise_has_the_problems_and_not_their_answers(chapter):
    blank_text = "\n".join(cell.source for cell in exercises.make_blank(SOLUTIONS[chapter]).cells)
    assert re.findall(r"Problem \d\. (\w+)", blank_text) == ["Derive", "Calculate", "Criticise"]
    assert "Worked answer" not in blank_text and "marks:" not in blank_text
    assert ["marks:" in answer for answer in read_worked_answers(chapter)] == [True] * 3


@pytest.mark.parametrize("chapter", SOLUTIONS)
def test_each_problem_has_an_answer_cell(chapter):
    heading, *problems = exercises.make_blank(SOLUTIONS[chapter]).cells[-7:]
    assert heading.source.startswith("## On paper") and "paste a photo" in heading.source
    assert f"(../solutions/{SOLUTIONS[chapter].name})" in heading.source
    for problem, answer in zip(problems[::2], problems[1::2], strict=True):
        assert problem.source.startswith("**Problem") and answer.cell_type == "markdown"
        assert (answer.source, answer.metadata.tags) == ("*Write your answer here.*", ["answer"])


def test_without_solutions_the_instructor_has_the_worked_answers():
    text = website.remove_solution_references(exercises.make_blank(SOLUTIONS[1]).cells[-7].source)
    assert "Your instructor has the worked answers." in text and "solution" not in text


def test_solutions_only_passage_is_removed_and_must_be_closed():
    marked = "<!-- with solutions -->\n\nLook here.\n\n<!-- end -->\n\n"
    assert (
        website.remove_solution_references(f"One.\n\n{marked}Two.\n\n{marked}")
        == "One.\n\nTwo.\n\n"
    )
    with pytest.raises(ValueError, match="lines of their own"):
        website.remove_solution_references(marked.replace("<!-- end -->", ""))
