"""Whatever the caller has, as a matrix or a grid with one row an object."""

import mmap
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.tables import Format, TableOptions
from comitia.tables.faults import refuse
from comitia.tables.feature_table import FeatureTable
from comitia.tables.formats.annotated import is_anndata, read_anndata, read_h5ad
from comitia.tables.formats.delimited import read_delimited
from comitia.tables.formats.memory import (
    arrow_to_grid,
    mapping_to_grid,
    matrix_to_grid,
    pandas_to_grid,
    rows_to_matrix,
)
from comitia.tables.formats.npy import read_npy
from comitia.tables.formats.records import read_json, read_rows
from comitia.tables.formats.workbook import read_workbook
from comitia.tables.grid import Grid, as_text, quoted
from comitia.tables.selection import select
from comitia.tables.shape import check_size

Source = Any
"""A path, "-" for standard input, a file's bytes, an array, a list of rows, a data frame or an
AnnData. Labels may also be a list or dict of paths, series or mappings, which are joined by id."""

_SIGNATURES: dict[bytes, Format] = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_JSON_ROWS = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[\[{]")
_START = 64
_GZIP = b"\x1f\x8b"
_HDF5 = b"\x89HDF"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def load_labels(
    source: Source, options: TableOptions, limits: Limits, format: Format | None = None
) -> NDArray[Any] | Grid:
    table = load(source, options, limits, format)
    assert isinstance(table, np.ndarray | Grid)
    return table


def load_grid(source: Source, options: TableOptions, limits: Limits) -> Grid:
    table = load_labels(source, options, limits)
    if isinstance(table, Grid):
        return table
    check_size(len(table), table.shape[1], options, limits)
    return matrix_to_grid(table)


def load(
    source: Source, options: TableOptions, limits: Limits | None, format: Format | None = None
) -> NDArray[Any] | Grid | FeatureTable:
    """`limits` is None for features, which have none. Only they can come as a `FeatureTable`."""
    table: NDArray[Any] | Grid | FeatureTable
    if isinstance(source, str | os.PathLike):
        table = _parse(_contents(source), options, limits, format)
    elif isinstance(source, bytes | memoryview):
        table = _parse(source, options, limits, format)
    elif is_anndata(source):
        table = read_anndata(source, options, features=limits is None)
    elif isinstance(source, Mapping):
        table = mapping_to_grid(source)
    elif isinstance(source, list | tuple):
        table = read_rows(source, options, limits)
    elif hasattr(source, "iloc"):
        table = pandas_to_grid(source.to_frame() if source.ndim == 1 else source)
    elif hasattr(source, "__arrow_c_stream__"):
        table = arrow_to_grid(source.to_frame() if hasattr(source, "to_frame") else source)
    elif np.ma.isMaskedArray(source):
        table = rows_to_matrix(source.tolist())
    else:
        table = np.asarray(source)

    if not isinstance(table, np.ndarray | Grid):
        return table
    if isinstance(table, Grid):
        return _turned(table) if options.transpose and not table.textual else table
    if table.ndim == 1:
        return table[:, None]
    if table.ndim != 2:
        raise InvalidInput("bad_shape", "Give a table of two dimensions, one row an object.")
    return table.T if options.transpose else table


def check_uploaded(data: memoryview, name: str, limits: Limits) -> None:
    """Hold a file that states no format to the rules of an upload that does."""
    start = bytes(data[:_START])
    if start.startswith(_GZIP):
        cause = f"{quoted(name)} is compressed. Unpack it first, or use the `comitia` command."
        raise InvalidInput("unsupported_format", cause)
    if start.startswith(_HDF5):
        cause = (
            f"{quoted(name)} may hold features, which the service never reads. Save its `obs` "
            "table as CSV, or use the `comitia` command."
        )
        raise InvalidInput("unsupported_format", cause)
    if _JSON_ROWS.match(start):
        limits.check_json(len(data))


def _contents(path: str | os.PathLike[str]) -> bytes | mmap.mmap:
    if path == "-":
        return sys.stdin.buffer.read()
    try:
        with Path(path).expanduser().open("rb") as file:
            # Pipes and empty files have no size, and cannot be mapped.
            if os.fstat(file.fileno()).st_size and file.seekable():
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()
    except OSError as error:
        raise InvalidInput("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None


def _parse(
    data: bytes | memoryview | mmap.mmap,
    options: TableOptions,
    limits: Limits | None,
    format: Format | None,
) -> NDArray[Any] | Grid | FeatureTable:
    start, buffer = bytes(data[:_START]), pa.py_buffer(data)
    if start.startswith(_OLD_WORKBOOK):
        cause = "This is an .xls workbook, or has a password. Save it as a plain .xlsx or as CSV."
        raise InvalidInput("unsupported_format", cause)
    if start.startswith(_HDF5) and format is None:
        return read_h5ad(buffer, options, features=limits is None)
    found = next((f for mark, f in _SIGNATURES.items() if start.startswith(mark)), None)
    if start.startswith(_HDF5) or (found == "xlsx" and format not in (None, found)):
        raise InvalidInput(
            "unsupported_format",
            "This is an .h5ad, .npz, .zip or .xlsx file. Send a workbook under its own "
            "Content-Type, and of the others only the table of labels.",
        )
    # An upload states its format, and is never unpacked: its size has been checked as it is.
    compression = "gzip" if format is None and start.startswith(_GZIP) else None
    format = format or found or ("json" if _JSON_ROWS.match(start) else "csv")
    if format == "npy":
        return read_npy(np.frombuffer(data, np.uint8))
    if format == "xlsx":
        return read_workbook(buffer, options, limits)
    if format == "json":
        return read_json(bytes(data), options, limits)
    if format == "parquet":
        from comitia.tables.formats.parquet import read_parquet  # It loads Arrow's file systems.

        return read_parquet(buffer, options, limits)
    try:
        return read_delimited(lambda: pa.input_stream(buffer, compression), options, limits)
    except OSError:
        raise InvalidInput("bad_gzip", "The gzip file is cut short or damaged.") from None


def _turned(grid: Grid) -> Grid:
    """Column names become ids, and ids become column names."""
    chosen = select(grid, TableOptions())
    refuse(list(chosen.faults.values()))
    grid, ids = chosen.grid, chosen.ids([])
    rows, width = len(grid), len(grid.names)
    names = [str(row) for row in range(rows)] if ids is None else ids.to_pylist()
    cells = pa.chunked_array([as_text(column) for column in grid.columns]).combine_chunks()
    columns = [cells.take(np.arange(width) * rows + row) for row in range(rows)]
    return Grid(["id", *names], [pa.array(grid.names), *columns], indexed=True)
