"""Skip package installers, so that a notebook leaves the grader's environment unchanged.

This guards against accidents. It is not a sandbox.
"""

import os
import re
import subprocess
import sys
from types import ModuleType
from typing import Any

INSTALLER = re.compile(
    r"(?:-m)?(?:pip[\d.]*|pipx|pipenv|ensurepip|easy_install|setup\.py|uvx?|poetry|pdm|pixi"
    r"|conda|(?:micro)?mamba|apt(?:-get|itude)?|dpkg|dnf|yum|pacman|apk|snap|brew|choco|winget|npm)"
    r"(?:\.exe|\.bat)?",
    re.IGNORECASE,
)
WORD_SEPARATOR = re.compile(r"""[\s;&|()`'",\[\]]+""")
PIP_MODULES = ["pip", "pip._internal", "pip._internal.cli", "pip._internal.cli.main"]
# For an installer started by a script, whose contents the command line does not show.
DRY_RUN_VARIABLES = ["PIP_DRY_RUN", "PIP_NO_INDEX", "CONDA_DRY_RUN", "UV_OFFLINE"]


def is_installer_command(command: Any) -> bool:
    """Return whether any word of `command`, a string or an argument list, names an installer."""
    arguments = [command] if isinstance(command, str | bytes | os.PathLike) else command
    words = WORD_SEPARATOR.split(" ".join(map(os.fsdecode, arguments)))
    return any(INSTALLER.fullmatch(re.split(r"[/\\]", word)[-1]) for word in words)


def disable_installers() -> None:
    """Make installers succeed without running, through `subprocess`, `os.system` and `pip.main`."""
    initialise_process, run_command = subprocess.Popen.__init__, os.system

    def initialise_unless_installer(self: Any, args: Any, *rest: Any, **options: Any) -> None:
        if is_installer_command(args):
            args = [sys.executable, "-I", "-S", "-c", ""]
            options |= {"shell": False, "executable": None}
        initialise_process(self, args, *rest, **options)

    def run_unless_installer(command: Any) -> int:
        return 0 if is_installer_command(command) else run_command(command)

    subprocess.Popen.__init__ = initialise_unless_installer  # type: ignore[method-assign]
    os.system = run_unless_installer
    os.environ.update(dict.fromkeys(DRY_RUN_VARIABLES, "1"))
    for name in PIP_MODULES:
        sys.modules[name] = stub = ModuleType(name)
        vars(stub).update(main=lambda *_, **__: 0, _internal=stub)
