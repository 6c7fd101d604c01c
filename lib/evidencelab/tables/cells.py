"""Normalise a cell's text, and parse it as a number."""

import re
import unicodedata
from functools import lru_cache
from numbers import Rational, Real

import numpy as np

# Full-width letters, minus signs and a log's base become ASCII; zero-width characters are removed.
_TO_ASCII = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–₀₁₂", "--012", "\ufeff\u200b\0"
)
# In "1,234" or "1.234", the mark may be a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    decimal_mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{thousands_mark} '’]\d{{3}})+)"
        rf"([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
        r"([eE](-\d+|\+?0*\d\d?))?"
    )
    for decimal_mark, thousands_mark in (".,", ",.")
}
_TO_FLOAT_SYNTAX = {
    decimal_mark: str.maketrans(decimal_mark, ".", thousands_mark + " '’")
    for decimal_mark, thousands_mark in (".,", ",.")
}
FRACTION = re.compile(r"\d+ ?/ ?\d+")
_SUPERSCRIPTS = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_POWER = re.compile(r"(?:([\d.,]+) ?[x×*] ?)?10(?:\^([+-]?\d\d?)|([⁻⁺]?[⁰¹²³⁴-⁹]{1,2}))")
_DILUTION = re.compile(r"1 ?: ?([1-9]\d*(?:[,. ]\d{3})*)")
# A number and its unit. The lookahead rejects an exponent, as in "1e-3" or "3x10".
_WITH_UNIT = re.compile(r"(.*?\d) ?(%.*|(?![eExX][\d +-])[^\W\d_²³].*)")


def clean_text(text: str) -> str:
    """Normalise Unicode, remove zero-width characters and collapse whitespace."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text).translate(_TO_ASCII)
    return " ".join(text.split())


def convert_to_text(value: object) -> str:
    """Convert a value from a workbook or an in-memory column to text that parses unambiguously."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, Real):
        # Going through str keeps a float32's short form, but a Fraction's str is not a float.
        number = float(value if isinstance(value, Rational) else str(value))
        text = f"{number:.15g}".replace("nan", "")
        # A trailing zero prevents 1.234 from being parsed as 1234.
        return text + "0" if AMBIGUOUS_NUMBER.fullmatch(text) else text
    is_missing = value is None or value is np.ma.masked or str(value) == "<NA>"
    return "" if is_missing else str(value).removesuffix(" 00:00:00")


def parse_number(text: str, decimal: str | None = None) -> float | None:
    """Parse text such as 2.5, 3x10^4 or 1:10. Return None if it is not a number.

    `decimal` is the decimal mark to assume for ambiguous text, such as 1,234 or 1.234.
    """
    for mark in (decimal or ".", ".", ","):
        if _NUMBER[mark].fullmatch(text):
            return float(text.translate(_TO_FLOAT_SYNTAX[mark]))
    if dilution := _DILUTION.fullmatch(text):
        return 1 / float(re.sub(r"\D", "", dilution[1]))
    if power := _POWER.fullmatch(text):
        factor, exponent = parse_number(power[1] or "1", decimal), power[2] or power[3]
        if not factor:  # None if it is not a number, or zero
            return factor
        return float(f"1e{exponent.translate(_SUPERSCRIPTS)}") * factor
    return None


def split_unit(text: str) -> tuple[str, str]:
    """Split "10 mg/L" into ("10", "mg/L"). Return (text, "") for any other text."""
    match = _WITH_UNIT.fullmatch(text)
    if match and parse_number(text) is None and parse_number(match[1]) is not None:
        return match[1], match[2]
    return text, ""


@lru_cache(10_000)
def is_numeric(text: str) -> bool:
    """Return whether a cell is a number (with or without a unit), a formula or a fraction."""
    is_compound = text.startswith("=") or FRACTION.fullmatch(text) or split_unit(text)[1]
    return bool(is_compound) or parse_number(text) is not None


def resembles_count(text: str) -> bool:
    """Return whether a cell appears to be intended as a count, even an invalid one."""
    return is_numeric(text) or any(map(str.isdigit, text[:2]))


def describe_invalid_number(text: str) -> str:
    """Return the error message for a cell that can't be parsed as a number."""
    if AMBIGUOUS_NUMBER.fullmatch(text):
        return f'"{text}" could be a decimal or thousands. Add decimal="." or ",".'
    if text.startswith("="):
        return "it is a formula that was never calculated. Open the workbook in Excel and save it."
    if FRACTION.fullmatch(text):
        return f'"{text}" holds two numbers. Give each a column, or write a dilution as 1:10.'
    if text.endswith("%"):
        return f'"{text}" is a percentage, and counts are needed.'
    return f'"{text[:40]}" is not a number.' if text else "the cell is empty."


def infer_decimal_mark(text: str, is_integer: bool, separator: str) -> str | None:
    """Return the decimal mark that `text` implies, or None if it implies neither.

    `is_integer` is True for a column of counts, and `separator` is the file's field separator.
    """
    text, _ = split_unit(text)
    if not AMBIGUOUS_NUMBER.fullmatch(text):
        valid_marks = [mark for mark in ".," if _NUMBER[mark].fullmatch(text)]
        return valid_marks[0] if len(valid_marks) == 1 else None
    if is_integer and not text.endswith("000"):
        # An integer has no fraction, so the mark in `text` is the thousands separator.
        return "," if "." in text else "."
    return "." if "." in text and separator not in (";", "\t") else None
