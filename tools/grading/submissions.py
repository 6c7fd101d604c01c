"""Collect the files of each input, with their students, support files and fingerprints."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..files import compute_digest
from . import platforms, students
from .archives import is_zip, read_files
from .fingerprints import Fingerprint
from .notebook_files import FileContents, inspect_file
from .rendering import sanitise_file_name
from .students import FileOwner, PathParts

FEEDBACK_PAGE = re.compile(rb"<!doctype html>.{0,300}<title>Feedback", re.DOTALL)


@dataclass
class Submission:
    """One file. `collect_submissions` sets every field."""

    file: str  # the path as it was typed, and on through any zips
    location: Path  # the same, made absolute
    digest: str
    contents: FileContents
    extracted_path: Path | None = None  # a copy of a notebook, or of a file that one may need
    owner: FileOwner = field(init=False)
    fingerprint: Fingerprint = field(init=False)
    support_files: dict[str, Path] = field(default_factory=dict)
    needs_page: bool = False

    @property
    def relative_path(self) -> str:
        """Its path within the student's directory."""
        return "/".join([*self.owner.directories[1:], self.location.name])


def collect_submissions(
    paths: Sequence[Path],
    temporary_directory: Path,
    excluded_paths: Container[Path],
    student: str | None = None,
) -> tuple[list[Submission], list[str]]:
    """Return the students' files, and the names of any files that belong to no student.

    Each zip or directory is one input, and the other files together are one more. Files are
    extracted into `temporary_directory`. Those at `excluded_paths`, which are absolute, are
    omitted. If `student` is given, every file is assigned to that name.
    """
    loose_files = [path for path in paths if path.is_file() and not is_zip(path.name)]
    inputs = [[path] for path in paths if path not in loose_files]
    if loose_files:
        inputs.append(loose_files)
    submissions, unowned_files = [], []
    for members in inputs:
        files, receipts = _read_input(members, temporary_directory, excluded_paths)
        if student:
            owners = {parts: students.assign_owner(parts, student) for parts, _ in files}
        else:
            notebooks = {parts for parts, file in files if file.contents.exercise}
            owners = students.identify_owners([parts for parts, _ in files], notebooks, receipts)
        files_by_student = defaultdict(list)
        for parts, file in files:
            if platforms.is_receipt(parts[-1]):
                continue
            if parts in owners:
                file.owner = owners[parts]
                files_by_student[file.owner.student].append(file)
                submissions.append(file)
            else:
                unowned_files.append(file.file)
        for student_files in files_by_student.values():
            _skip_untouched(student_files)
            _choose_pages(student_files)
            _attach_support_files(student_files)
            _set_fingerprints(student_files, student or "")
    return submissions, unowned_files


def _read_input(
    members: Sequence[Path], temporary_directory: Path, excluded_paths: Container[Path]
) -> tuple[list[tuple[PathParts, Submission]], dict[str, str]]:
    """Return each file with its path from the input's own name, and Blackboard's receipts."""
    files, receipts = [], {}
    for member, prefix in zip(members, _get_prefixes(members), strict=True):
        for parts, content, error in read_files(member):
            location = Path("/".join([str(member.resolve()), *parts]))
            if location in excluded_paths or FEEDBACK_PAGE.match(content):
                continue
            if platforms.is_receipt(location.name):
                receipts[location.name] = content.decode(errors="replace")
            if ".ipynb_checkpoints" in (*prefix, *parts):
                contents = FileContents(skip_reason="an automatic backup")
            elif error:
                contents = FileContents(skip_reason=error, is_unreadable=True)
            else:
                contents = inspect_file(location.name, content)
            name, digest = "/".join([member.as_posix(), *parts]), compute_digest(content, 12)
            submission = Submission(name, location, digest, contents)
            if contents.exercise or not (error or students.DOCUMENT.fullmatch(location.name)):
                with NamedTemporaryFile(dir=temporary_directory, delete=False) as copy:
                    copy.write(content)
                submission.extracted_path = Path(copy.name)
            files.append(((*prefix, *parts), submission))
    return files, receipts


def _get_prefixes(members: Sequence[Path]) -> Iterator[PathParts]:
    """Yield each member's path from the input's name, which is never one such as `work`."""
    absolute = [Path(os.path.abspath(member)) for member in members]
    is_loose = members[0].is_file() and not is_zip(members[0].name)
    root = Path(os.path.commonpath([path.parent if is_loose else path for path in absolute]))
    while root.name and students.BOOK_DIRECTORIES.fullmatch(root.name):
        root = root.parent
    return ((root.name, *path.relative_to(root).parts) for path in absolute)


def _skip_untouched(files: Sequence[Submission]) -> None:
    """A `work` directory holds every exercise. A lone notebook is graded even if it is blank."""
    notebooks = [file for file in files if file.contents.exercise]
    for file in notebooks if len(notebooks) > 1 else ():
        if file.contents.is_untouched:
            file.contents = FileContents(skip_reason="an exercise that was not attempted")
            file.extracted_path = None


def _choose_pages(files: Sequence[Submission]) -> None:
    """Each exercise and damaged file gets a page. A student with neither gets one page."""
    for file in files:
        file.needs_page = bool(file.contents.exercise) or file.contents.is_unreadable
    if not any(file.needs_page for file in files):
        files[0].needs_page = True


def _attach_support_files(files: Sequence[Submission]) -> None:
    """Give each notebook the student's other files that are in or below its directory."""
    other_files = [file for file in files if not file.contents.exercise]
    for notebook in (file for file in files if file.contents.exercise):
        directory, digests = notebook.owner.own_path[:-1], {}
        # Where several uploads hold one file name, the notebook's own upload overrides the rest.
        for other in sorted(
            other_files, key=lambda file: _get_upload_prefix(file) == _get_upload_prefix(notebook)
        ):
            inner_path = other.owner.own_path[len(directory) :]
            if other.extracted_path and other.owner.own_path[: len(directory)] == directory:
                name = "/".join(map(sanitise_file_name, inner_path))
                notebook.support_files[name], digests[name] = other.extracted_path, other.digest
        # A change to a file that the code references is a change to the submission.
        code = notebook.contents.code
        if used_digests := sorted(
            digest for name, digest in digests.items() if _is_referenced(name, code)
        ):
            notebook.digest = compute_digest(
                json.dumps([notebook.digest, *used_digests]).encode(), 12
            )


def _get_upload_prefix(file: Submission) -> str:
    """Return the path without the student's own file name: a platform's prefix for one upload."""
    return file.file.removesuffix(file.owner.own_path[-1])


def _is_referenced(path: str, code: str) -> bool:
    """Return whether `code` contains the file's name, or imports it."""
    name = path.rpartition("/")[2]
    module = re.escape(name.removesuffix(".py"))
    return name in code or bool(re.search(rf"(?m)^ *(import|from) .*\b{module}\b", code))


def _set_fingerprints(files: Sequence[Submission], given_name: str) -> None:
    """Identical files of one student are numbered, so that they never share a row."""
    counts: Counter[tuple[str, str]] = Counter()
    for file in files:
        key = file.digest, file.relative_path
        owner = [*file.owner.student, file.relative_path, *["copy"] * counts[key]]
        counts[key] += 1
        digests = (json.dumps(owner).encode(), bytes(file.location) + given_name.encode())
        file.fingerprint = Fingerprint(file.digest, *(compute_digest(text, 8) for text in digests))
