"""Run the book's notebooks again, and store their outputs for nbval to compare."""

import argparse
import base64
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .. import paths
from . import colab, exercises, ipynb


def refresh_notebook(path: Path) -> None:
    ipynb.write(colab.sync_install_lines(path), path)
    ipynb.rerun(path, path)
    if path.parent.name == "solutions":
        exercises.regenerate_exercise(path)
    for cell in ipynb.read(path).cells:  # figures that the README and the front page show
        for tag in cell.metadata.get("tags", []):
            if tag.startswith("export-"):
                image_path = paths.ROOT / "_static" / f"{tag.removeprefix('export-')}.png"
                image_path.write_bytes(base64.b64decode(cell.outputs[-1].data["image/png"]))


def main() -> None:
    parser = argparse.ArgumentParser("python run.py refresh", description=__doc__)
    parser.add_argument(
        "paths", nargs="*", type=paths.expand_pattern, help="default: every notebook"
    )
    book_notebooks = paths.list_notebooks("chapters", "solutions")
    requested = [
        path.resolve() for matches in parser.parse_args().paths for path in matches
    ] or book_notebooks
    if unknown_paths := [str(path) for path in requested if path not in book_notebooks]:
        parser.error(f"not a chapter or a solution in _toc.yml: {', '.join(unknown_paths)}")
    with ProcessPoolExecutor(ipynb.WORKER_COUNT) as pool:
        list(pool.map(refresh_notebook, requested))


if __name__ == "__main__":
    main()
