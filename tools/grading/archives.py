"""Read every file under a path: in directories, in zips, and in zips within those."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

MAX_FILE_BYTES = 50_000_000
MAX_ZIP_DEPTH = 3
IGNORED_FILES = re.compile(  # those that an operating system or a tool creates
    r"(^|/)(__MACOSX|\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini"
    r"|\.git|\.venv|__pycache__|\.handed_out\.json"
    r"|\.[^/]*\.(sha256|partial)|\.~lock\.[^/]*)(/|$)",
    re.IGNORECASE,
)


class ExtractedFile(NamedTuple):
    """A file's content, or the error that prevented reading it."""

    parts: tuple[str, ...]  # of its path relative to the input, including any zips
    content: bytes = b""
    error: str = ""


@dataclass
class ExtractionQuota:
    """The bytes and the files that may still be extracted from a zip."""

    byte_count: int = 1_000_000_000
    file_count: int = 10_000

    def consume(self, members: list[zipfile.ZipInfo]) -> None:
        byte_count = sum(member.file_size for member in members)
        if byte_count > self.byte_count or len(members) > self.file_count:
            raise ValueError("it unpacks to over 1 GB or 10,000 files")
        self.byte_count -= byte_count
        self.file_count -= len(members)


def read_files(path: Path) -> Iterator[ExtractedFile]:
    """Yield every file at `path`, in sorted order."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        parts = file.relative_to(path).parts
        if file.is_file() and not IGNORED_FILES.search("/".join(parts) or file.name):
            yield from _read_entry(parts, is_zip(file.name), partial(_open_binary, file), [])


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _read_entry(
    parts: tuple[str, ...],
    is_archive: bool,
    open_file: Callable[[], IO[bytes]],
    quotas: list[ExtractionQuota],
) -> Iterator[ExtractedFile]:
    """Yield the file, or a zip's members. `quotas` has an item for each enclosing zip."""
    try:
        with open_file() as file:
            if is_archive:
                yield from _read_zip(parts, file, quotas)
            elif len(content := file.read(MAX_FILE_BYTES + 1)) <= MAX_FILE_BYTES:
                yield ExtractedFile(parts, content)
            else:
                yield ExtractedFile(parts, error="over 50 MB")
    except Exception as error:  # one unreadable file must not stop the rest
        yield ExtractedFile(parts, error=str(error).rstrip("."))


def _read_zip(
    parts: tuple[str, ...], file: IO[bytes], quotas: list[ExtractionQuota]
) -> Iterator[ExtractedFile]:
    if len(quotas) == MAX_ZIP_DEPTH:
        raise ValueError(f"zips are nested more than {MAX_ZIP_DEPTH} deep")
    # Each student's zip has its own quota, so that one can't exhaust the class's.
    is_in_students_zip = len(quotas) >= 2
    quotas = [*quotas, quotas[-1] if is_in_students_zip else ExtractionQuota()]
    with tempfile.TemporaryFile() as copy:  # seeking within a compressed member is slow
        if len(quotas) > 1:
            shutil.copyfileobj(file, copy)
        archive = zipfile.ZipFile(copy if len(quotas) > 1 else file)
        members = [
            (name, member)
            for member in archive.infolist()
            if not (name := _decode_name(member)).endswith("/") and not IGNORED_FILES.search(name)
        ]
        if not members:
            raise ValueError("an empty zip")
        quotas[-1].consume([member for _, member in members])
        for name, member in sorted(members, key=lambda pair: pair[0]):
            member_parts = (*parts, *name.split("/"))
            yield from _read_entry(
                member_parts, is_zip(name), partial(archive.open, member), quotas
            )


def _decode_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without setting the flag, and Windows may write backslashes."""
    name = member.filename
    with suppress(UnicodeError):
        name = name.encode("cp437").decode()
    return name.replace("\\", "/")
