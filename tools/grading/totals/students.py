"""Group attempts by student: by stable id, or else by a name that only one student has."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from .attempts import Attempt
from .messages import format_row_numbers, format_section

MOODLE_MARKER = "_assignsubmission_"
ANONYMOUS_NAME = re.compile(r"(anon(_\w+)?)?")  # Canvas's anonymous marking, or an empty cell


@dataclass(eq=False)
class StudentRecord:
    """If `is_ambiguous`, the attempts may belong to a namesake and `id` is not a stable id."""

    id: str
    attempts: list[Attempt]
    is_ambiguous: bool = False

    @property
    def name(self) -> str:
        """The spelling to display, which does not depend on the order of the rows."""
        names = {unicodedata.normalize("NFC", " ".join(a.name.split())) for a in self.attempts}
        return min(names, key=lambda name: (is_anonymous(name), not name, name.isupper(), name))

    @property
    def normalised_names(self) -> set[str]:
        return {normalise_name(a.name) for a in self.attempts if not is_anonymous(a.name)}

    @property
    def best_attempts(self) -> dict[int, Attempt]:
        """The attempt with the most points at each exercise, in order of exercise."""
        ranked = sorted(
            self.attempts,
            key=lambda a: (a.exercise or 0, a.points, not a.review, a.correct or 0, a.file),
        )
        return {attempt.exercise: attempt for attempt in ranked if attempt.exercise}

    @property
    def total(self) -> Decimal:
        return sum((attempt.points for attempt in self.best_attempts.values()), Decimal())

    @property
    def label(self) -> str:
        return self.name if self.id in ("", self.name) else f"{self.name} ({self.id})".strip()

    def format_rows(self) -> str:
        return f"{self.label}, {format_row_numbers(a.row_number for a in self.attempts)}"


def normalise_name(name: str) -> str:
    return unicodedata.normalize("NFC", "".join(name.split()).casefold())


def normalise_id(student_id: str) -> str:
    """Ignore case, and the leading zeros that a spreadsheet removes from a number."""
    return re.sub(r"^0+(?=\d+$)", "", normalise_name(student_id))


def is_anonymous(name: str) -> bool:
    return bool(ANONYMOUS_NAME.fullmatch(name))


def group_by_student(attempts: list[Attempt]) -> list[StudentRecord]:
    """Return the students in order of name. Each attempt that has a student is in exactly one."""
    attempts_by_name = defaultdict(list)
    for attempt in attempts:
        if attempt.has_student:
            attempts_by_name[normalise_name(attempt.name)].append(attempt)

    students = []
    students_by_id: dict[str, StudentRecord] = {}
    for same_name_attempts in attempts_by_name.values():
        for student in _split_namesakes(same_name_attempts):
            if student.is_ambiguous or not student.id:
                students.append(student)
                continue
            merged = students_by_id.setdefault(
                normalise_id(student.id), StudentRecord(student.id, [])
            )
            merged.id = min(merged.id, student.id)
            merged.attempts += student.attempts
    students += students_by_id.values()
    return sorted(students, key=lambda student: (normalise_name(student.name), student.id))


def _get_participant_number(attempt: Attempt) -> str:
    """Return Moodle's number for one student in one assignment, or "" for another platform."""
    if participant_numbers := re.findall(rf"_(\d+){MOODLE_MARKER}", attempt.file):
        return normalise_id(
            attempt.id if attempt.id in participant_numbers else participant_numbers[0]
        )
    return attempt.id if MOODLE_MARKER in attempt.file and attempt.id.isdecimal() else ""


def _split_namesakes(attempts: list[Attempt]) -> Iterator[StudentRecord]:
    """Partition `attempts`, which all have the same name.

    They are one student's unless they have two stable ids, or two Moodle participants attempted
    one exercise. A participant number is not a stable id, since it changes with each assignment.
    """
    participant_numbers = {attempt: _get_participant_number(attempt) for attempt in attempts}
    stable_ids = {
        a: a.id for a in attempts if a.id and normalise_id(a.id) not in participant_numbers.values()
    }
    participant_numbers |= {a: normalise_id(a.id) for a in attempts if a.id and a not in stable_ids}

    # An id typed on one Moodle row applies to the other rows with its participant number.
    typed_ids = defaultdict(set)
    for attempt, stable_id in stable_ids.items():
        typed_ids[participant_numbers[attempt]].add(stable_id)
    for attempt, number in participant_numbers.items():
        if number and len(set(map(normalise_id, typed_ids[number]))) == 1:
            stable_ids.setdefault(attempt, min(typed_ids[number]))

    # Numbers differ between exports, so only two in one export for one exercise show two students.
    participants_by_exercise = defaultdict(set)
    for attempt, number in participant_numbers.items():
        if number and attempt.exercise:
            participant = normalise_id(stable_ids.get(attempt, number))
            export = attempt.file.partition(MOODLE_MARKER)[0].rpartition("/")[0]
            participants_by_exercise[export, attempt.exercise].add(participant)
    has_namesakes = len(set(map(normalise_id, stable_ids.values()))) > 1 or any(
        len(participants) > 1 for participants in participants_by_exercise.values()
    )
    if not has_namesakes:
        yield StudentRecord(min(stable_ids.values(), default=""), attempts)
        return

    groups = defaultdict(list)
    for attempt in attempts:
        groups[
            stable_ids.get(attempt, participant_numbers[attempt]), attempt not in stable_ids
        ].append(attempt)
    for (student_id, is_ambiguous), group in groups.items():
        yield StudentRecord(student_id, group, is_ambiguous)


def format_identity_warnings(students: list[StudentRecord]) -> list[str]:
    return [
        format_section(
            "These rows were not merged, since more than one student may have the name. Type a "
            "stable id, such as the student's email address, into `id` on each row. Rows with the "
            "same id are one student's:",
            (student.format_rows() for student in students if student.is_ambiguous),
        ),
        format_section(
            "These rows have one id and different names, and were totalled as one student. "
            "If that is wrong, correct `id`:",
            (student.format_rows() for student in students if len(student.normalised_names) > 1),
        ),
    ]
