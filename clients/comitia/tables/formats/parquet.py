"""Parquet. A few bytes can unpack to gigabytes, so the footer is checked before any page."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Column, Grid, encoded
from comitia.tables.shape import check_size
from comitia.tables.source import Purpose


def read_parquet(data: pa.Buffer, options: TableOptions, purpose: Purpose) -> Grid:
    try:
        return _read(data, options, purpose)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError):
        raise _damaged() from None


def _damaged() -> InvalidInput:
    return InvalidInput("bad_parquet", "The file is not Parquet, or is damaged. Save it again.")


def _read(data: pa.Buffer, options: TableOptions, purpose: Purpose) -> Grid:
    footer = pq.read_metadata(pa.BufferReader(data))
    _check_footer(footer, options, purpose.limits)
    # Labels are read as dictionaries, so that a long string which every row repeats is held once.
    leaves = None if purpose.is_features else range(footer.num_columns)
    file = pq.ParquetFile(pa.BufferReader(data), metadata=footer, read_dictionary=leaves)
    schema = file.schema_arrow

    columns: list[Column] = []
    for position, field in enumerate(schema):
        if pa.types.is_nested(field.type):
            # A nested column is not unpacked. This stand-in is refused if the column is used.
            columns.append(pa.nulls(footer.num_rows, pa.list_(pa.null())))
            continue
        column = file.reader.read_column(position)
        column.validate(full=True)
        if len(column) != footer.num_rows:
            raise _damaged()
        columns.append(column if purpose.is_features else encoded(column))

    return _with_index(Grid(schema.names, columns), schema)


def _check_footer(footer: pq.FileMetaData, options: TableOptions, limits: Limits) -> None:
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    rows, columns = footer.num_rows, footer.num_columns
    if rows != sum(group.num_rows for group in groups) or any(g.num_rows < 0 for g in groups):
        raise _damaged()
    check_size(*((columns - 1, rows) if options.transpose else (rows, columns)), options, limits)
    unpacked = max(rows * columns, sum(group.total_byte_size for group in groups))
    limits.check("max_body_bytes", unpacked, "bytes once unpacked")


def _with_index(grid: Grid, schema: pa.Schema) -> Grid:
    """pandas saves a frame's index after its columns, or as three numbers if it is a range."""
    names, columns = list(grid.names), list(grid.columns)
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        if isinstance(index, str):
            position = names.index(index)
            name, ids = names.pop(position), columns.pop(position)
        else:
            rows = range(index["start"], index["stop"], index["step"])
            if len(rows) != len(grid) or (index["name"] is None and rows == range(len(grid))):
                return grid
            name = str(index["name"] or "__index_level_0__")
            ids = pa.array(np.arange(rows.start, rows.stop, rows.step, dtype=np.int64))
    except (LookupError, OverflowError, TypeError, ValueError):
        return grid
    return Grid([name, *names], [ids, *columns], indexed=True, index=ids)
