"""A feedback page for each submission. It ends with a fingerprint, and is never replaced."""

import re
from pathlib import Path

from evidencelab.checks.exercise import Status

from ..paths import find_unused_path
from .assignments import load_assignments
from .autograde import Marks
from .fingerprints import Fingerprint, FingerprintIndex
from .rendering import render_page, sanitise_file_name
from .submissions import Submission
from .written_answers import BOOK_LINK


class FeedbackDirectory:
    """The output directory, in which each page's path mirrors that of its submission."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.index = path, FingerprintIndex()
        for page in filter(Path.is_file, path.rglob("*.html")):
            comments = re.findall("<!--.*", page.read_text(errors="replace"))
            self.index.update(Fingerprint.find_all(" ".join(comments)))

    def add(self, submission: Submission, marks: Marks) -> None:
        """Write the submission's page, unless it has one."""
        fingerprint = submission.fingerprint.flag_for_review(marks.review_steps)
        if fingerprint in self.index:
            return
        stem = re.sub(r"(?i)\.ipynb$", "", submission.location.name)
        suffix = "" if marks.exercise else " (not marked)"  # so `stem` stays unused
        directory = self.path.joinpath(*map(sanitise_file_name, submission.owner.directories))
        directory.mkdir(parents=True, exist_ok=True)
        path = find_unused_path(directory / f"{sanitise_file_name(stem + suffix)}.html")
        text = render_feedback(submission, marks)
        with path.open("x", errors="replace") as file:
            file.write(text)
        self.index.update([fingerprint])


def render_feedback(submission: Submission, marks: Marks) -> str:
    """Return the page's HTML."""
    steps = []
    if marks.exercise:
        assignment = load_assignments()[marks.exercise]
        for function_name, hint, result in zip(
            assignment.function_names, assignment.hints, marks.steps, strict=False
        ):
            displayed_hint = "" if result.status is Status.CORRECT else BOOK_LINK.sub(r"\1", hint)
            steps.append((function_name, result.message, displayed_hint))
    return render_page(
        "feedback.html",
        student=submission.owner.student,
        file=submission.relative_path,
        fingerprint=submission.fingerprint.flag_for_review(marks.review_steps),
        marks=marks,
        steps=steps,
    )
