"""The built site on A4 paper, printed from dark mode."""

import re

import pytest

from tests.helpers.browser import FIND_LOWEST_CONTRAST, FIND_OVERFLOW, PAGES, load_page
from tests.helpers.sweeps import sweep

A4 = {"width": 700, "height": 1000}  # within the usual margins, in CSS pixels
PRINTED_PAGES = [
    name for name in PAGES if re.match(r"chapters/(\d|glo|lib|tab)|solutions/02", name)
]


def emulate_print(page):
    page.set_viewport_size(A4)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")


def get_computed_styles(page, selector, name):
    script = "(all, name) => all.map(node => getComputedStyle(node)[name])"
    return set(page.locator(selector).evaluate_all(script, name))


@pytest.mark.parametrize("name", sweep(PRINTED_PAGES, ["chapters/08_real_trials.html"]))
def test_page_prints_black_on_white_without_overflow(page, site, name):
    page.emulate_media(color_scheme="dark")
    load_page(page, site, name)
    image_count = page.locator("article img:visible").count()
    emulate_print(page)
    assert page.evaluate(FIND_OVERFLOW, "article :is(pre, table, div, img)") == []
    assert page.evaluate(FIND_LOWEST_CONTRAST, "article *")["contrast"] > 15
    assert get_computed_styles(page, "article :is(h1, p, pre span)", "color") == {"rgb(0, 0, 0)"}
    assert page.locator("article img:visible").count() == image_count
    assert page.locator("article :is(.hide summary, button, [type=range]):visible").count() == 0
    assert get_computed_styles(page, "article img", "filter") <= {"none"}
    assert get_computed_styles(page, "article .cell_input", "breakInside") <= {"avoid"}
    for rule in ("breakInside", "breakAfter"):
        assert get_computed_styles(page, "article :is(h1, h2, h3, h4, dt)", rule) == {"avoid"}
    assert page.locator("nav:visible").count() == 0
    cell_texts = page.locator("article .cell_input:visible").all_inner_texts()
    assert all(text.strip() for text in cell_texts)


@pytest.mark.release
def test_slider_prints_current_frame(page, site):
    load_page(page, site, "chapters/01_*")
    page.locator(".slider input").press("End")
    image, caption = page.locator(".slider img:visible"), page.locator(".slider span:visible")
    selected_frame = image.get_attribute("src"), caption.last.inner_text()
    emulate_print(page)
    assert (image.get_attribute("src"), caption.inner_text()) == selected_frame


@pytest.mark.release
def test_hints_print_expanded(page, site):
    load_page(page, site, "exercises/08_*")
    check_visibility = "all => all.map(hint => hint.checkVisibility())"
    hints = page.locator("article details > p")
    assert not any(hints.evaluate_all(check_visibility))
    emulate_print(page)
    assert hints.evaluate_all(check_visibility) == [True] * 4
