"""Open the student's own copies of the notebooks in JupyterLab, at a start page."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from jupyterlab.labapp import LabApp

from .. import paths
from . import workspace

START_PAGE = "00_start.md"
# A notebook's first heading. Matched against the raw JSON, which a merge conflict
# may have made invalid.
TITLE = re.compile(r'"# ((?:[^"\\]|\\[^n])*)')
WELCOME = """\
# Weighing Evidence

These notebooks are your own copies, and an update never replaces one that you have edited. Put
your own data files in this folder too.

Shift+Enter runs a cell. In every notebook, run the first cell before any other.
"""


def render_start_page(notices: Sequence[str]) -> str:
    """Return the start page's Markdown: WELCOME, `notices` and links to the notebooks."""
    lines = [WELCOME, *(f"> {notice}\n" for notice in notices), "| Read | Practise |", "|---|---|"]
    for chapter in paths.list_notebooks("chapters"):
        heading = TITLE.search(chapter.read_text(errors="replace"))
        title = json.loads(f'"{heading[1]}"') if heading else chapter.stem
        chapter_copy = paths.get_workspace_name(f"chapters/{chapter.name}")
        exercise_copy = paths.get_workspace_name(f"exercises/{chapter.name}")
        number = int(chapter.name[:2])
        lines.append(f"| [{title}]({chapter_copy}) | [Exercise {number}]({exercise_copy}) |")
    lines.append("\n[Help with exercises, updates and errors](reference/setup.md)\n")
    return "\n".join(lines)


def main() -> None:
    student_workspace = workspace.Workspace()
    notices = student_workspace.update()
    student_workspace.write_unless_modified(START_PAGE, render_start_page(notices))
    print(*notices, f"Your notebooks are in {workspace.WORK_DIRECTORY}", sep="\n", flush=True)
    options = [
        f"--ServerApp.root_dir={workspace.WORK_DIRECTORY}",
        f"--LabApp.default_url=/lab/tree/{START_PAGE}",
        # These settings open Markdown files in the preview instead of the editor.
        f"--LabApp.app_settings_dir={Path(__file__).with_name('settings')}",
    ]
    LabApp.launch_instance([*options, *sys.argv[1:]])


if __name__ == "__main__":
    main()
