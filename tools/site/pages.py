"""A Sphinx extension that tidies two kinds of page: solutions, and the library's reference."""

import inspect
import pydoc
import re
from annotationlib import Format, get_annotations
from typing import Any

from sphinx.application import Sphinx

from ..signatures import format_parameters

MARKER = re.compile(r'^ *" *### (BEGIN|END) SOLUTION\\n",\n', re.MULTILINE)  # as a line of JSON


def _format_signature(
    app: Sphinx, kind: str, name: str, entry: Any, *_: Any
) -> tuple[str, str | None] | None:
    """Show annotations as the source has them. autodoc would expand each alias."""
    if kind not in ("function", "method", "class"):
        return None
    function = entry.__init__ if kind == "class" else entry
    if not inspect.isfunction(function) or not function.__module__.startswith("evidencelab"):
        return None
    returns = get_annotations(function, format=Format.STRING).get("return")
    return format_parameters(function), None if kind == "class" else returns


def _find_defining_module(app: Sphinx, module: str, name: str) -> str | None:
    """The module that defines a property, which viewcode can't find by itself."""
    entry = pydoc.locate(f"{module}.{name}")
    function = getattr(entry, "fget", None) or getattr(entry, "func", None)
    return function.__module__ if function else None


def _remove_solution_markers(app: Sphinx, page: str, source: list[str]) -> None:
    if page.startswith("solutions/"):
        source[0] = MARKER.sub("", source[0])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-process-signature", _format_signature)
    app.connect("source-read", _remove_solution_markers)
    if "sphinx.ext.viewcode" in app.extensions:
        app.connect("viewcode-follow-imported", _find_defining_module)
    return {"parallel_read_safe": True}
