"""Match students to roster entries: by stable id, or else by a unique name."""

import re
import unicodedata
from collections import defaultdict

from .messages import format_section
from .roster import Roster, RosterEntry
from .students import StudentRecord, normalise_id, normalise_name


def match_students(
    students: list[StudentRecord], roster: Roster
) -> tuple[dict[int, StudentRecord], list[str]]:
    """Return the matched students by roster row index, and warnings that list all the others."""
    entries_by_id, entries_by_name = defaultdict(set), defaultdict(set)
    for entry in roster.entries:
        for entry_id in entry.ids:
            entries_by_id[normalise_id(entry_id)].add(entry)
        for name in (entry.first_name + entry.last_name, entry.last_name + entry.first_name):
            entries_by_name[_remove_punctuation(name)].add(entry)

    reasons: dict[StudentRecord, str] = {}  # why each unmatched student is unmatched
    matched_by_id = set()
    students_by_entry: dict[RosterEntry, list[StudentRecord]] = defaultdict(list)
    for student in students:
        if student.is_ambiguous:
            reasons[student] = "has a namesake in the marks file"
            continue
        name_matches = set()
        for name in student.normalised_names:
            name_matches |= entries_by_name[_remove_punctuation(name)]
            if not student.id:  # a directory may be named after a username
                name_matches |= entries_by_id[normalise_id(name)]
        id_matches = entries_by_id[normalise_id(student.id)]
        has_canvas_id = roster.is_canvas and _has_canvas_id(student)
        if has_canvas_id:  # one student's Canvas ID can equal another's SIS ID
            id_matches = {entry for entry in id_matches if entry.canvas_id == student.id}
        if len(name_matches) > 1 and _has_rows_grouped_by_name(student):
            candidates = name_matches
        elif id_matches:
            # A typed id may be in two entries' different columns.
            candidates = id_matches & name_matches or id_matches
            matched_by_id.add(student)
        elif has_canvas_id or _has_username_id(student):
            candidates = set()  # the platform assigned the id, so a name match is someone else
        else:
            candidates = name_matches
        if len(candidates) == 1:
            students_by_entry[min(candidates)].append(student)
        else:
            labels = " and ".join(entry.label for entry in sorted(candidates))
            reasons[student] = f"matches {labels or 'no one'}"

    matches = {}
    for entry, candidate_students in students_by_entry.items():
        preferred = [each for each in candidate_students if each in matched_by_id]
        preferred = preferred or candidate_students
        if len(preferred) == 1:
            matches[entry.row_index] = preferred[0]
        for student in candidate_students:
            if student is not matches.get(entry.row_index):
                reasons[student] = f"matches {entry.label}, as another student does"

    return matches, [
        format_section(
            "These roster students have no matching submission, so their cells are unchanged:",
            (entry.label for entry in roster.entries if entry.row_index not in matches),
        ),
        format_section(
            "These students' marks are NOT in the output. Type each one's id from the roster "
            "(ID, ID number, Email address or Username) into `id` on all their marks rows:",
            (f"{each.format_rows()}: {reasons[each]}" for each in students if each in reasons),
        ),
    ]


def _has_rows_grouped_by_name(student: StudentRecord) -> bool:
    return any(normalise_id(each.id) != normalise_id(student.id) for each in student.attempts)


def _has_canvas_id(student: StudentRecord) -> bool:
    """Return whether `student.id` is the user id in the name of a file from Canvas."""
    canvas_file = re.compile(rf"_{re.escape(student.id)}_\d+_(?!assignsubmission_)")
    return bool(student.id) and any(canvas_file.search(each.file) for each in student.attempts)


def _has_username_id(student: StudentRecord) -> bool:
    return bool(student.id) and normalise_id(student.name) == normalise_id(student.id)


def _remove_punctuation(name: str) -> str:
    """Normalise `name` as in a file name, which may lack its commas, hyphens and apostrophes."""
    return "".join(c for c in normalise_name(name) if not unicodedata.category(c).startswith("P"))
