"""Convert the library reference's autodoc blocks to Markdown, for JupyterLab."""

import inspect
import pkgutil
import re
import subprocess
import sys
import textwrap
from functools import cached_property
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from typing import Any
from unittest.mock import MagicMock

from ..signatures import format_parameters

AUTODOC_BLOCK = re.compile(r"^```\{eval-rst\}\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
AUTODOC_ENTRY = re.compile(r"^\.\. (\w+):: ([\w.]+).*\n((?:(?: .*)?\n)*)", re.MULTILINE)
MOCKED_PACKAGES = ("matplotlib", "pyro", "scipy", "torch", "tqdm")


class MockImporter(Loader):
    """Mocks MOCKED_PACKAGES, which take seconds to import and need not all be installed."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_mocked = name.partition(".")[0] in MOCKED_PACKAGES
        return ModuleSpec(name, self, is_package=True) if is_mocked else None

    def create_module(self, spec: ModuleSpec) -> Any:
        return MagicMock()

    def exec_module(self, module: Any) -> None:
        """A mock has no code to execute."""


def render_reference(text: str) -> str:
    """Replace each autodoc block in `text`. A subprocess imports the library, with mocks."""
    if not AUTODOC_BLOCK.search(text):
        return text
    return subprocess.check_output([sys.executable, "-m", __name__], input=text, text=True)


def _convert_block(block: re.Match[str]) -> str:
    """Convert one module's autodoc entries to Markdown."""
    parts, module = [], ""
    for kind, name, body in AUTODOC_ENTRY.findall(block[1]):
        if kind == "automodule":
            module = name
            continue
        parts.append(f"### `{module.removeprefix('evidencelab.')}.{name}`")
        if kind != "data":
            parts.append(_describe_object(name, pkgutil.resolve_name(f"{module}:{name}")))
        # Remove the directive's option lines, and fence any doctest.
        body = textwrap.dedent(re.sub(r"(?m)^ +:.*\n", "", body)).strip()
        parts.append(re.sub(r"(?s)>>>.*", r"```pycon\n\g<0>\n```", body))
    return "\n\n".join(parts) + "\n"


def _describe_object(name: str, entry: Any) -> str:
    """Return the signature and docstring, with those of a class's public methods and properties."""
    docstring = inspect.getdoc(entry) or ""
    if "\n---" in docstring:  # numpydoc's sections are not Markdown
        docstring = f"```text\n{docstring}\n```"
    if not inspect.isclass(entry):
        parameters = format_parameters(entry) if callable(entry) else ""
        return f"`{name}{parameters}`\n\n{docstring}"
    members = (
        _describe_object(member_name, member)
        for member_name, member in inspect.getmembers(entry)
        if not member_name.startswith("_")
        and (inspect.isfunction(member) or isinstance(member, property | cached_property))
    )
    return "\n\n".join([docstring, *members])


if __name__ == "__main__":
    sys.meta_path.insert(0, MockImporter())
    sys.stdout.write(AUTODOC_BLOCK.sub(_convert_block, sys.stdin.read()))
