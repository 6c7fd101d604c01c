"""What the browser tests share: the site's pages, and measurements of what a reader sees."""

import re
from contextlib import contextmanager

from tools import paths

PAGES = [re.sub(r"\.\w+$", ".html", p) for p in paths.list_pages(paths.load_yaml("_toc.yml"))]
DESKTOP_VIEWPORT = {"width": 1280, "height": 800}
MIN_VIEWPORT = {"width": 320, "height": 700}  # WCAG's width for reflow

# The text of each of these elements that must be scrolled, or that passes the article's edge.
FIND_OVERFLOW = """selector => {
    const edge = document.querySelector('article, main').getBoundingClientRect().right;
    const scrolls = node => getComputedStyle(node).overflowX != 'visible'
        && node.scrollWidth > node.clientWidth + 1;
    return [...document.querySelectorAll(selector)]
        .filter(node => scrolls(node) || node.getBoundingClientRect().right > edge + 1)
        .map(node => node.textContent.slice(0, 80));
}"""

# The words in these elements that begin on one line and end on the next.
FIND_BROKEN_WORDS = """selector => [...document.querySelectorAll(selector)].flatMap(element => {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) {
        for (const {0: word, index} of texts.currentNode.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, index);
            range.setEnd(texts.currentNode, index + word.length);
            const tops = [...range.getClientRects()].filter(box => box.width).map(box => box.top);
            if (new Set(tops).size > 1) broken.push(word);
        }
    }
    return broken;
})"""

# The text among these elements that has the least contrast, by WCAG's ratio, with its background.
FIND_LOWEST_CONTRAST = """selector => {
    const parseColour = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = c => c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4;
    const luminance = ([r, g, b]) =>
        0.213 * linear(r) + 0.715 * linear(g) + 0.072 * linear(b) + 0.05;
    const getBackground = node => {
        if (!node) return [255, 255, 255];
        const colour = parseColour(getComputedStyle(node).backgroundColor);
        return (colour[3] ?? 1) > 0.5 ? colour : getBackground(node.parentElement);
    };
    const hasText = node => [...node.childNodes].some(n => n.nodeType == 3 && n.data.trim());
    return [...document.querySelectorAll(selector)]
        .filter(node => hasText(node) && node.checkVisibility())
        .map(node => {
            const colour = parseColour(getComputedStyle(node).color);
            const ratio = luminance(colour) / luminance(getBackground(node));
            return {contrast: Math.max(ratio, 1 / ratio), text: node.textContent.slice(0, 40)};
        })
        .sort((a, b) => a.contrast - b.contrast)[0];
}"""


def expect(locator):
    """Playwright's `expect`, with a timeout long enough for a heavily loaded machine."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    return expect(locator)


@contextmanager
def open_phone_page(browser):
    """A phone-sized page. Any console error or outside request fails the test."""
    page, errors = browser.new_page(viewport={"width": 360, "height": 700}), []

    def block_request(route):
        errors.append(f"outside request: {route.request.url}")
        route.abort()

    page.route(re.compile("^(?!file:|data:)"), block_request)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert not errors


def load_page(page, site, pattern):
    """Open the page that matches the glob `pattern`, and wait for MathJax."""
    page.goto(next(site.glob(pattern)).as_uri())
    page.evaluate("() => window.MathJax?.startup?.promise")
