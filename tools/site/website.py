"""Execute every notebook, and build the website in _build/html with warnings as errors.

The site is built from a temporary copy, with blank exercises regenerated from the solutions. So
nothing in the checkout is changed, and nobody's filled-in exercise is published.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from .. import paths
from ..notebooks import exercises, ipynb
from ..paths import ROOT

SOLUTION_LINK = re.compile(r" · \[Solution\]\([^)]*\)")
WORKED_ANSWERS = re.compile(r"The worked answers are in the \[solution\]\([^)]*\)\.")
SOLUTIONS_ONLY_BLOCK = re.compile(
    r"^<!-- with solutions -->\n.*?^<!-- end -->\n+", re.DOTALL | re.MULTILINE
)


def make_build_config(config: dict[str, Any], solutions: bool) -> dict[str, Any]:
    """Adapt `config` for the temporary copy. A repository URL enables the launch buttons."""
    config["execute"]["execute_notebooks"] = "off"
    config["sphinx"]["local_extensions"] = {"tools.site.course_archive": str(ROOT)}
    if not solutions:  # some of the library's functions would pass a step unchanged
        config["sphinx"]["config"]["extensions"].remove("sphinx.ext.viewcode")
    if config["repository"]["url"]:
        config["html"] |= {"use_repository_button": True, "use_issues_button": True}
        config["sphinx"]["config"]["html_theme_options"]["use_source_button"] = True
        config["launch_buttons"]["binderhub_url"] = "https://mybinder.org"
        config["launch_buttons"]["colab_url"] = "https://colab.research.google.com"
    return config


def remove_solution_pages(toc_node: Any) -> Any:
    """Return a node of _toc.yml without its solution pages."""
    if isinstance(toc_node, list):
        kept = [child for child in toc_node if not child.get("file", "").startswith("solutions/")]
        return [remove_solution_pages(child) for child in kept]
    if isinstance(toc_node, dict):
        return {key: remove_solution_pages(value) for key, value in toc_node.items()}
    return toc_node


def remove_solution_references(text: str) -> str:
    """Remove the links to solutions, and the blocks marked "with solutions"."""
    text = WORKED_ANSWERS.sub("Your instructor has the worked answers.", text)
    text = SOLUTIONS_ONLY_BLOCK.sub("", SOLUTION_LINK.sub("", text))
    if "<!-- with solutions -->" in text:
        raise ValueError("Put <!-- with solutions --> and <!-- end --> on lines of their own.")
    return text


def stage_page(page: str, source_directory: Path, execute: bool) -> None:
    """Write `page` to `source_directory`, executing it first if `execute` is set."""
    target, solution = source_directory / page, ROOT / "solutions" / Path(page).name
    target.parent.mkdir(exist_ok=True)
    if page.startswith("exercises/"):
        notebook = (exercises.generate_exercise if execute else exercises.make_blank)(solution)
        ipynb.write(exercises.add_fingerprint(notebook), target)
    elif page.endswith(".ipynb") and execute:
        ipynb.rerun(ROOT / page, target)
    else:
        shutil.copyfile(ROOT / page, target)


def build(
    output_directory: Path, solutions: bool = True, execute: bool = True, url: str = ""
) -> Path:
    """Build the site in `output_directory`/_build, and return the path of index.html.

    `url` overrides the repository URL in _config.yml.
    """
    toc, config = paths.load_yaml("_toc.yml"), paths.load_yaml("_config.yml")
    config["repository"]["url"] = url or config["repository"]["url"]
    toc = toc if solutions else remove_solution_pages(toc)
    pages = list(paths.list_pages(toc))
    with tempfile.TemporaryDirectory() as temporary_directory:
        source_directory = Path(temporary_directory)
        with ProcessPoolExecutor(ipynb.WORKER_COUNT) as pool:
            list(
                pool.map(
                    partial(stage_page, source_directory=source_directory, execute=execute), pages
                )
            )
        if not solutions:
            for path in (source_directory / page for page in pages):
                text = remove_solution_references(path.read_text())
                path.write_text(text)
        for included in ("_static", "lib/evidencelab/data", "lib/evidencelab/tables"):
            shutil.copytree(ROOT / included, source_directory / included)
        shutil.copy(ROOT / "run.py", source_directory)  # Set-up quotes its list of commands
        for name, content in (
            ("_toc.yml", toc),
            ("_config.yml", make_build_config(config, solutions)),
        ):
            (source_directory / name).write_text(yaml.safe_dump(content))
        if (output_directory / "_build").exists():
            shutil.rmtree(output_directory / "_build")  # or pages of an earlier build would remain
        command = [
            "build",
            str(source_directory),
            "--path-output",
            str(output_directory),
            "-W",
            "--keep-going",
            "-q",
        ]
        jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        process = subprocess.run([*jupyter_book, *command], capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stdout + process.stderr)
    return output_directory / "_build" / "html" / "index.html"


def main() -> None:
    parser = argparse.ArgumentParser("python run.py book", description=__doc__)
    parser.add_argument("--no-solutions", action="store_true", help="leave the solutions out")
    front_page = build(ROOT, solutions=not parser.parse_args().no_solutions)
    print(f"\nThe book is built. Open it at {front_page.as_uri()}")


if __name__ == "__main__":
    main()
