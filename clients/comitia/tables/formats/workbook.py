"""Excel workbooks. A sheet becomes delimited text, so that it is read exactly as a CSV file is."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.delimited import HEAD_LINES, read_delimited
from comitia.tables.grid import Grid, listed

MOST_BYTES = 2**30
"""Unpacked, whatever the other limits allow: about a million rows of thirty labels."""
MOST_CELLS = 2**26
MOST_ROWS = 2**20
MOST_COLUMNS = 2**14
MOST_CHARACTERS = 2**15 - 1

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def read_workbook(data: pa.Buffer, options: TableOptions, limits: Limits | None) -> Grid:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, never of values.
            text, skipped = _as_text(pa.BufferReader(data), options.sheet, limits)
    except (InvalidInput, MemoryError):
        raise
    # openpyxl lets through whatever zipfile, the XML parser and its own descriptors raise.
    except Exception:
        raise InvalidInput(
            "unsupported_format",
            "This is a damaged workbook, or an archive (.npz, .zip, .ods), which is not read. Save "
            "the one table as .xlsx, CSV, Parquet or .npy.",
        ) from None
    settled = options.model_copy(update={"separator": "\t", "encoding": "utf-8"})
    grid = read_delimited(lambda: pa.BufferReader(text), settled, limits)
    if skipped:
        cause = f"Sheet {listed(skipped)} has only one column, and was skipped as notes."
        return grid.noting("skipped_sheets", cause, Cure("To read it instead", "sheet"))
    return grid


def write_workbook(table: pa.Table, file: IO[bytes]) -> None:
    """Text is typed as text, so that neither `=1+1` nor `007` is taken for anything else."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if table.num_rows >= MOST_ROWS or table.num_columns > MOST_COLUMNS:
        raise _unwritable(f"more than {MOST_ROWS - 1:,} rows or {MOST_COLUMNS:,} columns")
    # By way of text, a float32 of 0.95 stays 0.95.
    columns = [
        (c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c).to_pylist()
        for c in table.columns
    ]
    for text in chain(table.column_names, *columns):
        if isinstance(text, str) and (
            len(text) > MOST_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text)
        ):
            raise _unwritable(f"control characters, or over {MOST_CHARACTERS:,} in one cell")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Comitia")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        typed = WriteOnlyCell(sheet, value)
        typed.data_type, typed.number_format = "s", "@"
        return typed

    for row in chain([table.column_names], zip(*columns, strict=True)):
        sheet.append(list(map(cell, row)))
    book.save(file)


def _unwritable(what: str) -> InvalidInput:
    return InvalidInput("bad_output", f"A sheet cannot hold {what}. Name a .csv or .parquet file.")


def _as_text(file: IO[bytes], name: str | None, limits: Limits | None) -> tuple[bytes, list[str]]:
    from openpyxl import load_workbook

    # zipfile unpacks no more than the sizes that the directory states, but sets aside room for
    # an entry's packed size before it finds that the file is shorter.
    entries = zipfile.ZipFile(file).infolist()
    if sum(entry.compress_size for entry in entries) > file.seek(0, io.SEEK_END):
        raise ValueError("more packed bytes than the file has")
    _check_unpacked(sum(entry.file_size for entry in entries), 0, limits)
    book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    sheet, skipped = _chosen_sheet(book, name)
    rows = _rows(sheet, limits)
    width = max(map(len, rows), default=0)
    _check_unpacked(0, len(rows) * width, limits)
    # A table need not start in column A.
    margin = min((row.index(next(filter(None, row))) for row in rows if row), default=0)
    text = io.StringIO()
    padded = ((row + [""] * (width - len(row)))[margin:] for row in rows)
    csv.writer(text, delimiter="\t").writerows(padded)
    return text.getvalue().encode(), skipped


def _check_unpacked(size: int, cells: int, limits: Limits | None) -> None:
    if limits:
        limits.check("max_body_bytes", max(size, cells), "bytes once unpacked")
    if size > MOST_BYTES or cells > MOST_CELLS:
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
            if title.casefold() == name.casefold():  # As in Excel, where titles differ by more.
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
    first_rows = islice(filter(any, _cells(sheet, None)), HEAD_LINES)
    return any(sum(map(bool, row)) >= least for row in first_rows)


def _cells(sheet: Any, limits: Limits | None) -> Iterator[list[str]]:
    """Each row as text. Cells share their strings, so the text can far outgrow the file."""
    size = cells = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True)):
        if number >= MOST_ROWS:
            raise ValueError("more rows than a sheet has")
        row = ["" if value is None else str(value) for value in values]
        size, cells = size + sum(map(len, row)), cells + len(row)
        _check_unpacked(size, cells, limits)
        yield row


def _rows(sheet: Any, limits: Limits | None) -> list[list[str]]:
    """Without the empty cells and rows that formatting leaves beyond the table."""
    rows = []
    for row in _cells(sheet, limits):
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    while rows and not rows[-1]:
        rows.pop()
    # A label in cells that are merged down a column is shown for each of their rows.
    size = 0
    for column, top, bottom in _merged_cells(sheet):
        if top < len(rows) and column < len(rows[top]):
            below = rows[top + 1 : bottom]
            size += len(below) * (len(rows[top][column]) + column)
            _check_unpacked(size, 0, limits)
            for row in filter(None, below):
                row += [""] * (column + 1 - len(row))
                row[column] = rows[top][column]
    return rows


def _merged_cells(sheet: Any) -> set[tuple[int, int, int]]:
    """Each one's column and rows, from 0. openpyxl gives them only if it holds the whole sheet."""
    from openpyxl.utils import range_boundaries

    found: set[bytes] = set()
    tail = b""
    with sheet._get_source() as source:
        while block := source.read(2**20):
            found.update(_MERGED.findall(tail + block))
            tail = block[-64:]
    bounds = (range_boundaries(each.decode()) for each in found)
    return {(left - 1, top - 1, bottom) for left, top, right, bottom in bounds if left == right}
