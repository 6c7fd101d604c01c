"""A Sphinx extension that fixes the built pages for screen readers and voice control.

The defects are in markup that Sphinx, the theme and MyST-NB generate in Python, so no template can
override it. tests/site/test_accessibility.py fails if a new version stops matching these patterns.
"""

import re
from pathlib import Path

from sphinx.application import Sphinx

SIDEBAR_TOGGLE = re.compile(
    r'(?P<before>>(?P<chapter>[^<>]+)</a><details(?: open="\w*")?><summary)>'
)
SEARCH_BUTTON = re.compile(r'<button class="btn search-button-field[^>]*>')
MODE_BUTTON = re.compile(r"<button [^>]*theme-switch-button.*?</button>", re.DOTALL)
MODE_ICON = re.compile(r'(?P<mode>data-mode="\w+") +title="(?P<name>[^"]*)"></i>')
LONG_SIGNATURE = re.compile(r'<dl>\n(?=<dd><em class="sig-param">)(.*?)</dl>', re.DOTALL)


def label_controls(html: str) -> str:
    """Give each control an accessible name: its visible text if any, as voice control needs."""
    html = SIDEBAR_TOGGLE.sub(r'\g<before> aria-label="Pages under \g<chapter>">', html)
    html = SEARCH_BUTTON.sub(lambda button: _remove_aria_label(button[0]), html)
    html = MODE_BUTTON.sub(_label_mode_button, html)
    return html.replace('<summary aria-label="Toggle hidden content">', "<summary>")


def _remove_aria_label(html: str) -> str:
    return re.sub(r' aria-label="[^"]*"', "", html)


def _label_mode_button(button: re.Match) -> str:
    """Add a label per mode. The theme displays only the current mode's `theme-switch`."""
    label = r'<span class="theme-switch visually-hidden" \g<mode>>Colour mode: \g<name></span>'
    return MODE_ICON.sub(rf"\g<mode>></i>{label}", _remove_aria_label(button[0]))


def convert_signature_lists(html: str) -> str:
    """Replace the `dl` that indents a long signature, which has no `dt`, with `div`s."""

    def convert_to_divs(signature: re.Match) -> str:
        lines = signature[1].replace("<dd>", "<div>").replace("</dd>", "</div>")
        return f'<div class="parameters">{lines}</div>'

    return LONG_SIGNATURE.sub(convert_to_divs, html)


def _label_all_pages(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        for path in Path(app.outdir).rglob("*.html"):
            html = path.read_text()
            path.write_text(convert_signature_lists(label_controls(html)))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", _label_all_pages)
    return {"parallel_read_safe": True}
