"""The Colab install lines, run against stubs of google.colab and pip."""

import importlib.util
import io
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from IPython.core.inputtransformer2 import TransformerManager

import evidencelab
from tools import paths
from tools.notebooks import colab, ipynb

NO_URL, URL = ({"url": url, "branch": "main"} for url in ("", "https://github.com/OWNER/BOOK"))


def run_install_lines(chapter, repository):
    """Run the install lines of a chapter's first code cell, and return their pip commands."""
    original = paths.list_notebooks("chapters")[chapter - 1]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "with_install_lines.ipynb"
        ipynb.write(colab.add_install_lines(original, NO_URL), path)
        source = colab.add_install_lines(path, repository).cells[1].source
    original_source = colab.remove_install_lines(ipynb.read(original)).cells[1].source
    assert (
        source.count(colab.INSTALL_HEADER) == 1
        and source.endswith(original_source)
        and "import" in original_source
    )
    calls, namespace = [], {}

    def run_line_magic(name, line):
        calls.append(f"{name} {line.format(**namespace)}")

    namespace["get_ipython"] = lambda: SimpleNamespace(run_line_magic=run_line_magic)
    exec(TransformerManager().transform_cell(source.removesuffix(original_source)), namespace)
    return calls


def make_zip(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, "")
    return content.getvalue()


WHEEL = make_zip("evidencelab-9.1.0.dist-info/WHEEL")


@pytest.fixture
def colab_uploads(monkeypatch, tmp_path):
    """Stub google.colab. Return the stack of uploads, from which each upload is popped."""
    uploads = [{"as the browser renamed it (1).whl": WHEEL}]
    files = SimpleNamespace(upload=uploads.pop)
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(files=files))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.chdir(tmp_path)
    return uploads


def test_install_lines_do_nothing_outside_colab(capsys):
    assert (
        run_install_lines(5, NO_URL) == run_install_lines(5, URL) == []
        and not capsys.readouterr().out
    )


@pytest.mark.parametrize(("chapter", "extras"), [(1, ""), (2, ""), (3, "[pyro]"), (5, "[pyro]")])
def test_repository_install_includes_required_extras(colab_uploads, tmp_path, chapter, extras):
    assert run_install_lines(chapter, URL) == [
        f'pip install -q "evidencelab{extras} @ git+{URL["url"]}@main"'
    ]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "wrong_upload",
    [
        {},
        {"a.ipynb": b"{}"},
        {"course.zip": make_zip("weighing-evidence/lib/evidencelab/needs.py")},
    ],
)
def test_wheel_install_rejects_other_uploads(colab_uploads, tmp_path, wrong_upload):
    colab_uploads.append(wrong_upload)
    with pytest.raises(ValueError, match="Run this cell again"):
        run_install_lines(5, NO_URL)
    assert not list(tmp_path.iterdir())
    assert run_install_lines(5, NO_URL) == [
        'pip install -q "evidencelab-9.1.0-py3-none-any.whl[pyro]"'
    ]
    assert (tmp_path / "evidencelab-9.1.0-py3-none-any.whl").read_bytes() == WHEEL


def test_setup_page_links_to_current_wheel():
    setup = (paths.ROOT / "chapters/setup.md").read_text()
    assert f"evidencelab-{evidencelab.__version__}-py3-none-any.whl" in setup


def test_install_lines_match_repository_url():
    for path in paths.list_notebooks("chapters", "solutions"):
        expected, actual = (
            nb.cells[1].source for nb in (colab.sync_install_lines(path), ipynb.read(path))
        )
        assert expected == actual, "run: python run.py refresh"
