"""Writing a table as an Excel workbook."""

from itertools import chain
from typing import IO

import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.tables.formats.workbook import MOST_ROWS

MOST_COLUMNS = 2**14
MOST_CHARACTERS = 2**15 - 1


def write_workbook(table: pa.Table, file: IO[bytes]) -> None:
    """Text is typed as text, so that neither `=1+1` nor `007` is taken for anything else."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if table.num_rows >= MOST_ROWS or table.num_columns > MOST_COLUMNS:
        raise _unwritable(f"more than {MOST_ROWS - 1:,} rows or {MOST_COLUMNS:,} columns")
    # Converted through text, a single-precision 0.95 stays 0.95 and does not become 0.949999988.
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
