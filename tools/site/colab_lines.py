"""A Sphinx extension that removes Colab's install lines from the notebooks' rendered pages."""

from pathlib import Path

import nbformat
from sphinx.application import Sphinx

from ..notebooks import colab


def _remove_install_lines(app: Sphinx, page: str, source: list[str]) -> None:
    if Path(app.env.doc2path(page)).suffix == ".ipynb":
        source[0] = nbformat.writes(colab.remove_install_lines(nbformat.reads(source[0], 4)))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _remove_install_lines)
    return {"parallel_read_safe": True}
