"""Helpers for the tests of the table readers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from evidencelab import bioassay, counts, tables


def get_columns(data):
    return [data.dose.tolist(), data.n.tolist(), data.y.tolist()]


def has_accidental_summary(sizes):
    """Return whether a size equals the sum, or the rounded mean, of two or more adjacent sizes.

    The readers may treat such a row as a total or an average, so generated tables avoid it.
    """
    for index, size in enumerate(sizes):
        for neighbours in sizes[:index][::-1], sizes[index + 1 :]:
            for count in range(2, len(neighbours) + 1):
                total = sum(neighbours[:count])
                if size == total or abs(size - total / count) <= 0.5:
                    return True
    return False


def read_text(text, reader=bioassay.read_table):
    """Write `text` to a temporary file and read it. Hypothesis examples can't share `tmp_path`."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        path.write_bytes(text.encode())
        return reader(path)


def run_suggested_calls(reader, /, *arguments, placeholder_values=(), **keywords):
    """Expect `reader` to raise TableError, and return the result of each call that it suggests.

    `placeholder_values` has the values for the calls' "..." placeholders, in order.
    """
    with pytest.raises(tables.TableError) as error_info:
        reader(*arguments, **keywords)
    calls = [line for line in str(error_info.value).splitlines() if line.startswith("    ")]
    for value in placeholder_values:
        index = next(i for i, call in enumerate(calls) if '"..."' in call)
        calls[index] = calls[index].replace('"..."', repr(value), 1)
    namespace = {"bioassay": bioassay, "counts": counts, "tables": tables}
    return [eval(call.strip(), namespace) for call in calls]
