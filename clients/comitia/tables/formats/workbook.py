"""Excel workbooks. A sheet becomes delimited text, so that it is read exactly as a CSV file is."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa

from comitia.labelspace.process_settings import ignoring_warnings
from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure, Notice
from comitia.tables.formats.sheet_xml import SheetMarks, find_marks
from comitia.tables.formats.text import HEAD_LINES, Text
from comitia.tables.grid import listed
from comitia.tables.source import ANY_SIZE

MOST_BYTES = 2**30
"""The largest unpacked workbook, whatever the other limits: about a million rows of 30 labels."""
MOST_CELLS = 2**26
MOST_ROWS = 2**20
TOP_ROWS = 10_000
"""A sheet with nothing in this many rows is taken to be empty."""

_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": (
        b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    ),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": (
        b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    ),
}
"""Those of Strict Open XML, and the usual ones, which are all that openpyxl knows."""
_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|FFF[EF])_")
"""Only the characters that need an escape, since openpyxl may have undone the escape of `_`."""


def read_workbook(data: pa.Buffer, sheet: str | None, limits: Limits) -> Text:
    try:
        # openpyxl warns about styles and extensions, never about values.
        with ignoring_warnings():
            text, skipped = _as_text(pa.BufferReader(data), sheet, limits)
    except (InvalidInput, MemoryError):
        raise
    # openpyxl lets through whatever zipfile, the XML parser and its own descriptors raise.
    except Exception:
        raise InvalidInput(
            "unsupported_format",
            "This is a damaged workbook, or an archive (.npz, .zip, .ods), which is not read. Save "
            "the one table as .xlsx, CSV, Parquet or .npy.",
        ) from None
    notices = []
    if skipped:
        cause = f"Sheet {listed(skipped)} has only one column, and was skipped as notes."
        notices.append(Notice.of("skipped_sheets", cause, Cure("To read it instead", "sheet")))
    return Text(lambda: pa.BufferReader(text), {"separator": "\t", "encoding": "utf-8"}, notices)


def _as_text(file: IO[bytes], name: str | None, limits: Limits) -> tuple[bytes, list[str]]:
    from openpyxl import load_workbook

    # zipfile unpacks no more than the sizes that the directory states, but sets aside room for
    # an entry's packed size before it finds that the file is shorter.
    entries = zipfile.ZipFile(file).infolist()
    if sum(entry.compress_size for entry in entries) > file.seek(0, io.SEEK_END):
        raise ValueError("more packed bytes than the file has")
    _check_unpacked(sum(entry.file_size for entry in entries), 0, limits)
    book = load_workbook(
        _in_usual_namespaces(file), read_only=True, data_only=True, keep_links=False
    )
    sheet, skipped = _chosen_sheet(book, name)
    rows = _rows(sheet, _checked_marks(sheet).merged, limits)
    width = max(map(len, rows), default=0)
    _check_unpacked(0, len(rows) * width, limits)
    margin = _margin(rows)
    text = io.StringIO()
    padded = ((row + [""] * (width - len(row)))[margin:] for row in rows)
    csv.writer(text, delimiter="\t").writerows(padded)
    return text.getvalue().encode(), skipped


def _in_usual_namespaces(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    if b"purl.oclc.org" not in archive.read("_rels/.rels"):
        return file
    converted = io.BytesIO()
    with zipfile.ZipFile(converted, "w") as copy:
        for name in archive.namelist():
            content = archive.read(name)
            for strict, usual in _STRICT_NAMESPACES.items():
                content = content.replace(strict, usual)
            copy.writestr(name, content)
    return converted


def _checked_marks(sheet: Any) -> SheetMarks:
    """Refuse what would be misread, or would take long to refuse once the rows are being read."""
    from openpyxl.utils import coordinate_to_tuple

    with sheet._get_source() as xml:
        marks = find_marks(xml)
    if marks.unsaved_formula:
        cause = (
            f"The formula in cell {marks.unsaved_formula} has no saved value. Open the workbook in "
            "a spreadsheet program, and save it again."
        )
        raise InvalidInput("bad_table", cause)
    if marks.last_filled and math.prod(coordinate_to_tuple(marks.last_filled)) > MOST_CELLS:
        cause = (
            f"The sheet reaches to cell {marks.last_filled}, which makes more than {MOST_CELLS:,} "
            "cells. Clear any stray cells far from the table, or save it as CSV or Parquet."
        )
        raise LimitExceeded("limit_exceeded", cause)
    return marks


def _check_unpacked(size: int, entries: int, limits: Limits) -> None:
    limits.check("max_body_bytes", max(size, entries), "bytes once unpacked")
    if size > MOST_BYTES or entries > MOST_CELLS:
        raise LimitExceeded(
            "limit_exceeded",
            f"The workbook unpacks to more than {MOST_BYTES:,} bytes or {MOST_CELLS:,} cells. "
            "Clear any stray cells far from the table, or save it as CSV or Parquet.",
        )


def _chosen_sheet(book: Any, name: str | None) -> tuple[Any, list[str]]:
    """The sheet to read, and the titles of any that were taken for notes."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    if name is not None:
        for title, sheet in sheets.items():
            # Excel allows no two sheets whose titles differ only in case.
            if title.casefold() == name.casefold():
                return sheet, []
        cause = f"The workbook has no such sheet. It has {listed(list(sheets))}."
        raise InvalidInput("unknown_sheet", cause, option="sheet")
    visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
    filled = [title for title in visible if _has_columns(sheets[title], 1)]
    tables = [title for title in filled if _has_columns(sheets[title], 2)] or filled
    if len(tables) > 1:
        cause = f"The workbook has several sheets: {listed(filled)}."
        raise InvalidInput("several_sheets", cause, Cure("To choose one", "sheet"))
    return sheets[(tables or list(sheets))[0]], [title for title in filled if title not in tables]


def _has_columns(sheet: Any, least: int) -> bool:
    first_rows = islice(filter(any, islice(_text_rows(sheet, ANY_SIZE), TOP_ROWS)), HEAD_LINES)
    return any(sum(map(bool, row)) >= least for row in first_rows)


def _text_rows(sheet: Any, limits: Limits) -> Iterator[list[str]]:
    """Each row as text. Cells share their strings, so the text can far outgrow the file."""
    size = entries = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True)):
        if number >= MOST_ROWS:
            raise ValueError("more rows than a sheet has")
        row = ["" if value is None else str(value) for value in values]
        row = [_ESCAPED.sub(_character, entry) if "_x" in entry else entry for entry in row]
        size, entries = size + sum(map(len, row)), entries + len(row)
        _check_unpacked(size, entries, limits)
        yield row


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


def _rows(sheet: Any, merged: set[str], limits: Limits) -> list[list[str]]:
    """Without the empty cells and rows that formatting leaves beyond the table."""
    rows = []
    for row in _text_rows(sheet, limits):
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    while rows and not rows[-1]:
        rows.pop()
    _fill_merged(rows, merged, limits)
    return rows


def _fill_merged(rows: list[list[str]], merged: set[str], limits: Limits) -> None:
    """Copy the value of merged cells to each of them, as a reader of the sheet would.

    A range from the table's first column is filled only downwards, since it may be a title.
    """
    from openpyxl.utils import range_boundaries

    margin, width, size = _margin(rows), max(map(len, rows), default=0), 0
    for left, top, right, bottom in map(range_boundaries, merged):
        if top > len(rows) or left > len(rows[top - 1]):
            continue
        value, covered = rows[top - 1][left - 1], rows[top - 1 : bottom]
        right = left if left - 1 <= margin else min(right, width)
        size += len(covered) * (len(value) * (right - left + 1) + right)
        _check_unpacked(size, 0, limits)
        for row in filter(None, covered):
            row += [""] * (right - len(row))
            row[left - 1 : right] = [value] * (right - left + 1)


def _margin(rows: list[list[str]]) -> int:
    """The number of empty columns to the left. A table need not start in column A."""
    return min((row.index(next(filter(None, row))) for row in rows if any(row)), default=0)
