"""The example tables that ship with the library."""

import re
from os import PathLike
from os.path import isfile
from pathlib import Path

from .._formatting import format_literal

DATA = Path(__file__).parent.parent / "data"


def example(name: str) -> Path:
    """Return the path of a published table that ships with the library.

    Parameters
    ----------
    name : str
        The table's name, without an extension, such as "bliss_beetles".

    Returns
    -------
    pathlib.Path
        The CSV file, to pass to a `read_table` or a `read_groups`.

    Raises
    ------
    ValueError
        If there is no such table. The message lists the valid names.

    Examples
    --------
    >>> tables.example("bda3").name
    'bda3.csv'
    """
    names = sorted(path.stem for path in DATA.glob("*.csv"))
    if name in names:
        return DATA / f"{name}.csv"
    advice = f"Choose from {', '.join(names)}."
    if isinstance(name, PathLike) or re.search(r"[./\\]", str(name)) or isfile(str(name)):
        advice = (
            "For a file of your own, write its path by itself, without tables.example, as in "
            f"read_table({format_literal(name)}). The examples are {', '.join(names)}."
        )
    raise ValueError(f"There is no example called {format_literal(name)}. {advice}")
