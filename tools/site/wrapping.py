"""A Sphinx extension that adds line-break opportunities and hanging indents to code."""

import re
from typing import Any

from sphinx.application import Sphinx

TAG = re.compile(r"(<[^>]*>)")
INLINE_CODE = re.compile(r'(?<=<span class="pre">)[^<]+')
EXAMPLE = re.compile(r'<div class="(?:doctest|highlight-pycon).*?</pre>', re.DOTALL)
TITLE = re.compile(r"<h1>.*?</h1>")
LISTING = re.compile(r"(?<=<pre>\n).*(?=</pre>)", re.DOTALL)
LINE = re.compile(r'^(?!<div|<a class="viewcode-back")(.+?)(?=(?:</div>)*$)', re.MULTILINE)
BREAK_POINT = re.compile(r"(?<!\d)\.(?![\d.])|[(\[/]")  # but not a decimal point


def insert_word_breaks(html: str) -> str:
    """Insert `<wbr>` after each dot, slash and opening bracket outside a tag."""
    parts = TAG.split(html)  # text and tags, alternating
    parts[::2] = [BREAK_POINT.sub(r"\g<0><wbr>", text) for text in parts[::2]]
    return "".join(parts)


def _wrap_source_line(line: re.Match) -> str:
    text = TAG.sub("", line[0])
    indent = len(text) - len(text.lstrip())
    content = insert_word_breaks(line[0])
    return f'<span class="source-line" style="--indent:{indent}ch">{content}</span>'


def _wrap_code(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    if not (body := context.get("body")):
        return
    if page.startswith("_modules/"):
        body = LISTING.sub(lambda listing: LINE.sub(_wrap_source_line, listing[0]), body)
        body = TITLE.sub(lambda title: insert_word_breaks(title[0]), body)
    for pattern in (INLINE_CODE, EXAMPLE):
        body = pattern.sub(lambda match: insert_word_breaks(match[0]), body)
    context["body"] = body


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", _wrap_code)
    return {"parallel_read_safe": True}
