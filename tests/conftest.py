import importlib.util
import os
import shutil
import subprocess
import sys

import matplotlib
import pytest
from hypothesis import settings

from evidencelab import bioassay
from tests.helpers.browser import open_phone_page
from tools.paths import ROOT

matplotlib.use("agg")
settings.register_profile(
    "project", derandomize=True, database=None, deadline=None, max_examples=25
)
settings.load_profile("project")


@pytest.fixture
def read_csv(tmp_path):
    """Save some text as a table, and read it."""

    def read_text_table(text, encoding="utf-8", reader=bioassay.read_table, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return reader(path, **options)

    return read_text_table


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, to change freely."""
    ignored = shutil.ignore_patterns(".*", "_build", "build", "work", "__pycache__", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "book", ignore=ignored)


@pytest.fixture
def run_module(checkout):
    """Run `python -m ...` in `checkout`, with its library on `PYTHONPATH`."""

    def run(*arguments):
        env = os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "lib")])}
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def skip_or_fail():
    """Return `pytest.fail` if `REQUIRE_BROWSER` is set, else `pytest.skip`."""
    return pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip


@pytest.fixture(scope="module")
def browser(skip_or_fail):
    if not importlib.util.find_spec("playwright"):
        skip_or_fail("browser tests need Playwright")
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser"]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        skip_or_fail("browser tests need chromium on PATH, or CHROMIUM set to a browser's path")
    offline_flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=[*offline_flags, "--disable-gpu"]
        )


@pytest.fixture(scope="module")
def site(skip_or_fail):
    if not (ROOT / "_build" / "html" / "index.html").exists():
        skip_or_fail("tests of the site need it built: python run.py book")
    return ROOT / "_build" / "html"


@pytest.fixture
def page(browser, site):
    with open_phone_page(browser) as page:
        yield page
