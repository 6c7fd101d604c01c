"""WCAG 2.2 AA as far as axe-core can check it, and what a screen reader and a keyboard are given.

Each page is checked in two views that between them have both schemes and both widths. The pages of
source share one template, so three are sampled. EVERY_VIEW=1 checks all pages in all four views.
"""

import os

import pytest
from nbformat.v4 import new_markdown_cell

from evidencelab.checks.exercise import Status, StepResult
from tests.helpers.browser import (
    DESKTOP_VIEWPORT,
    MIN_VIEWPORT,
    PAGES,
    expect,
    load_page,
    open_phone_page,
)
from tests.helpers.submissions import make_blank_cells, render_page
from tests.helpers.sweeps import sweep
from tools.grading import assignments, written_answers
from tools.grading.autograde import Marks
from tools.paths import ROOT

Axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe

AXE_OPTIONS = {
    "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
    "rules": {"label-content-name-mismatch": {"enabled": True}},
    "resultTypes": ["violations"],
    "preload": False,  # a page on a file: URL cannot fetch its style sheets
}
RUN_AXE = """async ([selector, options]) => {
    const {violations} = await axe.run(selector, options);
    return violations.flatMap(({id, nodes}) => nodes.map(node => `${id}: ${node.html}`));
}"""
# The theme adds scrollable elements to the tab order, but only some time after a resize.
SCROLLABLES_ARE_FOCUSABLE = """() =>
    [...document.querySelectorAll('pre, .pst-scrollable-table-container')]
        .every(node => node.scrollWidth <= node.clientWidth || node.tabIndex == 0)"""
EXPAND_DETAILS = "all => all.forEach(details => details.open = true)"

ALL_VIEWS = [
    (scheme, viewport)
    for scheme in ("light", "dark")
    for viewport in (DESKTOP_VIEWPORT, MIN_VIEWPORT)
]
VIEWS = [("light", DESKTOP_VIEWPORT), ("dark", MIN_VIEWPORT)]
SOURCE_PAGES = ["index.html", "evidencelab/verdicts.html", "evidencelab/grid/cells.html"]
if os.environ.get("EVERY_VIEW"):
    VIEWS, modules_directory = ALL_VIEWS, ROOT / "_build" / "html" / "_modules"
    SOURCE_PAGES = sorted(
        path.relative_to(modules_directory).as_posix() for path in modules_directory.rglob("*.html")
    )

PNG = (  # one pixel
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
ANSWER = f"""# My answer

| dose | deaths |
|---|---|
| 1 | $\\alpha$ |

$${" + ".join("abcdefghijklmnopqrstuvwxyz")}$$

```
{"a_long_name " * 20}
```

![](data:image/png;base64,{PNG})
"""


def find_violations(page, views, selector="html"):
    if page.evaluate("typeof axe") == "undefined":
        page.evaluate(Axe().axe_script)
    page.add_style_tag(content="* { transition: none !important }")
    messages = []
    for scheme, viewport in views:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(viewport)
        if page.url.startswith("file:"):
            expect(page.locator("html")).to_have_attribute("data-theme", scheme)
            page.wait_for_function(SCROLLABLES_ARE_FOCUSABLE)
        violations = page.evaluate(RUN_AXE, [selector, AXE_OPTIONS])
        messages += [
            f"{scheme}, {viewport['width']} px, {violation[:200]}" for violation in violations
        ]
    return messages


def get_accessible_nodes(page, role):
    """Return the nodes of Chromium's accessibility tree that have `role`."""
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    return [node for node in tree if not node["ignored"] and node["role"]["value"] == role]


def focus_by_tab(page, target):
    for _ in range(300):
        page.keyboard.press("Tab")
        if target.evaluate("node => node == document.activeElement"):
            return
    pytest.fail("300 presses of Tab did not focus the target")


@pytest.mark.parametrize("name", sweep(PAGES + [f"_modules/{name}" for name in SOURCE_PAGES]))
def test_page_has_no_axe_violations(page, site, name):
    load_page(page, site, name)
    page.locator("article details").evaluate_all(EXPAND_DETAILS)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert find_violations(page, VIEWS) == []


@pytest.mark.release
@pytest.mark.parametrize("query", ["prior", "xqzzy"])
def test_search_page_has_no_axe_violations(page, site, query):
    page.goto(f"{(site / 'search.html').as_uri()}?q={query}")
    expect(page.locator("#search-results .search-summary")).not_to_be_empty()
    assert find_violations(page, ALL_VIEWS) == []


@pytest.mark.release
def test_sidebars_and_dialogs_have_no_axe_violations(page, site):
    load_page(page, site, "exercises/01_*")
    assert find_violations(page, ALL_VIEWS) == []
    for button in (".primary-toggle", ".secondary-toggle", ".search-button"):
        page.locator(f"button{button}:visible").press("Enter")
        assert (
            find_violations(page, [("light", MIN_VIEWPORT), ("dark", MIN_VIEWPORT)], "dialog[open]")
            == []
        )
        page.keyboard.press("Escape")
        expect(page.locator("dialog[open]")).to_have_count(0)


def test_controls_have_accessible_names(page, site):
    page.set_viewport_size(DESKTOP_VIEWPORT)
    load_page(page, site, "chapters/08_*")
    disclosure_names = {
        node["name"]["value"] for node in get_accessible_nodes(page, "DisclosureTriangle")
    }
    assert {"Pages under 1. The bioassay experiment", "Show code cell source"} <= disclosure_names
    buttons = {node["name"]["value"].strip() for node in get_accessible_nodes(page, "button")}
    assert {"Search Ctrl + K", "Colour mode: System Settings"} <= buttons


@pytest.mark.release
@pytest.mark.parametrize("name", ["exercises/08_*", "chapters/06_*"])
def test_formulas_are_exposed_as_mathml(page, site, name):
    load_page(page, site, name)
    page.locator("article details").evaluate_all(EXPAND_DETAILS)
    assert (
        len(get_accessible_nodes(page, "MathMLMath")) == page.locator(".math:visible").count() > 0
    )
    assert get_accessible_nodes(page, "MathMLFraction") or get_accessible_nodes(
        page, "MathMLSquareRoot"
    )


@pytest.mark.release
def test_hint_toggles_by_keyboard_and_exposes_its_state(page, site):
    load_page(page, site, "exercises/08_*")
    hint = page.locator("article details").first
    focus_by_tab(page, hint.locator("summary"))
    hint_text = hint.locator("p").text_content()[:30]
    for is_open in (True, False):
        page.keyboard.press("Enter")
        first = next(
            n
            for n in get_accessible_nodes(page, "DisclosureTriangle")
            if n["name"]["value"] == "Hint"
        )
        states = {state["name"]: state["value"].get("value") for state in first["properties"]}
        assert states["expanded"] == is_open
        texts = [node["name"]["value"] for node in get_accessible_nodes(page, "StaticText")]
        assert any(text.startswith(hint_text) for text in texts) == is_open


@pytest.mark.release
def test_slider_is_focusable_and_has_value_text(page, site):
    load_page(page, site, "chapters/09_*")
    slider = page.get_by_role("slider", name="use arrow keys")
    focus_by_tab(page, slider)
    before = slider.get_attribute("aria-valuetext")
    page.keyboard.press("ArrowRight")
    assert slider.get_attribute("aria-valuetext") == page.inner_text(".slider p span") != before


@pytest.mark.release
def test_calculator_announces_results_and_input_errors(page, site):
    load_page(page, site, "chapters/08_*")
    calculator = page.locator("#calculator")
    verdict, numbers = calculator.get_by_role("status"), calculator.locator("div[aria-live]")
    focus_by_tab(page, calculator.get_by_label("Events among the treated"))
    page.keyboard.type("x")
    expect(verdict).to_contain_text("give a whole number")
    assert find_violations(page, ALL_VIEWS, "#calculator") == []
    page.keyboard.press("Backspace")
    page.keyboard.type("100")
    focus_by_tab(page, calculator.get_by_label("Odds ratio expected"))
    page.keyboard.type("0.5")
    expect(verdict).to_have_text("Verdict: evidence of fewer events")
    expect(numbers).to_contain_text("Any effect: 10 to the power ")
    expect(numbers).to_have_attribute("aria-busy", "false")
    assert find_violations(page, ALL_VIEWS, "#calculator") == []
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(verdict).to_have_text("Verdict: no clear direction")


@pytest.mark.parametrize("number", sweep([*assignments.load_assignments(), None], [2, None]))
def test_feedback_has_no_axe_violations_and_exposes_mathml(browser, number):
    marks = Marks(None, [], [], ["Skipped: it is not a notebook."])
    if number:
        answers, _ = written_answers.extract_answers(
            [*make_blank_cells(number), new_markdown_cell(ANSWER)], make_blank_cells(number)
        )
        marks = Marks(
            number,
            [StepResult(Status.NEEDS_REVIEW, "to review")]
            * len(assignments.load_assignments()[number].hints),
            answers,
        )
    with open_phone_page(browser) as page:
        page.set_content(render_page(marks))
        assert find_violations(page, ALL_VIEWS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= MIN_VIEWPORT["width"]
        assert (
            len(get_accessible_nodes(page, "MathMLMath"))
            == page.locator("math").count()
            >= bool(number)
        )
