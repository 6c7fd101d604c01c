"""Format errors and warnings that list rows or students."""

from collections.abc import Iterable


def format_section(heading: str, items: Iterable[str]) -> str:
    """Return `heading` above the indented `items`, or "" if there are no items."""
    lines = ["".join(char if char.isprintable() else " " for char in item) for item in items]
    return "\n  ".join([heading, *lines]) if lines else ""


def format_row_numbers(row_numbers: Iterable[int]) -> str:
    numbers = sorted(row_numbers)
    return f"{'row' if len(numbers) == 1 else 'rows'} {', '.join(map(str, numbers))}"


def raise_if_any(*sections: str) -> None:
    """Raise one ValueError with all the non-empty `sections`."""
    if any(sections):
        raise ValueError("\n".join(filter(None, sections)))
