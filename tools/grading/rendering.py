"""Render the Jinja templates in templates/, with autoescaping, and name the resulting files."""

import re
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from .markup import render_markdown

MAX_NAME_BYTES = 240  # of a file or a directory

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["markdown"] = lambda text: Markup(render_markdown(text))  # raw HTML is escaped


def render_page(template: str, **context: Any) -> str:
    """Render a template that extends base.html, which needs a `student` with a name and an id."""
    return _ENVIRONMENT.get_template(template).render(today=date.today().isoformat(), **context)


def sanitise_file_name(name: str) -> str:
    """Replace the characters that some file system forbids, and shorten a long name."""
    encoded = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.+$', "_", name).encode(errors="replace")
    if len(encoded) > MAX_NAME_BYTES:
        encoded = encoded[: MAX_NAME_BYTES // 2] + encoded[-MAX_NAME_BYTES // 2 :]
    return encoded.decode(errors="ignore")
