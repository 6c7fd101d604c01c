"""The paths of the book's pages, and of the commands' inputs and outputs."""

import argparse
import glob
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any

lazy import yaml  # the installer imports this module before anything is installed

ROOT = Path(__file__).resolve().parent.parent
PAGE_DIRECTORIES = ("chapters", "exercises", "solutions")


def load_yaml(name: str, directory: Path = ROOT) -> Any:
    """Parse the file `name`, which is _toc.yml or _config.yml."""
    return yaml.safe_load((directory / name).read_text())


def list_pages(toc_node: Any) -> Iterator[str]:
    """Yield the path of every page under a node of _toc.yml."""
    if isinstance(toc_node, dict):
        yield from (toc_node[key] for key in ("root", "file") if key in toc_node)
        toc_node = list(toc_node.values())
    if isinstance(toc_node, list):
        for child in toc_node:
            yield from list_pages(child)


def list_notebooks(*directories: str) -> list[Path]:
    """Return the notebooks in `directories` that _toc.yml lists. Any others are a reader's."""
    paths = (ROOT / page for page in list_pages(load_yaml("_toc.yml")) if page.endswith(".ipynb"))
    return [path for path in paths if path.parent.name in directories]


def get_workspace_name(page: str) -> str:
    """Return the path of a page's copy, relative to work/.

    A notebook's name includes its kind, as in 01_exercise_bioassay.ipynb, so that a chapter and
    its exercise have distinct tab titles in JupyterLab.
    """
    path = PurePosixPath(page)
    if path.suffix == ".md":
        return f"reference/{path.name}"
    number, _, title = path.name.partition("_")
    return f"{number}_{path.parent.name.removesuffix('s')}_{title}"


def expand_pattern(pattern: str) -> list[Path]:
    """Return the paths that match `pattern`. Windows shells pass *.ipynb on unexpanded."""
    if paths := [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern)):
        return [Path(path) for path in paths]
    raise argparse.ArgumentTypeError(f"there is no {pattern}")


def find_unused_path(path: Path) -> Path:
    """Return the first of `path`, "stem (2)", "stem (3)", ... that does not exist."""
    numbered_paths = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(candidate for candidate in chain([path], numbered_paths) if not candidate.exists())
