"""Create the virtual environment, and install dependency groups and extras into it with pip.

This module runs before anything is installed, so it imports only the standard library.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
lazy import venv

from .extras import EXTRAS, has_needs_call
from .files import compute_digest
from .paths import ROOT

LOCK = ROOT / "requirements.lock"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
MAX_INSTALLED_PATH_LENGTH = 155  # relative to the environment on Windows: a script of JupyterLab's
LIBRARY_LINK = """\
import sys

sys.path.insert(0, {lib!r})
del sys.modules["evidencelab"]
import evidencelab
"""


class Environment:
    """A virtual environment, with a record of the groups and extras that are up to date in it."""

    def __init__(self, directory: Path, python_version: tuple[int, int]) -> None:
        """`python_version` is the version that the lock was resolved for."""
        self.directory, self.python_version = directory, python_version
        self.python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self.record_path = directory / "installed.json"

    def create(self) -> None:
        """Create the environment, unless it exists and its Python is recent enough."""
        is_recent = f"import sys; assert sys.version_info >= {self.python_version}"
        if self.python.exists() and not self._get_error(is_recent):
            return
        require_long_paths(self.directory)
        venv.create(self.directory, clear=True, with_pip=True, symlinks=os.name != "nt")

    def install(self, groups: Sequence[str], extras: Sequence[str] = ()) -> None:
        """Install the library with `groups` and `extras`. An extra that fails is only reported."""
        record = json.loads(self.record_path.read_bytes()) if self.record_path.exists() else {}
        digest = compute_requirements_digest()
        if pending := [name for name in (*groups, *extras) if record.get(name) != digest]:
            print(f"Installing {', '.join(pending)}. This can take some minutes, once.", flush=True)
            self._install_packages(pending)
            record |= dict.fromkeys(pending, digest)
        # An import takes seconds, so a successful one is recorded too.
        for extra in (extra for extra in extras if record.get(f"{extra} imports") != digest):
            if error := self._get_error(f"import {extra}"):
                print(self._describe_missing_extra(extra, error), flush=True)
            else:
                record[f"{extra} imports"] = digest
        self.record_path.write_text(json.dumps(record))

    def link_library(self) -> None:
        """Put lib/ on the path. Python skips pip's .pth file once iCloud has marked it hidden."""
        done = self._run_python("-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
        module = Path(done.stdout.strip()) / "evidencelab.py"
        module.write_text(LIBRARY_LINK.format(lib=str(ROOT / "lib")))

    def _install_packages(self, names: Sequence[str]) -> None:
        env = os.environ.copy()
        if self._get_error(f"import sys; assert sys.version_info[:2] == {self.python_version}"):
            print("This Python is newer than the lock's, so it gets untested versions.", flush=True)
        else:  # unlike `-c`, these also apply to the setuptools that builds the library
            env |= {"PIP_CONSTRAINT": LOCK.as_uri(), "PIP_BUILD_CONSTRAINT": LOCK.as_uri()}

        def run_pip(*arguments: str) -> bool:
            command = [str(self.python), "-m", "pip", "install", *arguments]
            return subprocess.call(command, cwd=ROOT, env=env) == 0

        groups = [f"--group={name}" for name in names if name not in EXTRAS]
        if groups and not run_pip("--editable=.", *groups):
            sys.exit("The installation failed. See Troubleshooting in chapters/setup.md.")
        for extra in (name for name in names if name in EXTRAS):
            # On Linux, PyPI's torch brings 3 GB of CUDA libraries. The CPU index lacks the locked
            # versions of torch's dependencies, so those are installed with the extra.
            needs_cpu_build = extra == "pyro" and sys.platform == "linux" and not self._has_index()
            if not needs_cpu_build or run_pip("--no-deps", f"--index-url={CPU_INDEX}", "torch"):
                run_pip("--only-binary=:all:", f"--editable=.[{extra}]")
        # Matplotlib logs a message when it builds its font cache, which would fail nbval.
        self._run_python("-c", "import matplotlib.font_manager")

    def _has_index(self) -> bool:
        """Return whether pip's configuration or environment sets where packages come from."""
        settings = self._run_python("-m", "pip", "config", "list").stdout
        return bool(re.search(r"\.(index-url|find-links|no-index)='[^']", settings))

    def _describe_missing_extra(self, extra: str, error: str) -> str:
        lines = [f"\n{EXTRAS[extra]} can't be used here: {error}"]
        notebooks = sorted([*ROOT.glob("chapters/*.ipynb"), *ROOT.glob("exercises/*.ipynb")])
        effects = {"require": "These won't run", "have": "These skip a few cells"}
        for function, effect in effects.items():
            if paths := [path for path in notebooks if has_needs_call(path, function, extra)]:
                lines.append(f"  {effect}: {', '.join(map(format_notebook_name, paths))}.")
        lines.append("  The rest work. For those, chapters/setup.md shows how to use Colab.")
        lines.append(f"  To try the installation again, delete {self.record_path}.\n")
        return "\n".join(lines)

    def _get_error(self, code: str) -> str:
        """Return the last line of the traceback that `code` raises, or "" if it succeeds."""
        done = self._run_python("-c", code)
        if done.returncode == 0:
            return ""
        return done.stderr.strip().rpartition("\n")[2] or "Python crashed"

    def _run_python(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.python), *arguments]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")


def compute_requirements_digest() -> str:
    """Hash all that an installation depends on. An editable install depends on ROOT too."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    inputs = ROOT, settings["project"], settings["dependency-groups"], LOCK.read_text()
    return compute_digest(repr(inputs))


def require_long_paths(directory: Path) -> None:
    """Exit if paths under `directory` would pass the system's limit, 260 by default on Windows."""
    directory.mkdir(exist_ok=True)
    probe = directory / ("x" * MAX_INSTALLED_PATH_LENGTH)
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        sys.exit(
            f"Installing needs paths of {len(str(probe))} characters, and one can't be made here "
            f"({error.strerror}). Move this folder to a short path, such as C:\\course."
        )


def format_notebook_name(notebook: Path) -> str:
    """Return a name such as "chapter 5"."""
    return f"{notebook.parent.name.removesuffix('s')} {notebook.name[:2].lstrip('0')}"
