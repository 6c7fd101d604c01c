"""Reading xlsx workbooks as Excel displays them."""

import re
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from evidencelab import bioassay, counts
from tests.helpers.table_reading import get_columns, run_suggested_calls

ROWS = [["Dose", "n", "Dead"], [1, 20, 2], [2, 20, 9], [4, 20, 17]]
COLUMNS = [[1, 2, 4], [20, 20, 20], [2, 9, 17]]


def make_workbook(rows, workbook=None, title="Data"):
    workbook = workbook or openpyxl.Workbook()
    sheet = workbook.create_sheet(title)
    for row in rows:
        sheet.append(row)
    return workbook, sheet


@pytest.fixture
def save_workbook(tmp_path):
    def save(workbook):
        workbook.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return save


def test_table_is_found_among_sheets_and_titles(save_workbook):
    workbook, _ = make_workbook(
        [["Run 7"], [], [None, "Dose", "Total", "Dead"], [None, 1.234, 1250, 44]]
    )
    workbook.active.append(["Notes"])
    data = bioassay.read_table(save_workbook(workbook))
    assert get_columns(data) == [[1.234], [1250], [44]]
    assert data.source.name == "table.xlsx, sheet Data"


def test_tables_on_two_sheets_raise(save_workbook):
    workbook, _ = make_workbook(ROWS[:2], make_workbook(ROWS)[0], "More")
    (data,) = run_suggested_calls(
        bioassay.read_table, save_workbook(workbook), placeholder_values=["Data"]
    )
    assert get_columns(data) == COLUMNS


def test_hidden_sheet_is_ignored(save_workbook):
    workbook, hidden = make_workbook(ROWS)
    hidden.sheet_state = "hidden"
    make_workbook([["Dose", "n", "Knocked over"], [5, 10, 1], [6, 10, 8]], workbook, "Shown")
    (data,) = run_suggested_calls(
        bioassay.read_table, save_workbook(workbook), placeholder_values=["Knocked over"]
    )
    assert data.dose.tolist() == [5, 6]


def test_hidden_rows_and_columns_are_listed_and_not_read(save_workbook):
    rows = [["Dose", "n", "Deaths", "Dead"], [1, 20, 0, 2], [2, 20, 0, 9], [3, 9, 0, 9]]
    workbook, sheet = make_workbook([*rows, [4, 20, 0, 17]])
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True
    data = bioassay.read_table(save_workbook(workbook))
    assert get_columns(data) == COLUMNS
    assert (data.source.left_out, data.source.unused) == ({4: "hidden"}, ["Deaths - hidden"])


def test_label_on_hidden_row_is_filled_down(save_workbook):
    labels = ["Site", "A", None, None, "B", None, None]
    workbook, sheet = make_workbook(
        [label, *row] for label, row in zip(labels, ROWS + ROWS[1:], strict=True)
    )
    sheet.row_dimensions[5].hidden = True
    assert bioassay.read_groups(save_workbook(workbook))["B"].dose.tolist() == [2, 4]


def test_percentages_are_read_as_displayed(save_workbook):
    workbook, sheet = make_workbook([ROWS[0], [0.0625, 20, 2], [0.125, 20, 9], [0.5, 20, 17]])
    for (cell,) in sheet["A2:A4"]:
        cell.number_format = "0.00%"
    data = bioassay.read_table(save_workbook(workbook))
    assert (data.dose.tolist(), data.unit) == ([6.25, 12.5, 50], "%")


def test_merged_label_applies_to_each_row(save_workbook):
    labels = ["Compound", "A", None, None, "B", None, None]
    workbook, sheet = make_workbook(
        [label, *row] for label, row in zip(labels, ROWS + ROWS[1:], strict=True)
    )
    sheet.merge_cells("A2:A4")
    sheet.merge_cells("A5:A7")
    groups, *_ = run_suggested_calls(bioassay.read_table, save_workbook(workbook))
    assert {name: get_columns(data) for name, data in groups.items()} == {
        "A": COLUMNS,
        "B": COLUMNS,
    }


def test_a_merged_count_is_counted_once(save_workbook):
    workbook, sheet = make_workbook([["Dose", "n", "Dead", "Rep"], [1, 20, 3, 1], [None] * 3 + [2]])
    for column in "ABC":
        sheet.merge_cells(f"{column}2:{column}3")
    assert get_columns(bioassay.read_table(save_workbook(workbook))) == [[1], [20], [3]]


def test_size_merged_over_replicates_raises(save_workbook):
    rows = [
        ["Dose", "Rep", "n", "Dead"],
        [1, 1, 20, 3],
        [1, 2, None, 2],
        [2, 1, 20, 9],
        [2, 2, None, 8],
    ]
    workbook, sheet = make_workbook(rows)
    sheet.merge_cells("C2:C3")
    sheet.merge_cells("C4:C5")
    (data,) = run_suggested_calls(bioassay.read_table, save_workbook(workbook))
    assert data.n.sum() == 80
    sheet["D5"] = 15  # 9 and 15 can't both be out of one 20
    assert bioassay.read_table(save_workbook(workbook)).n.sum() == 80


def test_a_control_arm_merged_across_two_rows_is_not_counted_twice(save_workbook):
    rows = [["study", "ai", "n1i", "ci", "n2i"], ["A low", 5, 50, 9, 60], ["A high", 3, 40]]
    workbook, sheet = make_workbook(rows)
    sheet.merge_cells("D2:D3")
    sheet.merge_cells("E2:E3")
    with pytest.raises(ValueError, match="row 3 shares an arm"):
        counts.read_table(save_workbook(workbook))


def test_superscript_is_exponent(save_workbook):
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "3"))
    workbook, sheet = make_workbook([ROWS[0], [power, 20, 2], [4, 20, 9]])
    sheet["A3"].number_format = '"10^"0'
    assert bioassay.read_table(save_workbook(workbook)).dose.tolist() == [1000, 10_000]


def test_two_row_header_is_joined(save_workbook):
    workbook, sheet = make_workbook(
        [["Dose (mg)", "Number", None], [None, "Tested", "Dead"], *ROWS[1:]]
    )
    sheet.merge_cells("A1:A2")
    sheet.merge_cells("B1:C1")
    data = bioassay.read_table(save_workbook(workbook))
    assert (get_columns(data), data.unit) == (COLUMNS, "mg")


def test_formula_requires_cached_result(save_workbook, tmp_path):
    path = save_workbook(make_workbook([*ROWS[:3], ["=A3*2", "=B3", "=C3+8"]])[0])
    with pytest.raises(ValueError, match="row 4.*Open the workbook in Excel and save it"):
        bioassay.read_table(path)

    # What Excel would store on saving it.
    calculated = tmp_path / "calculated.xlsx"
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(calculated, "w") as target:
        for name in source.namelist():
            text = source.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            for result in (4, 20, 17):
                text = text.replace("<v></v>", f"<v>{result}</v>", 1)
            target.writestr(name, text)
    assert get_columns(bioassay.read_table(calculated)) == COLUMNS


def test_text_file_with_xlsx_suffix_raises(tmp_path):
    (path := tmp_path / "table.xlsx").write_text("dose,n,y\n1,5,1\n")
    with pytest.raises(ValueError, match="not a readable xlsx"):
        bioassay.read_table(path)


def replace_xml(path, *replacements):
    """Apply regular expression replacements to a workbook's XML, to imitate another program."""
    with zipfile.ZipFile(path) as source:
        parts = {name: source.read(name).decode() for name in source.namelist()}
    with zipfile.ZipFile(path, "w") as target:
        for name, text in parts.items():
            for pattern, replacement in replacements:
                text = re.sub(pattern, replacement, text)
            target.writestr(name, text)
    return path


def test_cached_zero_is_stale_with_full_calc_on_load(save_workbook):
    path = replace_xml(
        save_workbook(make_workbook([*ROWS[:3], [4, 20, "=C3+8"]])[0]),
        ("<v ?/>|<v></v>", "<v>0</v>"),
    )
    with pytest.raises(ValueError, match="row 4.*never calculated"):
        bioassay.read_table(path)
    assert bioassay.read_table(replace_xml(path, (' fullCalcOnLoad="1"', ""))).y[-1] == 0


def test_formatted_empty_cell_is_ignored(save_workbook):
    workbook, sheet = make_workbook(ROWS)
    sheet["XFD1048576"].number_format = "0.0"
    assert get_columns(bioassay.read_table(save_workbook(workbook))) == COLUMNS


def test_dose_and_unzipped_size_limits_raise(save_workbook, monkeypatch):
    path = save_workbook(make_workbook([ROWS[0], *([dose, 5, 1] for dose in range(1, 5002))])[0])
    with pytest.raises(ValueError, match="5,001 distinct doses"):
        bioassay.read_table(path)
    monkeypatch.setattr("evidencelab.tables.workbook.MAX_UNZIPPED_BYTES", 10_000)
    with pytest.raises(ValueError, match="unpacks to over"):
        bioassay.read_table(replace_xml(path, ("</sheetData>", "")))  # invalid XML: no parsing


@pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])
def test_locked_file_raises(tmp_path, monkeypatch, name):
    def raise_permission_error(*_, **__):
        raise PermissionError(13, "Permission denied")

    (path := tmp_path / name).touch()
    monkeypatch.setattr(type(path), "open", raise_permission_error)
    with pytest.raises(ValueError, match="open in Excel"):
        bioassay.read_table(path)
