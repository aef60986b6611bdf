"""Telling what kind of table a source is, and handing it to the reader for that format."""

import mmap
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.tables import Format, TableOptions
from comitia.tables.formats.annotated import is_anndata, read_h5ad_obs
from comitia.tables.formats.foreign import START_BYTES, refuse_foreign
from comitia.tables.formats.memory import (
    arrow_to_grid,
    label_table_to_grid,
    mapping_to_grid,
    pandas_to_grid,
    rows_to_matrix,
)
from comitia.tables.formats.npy import read_npy
from comitia.tables.formats.records import read_json, read_rows
from comitia.tables.formats.text import Text
from comitia.tables.formats.workbook import read_workbook
from comitia.tables.grid import Grid, quoted
from comitia.tables.label_table import LabelTable
from comitia.tables.source import Purpose

Bytes = bytes | memoryview | mmap.mmap

_SIGNATURES: dict[bytes, Format] = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_JSON_ROWS = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[\[{]")
_START = 64
_GZIP = b"\x1f\x8b"
_HDF5 = b"\x89HDF"


def open_source(source: Any, options: TableOptions, purpose: Purpose) -> Grid | NDArray[Any] | Text:
    """A grid, a matrix, or text whose layout is yet to be settled. An AnnData gives its `obs`."""
    if isinstance(source, str | os.PathLike | bytes | memoryview | mmap.mmap):
        return _parse(contents(source), options, purpose)
    if isinstance(source, LabelTable):
        return label_table_to_grid(source)
    if is_anndata(source):
        return pandas_to_grid(source.obs)
    if isinstance(source, Mapping):
        return mapping_to_grid(source)
    if isinstance(source, list | tuple):
        return read_rows(source, options, purpose.limits)
    if hasattr(source, "iloc"):
        if source.ndim == 1:
            # pandas aligns series by their index, whatever its type, so a join does too.
            return pandas_to_grid(source.to_frame(), by_index=purpose.joining)
        return pandas_to_grid(source)
    if hasattr(source, "__arrow_c_stream__"):
        return arrow_to_grid(source.to_frame() if hasattr(source, "to_frame") else source)
    if np.ma.isMaskedArray(source):
        return rows_to_matrix(source.tolist())
    return np.asarray(source)


def check_uploaded(data: memoryview, name: str, limits: Limits) -> None:
    """Hold a file from the front page, which states no format, to the rules for uploads."""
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


def contents(source: str | os.PathLike[str] | Bytes) -> Bytes:
    """The bytes of a path or of standard input. A regular file is mapped, and so not copied."""
    if not isinstance(source, str | os.PathLike):
        return source
    if source == "-":
        return sys.stdin.buffer.read()
    try:
        with Path(source).expanduser().open("rb") as file:
            # Pipes and empty files have no size, and cannot be mapped.
            if os.fstat(file.fileno()).st_size and file.seekable():
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()
    except OSError as error:
        raise InvalidInput("unreadable_file", f"Cannot read {source}: {error.strerror}.") from None


def is_hdf5(data: Bytes) -> bool:
    return data[: len(_HDF5)] == _HDF5


@contextmanager
def refusing_damaged_gzip() -> Iterator[None]:
    """Text is in memory when it is read, so only its decompression can raise an `OSError`."""
    try:
        yield
    except OSError:
        raise InvalidInput("bad_gzip", "The gzip file is cut short or damaged.") from None


def _parse(data: Bytes, options: TableOptions, purpose: Purpose) -> Grid | NDArray[Any] | Text:
    start, buffer, stated = bytes(data[:_START]), pa.py_buffer(data), purpose.format
    if is_hdf5(start) and stated is None:
        return read_h5ad_obs(buffer)
    found = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
    if is_hdf5(start) or (found == "xlsx" and stated not in (None, found)):
        raise InvalidInput(
            "unsupported_format",
            "This is an .h5ad, .npz, .zip or .xlsx file. Send a workbook under its own "
            "Content-Type, and of the others only the table of labels.",
        )
    format = stated or found or ("json" if _JSON_ROWS.match(start) else "csv")
    if format == "npy":
        return read_npy(np.frombuffer(data, np.uint8))
    if format == "xlsx":
        return read_workbook(buffer, options.sheet, purpose.limits)
    if format == "json":
        return read_json(bytes(data), options, purpose.limits)
    if format == "parquet":
        # This module loads Arrow's file systems, which are slow to import.
        from comitia.tables.formats.parquet import read_parquet

        return read_parquet(buffer, options, purpose)
    # An upload states its format and is never unpacked, because its size was checked as it came.
    open_bytes = partial(unpacked, data) if stated is None else partial(pa.input_stream, buffer)
    refuse_foreign(start_of(open_bytes()), options.encoding)
    return Text(open_bytes)


def unpacked(data: Bytes) -> pa.NativeFile:
    """A stream of the bytes, which are unpacked if they are gzipped."""
    return pa.input_stream(pa.py_buffer(data), "gzip" if data[:2] == _GZIP else None)


def start_of(stream: pa.NativeFile) -> bytes:
    with refusing_damaged_gzip(), stream:
        return bytes(stream.read(START_BYTES))
