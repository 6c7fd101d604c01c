"""The lines that install the library in Colab, which opens a notebook without the repository.

They are prepended to the first code cell, so that every copy has the same cell to run first.
"""

import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from .. import paths
from ..extras import find_extras
from . import ipynb

INSTALL_HEADER = """\
# In Colab, these lines install the book's library. Elsewhere they do nothing.
import sys
from importlib.util import find_spec

if "google.colab" in sys.modules and not find_spec("evidencelab"):
"""
INSTALL_FROM_REPOSITORY = '    %pip install -q "evidencelab{extras} @ git+{url}@{branch}"'
INSTALL_FROM_WHEEL = '''\
    import re
    from pathlib import Path

    from google.colab import files

    print("Download the library's wheel from the book's Set-up page, and choose it here.")
    chosen = b"".join(files.upload().values())
    release = re.search(rb"(evidencelab-[0-9.]+).dist-info/WHEEL", chosen)
    if not release:
        raise ValueError("The wheel, evidencelab-….whl, was not chosen. Run this cell again.")
    wheel = Path(release[1].decode() + "-py3-none-any.whl")  # the browser may have renamed it
    wheel.write_bytes(chosen)
    %pip install -q "{{wheel}}{extras}"'''
INSTALL_LINES = re.compile(r"\A# In Colab,.*?%pip install[^\n]*\n\n", re.DOTALL)


def add_install_lines(path: Path, repository: dict[str, Any]) -> NotebookNode:
    """Read the notebook and add the install lines. `repository` is as in _config.yml."""
    # PreliZ is omitted: no notebook requires it, and it conflicts with Colab's packages.
    extras = "[pyro]" if "pyro" in find_extras(path) else ""
    template = INSTALL_FROM_REPOSITORY if repository["url"] else INSTALL_FROM_WHEEL
    install_code = template.format(**repository, extras=extras)
    notebook = remove_install_lines(ipynb.read(path))
    cell = _get_first_code_cell(notebook)
    cell.source = f"{INSTALL_HEADER}{install_code}\n\n{cell.source}"
    return notebook


def remove_install_lines(notebook: NotebookNode) -> NotebookNode:
    cell = _get_first_code_cell(notebook)
    cell.source = INSTALL_LINES.sub("", cell.source)
    return notebook


def sync_install_lines(path: Path) -> NotebookNode:
    """Read the notebook, with install lines only if the repository has a URL.

    The Colab button opens the repository's own file, so that file then needs them.
    """
    repository = paths.load_yaml("_config.yml")["repository"]
    if repository["url"]:
        return add_install_lines(path, repository)
    return remove_install_lines(ipynb.read(path))


def _get_first_code_cell(notebook: NotebookNode) -> NotebookNode:
    return next(cell for cell in notebook.cells if cell.cell_type == "code")
