"""The `encoding` keyword of the four readers, and the encoding in a result's source."""

import openpyxl
import pandas as pd
import pytest

from evidencelab import bioassay, counts, tables
from tests.helpers.table_reading import run_suggested_calls

BIOASSAY_CSV = '"strain",dose,n,y\n{0},1,20,2\n{0},2,20,9\nlab,1,20,5\nlab,2,20,14\n'
TRIALS_CSV = '"study",ai,n1i,ci,n2i\n{0},4,123,11,139\n'
READERS = [bioassay.read_table, bioassay.read_groups, counts.read_table, counts.read_groups]


@pytest.fixture
def write_csv(tmp_path):
    def write_text(text, encoding):
        (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return path

    return write_text


@pytest.mark.parametrize(
    ("name", "encoding", "canonical_name"),
    [
        ("Dvořák", "Windows-1250", "cp1250"),
        ("Иванов", "koi8_r", "koi8-r"),
        ("山田", "sjis", "shift_jis"),
    ],
)
def test_all_readers_decode_with_given_encoding(write_csv, name, encoding, canonical_name):
    path = write_csv(BIOASSAY_CSV.format(name), encoding)
    assert list(bioassay.read_groups(path, encoding=encoding)) == [name, "lab"]
    data = bioassay.read_table(path, where={"strain": name}, encoding=encoding)
    assert (data.y.tolist(), data.source.encoding) == ([2, 9], canonical_name)

    path = write_csv(TRIALS_CSV.format(name), encoding)
    assert list(counts.read_table(path, encoding=encoding)) == [name]
    assert f"Encoding: {canonical_name}" in str(counts.read_groups(path, encoding=encoding))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_source_names_detected_encoding(write_csv, encoding):
    trials = counts.read_table(write_csv(TRIALS_CSV.format("Müller"), encoding))
    assert (list(trials), trials.source.encoding) == (["Müller"], encoding)
    assert f"Encoding: {encoding}" in str(trials)


@pytest.mark.parametrize("name", ["Smith", "Dvořák"])
@pytest.mark.parametrize("file_encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("encoding", [None, "UTF8", "utf-8-sig"])
def test_source_omits_utf8(write_csv, name, file_encoding, encoding):
    trials = counts.read_table(write_csv(TRIALS_CSV.format(name), file_encoding), encoding=encoding)
    assert (list(trials), trials.source.encoding) == ([name], None)
    assert trials.source.columns["trial"] == "study"
    assert "Encoding" not in str(trials)


@pytest.mark.parametrize("encoding", ["ansi-1250", "", "hex", 1250])
def test_unknown_encoding_raises(write_csv, encoding):
    with pytest.raises(ValueError, match=f"encoding must name a text encoding.*got .?{encoding}"):
        counts.read_table(write_csv(TRIALS_CSV, "utf-8"), encoding=encoding)


def test_undecodable_byte_is_named(write_csv):
    path = write_csv(TRIALS_CSV.format("Dvořák"), "cp1250")
    with pytest.raises(ValueError, match="not valid utf-8: byte 0xf8 at offset 25"):
        counts.read_table(path, encoding="utf-8")


@pytest.mark.parametrize("name", ["Šťastný", "Šťastnýová"])  # an even and an odd byte count
def test_undetected_encoding_suggests_keyword(write_csv, name):
    path = write_csv(TRIALS_CSV.format(name), "cp1250")
    (trials,) = run_suggested_calls(counts.read_table, path, placeholder_values=["cp1250"])
    assert list(trials) == [name]


@pytest.mark.parametrize("reader", READERS)
def test_encoding_is_rejected_for_workbook_and_dataframe(tmp_path, reader):
    openpyxl.Workbook().save(path := tmp_path / "table.xlsx")
    for source in path, pd.DataFrame({"dose": [1, 2]}):
        with pytest.raises(tables.TableError, match="encoding= applies to text files"):
            reader(source, encoding="cp1250")


def test_suggested_calls_keep_encoding(write_csv):
    path = write_csv(BIOASSAY_CSV.format("Dvořák"), "cp1250")
    groups, with_runs, pooled = run_suggested_calls(bioassay.read_table, path, encoding="cp1250")
    assert list(groups) == list(with_runs.runs) == ["Dvořák", "lab"]
    assert pooled.source.encoding == "cp1250"
