"""Slow tests of publishing and installing. .ci/run runs them with `-m release`."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from tests.helpers.browser import expect
from tools import environment, paths
from tools.notebooks import ipynb
from tools.site import website

pytestmark = pytest.mark.release

PAGE_SUFFIXES = (".ipynb", ".md")
SOLUTION_HINTS = (
    rb"answer key|right formula|pass a step|hold the solutions|checks/[`< ]"
    rb"|\b(?:worked_)?answers\.py"
)
COLAB_PACKAGES = ["numpy==2.4.*", "scipy==1.16.*", "matplotlib==3.10.*", "nbclient", "ipykernel"]
EXECUTE_NOTEBOOKS = """
import pathlib, sys, tempfile, evidencelab, nbclient, nbformat
assert pathlib.Path(evidencelab.__file__).is_relative_to(sys.prefix)
for path in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as empty:
        notebook = nbformat.read(path, 4)
        nbclient.execute(notebook, cwd=empty, timeout=300)
        print("ran", path)
"""


def read_all_files(directory):
    """Concatenate every file, without the `<wbr>` tags that could split a phrase."""
    files = (path.read_bytes() for path in directory.rglob("*") if path.is_file())
    return b"\n".join(files).replace(b"<wbr>", b"")


def extract_solution_snippets(solution):
    """Yield a phrase of each written answer, and each line of code that no public page has."""
    public = [*paths.list_notebooks("chapters", "exercises"), paths.ROOT / "chapters/library.md"]
    public_text = "".join(path.read_text() for path in public)
    for cell in ipynb.read(solution).cells:
        if {"answer", "worked"} & set(cell.metadata.get("tags", [])):
            yield max(re.findall(r"[A-Za-z0-9,. ]+", cell.source), key=len).encode()
        elif cell.cell_type == "code":
            lines = (line.strip() for line in cell.source.splitlines())
            candidates = (
                line for line in lines if len(line) > 30 and json.dumps(line) == f'"{line}"'
            )
            yield from (line.encode() for line in candidates if line not in public_text)


def test_no_solutions_build_leaks_no_solution(tmp_path, site):
    stale = tmp_path / "_build" / "html" / "solutions"
    stale.mkdir(parents=True)
    (stale / "left_over.html").write_text("from an earlier build")
    built_site = website.build(tmp_path, solutions=False, execute=False).parent
    assert not [
        path for path in built_site.rglob("*") if "solutions" in path.relative_to(built_site).parts
    ]
    full, stripped = read_all_files(site), read_all_files(built_site)
    assert b"../solutions/" not in stripped
    assert not (built_site / "_modules").exists()
    reference = (built_site / "chapters/library.html").read_text().replace("<wbr>", "")
    assert "verdicts.py" in reference and "_modules/" not in reference
    with zipfile.ZipFile(built_site / "downloads" / "weighing-evidence.zip") as archive:
        assert not [name for name in archive.namelist() if re.search("solutions/|tests/", name)]
        stripped += b"".join(
            archive.read(n) for n in archive.namelist() if n.endswith(PAGE_SUFFIXES)
        )
    assert not re.findall(SOLUTION_HINTS, stripped)
    for exercise in built_site.glob("exercises/*.html"):
        assert "Your instructor has the worked answers" in exercise.read_text()
    for path in paths.list_notebooks("solutions"):
        assert len(snippets := list(extract_solution_snippets(path))) >= 2
        for snippet in snippets:
            assert snippet in full and snippet not in stripped, snippet


def test_buttons_follow_the_repository_url(tmp_path, site):
    page, source = "chapters/01_bioassay.html", "_sources/chapters/01_bioassay.ipynb"
    built_site = website.build(tmp_path, execute=False, url="https://github.com/OWNER/BOOK").parent
    html = (built_site / page).read_text()
    assert "mybinder.org/v2/gh/OWNER/BOOK/main?urlpath=lab/tree/chapters/01_bioassay.ipynb" in html
    assert "colab.research.google.com/github/OWNER/BOOK/blob/main/chapters/01_bioassay" in html
    assert "git+https://github.com/OWNER/BOOK@main" in (built_site / source).read_text()
    assert "github.com/OWNER/BOOK/blob/main/chapters/01_bioassay.ipynb" in html
    if not paths.load_yaml("_config.yml")["repository"]["url"]:
        assert not re.search("mybinder|github.com", (site / page).read_text())


def run_command(*command, cwd=None):
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout


def test_downloaded_notebooks_run_on_python_313_with_the_wheel(tmp_path, site):
    """Colab's route, at Colab's versions; then Binder's, with the extras at the lock's versions."""
    downloads = sorted((site / "_sources").rglob("*.ipynb"))
    assert len(downloads) == len(paths.list_notebooks("chapters", "exercises", "solutions"))
    (wheel,) = site.glob("downloads/*.whl")
    run_command(os.environ.get("WHEEL_PYTHON", "python3.13"), "-m", "venv", tmp_path / "env")
    python = next((tmp_path / "env").glob("[bS]*/python*"))
    assert run_command(python, "--version").startswith("Python 3.13.")
    run_command(python, "-m", "pip", "install", "--no-compile", *COLAB_PACKAGES)
    before = set(run_command(python, "-m", "pip", "freeze").splitlines())
    run_command(python, "-m", "pip", "install", wheel)
    after = run_command(python, "-m", "pip", "freeze")
    assert before <= set(after.splitlines()) and not re.search("torch|pyro", after)

    with_pyro = [path for path in downloads if b"needs.require" in path.read_bytes()]
    others = [path for path in downloads if path not in with_pyro]
    assert {path.name[:2] for path in others} >= {"01", "02", "03", "04"}
    assert run_command(python, "-I", "-c", EXECUTE_NOTEBOOKS, *others).count("ran") == len(others)
    failed_process = subprocess.run(
        [python, "-I", "-c", EXECUTE_NOTEBOOKS, with_pyro[0]], capture_output=True
    )
    assert b'%pip install "evidencelab[pyro]"' in failed_process.stderr

    locked = f"--constraint={environment.LOCK}"
    run_command(
        python, "-m", "pip", "install", "--no-compile", locked, f"{wheel}[pyro,preliz,arviz]"
    )
    with_extras = [path for path in downloads if b"needs." in path.read_bytes()]
    assert run_command(python, "-I", "-c", EXECUTE_NOTEBOOKS, *with_extras).count("ran") == len(
        with_extras
    )


def test_plain_jupyter_book_executes_the_notebooks(checkout, run_module):
    toc = "format: jb-book\nroot: chapters/01_bioassay.ipynb\n"
    (checkout / "_toc.yml").write_text(toc)
    path = checkout / "chapters" / "01_bioassay.ipynb"
    notebook = ipynb.read(path)
    notebook.cells[1].source += "\nraise KeyError('executed')"
    ipynb.write(notebook, path)
    build = [Path(sys.executable).with_name("jupyter-book"), "build", "."]
    process = subprocess.run(build, cwd=checkout, capture_output=True, text=True)
    assert process.returncode and "KeyError" in process.stdout + process.stderr


@contextmanager
def run_lab(directory, log):
    """Run `python run.py lab` on a pseudo-terminal. Yield its URL, then send SIGINT."""
    import pty

    controller_fd, terminal_fd = pty.openpty()
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--ServerApp.port_retries=500"]
    options += ["--LabApp.extension_manager=readonly"]
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "run.py", "lab", *options],
            cwd=directory,
            stdin=terminal_fd,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def wait_for_log(pattern, timeout_seconds):
        for _ in range(10 * timeout_seconds):
            if (match := re.search(pattern, log.read_text())) or server.poll() is not None:
                break
            time.sleep(0.1)
        assert match, log.read_text()[-3000:]
        return match[0]

    try:
        yield wait_for_log(r"http://127\S+/lab\S*\?token=\w+", 900)
        os.killpg(server.pid, signal.SIGINT)  # as Ctrl+C does
        wait_for_log("Shut down this Jupyter server", 20)
        time.sleep(1)
        assert server.poll() is None
        os.write(controller_fd, b"y\n")
        assert server.wait(30) == 0
        assert "KeyboardInterrupt" not in log.read_text()
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)


def test_lab_workflow_from_course_zip(browser, site, tmp_path, monkeypatch):
    """Unpack, open, follow links, run a slider, save, update and reopen."""
    for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    course, archive = tmp_path / "weighing-evidence", site / "downloads" / "weighing-evidence.zip"
    shutil.unpack_archive(archive, tmp_path)
    page = browser.new_page()
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
    start_page = page.locator(".jp-MarkdownViewer")
    exercise = page.locator(".jp-NotebookPanel", has_text="Exercise 1: From")
    tab = page.locator(".lm-DockPanel .lm-TabBar-tab.lm-mod-current")

    with run_lab(course, tmp_path / "log") as url:
        page.goto(url)
        start_page.get_by_role("link", name="1. The bioassay").click(timeout=90_000)
        page.get_by_text("| Idle").wait_for(timeout=90_000)
        assert "01_chapter" in tab.inner_text()
        page.evaluate(
            "document.querySelectorAll('.jp-WindowedPanel-outer').forEach(p => p.scrollTop = 1e6)"
        )
        page.locator(".jp-Notebook").get_by_role("link", name="Exercise 1").click()
        expect(tab).to_contain_text("01_exercise")
        slider = (
            "import matplotlib.pyplot as plt; from evidencelab.sliders import Slider\n"
            "def draw(k): plt.plot([0, k]); return f'Frame {k}'\n"
            "Slider(draw, [1, 2, 3], start=1, label='k', alt='A line.')"
        )
        exercise.locator("[data-status=idle]").wait_for(timeout=90_000)
        editor = exercise.locator(".jp-CodeCell .cm-content").first
        editor.click()
        editor.fill(slider)
        for _ in range(30):  # JupyterLab ignores an execution request while it is still starting
            if exercise.locator(".slider input").count() == 0:
                editor.click()
                editor.press("Control+Enter")
                page.wait_for_timeout(4000)
        for key, frame in (("ArrowRight", 2), ("ArrowUp", 3), ("ArrowLeft", 2)):
            exercise.locator(".slider input").press(key)
            assert exercise.locator(".slider p:visible").inner_text() == f"Frame {frame}"
        editor.press("Control+s")
        page.get_by_text("Saving completed").wait_for()
    installed = run_command(
        next(course.glob(".venv/[bS]*/python*")), "-m", "pip", "freeze", "--exclude-editable"
    )
    assert "pyro" in installed and not re.search("(?i)sphinx|playwright|ruff|mypy", installed)

    locked = {line.split()[0] for line in environment.LOCK.read_text().splitlines()}
    pins = (re.match(r"(.+)==([^+]+)", line) for line in installed.splitlines())
    versions = {f"{canonicalize_name(pin[1])}=={pin[2]}" for pin in pins if pin}
    assert versions <= locked
    # torch's build for Linux has longer paths than its build for Windows.
    (packages,) = course.glob(".venv/[lL]ib/**/site-packages")
    names = (path.relative_to(packages).as_posix() for path in packages.rglob("*"))
    longest = max((name for name in names if not name.startswith("torch-")), key=len)
    assert len(f"Lib/site-packages/{longest}") <= environment.MAX_INSTALLED_PATH_LENGTH

    shutil.unpack_archive(archive, tmp_path)
    shutil.rmtree(tmp_path / "jupyter")  # so the saved notebook is no longer trusted
    with run_lab(course, tmp_path / "log") as url:
        page.goto(url)
        start_page.get_by_role("link", name="Exercise 1", exact=True).click(timeout=90_000)
        exercise.get_by_text("Frame 1", exact=True).wait_for()
        assert exercise.locator(".jp-OutputArea img:visible").count() == 1
