"""Extract a student's written answers and pasted images from a notebook.

There are two kinds of question: those headed "In words", and the numbered problems under
"On paper". A student may answer in the answer cell, in the question's cell or in new cells.
"""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from .assignments import Cell, Cells, get_source, get_tags

PLACEHOLDER = re.compile(r"\*?Write your answer here\.\*?")
QUESTION = re.compile(
    r"(?:#+ In words\s*|\*\*In words:\*\* |(?=\*\*Problem (?P<problem>\d)\. \w+\.\*\* ))"
    r"(?P<question>.*)"
)
# A heading that a student may type above an answer.
PROBLEM_HEADING = re.compile(r"[#*\s]*Problem (\d)\b", re.IGNORECASE)
SECTION_HEADING = re.compile(r"## (Step \d|How did it go|On paper)")
PROSE_COMMENT = re.compile(r"#.*?(?:[^\W\d]+[ ,]+){4}.*")  # four or more consecutive words
CHECK_CALL = re.compile(r"\bcheck\.\w+\(")
BOOK_CODE_CELL = re.compile(r"if check\.passed\(|# In Colab")
BOOK_LINK = re.compile(r"\[([^][]+)\]\([^()\s]*\b(chapters|exercises|solutions)/[^()\s]+\)")
IMAGE_MIME_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
IMAGE_DATA_URL = re.compile(rf"data:(?:{'|'.join(IMAGE_MIME_TYPES)});base64,[\w+/=]+")
EMBEDDED_IMAGE = re.compile(  # in Markdown or in HTML
    r"!\[[^][]*\]\((?:attachment|data):(?:[^()]|\([^()]*\))*\)"
    r"|<img [^<>]*(?:attachment|data):[^<>]*>"
)


@dataclass
class WrittenAnswer:
    question: str
    problem_number: int = 0  # 0 for an "In words" question
    parts: list[str] = field(default_factory=list)  # in Markdown, one for each cell
    image_urls: list[str] = field(default_factory=list)  # data: URLs

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)

    @property
    def prompt(self) -> str:
        """The question, capitalised and without a problem's number."""
        question = re.sub(r"^\*\*Problem \d\. ", "**", self.question)
        return question[:1].upper() + question[1:]

    def add_part(self, text: str, cell: Cell) -> None:
        """Append `text`, which is all or part of the source of `cell`, and the cell's images."""
        image_urls = _extract_image_urls(cell)
        text = PLACEHOLDER.sub("", text)
        text = EMBEDDED_IMAGE.sub(partial(_describe_image, cell), text).strip()
        if cell["cell_type"] == "code":
            is_prose = all(line.startswith("#") for line in text.splitlines() if line)
            text = re.sub(r"(?m)^#+ ?", "", text) if is_prose else f"~~~\n{text}\n~~~"
        if part := text or "[picture]" * len(image_urls):
            self.parts.append(part)
        self.image_urls += image_urls


class ExtractedAnswers(NamedTuple):
    answers: list[WrittenAnswer]
    unassigned_cells: list[int]  # the numbers, from 1, of cells whose text answers no question


def extract_answers(cells: Cells, assignment_cells: Cells) -> ExtractedAnswers:
    """Extract the answers from `cells`, a student's copy of `assignment_cells`.

    An answer is everything between its question and the next question or section heading.
    Prose in code comments is reported as unassigned only if an "In words" answer is missing.
    """
    original_texts = {cell["id"]: _get_text_without_links(cell) for cell in assignment_cells}
    assignment_text = "\n".join(original_texts.values())
    question_matches = filter(None, map(QUESTION.match, original_texts.values()))
    original_questions = [match["question"] for match in question_matches]

    answers: list[WrittenAnswer] = []
    answers_by_problem: dict[int, WrittenAnswer] = {}
    current_answer = None  # the answer that the next cell would continue
    unassigned_cells, commented_cells = [], []
    for cell_number, cell in enumerate(cells, start=1):
        text = _get_text_without_links(cell)
        is_code = cell["cell_type"] == "code"
        is_answer_cell = "answer" in get_tags(cell)
        is_check_cell = is_code and CHECK_CALL.search(text)
        match = QUESTION.match(text)
        if SECTION_HEADING.match(text):
            current_answer = None
        if (heading := PROBLEM_HEADING.match(text)) and int(heading[1]) in answers_by_problem:
            current_answer, match = answers_by_problem[int(heading[1])], None

        if match and not is_answer_cell:
            # The answer may follow the question on the same line.
            line = match["question"]
            question = next(filter(line.startswith, original_questions), line)
            current_answer = WrittenAnswer(question, int(match["problem"] or 0))
            current_answer.add_part(text[match.start("question") + len(question) :], cell)
            answers.append(current_answer)
            answers_by_problem[current_answer.problem_number] = current_answer
        elif is_answer_cell or (current_answer and not is_check_cell):
            if current_answer is None:
                current_answer = WrittenAnswer(question="")
                answers.append(current_answer)
            current_answer.add_part(text, cell)
        elif is_code:
            if _has_new_prose_comment(text, assignment_text):
                commented_cells.append(cell_number)
        elif text not in assignment_text:
            # An original cell counts only if text was appended to it: any other difference may
            # be an earlier edition's wording.
            original_text = original_texts.get(cell.get("id"), "")
            if text.startswith(original_text):
                unassigned_cells.append(cell_number)

    in_words_parts = [answer.parts for answer in answers if not answer.problem_number]
    if not in_words_parts or not all(in_words_parts):
        unassigned_cells = sorted(unassigned_cells + commented_cells)
    return ExtractedAnswers(answers, unassigned_cells)


def _has_new_prose_comment(code: str, assignment_text: str) -> bool:
    is_new = any(comment not in assignment_text for comment in PROSE_COMMENT.findall(code))
    return is_new and not BOOK_CODE_CELL.match(code)


def _get_text_without_links(cell: Cell) -> str:
    """Replace each link to the book with its text, since the URLs differ between copies."""
    return BOOK_LINK.sub(r"\1", get_source(cell)).strip()


def _describe_image(cell: Cell, reference: re.Match[str]) -> str:
    """Return the text that replaces an embedded image, which says if the page can't show it."""
    mime_types = re.findall(r"data:([\w/+]+)", reference[0])
    for name, bundle in (cell.get("attachments") or {}).items():
        if f"attachment:{name}" in f"{reference[0]} {unquote(reference[0])}":
            mime_types += bundle
    if not mime_types:
        return "[a picture that is not in the notebook]"
    is_supported = not set(mime_types).isdisjoint(IMAGE_MIME_TYPES)
    return "[picture]" if is_supported else "[a picture that can't be shown]"


def _extract_image_urls(cell: Cell) -> list[str]:
    """Return data: URLs from the source (as Colab pastes), attachments (Jupyter) and outputs."""
    output_bundles = [output.get("data", {}) for output in cell.get("outputs", [])]
    urls = [
        f"data:{mime_type};base64,{''.join(''.join(bundle[mime_type]).split())}"
        for bundle in [*(cell.get("attachments") or {}).values(), *output_bundles]
        for mime_type in IMAGE_MIME_TYPES
        if mime_type in bundle
    ]
    return IMAGE_DATA_URL.findall(" ".join([get_source(cell), *urls]))
