"""Render each student's feedback page, under a file name that no other student has."""

from collections import Counter
from pathlib import Path

from ...files import compute_digest
from ..rendering import render_page, sanitise_file_name
from .messages import format_section
from .points import format_points
from .students import StudentRecord, normalise_name
from .table import compute_step_counts

PAGE_SUFFIX = " - totals.html"


def render_pages(students: list[StudentRecord], directory: Path) -> dict[Path, bytes]:
    exercises = list(compute_step_counts(students))
    names = {student: sanitise_file_name(student.label + PAGE_SUFFIX) for student in students}
    name_counts = Counter(map(normalise_name, names.values()))  # a file system may ignore case
    pages = {}
    for student, name in names.items():
        if name_counts[normalise_name(name)] > 1:
            identity = repr((student.name, student.id, student.is_ambiguous))
            digest = compute_digest(identity, 8)
            name = sanitise_file_name(f"{student.label} {digest}{PAGE_SUFFIX}")
        comments = {(a.exercise or 0, a.comment) for a in student.attempts if a.comment}
        pages[directory / name] = render_page(
            "totals.html",
            student=student,
            exercises=exercises,
            comments=sorted(comments),
            format_points=format_points,
        ).encode()
    return pages


def format_stale_page_warning(directory: Path, pages: dict[Path, bytes]) -> str:
    current_names = {normalise_name(path.name) for path in pages}
    paths = sorted(directory.glob(f"*{PAGE_SUFFIX}"))
    return format_section(
        "These pages were not updated, since no student now has that name and id. "
        "Delete them before you distribute the feedback:",
        (str(path) for path in paths if normalise_name(path.name) not in current_names),
    )
