"""Workbooks are read as their CSV would be, within limits, and written with text as text."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pytest

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.features.read import read_features
from comitia.tables.labels.read import read_labels
from comitia.tables.output.write import save_table
from comitia.tables.source import ANY_SIZE
from tests.tables.samples import CODES, IDS, ROWS


def workbook(rows=ROWS, change=lambda book: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(file)
    return file.getvalue()


def with_sheet_xml(data, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return file.getvalue()


def notes(book, state="visible", beside="by hand"):
    sheet = book.create_sheet("Notes", 0)
    sheet["A1"], sheet.sheet_state = "Made in March", state
    sheet["B1"], book.active = beside, 1


FORMS = {
    "clean": workbook(),
    "numbers": workbook([ROWS[0], *([id, int(a), float(b), c] for id, a, b, c in ROWS[1:])]),
    "title": workbook([["Calls, March"], [], *ROWS]),
    "margins": workbook([[], ["Calls, March"], *([None, None, *row] for row in ROWS)]),
    "merged": workbook(change=lambda book: book.active.merge_cells("D2:D4")),
    "formatted beyond": workbook(change=lambda b: setattr(b.active["K90"], "number_format", "0")),
    "empty sheet": workbook(change=lambda book: book.create_sheet("Empty", 0)),
    "hidden sheet": workbook(change=lambda book: notes(book, "hidden")),
    "notes": workbook(change=lambda book: notes(book, beside=None)),
    "wrong size": with_sheet_xml(workbook(), lambda xml: xml.replace(b"A1:D7", b"A1:B2")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form):
    table = read_labels(FORMS[form])
    assert (table.ids.to_pylist(), table.members, table.codes.tolist()) == (IDS, ROWS[0][1:], CODES)


def test_one_of_several_sheets_has_to_be_chosen():
    data = workbook(change=notes)
    for options in (TableOptions(), TableOptions(sheet="other")):
        with pytest.raises(InvalidInput, match="'Notes', 'Sheet'"):
            read_labels(data, options)
    assert read_labels(data, TableOptions(sheet="sheet")).codes.tolist() == CODES


def test_features_keep_their_digits():
    table = read_features(workbook([["id", "x"], ["a", 1 / 3], ["b", 1234.567], ["c", 1e-20]]))
    assert table.values[:, 0].tolist() == pytest.approx([1 / 3, 1234.567, 1e-20], 1e-15, 0)


def test_what_unpacks_to_too_much_is_refused():
    claims = bytearray(workbook())
    size = claims.index(b"PK\x01\x02") + 24
    claims[size : size + 4] = (3 * 2**30).to_bytes(4, "little")
    far = workbook(change=lambda book: book.active.cell(10_000, 16_384, "stray"))
    for data in (bytes(claims), far):
        with pytest.raises(LimitExceeded, match=r"unpacks|XFD10000"):
            read_labels(data, limits=ANY_SIZE)
    for limits in (Limits(max_objects=5), Limits(max_members=2), Limits(max_body_bytes=10_000)):
        with pytest.raises(LimitExceeded):
            read_labels(workbook(), limits=limits)


def test_a_damaged_workbook_is_refused():
    claims = bytearray(workbook())
    packed_size = claims.index(b"PK\x01\x02") + 20
    claims[packed_size : packed_size + 4] = (2**30).to_bytes(4, "little")
    for data in (
        bytes(claims),
        workbook()[:-30],
        with_sheet_xml(workbook(), lambda xml: xml[:-200]),
    ):
        with pytest.raises(InvalidInput, match="damaged"):
            read_labels(data)


def test_text_is_written_as_text_and_numbers_as_numbers(tmp_path):
    ids = ["=1+1", "007", "#N/A", "1-2"]
    shares = pa.array([0.95, 1, None, 0.5], pa.float32())
    save_table(pa.table({"=id": ids, "confidence": shares}), tmp_path / "a.xlsx")
    text, numbers = openpyxl.load_workbook(tmp_path / "a.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in text] == [(id, "s") for id in ["=id", *ids]]
    assert [cell.value for cell in numbers[1:]] == [0.95, 1, None, 0.5]


@pytest.mark.parametrize("ids", [["a" * 40_000], pa.nulls(2**20)], ids=range(2))
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, ids):
    with pytest.raises(InvalidInput, match="cannot hold"):
        save_table(pa.table({"id": ids}), tmp_path / "a.xlsx")
    assert not (tmp_path / "a.xlsx").exists()


def test_text_that_xml_or_its_escapes_would_change_comes_back_whole(tmp_path):
    ids = ["tile_x0512_y0256", "a\x01b", "c\uffffd", "e\rf", "_x000D_"]
    save_table(pa.table({"id": ids, "a": [1, 1, 2, 2, 2]}), tmp_path / "a.xlsx")
    assert read_labels(tmp_path / "a.xlsx").ids.to_pylist() == ids
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert any(b"tile_x005F_x0512_y0256" in book.read(name) for name in book.namelist())


def test_a_formula_that_was_never_calculated_is_refused():
    with pytest.raises(InvalidInput, match="cell B3 has no saved value"):
        read_labels(workbook([["id", "a"], ["p", 1], ["q", "=B2"]]))


def test_cells_that_are_merged_across_columns_all_get_the_label():
    rows = [["Calls"], ["id", "a", "b"], ["p", "x"], ["q"], ["r", "y", "y"]]

    def merge(book):
        book.active.merge_cells("A1:C1")
        book.active.merge_cells("B3:C4")

    assert read_labels(workbook(rows, merge)).codes.tolist() == [[0, 0], [0, 0], [1, 1]]


def test_strict_open_xml_is_read():
    usual, strict = zipfile.ZipFile(io.BytesIO(workbook())), io.BytesIO()
    with zipfile.ZipFile(strict, "w") as copy:
        for name in usual.namelist():
            text = usual.read(name).decode()
            for part in ("spreadsheetml/{}main", "officeDocument/{}relationships"):
                text = text.replace(
                    "schemas.openxmlformats.org/" + part.format("2006/"),
                    "purl.oclc.org/ooxml/" + part.format(""),
                )
            copy.writestr(name, text)
    assert read_labels(strict.getvalue()).codes.tolist() == read_labels(workbook()).codes.tolist()
