"""The installer, against stand-ins for the project, the package indexes and pip."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from pathlib import PureWindowsPath

import pytest

import run
from tools import environment as installer
from tools.environment import ROOT, Environment

# A build backend that needs no index: it hands pip a wheel that was made beforehand.
PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "library"
version = "1.0"
[dependency-groups]
lab = ["small"]
"""
BACKEND = """
import glob, os, shutil
def build_editable(directory, *args, **kwargs):
    return os.path.basename(shutil.copy(glob.glob("library/*.whl")[0], directory))
"""
EXTRA = ["Provides-Extra: pyro", "Requires-Dist: torch; extra == 'pyro'"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the CPU index is used on Linux")


def publish_wheel(index, name, version, metadata=(), code=""):
    """Add a package that prints its version to a directory that serves as an index."""
    (index / name).mkdir(parents=True, exist_ok=True)
    wheel, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
    with zipfile.ZipFile(index / name / wheel, "w") as archive:
        archive.writestr(f"{name}.py", f"print({version!r})\n{code}")
        archive.writestr(f"{info}/METADATA", "\n".join(fields))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{info}/RECORD", "")
    with (index / name / "index.html").open("a") as page:
        page.write(f'<a href="{wheel}">{wheel}</a>')
    return index.as_uri()


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """A new environment for a stand-in project. Its pip has no index configured."""
    project = tmp_path / "with a space"
    publish_wheel(project, "library", "1.0", EXTRA)
    (project / "pyproject.toml").write_text(PYPROJECT)
    (project / "backend.py").write_text(BACKEND)
    (project / "requirements.lock").touch()
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setattr(installer, "CPU_INDEX", publish_wheel(tmp_path / "cpu", "torch", "2.9+cpu"))
    monkeypatch.setattr(installer, "ROOT", project)
    monkeypatch.setattr(installer, "LOCK", project / "requirements.lock")
    created = Environment(project / ".venv", sys.version_info[:2])
    created.create()
    return created


@pytest.fixture
def index(environment, tmp_path, monkeypatch):
    """The directory that pip is configured to use as its index."""
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "index").as_uri())
    return tmp_path / "index"


def get_version(environment, name):
    command = [environment.python, "-c", f"import {name}"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@linux_only
def test_linux_gets_the_cpu_build(environment):
    environment.install([], ["pyro"])
    assert get_version(environment, "torch") == "2.9+cpu"


@pytest.mark.release
def test_pips_environment_variable_overrides_its_file_and_the_cpu_index(
    environment, index, tmp_path, monkeypatch
):
    other_index = publish_wheel(tmp_path / "other", "torch", "2.7")
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {other_index}\nextra-index-url =")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    publish_wheel(index, "torch", "2.8")
    environment.install([], ["pyro"])
    assert get_version(environment, "torch") == "2.8"


@pytest.mark.release
def test_a_new_lock_updates_indirect_dependencies(environment, index):
    publish_wheel(index, "small", "1.0", ["Requires-Dist: inner"])
    for version in ("1.0", "2.0", "3.0"):
        publish_wheel(index, "inner", version)
    for version in ("2.0", "1.0"):
        installer.LOCK.write_text(f"inner=={version}\nunneeded==1.0\n")
        environment.install(["lab"])
        assert get_version(environment, "inner") == version


@pytest.mark.release
def test_a_newer_python_gets_unlocked_versions_and_a_notice(environment, index, capfd):
    publish_wheel(index, "small", "2.0")
    installer.LOCK.write_text("small==1.0\n")
    Environment(environment.directory, python_version=(3, 0)).install(["lab"])
    assert get_version(environment, "small") == "2.0" and "untested" in capfd.readouterr().out


def test_an_environment_is_replaced_only_if_its_python_is_too_old(environment):
    environment.record_path.write_text("{}")
    environment.create()
    assert environment.record_path.exists()
    Environment(environment.directory, python_version=(3, 99)).create()
    assert environment.python.exists() and not environment.record_path.exists()


@pytest.mark.release
def test_an_extra_that_fails_to_import_is_reported(environment, index, capfd):
    publish_wheel(index, "torch", "2.8", ["Requires-Dist: pyro"])
    publish_wheel(index, "pyro", "1.9", code="raise AttributeError('no script')")
    environment.install([], ["pyro"])
    assert "Pyro can't be used here: AttributeError: no script" in capfd.readouterr().out


def test_without_a_build_of_torch_the_rest_installs_once(environment, index, capfd):
    for directory in ("chapters", "exercises"):
        shutil.copytree(ROOT / directory, installer.ROOT / directory)
    publish_wheel(index, "small", "1.0")
    for attempt in range(2):
        environment.install(["lab"], ["pyro"])
        output = capfd.readouterr().out
        assert ("Installing lab, pyro" in output) == (attempt == 0)
        assert "won't run: chapter 5, chapter 6, exercise 5" in output
        assert "skip a few cells: chapter 3, chapter 10, exercise 7" in output
    assert get_version(environment, "small") == "1.0"


def test_the_library_is_found_without_a_pth_file(environment, monkeypatch):
    """In iCloud Drive, macOS hides that file, and Python then skips it."""
    monkeypatch.setattr(installer, "ROOT", ROOT)
    environment.link_library()
    assert not list(environment.directory.rglob("*evidencelab*.pth"))
    code = "from evidencelab import needs; print(needs.__file__)"
    path = subprocess.check_output([environment.python, "-I", "-c", code], text=True)
    assert path.strip() == str(ROOT / "lib" / "evidencelab" / "needs.py")


@linux_only
def test_binder_installs_the_cpu_build_and_then_the_library(tmp_path):
    log = f"open({str(tmp_path / 'log')!r}, 'a')"
    (tmp_path / "pip.py").write_text(f"import json, sys; print(json.dumps(sys.argv), file={log})")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PYTHONPATH": str(tmp_path), "PATH": path}
    subprocess.run(["bash", "binder/postBuild"], cwd=ROOT, env=env, check=True)
    first, second = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert {"torch", "--no-deps", f"--index-url={installer.CPU_INDEX}"} <= set(first)
    assert {".[pyro,preliz,arviz]", "--constraint=requirements.lock"} <= set(second)


@pytest.mark.skipif(os.name == "nt", reason="this stands in for Windows, with a longer limit")
def test_a_path_that_is_too_long_is_refused_before_installing(tmp_path):
    directory, limit = tmp_path, os.pathconf(tmp_path, "PC_PATH_MAX")
    while len(str(directory)) < limit - installer.MAX_INSTALLED_PATH_LENGTH:
        directory /= "x" * 50
    shutil.copytree(ROOT / "tools", directory / "tools")
    shutil.copy(ROOT / "run.py", directory)
    (directory / "lib/evidencelab").mkdir(parents=True)
    shutil.copy(ROOT / "lib/evidencelab/needs.py", directory / "lib/evidencelab")
    done = subprocess.run([sys.executable, "run.py", "lab"], cwd=directory, capture_output=True)
    assert done.returncode == 1 and b"short path" in done.stderr and not done.stdout


@pytest.mark.parametrize(("depth", "is_refused"), [(0, False), (1, True)])
def test_the_path_check_accepts_windows_downloads_directory(depth, is_refused):
    class WindowsPath(PureWindowsPath):
        """A file system with Windows's default limit."""

        def touch(self):
            if len(str(self)) >= 260:
                raise OSError(206, "The filename or extension is too long")

        mkdir = unlink = lambda self, **_: None

    unpacked = r"C:\Users\firstname.lastname\Downloads\weighing-evidence\weighing-evidence"
    directory = WindowsPath(unpacked, *["x" * 40] * depth, ".venv")
    with pytest.raises(SystemExit, match="short path") if is_refused else nullcontext():
        installer.require_long_paths(directory)


def test_an_older_python_is_told_what_to_install(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 14, 8))
    with pytest.raises(SystemExit, match=r"Install Python 3\.15 from"):
        run.main("lab")


def test_the_installer_imports_with_no_packages_installed():
    code = "import tools.environment"
    assert subprocess.call([sys.executable, "-E", "-S", "-c", code], cwd=ROOT) == 0
