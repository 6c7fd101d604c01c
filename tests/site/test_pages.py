"""The built site, opened from a file: URL in Chromium."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest

from tests.helpers.browser import (
    DESKTOP_VIEWPORT,
    FIND_BROKEN_WORDS,
    FIND_LOWEST_CONTRAST,
    FIND_OVERFLOW,
    MIN_VIEWPORT,
    PAGES,
    expect,
    load_page,
)
from tests.helpers.sweeps import sweep
from tools.paths import ROOT

GENERATED_PAGES = [
    "search.html",
    "_modules/evidencelab/grid/cells.html",
    "_modules/evidencelab/verdicts.html",
]
MUST_NOT_OVERFLOW = (
    ".cell_output, .cell_output *, div.math, mjx-container, table, div:has(> table), "
    "dl.field-list, dl.field-list > *"
)
GET_PROSE = """() => {
    const copy = document.querySelector('article, main').cloneNode(true);
    copy.querySelectorAll('pre, code, mjx-container, script').forEach(node => node.remove());
    return copy.textContent;
}"""

# For each line of source, each wrapped row's offset from the line's first character.
GET_CONTINUATION_INDENTS = """lines => lines.flatMap(line => {
    const range = new Range(), starts = new Map();
    range.selectNodeContents(line);
    for (const {top, left, width} of range.getClientRects()) {
        if (width && !starts.has(top)) starts.set(top, left);
    }
    const [first, ...later] = starts.values();
    const characterWidth = 0.6 * parseFloat(getComputedStyle(line).fontSize);
    return later.map(left => left - first - characterWidth * line.textContent.search(/\\S/));
})"""


@cache
def read_anchors(path):
    return set(re.findall(r'id="([^"]*)"', path.read_text()))


@pytest.mark.parametrize(
    "name", sweep(PAGES + GENERATED_PAGES, ["chapters/01_bioassay.html", "chapters/setup.html"])
)
def test_page_renders_fits_viewport_and_has_valid_links(page, site, skip_or_fail, name):
    if not (site / name).exists():
        skip_or_fail("the last build lacks this page: python run.py book")
    assert (site / name).stat().st_size < 1_500_000
    load_page(page, site, name)
    assert not re.findall(r"\\[a-zA-Z(\[]+|\$", page.evaluate(GET_PROSE))
    assert page.locator("mjx-merror").count() == 0
    for viewport in (page.viewport_size, MIN_VIEWPORT):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        assert page.evaluate(FIND_OVERFLOW, MUST_NOT_OVERFLOW) == []
        assert page.evaluate(FIND_BROKEN_WORDS, "article :is(h1, h2, dt, code, pre, table)") == []
    if name.startswith("solutions/"):
        text = page.locator("article").inner_text()
        assert "check.step(1" in text and not re.search("SOLUTION|write the body", text)
    for alt, width in page.eval_on_selector_all(
        "article img", "all => all.map(img => [img.alt, img.naturalWidth])"
    ):
        assert len(alt) > 40 and " " in alt and width > 0
    assert (links := page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)"))
    for link in map(urlsplit, links):
        if link.scheme == "file":
            target = Path(url2pathname(link.path))
            assert target.is_file(), link
            assert not link.fragment or unquote(link.fragment) in read_anchors(target), link


@pytest.mark.parametrize("chapter", sweep(["01", "02", "03", "05", "07", "09", "10"]))
def test_slider_steps_by_keyboard_without_layout_shift(page, site, chapter):
    load_page(page, site, f"chapters/{chapter}_*")
    image, control = page.locator(".slider img:visible"), page.locator(".slider input")
    caption = page.locator(".slider p span")
    control.press("Home")
    frames, boxes = set(), []
    for _ in range(int(control.get_attribute("max")) + 1):
        page.wait_for_function("document.querySelector('.slider img').complete")
        frames.add((image.get_attribute("src"), caption.inner_text()))
        assert caption.inner_text() == control.get_attribute("aria-valuetext")
        top = control.bounding_box()["y"]
        assert top < caption.bounding_box()["y"] < top + 60
        boxes.append((image.bounding_box()["y"] - top, image.bounding_box()["height"]))
        control.press("ArrowRight")
    assert len(frames) == len(boxes) > 3
    assert all(box == pytest.approx(boxes[0], abs=0.5) for box in boxes)


def test_sidebar_opens_on_a_phone(page, site):
    load_page(page, site, PAGES[0])
    page.locator("button.primary-toggle:visible").click()
    page.locator("nav a:visible", has_text="Real trials").first.click()
    assert "08_real_trials" in page.url


@pytest.mark.release
def test_desktop_sidebar_scrolls_to_current_page(page, site):
    page.set_viewport_size(DESKTOP_VIEWPORT)
    load_page(page, site, "solutions/10_*")
    expect(page.locator(".bd-links a.current")).to_be_in_viewport(ratio=1)


@pytest.mark.release
def test_contents_dialog_closes_on_link_click(page, site):
    load_page(page, site, "chapters/01_*")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open] a", has_text="The LD50").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#the-ld50 h2")).to_be_in_viewport()


@pytest.mark.parametrize("name", sweep(["chapters/04_*", "chapters/08_*", "chapters/library.html"]))
def test_result_contrast_in_dark_mode(get_shared_page, name):
    page = get_shared_page(name, "dark")
    assert (
        page.evaluate(FIND_LOWEST_CONTRAST, ".cell_output *, #calculator *, dt *")["contrast"] > 4.5
    )


@pytest.mark.release
@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_api_entry_links_to_source_with_sufficient_contrast(page, site, scheme):
    page.emulate_media(color_scheme=scheme)
    load_page(page, site, "chapters/library.html")
    entry = page.locator("dt[id='evidencelab.bioassay.dose_ratio']")
    signature = "".join(entry.inner_text().split())
    assert (
        signature.startswith("evidencelab.bioassay.dose_ratio(fit:Fit,") and "→Array" in signature
    )
    entry.get_by_text("[source]").click()
    expect(page.locator(".viewcode-block:target")).to_contain_text("def dose_ratio")
    assert page.evaluate(FIND_LOWEST_CONTRAST, "pre *")["contrast"] > 4.5
    assert page.evaluate(FIND_OVERFLOW, "pre, .highlight") == []


@pytest.mark.release
@pytest.mark.parametrize("member", ["prob_slope_not_positive", "lethal_dose"])
def test_targeted_member_has_contrast_and_source_link(page, site, member):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{(site / 'chapters/library.html').as_uri()}#evidencelab.bioassay.Fit.{member}")
    assert page.evaluate(FIND_LOWEST_CONTRAST, "dt:target *")["contrast"] > 4.5
    page.locator("dt:target").get_by_text("[source]").click()
    expect(page.locator(".viewcode-block:target")).to_contain_text(f"def {member}")


@pytest.mark.release
def test_reading_order_links_to_source_pages(page, site):
    load_page(page, site, "chapters/library.html")
    links = page.locator("#a-reading-order td code").evaluate_all(
        "all => all.map(name => [name.textContent, name.closest('a').href])"
    )
    assert "verdicts.py" in dict(links)
    for file, url in links:
        source = (ROOT / "lib/evidencelab" / file).read_text()
        page.goto(url)
        expect(page.locator("pre")).to_contain_text(source.splitlines()[0])


@pytest.mark.parametrize("module", sweep(["verdicts", "bioassay/posterior"]))
def test_source_lines_wrap_only_on_phone_with_hanging_indent(page, site, module):
    load_page(page, site, f"_modules/evidencelab/{module}.html")
    lines = page.locator(".source-line")
    source = (ROOT / f"lib/evidencelab/{module}.py").read_text()
    assert lines.all_text_contents() == [line for line in source.splitlines() if line]
    assert min(lines.evaluate_all(GET_CONTINUATION_INDENTS)) > 0
    for width in (1100, DESKTOP_VIEWPORT["width"], 1920):
        page.set_viewport_size(DESKTOP_VIEWPORT | {"width": width})
        assert lines.evaluate_all(GET_CONTINUATION_INDENTS) == []
        assert page.evaluate(FIND_OVERFLOW, "pre") == []


@pytest.mark.release
def test_pool_entry_documents_required_keys(get_shared_page):
    page = get_shared_page("chapters/library.html", "dark")
    description = page.locator("dt[id='evidencelab.counts.pool'] + dd > :is(p, .field-list)")
    text = description.all_inner_texts()
    keys = ("events_treated", "n_treated", "events_control", "n_control")
    assert all(key in " ".join(text) for key in keys)


@pytest.mark.release
def test_previous_and_next_titles_fit_on_phone(page, site):
    load_page(page, site, "exercises/02_*")
    titles = page.locator(".prev-next-title").all()
    assert len(titles) == 2 and all(title.bounding_box()["height"] < 50 for title in titles)


def test_result_table_columns_have_padding(get_shared_page):
    page = get_shared_page("chapters/04_*", "dark")
    paddings = page.locator(".result td + td").evaluate_all(
        "all => all.map(cell => parseFloat(getComputedStyle(cell).paddingLeft))"
    )
    assert min(paddings) > 12
