"""Properties of the readers: a corrupted table gives the clean table's result, or an error.

The generators take a `random.Random`. Hypothesis supplies one that shrinks each value drawn from
it, and the test of the acceptance rate supplies a seeded one.
"""

import csv
import io
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evidencelab import bioassay, counts, tables
from tests.helpers.table_reading import has_accidental_summary

MISLEADING_LABELS = [
    "Total",
    "AVERAGE",
    "Mean",
    "SD",
    "Overall",
    "Positive control",
    "Pooled",
    "NA",
]
EXTRA_HEADERS = ["weight", "age", "Site", "No.", "score", "Dead at start", "Control N2", "Notes"]


def make_dose_table(rng):
    doses = sorted(quarters / 4 for quarters in rng.sample(range(1, 400), rng.randint(4, 7)))
    n = rng.sample(range(20, 2000), len(doses))
    y = [rng.randint(0, size) for size in n]
    return pd.DataFrame({"Dose (µg)": doses, "Tested": n, "Dead": y})


def make_trial_table(rng):
    row_count = rng.randint(3, 7)
    columns = {"Study": [f"Müller {i}, et al." for i in range(row_count)]}
    for events_header, size_header in ("ai", "n1i"), ("ci", "n2i"):
        n = rng.sample(range(50, 5000), row_count)
        columns |= {events_header: [rng.randint(0, size) for size in n], size_header: n}
    return pd.DataFrame(columns)


def assume_no_accidental_summary(table):
    sizes = table["Tested" if "Tested" in table else "n1i"]
    assume(not has_accidental_summary(sizes.tolist()))


def read_dose_rows(path):
    data = bioassay.read_table(path)
    return sorted(zip(data.dose, data.n, data.y, strict=True))


def read_trial_rows(path):
    return sorted(tuple(trial.values()) for trial in counts.read_table(path).values())


def get_expected_rows(table):
    return sorted(table.select_dtypes("number").itertuples(index=False, name=None))


def shuffle_columns(table, rng):
    return table[rng.sample(list(table), len(table.columns))]


def change_event_counts(table):
    """Return the same rows with other event counts, as for a second experiment or outcome."""
    events = [name for name in ("Dead", "ai", "ci") if name in table]
    return table.assign(**{name: table[name] // 2 + 1 for name in events})


def add_column(table, rng):
    integers = [rng.randint(0, 2) for _ in table.index]
    decimals = [rng.randint(-300, 300) / 100 for _ in table.index]
    return table.assign(**{rng.choice(EXTRA_HEADERS): rng.choice([integers, decimals, "a"])})


def add_outcome(table, rng):
    header = rng.choice(["Outcome", "Measure", "Time", "Compound", "code"])
    labels = rng.choice([("a", "b"), (1, 2), (24.5, 48)])
    parts = (table, change_event_counts(table))
    both = pd.concat(part.assign(**{header: x}) for part, x in zip(parts, labels, strict=True))
    written_once = both[header].mask(both[header].duplicated().to_numpy())
    return rng.choice([both, both.assign(**{header: written_once.to_numpy()})])


def add_second_table(table, rng):
    header = [name + rng.choice(["", " at end"]) for name in table]
    header_row = pd.DataFrame([header], columns=table.columns)
    return pd.concat([table, header_row, change_event_counts(table)])


def add_duplicate_row(table, rng):
    table = table if "Study" in table else table.assign(Tank=1)
    indices = [*range(len(table)), rng.randrange(len(table))]
    rng.shuffle(indices)
    return table.iloc[indices]


def add_misleading_label(table, rng):
    labels = [f"r{i}" for i in range(len(table))]
    labels[rng.randrange(len(table))] = rng.choice(MISLEADING_LABELS)
    return table.assign(**{"Study" if "Study" in table else "Label": labels})


def add_total_row(table, rng):
    total = table.select_dtypes("number").sum().astype(object)
    total[table.columns[0]] = rng.choice(["Total", "All", "Sum", ""])
    parts = [table, total.to_frame().T]
    return pd.concat(parts[:: rng.choice([1, -1])])


TABLE_KINDS = {
    "doses": (make_dose_table, read_dose_rows),
    "trials": (make_trial_table, read_trial_rows),
}
FATAL_CORRUPTIONS = [add_outcome, add_second_table, add_duplicate_row]
RECOVERABLE_CORRUPTIONS = [add_column, add_misleading_label, add_total_row]


def read_corrupted_table(table, corrupt, read_rows, rng):
    """Return the rows read from a corrupted copy of `table`, or None on a TableError."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        shuffle_columns(corrupt(table, rng), rng).to_csv(path, index=False)
        try:
            return read_rows(path)
        except tables.TableError:
            return None


@pytest.mark.parametrize("kind", TABLE_KINDS)
@pytest.mark.parametrize("corrupt", FATAL_CORRUPTIONS)
@given(rng=st.randoms(note_method_calls=True))
def test_fatal_corruption_raises(kind, corrupt, rng):
    make_table, read_rows = TABLE_KINDS[kind]
    table = make_table(rng)
    assume_no_accidental_summary(table)
    assert read_corrupted_table(table, corrupt, read_rows, rng) is None


@pytest.mark.parametrize("kind", TABLE_KINDS)
@pytest.mark.parametrize("corrupt", RECOVERABLE_CORRUPTIONS)
@settings(max_examples=10)
@given(rng=st.randoms(note_method_calls=True))
def test_recoverable_corruption_gives_clean_result_or_raises(kind, corrupt, rng):
    make_table, read_rows = TABLE_KINDS[kind]
    table = make_table(rng)
    assume_no_accidental_summary(table)
    assert read_corrupted_table(table, corrupt, read_rows, rng) in (None, get_expected_rows(table))


@pytest.mark.parametrize("kind", TABLE_KINDS)
@pytest.mark.parametrize("corrupt", RECOVERABLE_CORRUPTIONS)
def test_recoverable_corruption_is_accepted_in_most_tables(kind, corrupt):
    make_table, read_rows = TABLE_KINDS[kind]
    rng, accepted_count = random.Random(0), 0
    for _ in range(40):
        table = make_table(rng)
        rows = read_corrupted_table(table, corrupt, read_rows, rng)
        assert rows in (None, get_expected_rows(table))
        accepted_count += rows is not None
    assert accepted_count >= 24


def write_r_table(table, path):
    text = table.to_csv(sep=" ", quoting=csv.QUOTE_NONNUMERIC, index=False, lineterminator="\n")
    header, *rows = text.splitlines()
    numbered = (f'"{i}" {row}' for i, row in enumerate(rows, start=1))
    path.write_text("\n".join([header, *numbered]))


def write_german_csv(table, path):
    """Write decimal commas, full stops for thousands, and semicolons as separators."""
    formatted = table.map(
        lambda v: v if isinstance(v, str) else f"{v:,}".translate({44: 46, 46: 44})
    )
    formatted.to_csv(path, sep=";", index=False, encoding="cp1252")


def write_mixed_whitespace(table, path):
    buffer, separators = io.StringIO(), iter([" ", "\t", "   ", " \t"] * 99)
    table.to_csv(buffer, sep="|", quoting=csv.QUOTE_NONNUMERIC, index=False)
    path.write_text("".join(next(separators) if c == "|" else c for c in buffer.getvalue()))


def write_workbook(table, path):
    workbook = openpyxl.Workbook()
    for row in [["Results"], [], list(table), *table.itertuples(index=False)]:
        workbook.active.append(row)
    workbook.save(path)


WRITERS = {
    "pandas.csv": lambda table, path: table.to_csv(path),
    "excel.csv": lambda table, path: table.to_csv(path, index=False, encoding="utf-8-sig"),
    "unicode.txt": lambda table, path: table.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "mac.csv": lambda table, path: table.to_csv(path, index=False, lineterminator="\r"),
    "quoted.csv": lambda table, path: table.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "write_csv2.csv": lambda table, path: table.to_csv(path, sep=";", decimal=","),
    "write_table.txt": write_r_table,
    "german.csv": write_german_csv,
    "typed.txt": write_mixed_whitespace,
    "book.xlsx": write_workbook,
}


@pytest.mark.parametrize("kind", TABLE_KINDS)
@pytest.mark.parametrize("file_name", WRITERS)
@settings(max_examples=8)
@given(rng=st.randoms(note_method_calls=True))
def test_table_round_trips_in_each_file_format(kind, file_name, rng):
    make_table, read_rows = TABLE_KINDS[kind]
    table = make_table(rng)
    assume_no_accidental_summary(table)
    with TemporaryDirectory() as directory:
        path = Path(directory, file_name)
        WRITERS[file_name](shuffle_columns(table, rng), path)
        assert read_rows(path) == get_expected_rows(table)
