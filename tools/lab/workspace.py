"""A student's copies of the book's pages, in work/. A modified copy is never overwritten.

A copy is modified when its cell sources differ from those last written here, so opening or running
it does not modify it. The record, work/.handed_out.json, maps three kinds of key to digests:

    NAME             the copy work/NAME, as last written
    edition/NAME     the source page of work/NAME, if that is known to be a released version
    chapters/FILE    a changed page or a student's file in PAGE_DIRECTORIES, as last copied

A changed chapter in the book's directory may be an instructor's correction or a student's edit,
and the file does not show which. It is copied as an update, and that copy is backed up to
work/earlier at the next update.
"""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import nbformat

from .. import manifest, paths
from ..files import compute_digest, write_atomically
from ..manifest import compute_page_digest
from ..notebooks import exercises, ipynb
from ..paths import PAGE_DIRECTORIES, ROOT, find_unused_path, get_workspace_name
from .pages import convert_page

WORK_DIRECTORY = ROOT / "work"
# Figures that the chapters save, which are not student files.
EXAMPLE_FIGURE_PREFIXES = "chapters/budworms_curves", "chapters/bcg_forest"
BACKUP_NOTICE = (
    "Some copies have a new edition. The old ones are in the folder `earlier`, in case they hold "
    "changes that you made in `chapters` or `solutions`."
)
GIT_CONFLICT = re.compile(
    r"^<{7} .*\n(?P<first>(?:.*\n)*?)(?:\|{7}.*\n(?:.*\n)*?)?"
    r"={7}\n(?P<second>(?:.*\n)*?)>{7} (?P<label>.*)\n",
    re.MULTILINE,
)


class Workspace:
    """The work/ directory and its record of digests."""

    def __init__(self) -> None:
        self.record_path = WORK_DIRECTORY / ".handed_out.json"
        try:
            self.record: dict[str, str] = json.loads(self.record_path.read_text())
        except FileNotFoundError, ValueError:
            self.record = {}  # then every copy that differs from the book counts as modified

    def update(self) -> list[str]:
        """Create or update the copy of every page. Return the notices for the student."""
        pages = list(paths.list_pages(paths.load_yaml("_toc.yml")))
        notices = [notice for page in pages for notice in self._update_page(page)]
        patterns = (f"{directory}/[!.]*" for directory in PAGE_DIRECTORIES)
        for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern)):
            page = path.relative_to(ROOT).as_posix()
            if page not in pages and not page.startswith(EXAMPLE_FIGURE_PREFIXES):
                notices += self._import_student_file(page, path)
        return list(dict.fromkeys(notices))

    def write_unless_modified(self, name: str, text: str) -> bool:
        """Write `text` to the copy `name`, unless the student has modified it.

        Return whether the copy is based on `text`, with or without modifications.
        """
        new_digest = compute_page_digest(name, text)
        if self._is_modified(name) and _compute_copy_digest(name) != new_digest:
            return self.record.get(name) == new_digest
        is_outdated = self.record.get(name) != new_digest
        if is_outdated or not (WORK_DIRECTORY / name).exists():
            _write_text(WORK_DIRECTORY / name, text)
            self._set_record(name, new_digest)
        return True

    def _update_page(self, page: str) -> Iterator[str]:
        """Create or update the copy of `page`, and yield the notices for the student."""
        name, text = get_workspace_name(page), _read_text(ROOT / page)
        shipped_digest = manifest.get_shipped_digest(page)
        is_exercise = page.startswith("exercises/")  # an exercise stores its own fingerprint
        differs_from_release = shipped_digest not in ("", compute_page_digest(page, text))
        is_student_work = (
            exercises.is_modified(ROOT / page) if is_exercise else GIT_CONFLICT.search(text)
        )
        if is_student_work:
            yield from self._import_changed_page(
                page, _resolve_conflicts(text), shipped_digest, is_student_work=True
            )
            return
        if differs_from_release and not is_exercise:
            yield from self._import_changed_page(page, text, shipped_digest, is_student_work=False)
            return
        edition_digest = self.record.get(f"edition/{name}")
        if self._is_copy_of_changed_page(page) and shipped_digest == edition_digest:
            return  # the change was reverted, as before a pull, and there is no newer release
        if is_exercise:  # with stored outputs, it would look as if it had run
            text = nbformat.writes(ipynb.clear_outputs(ipynb.read(ROOT / page)))
        text = convert_page(page, text)
        yield from self._back_up_copy(page, text)
        if self.write_unless_modified(name, text):
            self._set_record(f"edition/{name}", shipped_digest)
            if self._is_copy_of_changed_page(page):  # the release now includes that change
                self._set_record(page, "")
        elif not shipped_digest or shipped_digest != edition_digest:
            yield (
                f"There is a newer version of `{name}`, and yours has been kept. To get the new "
                "one too, rename yours and start again."
            )

    def _back_up_copy(self, page: str, text: str) -> Iterator[str]:
        """Back up a copy that `text` will replace, if its page may have had a student's edit."""
        name = get_workspace_name(page)
        copy_path = WORK_DIRECTORY / name
        is_exercise_or_markdown = page.startswith("exercises/") or page.endswith(".md")
        is_released_page = self.record.get(f"edition/{name}") or is_exercise_or_markdown
        if is_released_page and not self._is_copy_of_changed_page(page):
            return
        has_new_content = self.record.get(name) != compute_page_digest(name, text)
        if has_new_content and copy_path.exists() and not self._is_modified(name):
            _write_text(find_unused_path(WORK_DIRECTORY / "earlier" / name), _read_text(copy_path))
            yield BACKUP_NOTICE

    def _import_changed_page(
        self, page: str, text: str, shipped_digest: str, is_student_work: bool
    ) -> Iterator[str]:
        """Copy a page that was changed in the book's directories, leaving the original."""
        name, text = get_workspace_name(page), convert_page(page, text)
        copy_path, new_digest = WORK_DIRECTORY / name, compute_page_digest(name, text)
        if self.record.get(page) != new_digest or not copy_path.exists():
            yield from self._back_up_copy(page, text)
            target = find_unused_path(copy_path) if self._is_modified(name) else copy_path
            _write_text(target, text)
            self._set_record(page, new_digest)
            if target == copy_path:
                # "carried over" matches no digest, so the copy counts as modified.
                self._set_record(name, "carried over" if is_student_work else new_digest)
                self._set_record(f"edition/{name}", shipped_digest)
            if is_student_work:
                yield f"Your work in `{page}` has been copied here, as `{target.name}`."
            else:
                yield f"`{page}` has been updated. The new version is here, as `{target.name}`."
        if (ROOT / ".git").exists():
            yield (
                f"Changes to `{page}` can stop `git pull`. Once you have checked your copy, undo "
                f"them with `git checkout HEAD -- {page}`."
            )

    def _import_student_file(self, page: str, path: Path) -> Iterator[str]:
        """Copy a student's file or directory, if it has changed since it was last copied."""
        copy_path, content_digest = WORK_DIRECTORY / path.name, _compute_path_digest(path)
        is_already_copied = content_digest in (
            self.record.get(page),
            _compute_path_digest(copy_path),
        )
        if not is_already_copied:
            target = find_unused_path(copy_path)
            copy_function = shutil.copytree if path.is_dir() else shutil.copyfile
            copy_function(path, target)
            yield f"Your file `{page}` has been copied here, as `{target.name}`."
        self._set_record(page, content_digest)

    def _is_copy_of_changed_page(self, page: str) -> bool:
        """Return whether the copy was made from a locally changed version of `page`."""
        name = get_workspace_name(page)
        was_changed = page in self.record and self.record[page] == self.record.get(name)
        copy_exists = (WORK_DIRECTORY / name).exists()
        return was_changed and copy_exists and not page.startswith("exercises/")

    def _is_modified(self, name: str) -> bool:
        copy_exists = (WORK_DIRECTORY / name).exists()
        return copy_exists and _compute_copy_digest(name) != self.record.get(name)

    def _set_record(self, key: str, value: str) -> None:
        if self.record.get(key) != value:
            self.record[key] = value
            _write_text(self.record_path, json.dumps(self.record, indent=1))


def _resolve_conflicts(text: str) -> str:
    """Keep the student's side of each git conflict: second for a stash, first for a commit."""

    def select_student_side(conflict: re.Match) -> str:
        return conflict["second"] if "Stash" in conflict["label"] else conflict["first"]

    return GIT_CONFLICT.sub(select_student_side, text)


def _compute_copy_digest(name: str) -> str:
    return compute_page_digest(name, _read_text(WORK_DIRECTORY / name))


def _compute_path_digest(path: Path) -> str:
    """Hash a file, or all the files under a directory."""
    files = (file for file in [path, *sorted(path.rglob("*"))] if file.is_file())
    file_digests = (compute_digest(file.read_bytes()) for file in files)
    return compute_page_digest("", " ".join(file_digests))


def _read_text(path: Path) -> str:
    return path.read_text(errors="replace")


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text)
