"""The Download button, on a file: URL and over HTTP with each MIME type for notebooks."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers.sweeps import sweep
from tools import paths
from tools.notebooks import colab, ipynb
from tools.site import page_downloads

DOWNLOAD_NAMES = {
    "chapters/01_bioassay": "01_chapter_bioassay.ipynb",
    "exercises/01_bioassay": "01_exercise_bioassay.ipynb",
    "solutions/01_bioassay": "01_solution_bioassay.ipynb",
    "chapters/glossary": "glossary.md",
}


@pytest.fixture(params=sweep(["file", "application/x-ipynb+json", "application/octet-stream"]))
def base_url(request, site):
    if request.param == "file":
        yield site.as_uri()
        return
    attributes = {"extensions_map": {".ipynb": request.param}}
    handler = type("Handler", (SimpleHTTPRequestHandler,), attributes)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("source", "name"), sweep(list(DOWNLOAD_NAMES.items())))
def test_download_has_workspace_name_and_source_content(browser, site, base_url, source, name):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{base_url}/{source}.html")
        page.get_by_label("Download this page").click()
        with page.expect_download() as download:
            page.locator("a.btn-download-source-button").click()
        saved, (original,) = download.value.path(), site.glob(f"_sources/{source}*[bd]")
        assert download.value.suggested_filename == name
        assert saved.read_bytes() == original.read_bytes()
        assert name.endswith(".md") or colab.INSTALL_HEADER in ipynb.read(saved).cells[1].source
        assert context.pages == [page]


def test_downloads_have_no_relative_links(site):
    notebooks = paths.list_notebooks(*paths.PAGE_DIRECTORIES)
    assert notebooks
    for notebook in notebooks:
        path = site / "_sources" / notebook.relative_to(paths.ROOT)
        prose = (cell.source for cell in ipynb.read(path).cells if cell.cell_type == "markdown")
        assert not re.findall(r"\]\((?!https?:|#).*?\)", "\n".join(prose)), path


@pytest.mark.parametrize("base_url", ["https://example.org/book", "https://example.org/book/"])
def test_links_become_absolute_with_base_url(base_url):
    text = "[Set-up](../chapters/setup.md#in-colab), [two](02_b.ipynb), [here](#top), f[i](x)"
    assert page_downloads.rewrite_links(text, "exercises/01_a.ipynb", base_url) == (
        "[Set-up](https://example.org/book/chapters/setup.html#in-colab), "
        "[two](https://example.org/book/exercises/02_b.html), [here](#top), f[i](x)"
    )
