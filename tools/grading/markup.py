"""Render Markdown and TeX as HTML with no scripts or external resources. Raw HTML is escaped."""

import html
import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

ALLOWED_MATHML_ATTRIBUTES = {  # those that affect only layout
    *("display", "displaystyle", "scriptlevel", "mathvariant", "accent", "notation"),
    *("fence", "form", "stretchy", "movablelimits", "minsize", "maxsize", "lspace", "rspace"),
    *("width", "linethickness", "columnalign", "columnspacing", "rowspacing"),
}
ENVIRONMENT_NAME = re.compile(r"(?<=\\begin\{)[a-z]+\*?(?=\})|(?<=\\end\{)[a-z]+\*?(?=\})")
# For each environment that latex2mathml lacks, a supported one with the same layout.
ENVIRONMENT_SUBSTITUTES = {
    "aligned": "align*",
    "eqnarray": "align*",
    "gathered": "matrix",
    "gather": "matrix",
}
HEADING_LEVEL = 4  # for every heading, since the page itself uses h1 to h3


def render_markdown(markdown: str) -> str:
    tokens = _PARSER.parse(markdown)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{HEADING_LEVEL}"
    return _PARSER.renderer.render(tokens, _PARSER.options, {})


def _render_formula(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Return MathML, which screen readers support, or the TeX source if it can't be converted."""
    tex = tokens[index].content
    display = "inline" if tokens[index].type == "math_inline" else "block"
    try:
        math = convert_to_element(
            ENVIRONMENT_NAME.sub(_substitute_environment, tex), display=display
        )
    except Exception:  # latex2mathml's exceptions have no common base class
        math = None
    if math is None or any(map(_is_unconverted, math.iter())):
        return f"<code>{html.escape(tex)}</code>"
    for element in math.iter():
        element.attrib = {
            key: value for key, value in element.items() if key in ALLOWED_MATHML_ATTRIBUTES
        }
        element.text = element.text and html.unescape(element.text)  # α arrives as &#x3B1;
    return ElementTree.tostring(math, encoding="unicode", method="html")


def _substitute_environment(match: re.Match[str]) -> str:
    return ENVIRONMENT_SUBSTITUTES.get(match[0].rstrip("*"), match[0])


def _is_unconverted(element: ElementTree.Element) -> bool:
    """Detect an unknown command, a stray `&`, or a line break, which browsers ignore in MathML."""
    is_raw = element.tag == "mi" and bool(re.fullmatch(r"&|\\.+", element.text or ""))
    return is_raw or element.get("linebreak") == "newline"


def _render_image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Return text in place of an external image, so that the page makes no request."""
    url = html.escape(str(tokens[index].attrs["src"]))
    return f"[a picture that is not in the notebook: {url}]"


_PARSER = MarkdownIt("js-default").disable(["link", "autolink", "reference"])
_PARSER.use(dollarmath_plugin, allow_labels=False, double_inline=True).use(amsmath_plugin)
for _token_type in "math_inline", "math_inline_double", "math_block", "amsmath":
    _PARSER.add_render_rule(_token_type, _render_formula)
_PARSER.add_render_rule("image", _render_image)
