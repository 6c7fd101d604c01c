"""Match headers and cells against the vocabulary in headers.toml."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

VOCABULARY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
MAX_TEXT_LENGTH = 200  # characters; longer text is not matched
ROLES_WITH_UNITS = ("dose", "log_dose", "level", "time")

_TIME_UNITS = VOCABULARY["words"]["long_time_unit"] + VOCABULARY["words"]["short_time_unit"]
TIME = re.compile(
    rf"((at|after)[ _.-])?(?<!\d)(?<!\d\.)(\d+([.,]\d+)?[ _.-]?({'|'.join(_TIME_UNITS)})"
    r"|(?<![a-z])(d|day|week)[ _.-]?\d+)(?![a-z])",
    re.IGNORECASE,
)
REPLICATE_SUFFIX = re.compile(r"[ _.(]*(r|rep|replicate)?[ _.]?\d+\)?$", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")  # two letters, so "pH" is one word
_DELIMITER = r"(?:[^\w%/]|_|(?<![(\[])/)"  # "%" is a unit, and so is all of "(/mL)"
_UNIT_DELIMITERS = re.compile(rf"^{_DELIMITER}*(in{_DELIMITER}*)?|{_DELIMITER}+$", re.IGNORECASE)
# "No response" is a negation. "No responses" may also mean "number of", so it is not recognised.
_NO_PREFIX = re.compile(
    r"(?<![a-z])no[ _.]?(response|event|death|case|mortality)(s?)(?![a-z])", re.I
)


def normalise_text(text: str) -> str:
    """Casefold `text`, and remove its spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


@lru_cache(10_000)
def matches_vocabulary(text: str, key: str, section: str = "cells") -> bool:
    """Return whether all of `text` matches a phrase under `key` in `section` of headers.toml."""
    is_matchable = len(text) <= MAX_TEXT_LENGTH and WORD.search(text)
    return bool(is_matchable and _compile_pattern(section, key).fullmatch(normalise_text(text)))


def is_control(cell: str) -> bool:
    """Return whether a cell marks an untreated control: "Control (DMSO)", but not "Control (+)"."""
    label, _, parenthetical = cell.partition("(")
    if label.strip() == "0":
        label, parenthetical = parenthetical, ""
    is_inert = not WORD.search(parenthetical) or matches_vocabulary(parenthetical, "inert")
    return matches_vocabulary(label, "control") and is_inert and "+" not in cell


def _split_words(header: str) -> list[str]:
    """Split a header at punctuation, digits and camel case boundaries."""
    return WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", header))


def is_proportion(header: str) -> bool:
    """Return whether a header denotes percentages or proportions. R turns "(%)" into "..."."""
    has_word = any(matches_vocabulary(word, "proportion") for word in _split_words(header))
    return has_word or "%" in header or header.endswith("...")


@lru_cache(10_000)
def get_role(header: str, subject: str) -> str | None:
    """Return the role that matches the whole header, or None.

    A time, a unit or a replicate number in the header is ignored.
    """
    # "No response" becomes "non response", and the ambiguous plural gets a prefix that no role has.
    stem = _NO_PREFIX.sub(
        lambda match: f"{'either' if match[2] else 'non'} {match[1]}", TIME.sub("", header)
    )
    stem = WORD.sub(
        lambda word: "" if matches_vocabulary(word[0], "proportion") else word[0],
        stem[:MAX_TEXT_LENGTH],
    )
    # Each candidate is a name and the roles that it may match.
    candidates = [(stem, tuple(VOCABULARY[subject]))]
    if subject == "bioassay":
        splits = list_unit_splits(stem)
        # "Exposure" may be a dose or a time, depending on its unit.
        if any(
            matches_vocabulary(name, "time_name") and matches_vocabulary(unit, "time_unit")
            for name, unit in splits
        ):
            return "time"
        candidates += [(name, ROLES_WITH_UNITS) for name, _ in splits]
        candidates.append((REPLICATE_SUFFIX.sub("", stem), ("n", "y", "alive")))
    matching_roles = (
        role
        for name, roles in candidates
        for role in roles
        if matches_vocabulary(name, role, subject)
    )
    return next(matching_roles, None)


def mentions_time(header: str) -> bool:
    """Return whether a header has a time word or ends in a time unit, as "Scored (h)" does.

    A measurement at one time ("Weight day 7") and a rate ("Feed mg/day") do not count.
    """
    words = _split_words(TIME.sub(" ", header))
    is_rate = any(
        word.casefold() == "per" or matches_vocabulary(word, "unit") for word in words[-2:-1]
    )
    if is_rate:
        return False
    has_time_suffix = any(matches_vocabulary(word, "time_suffix") for word in words[-1:])
    return has_time_suffix or any(matches_vocabulary(word, "time_word") for word in words)


def extract_time(header: str) -> str:
    """Return the digits of the time in a header, or "" if it has none."""
    return re.sub(r"\D", "", match[0]) if (match := TIME.search(header)) else ""


def matches_name(header: str, text: str) -> bool:
    """Return whether `text` matches `header`, with or without its unit and punctuation."""
    names = [header, *(name for name, _ in list_unit_splits(header))]
    return normalise_text(text) in set(map(normalise_text, names)) - {""}


def list_unit_splits(header: str) -> list[tuple[str, str]]:
    """Return each way to read a header as (name, unit), those with both parts known first."""
    return [*_split_after_known_name(header), *_split_at_delimiters(header)]


def _split_after_known_name(header: str) -> Iterator[tuple[str, str]]:
    """Yield a known name and a known unit of its kind, with any delimiter between them or none."""
    for word in re.finditer(r"[^\W_]+", header[:MAX_TEXT_LENGTH]):
        for index in range(word.start() + 1, word.end() + 1):
            name, suffix = header[:index], header[index:]
            if suffix in ("d", "g", "l", "m", "s"):  # the end of a word: "Timed", "Concl", "Times"
                continue
            for kind in "dose", "time":
                if matches_vocabulary(name, f"{kind}_name"):
                    unit = _UNIT_DELIMITERS.sub("", suffix[:MAX_TEXT_LENGTH])
                    if matches_vocabulary(unit, f"{kind}_unit") and not re.search(r"[][()]", unit):
                        yield name, unit


def _split_at_delimiters(header: str) -> Iterator[tuple[str, str]]:
    """Yield any name and a unit that is bracketed, follows "in", or starts like a dose's unit."""
    for delimiter in re.finditer(r" in |[ _.,/]+|(?=[(\[%])", header[:MAX_TEXT_LENGTH]):
        name, unit = header[: delimiter.start()], header[delimiter.end() :].strip("._")
        word = WORD.match(unit)
        if re.fullmatch(r"[(\[].*[)\]]", unit):
            yield name, unit[1:-1].strip()
        elif (
            delimiter[0] == " in "
            or re.match(r"\S* ?[/%]", unit)
            or (word and matches_vocabulary(word[0], "unit"))
        ):
            yield name, unit


@cache
def _compile_pattern(section: str, key: str) -> re.Pattern:
    """Compile the phrases under `key` to one regular expression over normalised text."""

    def translate_part(part: re.Match) -> str:
        text = part[0]
        if text[0] in "{[":
            return _compile_pattern("words", text[1:-1]).pattern + ("?" if text[0] == "[" else "")
        return ".*" if text == "*" else normalise_text(text)

    parts = re.compile(r"\{\w+\}|\[\w+\]|\*|[^{\[*]+")
    phrases = (parts.sub(translate_part, phrase) for phrase in VOCABULARY[section][key])
    return re.compile(f"(?:{'|'.join(phrases)})")
