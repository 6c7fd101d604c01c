"""A Sphinx extension that writes the course's zip and the library's wheel to downloads/."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sphinx.application import Sphinx

from .. import manifest
from ..paths import ROOT, list_pages, load_yaml

ARCHIVE_NAME = "weighing-evidence"
INSTALL_FILES = ["requirements.txt", "requirements.lock", "pyproject.toml", ".python-version"]
CODE_PATHS = ["run.py", *INSTALL_FILES, "CHANGELOG.md", "lib", "tools"]
IGNORED_FILES = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")


def stage_course(source_directory: Path, course_directory: Path) -> None:
    """Copy the code and the pages to `course_directory`, and write the pages' manifest.

    The pages come from `source_directory`, so the zip has only those that the site has.
    """
    pages = list(list_pages(load_yaml("_toc.yml", source_directory)))
    roots = dict.fromkeys(CODE_PATHS, ROOT) | dict.fromkeys(["_toc.yml", *pages], source_directory)
    for name, root in roots.items():
        source, target = root / name, course_directory / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=IGNORED_FILES)
        else:
            shutil.copyfile(source, target)
    manifest.write_manifest(course_directory, pages)


def build_wheel(project_directory: Path, output_directory: Path) -> None:
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.check_call(
        [sys.executable, "-m", "pip", "wheel", *options, "-w", output_directory, project_directory]
    )


def _write_course_archive(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    output_directory = Path(app.outdir) / "downloads"
    with tempfile.TemporaryDirectory() as staging_directory:
        course_directory = Path(staging_directory) / ARCHIVE_NAME
        stage_course(Path(app.srcdir), course_directory)
        archive_stem = str(output_directory / ARCHIVE_NAME)
        shutil.make_archive(archive_stem, "zip", staging_directory, ARCHIVE_NAME)
        build_wheel(course_directory, output_directory)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", _write_course_archive)
    return {"parallel_read_safe": True}
