"""Digests of the pages as released, which distinguish a student's edit from an update.

In a clone they are computed from git's HEAD. The course's zip stores them in MANIFEST_PATH.
"""

import json
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from .files import compute_digest
from .paths import ROOT

MANIFEST_PATH = "tools/shipped.json"


def compute_page_digest(name: str, text: str) -> str:
    """Hash the cell sources if `name` is a notebook, and otherwise all of `text`."""
    try:
        if name.endswith(".ipynb"):
            sources = ("".join(cell["source"]) for cell in json.loads(text)["cells"])
            text = json.dumps([source for source in sources if source])
    except ValueError, KeyError, TypeError:
        pass  # a damaged notebook matches no digest, and so counts as modified
    return compute_digest(text, 16)


def write_manifest(course_directory: Path, pages: Iterable[str]) -> None:
    digests = {
        page: compute_page_digest(page, (course_directory / page).read_text()) for page in pages
    }
    (course_directory / MANIFEST_PATH).write_text(json.dumps(digests, indent=1))


def get_shipped_digest(page: str) -> str:
    """Return the digest of `page` as released, or "" if neither git nor the manifest has it."""
    if (ROOT / ".git").exists() and shutil.which("git"):
        process = subprocess.run(["git", "show", f"HEAD:./{page}"], cwd=ROOT, capture_output=True)
        if process.returncode == 0:
            return compute_page_digest(page, process.stdout.decode())
    if (ROOT / MANIFEST_PATH).exists():
        return json.loads((ROOT / MANIFEST_PATH).read_bytes()).get(page, "")
    return ""
