"""Reading, running and saving the book's notebooks."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
lazy from nbclient import NotebookClient

from ..files import write_atomically

WORKER_COUNT = 2


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def write(notebook: NotebookNode, path: Path) -> None:
    write_atomically(path, nbformat.writes(notebook) + "\n")


def get_output_text(cell: NotebookNode) -> str:
    """Return the cell's printed text, with the names of any exceptions."""
    return "".join(
        output.get("text", output.get("ename", "")) for output in cell.get("outputs", [])
    )


def clear_outputs(notebook: NotebookNode) -> NotebookNode:
    """Remove the outputs in place, and return `notebook`."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return notebook


@contextmanager
def create_client(
    notebook: NotebookNode,
    working_directory: Path | None = None,
    timeout: int = 300,
    **options: Any,
) -> Iterator[NotebookClient]:
    """Yield a client with a fresh kernel. `working_directory` defaults to an empty one."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_directory:
        yield NotebookClient(
            notebook,
            kernel_name="python3",
            resources={"metadata": {"path": str(working_directory or empty_directory)}},
            record_timing=False,
            coalesce_streams=True,
            store_widget_state=False,
            extra_arguments=["--HistoryManager.enabled=False", "--log-level=ERROR"],
            timeout=timeout,
            **options,
        )


def execute(notebook: NotebookNode, working_directory: Path | None = None) -> None:
    """Run a notebook, replacing its outputs."""
    with create_client(clear_outputs(notebook), working_directory) as client:
        client.execute()


def rerun(source: Path, target: Path) -> None:
    """Execute `source` in its own directory, and save the result to `target`."""
    start, notebook = time.perf_counter(), read(source)
    execute(notebook, source.parent)
    write(notebook, target)
    print(f"{time.perf_counter() - start:4.0f} s  {source.parent.name}/{source.name}", flush=True)
