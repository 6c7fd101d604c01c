"""Parse and format points as exact decimals, with a decimal point or a decimal comma."""

import re
from decimal import Decimal

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)")


def parse_points(text: str) -> Decimal | None:
    """Return None unless `text` is a number."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def format_points(points: Decimal | None, decimal_separator: str = ".") -> str:
    """Format without trailing zeros. None is an empty cell."""
    return "" if points is None else f"{points.normalize():zf}".replace(".", decimal_separator)
