"""The library's optional extras, and the notebooks that use each."""

import runpy
from pathlib import Path

from .paths import ROOT

# Loaded by path, since the installer runs before the library is installed.
EXTRAS: dict[str, str] = runpy.run_path(str(ROOT / "lib/evidencelab/needs.py"))["EXTRAS"]


def has_needs_call(notebook: Path, function: str, extra: str) -> bool:
    """Return whether the notebook calls `needs.<function>(extra)`."""
    return f'needs.{function}(\\"{extra}\\")'.encode() in notebook.read_bytes()


def find_extras(notebook: Path) -> list[str]:
    """Return the extras that any cell of the notebook uses."""
    return [
        extra
        for extra in EXTRAS
        if has_needs_call(notebook, "require", extra) or has_needs_call(notebook, "have", extra)
    ]
