"""Convert a page of the book to its copy in work/, which JupyterLab renders without Sphinx."""

import posixpath
import re

from ..paths import PAGE_DIRECTORIES, get_workspace_name
from .myst import convert_myst
from .reference import render_reference

RELATIVE_LINK = re.compile(r"(?<=\]\()[\w./-]+\.(?:ipynb|md)(?=[#)])")


def convert_page(page: str, text: str) -> str:
    """Return the text for work/. `page` is a path from _toc.yml, and `text` is its content."""
    if page.endswith(".md"):
        text = convert_myst(render_reference(text))
    return RELATIVE_LINK.sub(lambda link: _rewrite_link(link[0], page), text)


def _rewrite_link(href: str, page: str) -> str:
    """Convert a link between two pages to the link between their copies."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(page), href))
    if posixpath.dirname(target) not in PAGE_DIRECTORIES:
        return href
    copy_directory = posixpath.dirname(get_workspace_name(page)) or "."
    return posixpath.relpath(get_workspace_name(target), copy_directory)
