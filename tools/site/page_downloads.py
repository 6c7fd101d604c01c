"""A Sphinx extension that prepares each page's source for its Download button."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from sphinx.application import Sphinx

from .. import paths
from ..files import write_atomically
from ..notebooks import colab, ipynb
from ..paths import get_workspace_name, list_pages

RELATIVE_LINK = re.compile(
    r"\[(?P<text>[^][]+)\]\((?P<page>[\w./-]+)\.(?:ipynb|md)(?P<fragment>#.*?)?\)"
)


def rewrite_links(text: str, page: str, base_url: str) -> str:
    """Make relative Markdown links absolute, or plain text if `base_url` is empty."""

    def rewrite_link(link: re.Match) -> str:
        if not base_url:
            return link["text"]
        href = f"{link['page']}.html{link['fragment'] or ''}"
        target = urljoin(f"{base_url.rstrip('/')}/{page}", href)
        return f"[{link['text']}]({target})"

    return RELATIVE_LINK.sub(rewrite_link, text)


def prepare_sources(source_directory: Path, output_directory: Path, base_url: str) -> None:
    """Make each page self-contained, and write the script from which download.js reads it."""
    repository = paths.load_yaml("_config.yml", source_directory)["repository"]
    for page in list_pages(paths.load_yaml("_toc.yml", source_directory)):
        path = output_directory / page
        if path.suffix == ".ipynb":
            notebook = colab.add_install_lines(path, repository)
            for cell in notebook.cells:
                if cell.cell_type == "markdown":
                    cell.source = rewrite_links(cell.source, page, base_url)
            ipynb.write(notebook, path)
        else:
            write_atomically(path, rewrite_links(path.read_text(), page, base_url))
        script = f"saveSource({json.dumps(path.read_text(encoding='utf-8'))});"
        path.with_name(f"{path.name}.js").write_text(script)


def _prepare_downloads(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        prepare_sources(Path(app.srcdir), Path(app.outdir) / "_sources", app.config.html_baseurl)


def _add_download_name(
    app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any
) -> None:
    if source_name := context.get("sourcename"):
        file_name = Path(get_workspace_name(source_name)).name
        context["metatags"] += f'<meta name="download" content="{file_name}">'


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", _add_download_name)
    app.connect("build-finished", _prepare_downloads)
    return {"parallel_read_safe": True}
