"""The lock satisfies pyproject.toml on each supported system, and all files name one Python."""

import os
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run
from tools.environment import LOCK, ROOT

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT, GROUPS = SETTINGS["project"], SETTINGS["dependency-groups"]
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
SYSTEMS = {  # sys.platform and platform.machine(): uv's target, and whether it has the extras
    ("linux", "x86_64"): ("x86_64-manylinux_2_28", True),
    ("linux", "aarch64"): ("aarch64-manylinux_2_28", True),
    ("win32", "AMD64"): ("x86_64-pc-windows-msvc", True),
    ("win32", "ARM64"): ("aarch64-pc-windows-msvc", False),
    ("darwin", "arm64"): ("aarch64-apple-darwin", True),
    ("darwin", "x86_64"): ("x86_64-apple-darwin", False),
}


def get_locked_versions(system):
    markers = dict(zip(("sys_platform", "platform_machine"), system, strict=True))
    markers["os_name"] = "nt" if "win32" in system else "posix"
    pins = map(Requirement, LOCK.read_text().splitlines())
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate(markers)]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    assert len(versions) == len(pins)
    return versions


def get_pip_index():
    command = [sys.executable, "-m", "pip", "config", "get", "global.index-url"]
    configured = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return os.environ.get("PIP_INDEX_URL", configured)


@pytest.mark.parametrize("system", SYSTEMS, ids="-".join)
def test_each_requirement_is_locked_within_its_range(system):
    versions, (_, has_extras) = get_locked_versions(system), SYSTEMS[system]
    assert ("pyro-ppl" in versions) == ("preliz" in versions) == has_extras
    lines = [*PROJECT["dependencies"], *resolve_dependency_groups(GROUPS, "all")]
    if has_extras:
        lines += [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    for requirement in map(Requirement, lines):
        locked = versions[canonicalize_name(requirement.name)]
        assert locked in requirement.specifier, "run: python run.py lock"


def test_the_lock_names_no_index_or_path():
    for line in LOCK.read_text().splitlines():
        assert not Requirement(line).url and "+" not in line


def test_every_commands_groups_are_locked():
    used = {group for groups, _ in run.COMMANDS.values() for group in groups}
    assert used == {entry["include-group"] for entry in GROUPS["all"]}


def test_the_lab_needs_no_tools_for_authors():
    requirements = " ".join(resolve_dependency_groups(GROUPS, *run.COMMANDS["lab"][0]))
    assert not re.search("sphinx|-book|playwright|ruff|mypy", requirements)


def test_every_file_names_the_same_python():
    assert ".".join(map(str, run.PYTHON_VERSION)) == PYTHON_VERSION
    assert SETTINGS["tool"]["mypy"]["python_version"] == PYTHON_VERSION
    assert SETTINGS["tool"]["ruff"]["target-version"] == f"py{PYTHON_VERSION.replace('.', '')}"
    binder = (ROOT / "binder" / "runtime.txt").read_text().strip().removeprefix("python-")
    assert PROJECT["requires-python"] == f">={binder}"


@pytest.mark.release
@pytest.mark.parametrize("system", SYSTEMS, ids="-".join)
def test_the_lock_is_complete_and_has_wheels(system):
    command = [sys.executable, "-m", "uv", "pip", "compile", LOCK, "--only-binary=:all:"]
    command += [f"--python-platform={SYSTEMS[system][0]}", "--no-config", "--no-annotate"]
    command += [f"--default-index={index}"] if (index := get_pip_index()) else []
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert dict(re.findall(r"(?m)^(\S+)==(\S+)", done.stdout)) == get_locked_versions(system)
