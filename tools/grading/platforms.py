"""Parse the file names that course platforms give to submissions.

Each parser takes the entries of one directory, and returns those that it recognises.
"""

import re
from collections.abc import Collection, Mapping
from itertools import takewhile
from typing import NamedTuple

MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) - .+?(?: - (?P<file>.+))?")
BLACKBOARD = re.compile(r"(?P<head>.+?_.+?)_[^_]+_\d{4}(?:-\d\d){5}(?:_(?P<file>.+)|\.txt)")
CANVAS = re.compile(
    r"(?:(?:LATE_)?(?P<anonymous>anon)_(?P<anonymous_id>[^_]+)_(?:\d+_)?"
    r"|(?P<name>[^\dA-Z_][^A-Z_ ]*)_(?:LATE_|late_)?(?P<id>[1-9]\d*)_"
    r"(?:[1-9]\d\d+_|(?=(?:text|link)\.html$)))(?P<file>.+)"
)
RECEIPT_USERNAME = re.compile(r"\A.*\((.+)\)\s*$", re.MULTILINE)  # "Name: Full Name (username)"


class PlatformEntry(NamedTuple):
    """The fields of a platform's name for a file or a directory."""

    name: str  # the student's
    id: str
    file_name: str  # the student's own name for the file, or "" for a directory


def parse_moodle(entries: Collection[str]) -> dict[str, PlatformEntry]:
    return _parse_entries(MOODLE, entries)


def parse_brightspace(entries: Collection[str]) -> dict[str, PlatformEntry]:
    return _parse_entries(BRIGHTSPACE, entries)


def parse_canvas(entries: Collection[str]) -> dict[str, PlatformEntry]:
    parsed = {}
    for match in filter(None, map(CANVAS.fullmatch, entries)):
        user_id = match["id"] or match["anonymous_id"]
        parsed[match.string] = PlatformEntry(
            match["name"] or f"anon_{user_id}", user_id, match["file"]
        )
    return parsed


def parse_blackboard(
    entries: Collection[str], receipts: Mapping[str, str]
) -> dict[str, PlatformEntry]:
    """Split "title_username", both of which may hold underscores.

    The title is the same throughout. A receipt states a username, and so where the title ends.
    With no receipt, the title is all that the entries share.
    """
    matches = list(filter(None, map(BLACKBOARD.fullmatch, entries)))
    columns = zip(*(match["head"].split("_")[:-1] for match in matches), strict=False)
    common_columns = takewhile(lambda words: len(set(words)) == 1, columns)
    title = "".join(f"{words[0]}_" for words in common_columns)
    for match in matches:
        receipt_match = RECEIPT_USERNAME.match(receipts.get(match.string, ""))
        if receipt_match and match["head"].endswith(f"_{receipt_match[1]}"):
            title = match["head"].removesuffix(receipt_match[1])
    parsed = {}
    for match in (match for match in matches if title and match["head"].startswith(title)):
        username = match["head"].removeprefix(title)
        parsed[match.string] = PlatformEntry(username, username, match["file"] or "")
    return parsed


def is_receipt(name: str) -> bool:
    """Return whether this is the text file that Blackboard adds for each attempt."""
    match = BLACKBOARD.fullmatch(name)
    return match is not None and match["file"] is None


def _parse_entries(pattern: re.Pattern[str], entries: Collection[str]) -> dict[str, PlatformEntry]:
    matches = filter(None, map(pattern.fullmatch, entries))
    return {m.string: PlatformEntry(m["name"], m["id"], m["file"] or "") for m in matches}
