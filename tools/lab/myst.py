"""Convert MyST directives and roles to plain Markdown."""

import re
import textwrap
from pathlib import Path

from ..paths import ROOT

DIRECTIVE = re.compile(r"^```\{(?P<kind>[\w-]+)\} ?(?P<file>.*)\n(?P<body>(?s:.*?))^```\n", re.M)
OPTION = re.compile(r"^:([\w-]+): ?(.*)\n", re.MULTILINE)
HTML_COMMENT = re.compile(r"^<!--.*-->\n+", re.MULTILINE)
DOWNLOAD_ROLE = re.compile(r"\{download\}`.*? <\.\./(.*?)>`")
DOWNLOAD_LINK = re.compile(r'<a href="\.\./downloads/.*?>(.*?)</a>')


def convert_myst(text: str) -> str:
    """Expand directives, remove comments, and replace download links with plain text."""
    text = DIRECTIVE.sub(_convert_directive, text)
    text = HTML_COMMENT.sub("", text)
    text = DOWNLOAD_ROLE.sub(r"`\1`", text)
    return DOWNLOAD_LINK.sub(r"\1 from the website", text)


def _convert_directive(directive: re.Match) -> str:
    """Return a directive's Markdown. An unknown one, such as a note, keeps its text."""
    kind, body = directive["kind"], directive["body"]
    path = ROOT / "chapters" / directive["file"]
    options = {name: value.strip('"') for name, value in OPTION.findall(body)}
    body = OPTION.sub("", body).strip()
    if kind == "include":
        return path.read_text()
    if kind == "literalinclude":
        return f"```{options.get('language', '')}\n{_read_excerpt(path, options)}\n```\n"
    if kind == "figure":  # the course's zip has no images
        return f"*A figure on the website: {options.get('alt', '')}* {body}\n"
    return f"{directive['file']}\n\n{body}\n"


def _read_excerpt(path: Path, options: dict[str, str]) -> str:
    """Return the lines from the first that contains `start-at` to the next with `end-at`."""
    lines = path.read_text().splitlines()
    start_index = next(
        (i for i, line in enumerate(lines) if options.get("start-at", "") in line), 0
    )
    lines = lines[start_index:]
    end_indices = [
        i for i, line in enumerate(lines) if "end-at" in options and options["end-at"] in line
    ]
    if end_indices:
        lines = lines[: end_indices[0] + 1]
    return textwrap.dedent("\n".join(lines))
