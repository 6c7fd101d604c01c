"""Print results as Markdown tables."""

from collections.abc import Iterable, Sequence

type Row = Sequence[str]
type ResultTable = tuple[str, Row, Iterable[Row]]  # the title, the header and the rows


def print_table(title: str, header: Row, rows: Iterable[Row]) -> None:
    """Print each row as soon as it is computed."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
