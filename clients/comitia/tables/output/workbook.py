"""Writing a table as an Excel workbook."""

import io
import re
from itertools import chain
from typing import IO

import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.tables.formats.workbook import MOST_ROWS

MOST_COLUMNS = 2**14
MOST_CHARACTERS = 2**15 - 1
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
"""What XML cannot hold, and text that would be read as an escape (ECMA-376, 22.9.2.19)."""


def write_workbook(table: pa.Table, file: IO[bytes]) -> None:
    """Text is typed as text, so that neither `=1+1` nor `007` is taken for anything else."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    if table.num_rows >= MOST_ROWS or table.num_columns > MOST_COLUMNS:
        raise _unwritable(f"more than {MOST_ROWS - 1:,} rows or {MOST_COLUMNS:,} columns")
    # Converted through text, a single-precision 0.95 stays 0.95 and does not become 0.949999988.
    columns = [
        (c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c).to_pylist()
        for c in table.columns
    ]
    for text in chain(table.column_names, *columns):
        if isinstance(text, str) and len(_escaped(text)) > MOST_CHARACTERS:
            raise _unwritable(f"over {MOST_CHARACTERS:,} characters in one cell")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Comitia")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        typed = WriteOnlyCell(sheet, _escaped(value))
        typed.data_type, typed.number_format = "s", "@"
        return typed

    for row in chain([table.column_names], zip(*columns, strict=True)):
        sheet.append(list(map(cell, row)))
    # openpyxl leaves its archive open if a write fails, so only finished bytes go to the file.
    finished = io.BytesIO()
    book.save(finished)
    file.write(finished.getbuffer())


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _unwritable(what: str) -> InvalidInput:
    return InvalidInput("bad_output", f"A sheet cannot hold {what}. Name a .csv or .parquet file.")
