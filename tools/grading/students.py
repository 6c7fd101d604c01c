"""Identify each file's student from the paths in one input: a zip, a directory or loose files.

Every path here starts with the name of the input itself, and goes on through any zips.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import PureWindowsPath
from typing import NamedTuple

from . import platforms
from .archives import is_zip
from .platforms import PlatformEntry

BOOK_DIRECTORIES = re.compile(  # the book makes these, so none is a student's name
    r"work|earlier|reference|chapters|exercises|solutions|weighing-evidence|\.ipynb_checkpoints|\.*"
)
DOCUMENT = re.compile(r".*\.(ipynb|pdf|html?|docx?|zip)", re.IGNORECASE)
MIN_CANVAS_ID_DIGITS = 3  # distinguishes a user id from the 1 in hw_1_2026_final.ipynb

type PathParts = tuple[str, ...]


class StudentIdentity(NamedTuple):
    name: str
    id: str = ""


class FileOwner(NamedTuple):
    """A file's student, and its path relative to that student's directory or upload."""

    student: StudentIdentity
    directories: (
        PathParts  # for its feedback page; none if the file's own name identifies the student
    )
    identifying_path: PathParts  # from the component that identifies the student
    own_path: PathParts  # as the student named it


def identify_owners(
    paths: Collection[PathParts], notebooks: Collection[PathParts], receipts: Mapping[str, str]
) -> dict[PathParts, FileOwner]:
    """Return the owner of each path. A file outside every student's directory is omitted.

    `notebooks` are the paths that hold an exercise, and `receipts` maps the name of each
    Blackboard receipt to its text.
    """
    documents = {*notebooks, *(path for path in paths if DOCUMENT.fullmatch(path[-1]))} or paths
    branch_depth = _find_branch_depth(documents)
    layouts = _find_platform_layouts(paths, notebooks or documents, receipts)
    depth = _find_student_depth(notebooks or documents) if branch_depth is None else branch_depth
    owners = {}
    for path in paths:
        if owner := _get_platform_owner(path, layouts):
            owners[path] = owner
        elif path in notebooks or (
            path[:-1] not in layouts and len(_get_directories(path)) > (branch_depth or 0)
        ):
            owners[path] = _get_directory_owner(path, depth)
    return owners


def identify_recorded_students(files: Collection[str]) -> dict[str, StudentIdentity]:
    """Return the student of each path in a marks file of format 2 or 3, which has no students.

    A path's input is taken to be its outermost zip, or else its first directory. A bare file name,
    or an absolute path with no zip, does not show its input and has no student.
    """
    inputs: defaultdict[PathParts, dict[PathParts, str]] = defaultdict(dict)
    for file in files:
        path = PureWindowsPath(file)  # which accepts both separators
        zip_indices = (index for index, name in enumerate(path.parts[:-1]) if is_zip(name))
        start_index = next(zip_indices, None if path.anchor else 0)
        if (
            start_index is not None
            and len(path.parts) > 1
            and ".." not in path.parts[start_index : start_index + 1]
        ):
            inputs[path.parts[: start_index + 1]][path.parts[start_index:]] = file
    return {
        paths[parts]: owner.student
        for paths in inputs.values()
        for parts, owner in identify_owners(paths, paths, {}).items()
    }


def assign_owner(path: PathParts, name: str) -> FileOwner:
    """Return the owner of a path whose student was named on the command line."""
    student = StudentIdentity(unicodedata.normalize("NFC", name))
    return FileOwner(student, (name, *_get_directories(path)[1:]), (), path)


def _find_platform_layouts(
    paths: Collection[PathParts], notebooks: Collection[PathParts], receipts: Mapping[str, str]
) -> dict[PathParts, dict[str, PlatformEntry]]:
    """Return the parsed entries of each directory that is a platform's export.

    In an export, every entry that is or contains a notebook matches one platform's pattern.
    """
    entries, notebook_entries = _list_entries(paths), _list_entries(notebooks)
    layouts = {}
    for directory, names in entries.items():
        # A directory with siblings may be one student's, so it must name several students.
        has_all_notebooks = all(path[: len(directory)] == directory for path in notebooks)
        candidates = [
            platforms.parse_moodle(names),
            platforms.parse_brightspace(names),
            platforms.parse_blackboard(names, receipts),
            _parse_canvas(names, depth=len(directory)),
        ]
        for parsed in candidates:
            has_several_students = len({entry.name for entry in parsed.values()}) > 1
            if (
                parsed
                and notebook_entries[directory] <= parsed.keys()
                and (has_all_notebooks or has_several_students)
            ):
                layouts[directory] = parsed
                break
    return layouts


def _parse_canvas(names: Collection[str], depth: int) -> dict[str, PlatformEntry]:
    """Students' own file names often fit Canvas's pattern, so it needs more evidence."""
    parsed = platforms.parse_canvas(names) if depth else {}
    has_several_students = len({entry.name for entry in parsed.values()}) > 1
    has_long_ids = all(len(entry.id) >= MIN_CANVAS_ID_DIGITS for entry in parsed.values())
    if depth == 1:  # directly inside the input, where an export is most likely
        is_export = has_several_students or has_long_ids
    else:
        is_export = has_several_students and has_long_ids
    return parsed if is_export else {}


def _list_entries(paths: Collection[PathParts]) -> defaultdict[PathParts, set[str]]:
    entries = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            entries[path[:depth]].add(name)
    return entries


def _get_platform_owner(
    path: PathParts, layouts: Mapping[PathParts, dict[str, PlatformEntry]]
) -> FileOwner | None:
    for depth, name in enumerate(path):
        if entry := layouts.get(path[:depth], {}).get(name):
            student = StudentIdentity(unicodedata.normalize("NFC", entry.name), entry.id)
            directories = (_strip_zip(name),) if path[depth + 1 :] else ()
            return FileOwner(
                student, directories, path[depth:], (entry.file_name, *path[depth + 1 :])
            )
    return None


def _find_branch_depth(paths: Collection[PathParts]) -> int | None:
    """Return the first depth at which the paths pass through two or more directories."""
    directories = list(map(_get_directories, paths))
    for depth in range(max(map(len, directories), default=0)):
        if len({names[depth] for names in directories if len(names) > depth}) > 1:
            return depth
    return None


def _find_student_depth(paths: Collection[PathParts]) -> int:
    """With no branch, the student is the first directory inside the input, or else the input."""
    return int(all(len(_get_directories(path)) > 1 for path in paths))


def _get_directory_owner(path: PathParts, depth: int) -> FileOwner:
    directories = _get_directories(path)
    own_directories = directories[min(depth, len(directories) - 1) :]
    start_index = [_strip_zip(name) for name in path].index(own_directories[0])
    # A platform's directory keeps its student if another was added beside it by hand.
    top_directory = own_directories[:1]
    entry = (
        platforms.parse_moodle(top_directory) | platforms.parse_brightspace(top_directory)
    ).get(top_directory[0])
    name, student_id = entry[:2] if entry else (top_directory[0], "")
    student = StudentIdentity(unicodedata.normalize("NFC", name), student_id)
    return FileOwner(student, own_directories, path[start_index:], path[start_index:])


def _get_directories(path: PathParts) -> PathParts:
    """Return the input's name, and the directories and zips inside it that the book didn't make."""
    root, *inner = map(_strip_zip, path[:-1] or path)
    return root, *(name for name in inner if not BOOK_DIRECTORIES.fullmatch(name))


def _strip_zip(name: str) -> str:
    return re.sub(r"(?i)\.zip$", "", name)
