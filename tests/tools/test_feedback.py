"""A feedback page renders a student's Markdown, formulas and images, and escapes any HTML."""

from datetime import date
from html import escape
from html.parser import HTMLParser

import pytest
from nbformat.v4 import new_markdown_cell

from evidencelab.checks.exercise import Status, StepResult
from tests.helpers.submissions import PNG, make_blank_cells, render_page
from tools.grading import assignments, markup, written_answers
from tools.grading.autograde import Marks


def render_page_with_cell(cell):
    answers, _ = written_answers.extract_answers([*make_blank_cells(8), cell], make_blank_cells(8))
    return render_page(Marks(8, [StepResult(Status.CORRECT, "correct")] * 4, answers))


def parse_elements(html):
    elements, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(html)
    return elements


def test_markdown_and_formulas_are_rendered():
    page = render_page_with_cell(
        new_markdown_cell("**So** $\\alpha < 1$, and\n\n$$\\frac{a_1}{b_2}$$")
    )
    assert "<strong>So</strong>" in page and "<mi>α</mi><mo>&lt;</mo>" in page and "<mfrac>" in page


@pytest.mark.parametrize("name", ["aligned", "align*", "eqnarray*", "split"])
def test_an_aligned_formula_is_a_table(name):
    html = markup.render_markdown(rf"$$\begin{{{name}}} a &= b \\ &= c \end{{{name}}}$$")
    assert html.count("<mtr>") == 2 and "&amp;" not in html


@pytest.mark.parametrize("tex", [r"\begin{flalign} a &= b \end{flalign}", r"\unknown x", r"a \\ b"])
def test_unsupported_tex_is_rendered_as_source(tex):
    assert f"<code>{escape(tex)}</code>" in markup.render_markdown(f"$${tex}$$")


@pytest.mark.parametrize(
    ("attachments", "text"),
    [
        ({}, "not in the notebook"),
        ({"a (1).png": {"image/heic": PNG}}, "can't be shown"),
        ({"a (1).png": {"image/png": PNG}}, "<p>[picture]</p>"),
    ],
)
def test_image_placeholder_gives_its_status(attachments, text):
    cell = {"cell_type": "markdown", "source": "![a](attachment:a%20(1).png)"}
    assert text in render_page_with_cell(cell | {"attachments": attachments})


def test_a_page_has_a_date_and_escapes_its_own_fields():
    result = StepResult(Status.NEEDS_REVIEW, "<b>step")
    page = render_page(Marks(8, [result], [], ["<b>problem"]), name="<b>name")
    assert date.today().isoformat() in page and "<b>" not in page and page.count("&lt;b&gt;") == 3


def test_invalid_tex_is_rendered_as_source():
    assert "<code>x^1^2 &lt;</code>" in markup.render_markdown("$x^1^2 <$")


@pytest.mark.parametrize(
    "cell",
    [
        {"source": "![a.png](attachment:a.png)", "attachments": {"a.png": {"image/png": PNG}}},
        {"source": '<img src="attachment:a" width=9>', "attachments": {"a": {"image/png": [PNG]}}},
        {"source": f"![In Colab](data:image/png;base64,{PNG})"},
        {"cell_type": "code", "source": "Image('a')", "outputs": [{"data": {"image/png": PNG}}]},
    ],
)
def test_embedded_image_is_rendered(cell):
    page = render_page_with_cell({"cell_type": "markdown"} | cell)
    sources = [attributes["src"] for tag, attributes in parse_elements(page) if tag == "img"]
    assert sources == [f"data:image/png;base64,{PNG}"] and page.count(PNG) == 1


@pytest.mark.parametrize(
    "text",
    [
        "<script>mine</script> <img src=mine onerror=mine>",
        "![a](mine.png) [a](javascript:mine) <https://mine.invalid>",
        "$\\text{<script>mine</script>}$ $\\text{&lt;img src=mine&gt;}$",
        "$\\href{javascript:mine}{mine}$ $\\style{background:url(mine)}{x}$",
        '```mine" onclick="x\nmine\n```',
    ],
)
def test_html_and_urls_in_answers_are_escaped(text):
    html = markup.render_markdown(text)
    for tag, attributes in parse_elements(html):
        assert tag in ("p", "pre", "code") or (tag.startswith("m") and tag != "meta")
        assert attributes.keys() <= {"display", "class", "stretchy"}
    assert "mine" in html.replace("</mi><mi>", "")


@pytest.mark.parametrize("number", assignments.load_assignments())
def test_assignment_formulas_are_converted(number):
    assignment = assignments.load_assignments()[number]
    questions = [
        answer.question
        for answer in written_answers.extract_answers(assignment.cells, assignment.cells).answers
    ]
    for html in map(markup.render_markdown, [*assignment.hints, *questions]):
        assert "\\" not in html and "$" not in html
