"""Fingerprints identify the submissions that the marks file or a feedback page has recorded.

The text form is a stored format: "cCONTENT-OWNER-LOCATION", with "-r2.5" after it if steps 2 and 5
were flagged for review. The leading letter stops a spreadsheet from reading it as a number.
"""

import re
from typing import NamedTuple, Self

FINGERPRINT_PATTERN = re.compile(r"c([0-9a-f]{12})-([0-9a-f]{8})-([0-9a-f]{8})(?:-r([\d.]+))?")


class Fingerprint(NamedTuple):
    """Digests of a file's content, of its student and name, and of its absolute path."""

    content: str
    owner: str
    location: str
    review: str = ""  # while it is set the marks are provisional, so the file is graded again

    @classmethod
    def find_all(cls, text: str) -> list[Self]:
        return [cls(*groups) for groups in FINGERPRINT_PATTERN.findall(text)]

    def flag_for_review(self, steps: list[int]) -> Self:
        return self._replace(review=".".join(map(str, steps)))

    def get_keys(self) -> set[tuple[str, ...]]:
        """Two submissions are the same if they share a key: the content, and one other digest."""
        return {(self.content, other, self.review) for other in (self.owner, self.location)}

    def __str__(self) -> str:
        suffix = f"-r{self.review}" if self.review else ""
        return f"c{self.content}-{self.owner}-{self.location}{suffix}"


class FingerprintIndex:
    """A set of fingerprints that matches on their keys."""

    def __init__(self) -> None:
        self._keys: set[tuple[str, ...]] = set()

    def update(self, fingerprints: list[Fingerprint]) -> None:
        self._keys.update(*(fingerprint.get_keys() for fingerprint in fingerprints))

    def __contains__(self, fingerprint: Fingerprint) -> bool:
        return not self._keys.isdisjoint(fingerprint.get_keys())
