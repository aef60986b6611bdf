"""An answer as bytes: JSON, or an Arrow IPC stream with the summary in its metadata."""

from dataclasses import fields
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from comitia.protocol.answers import Answer, Assignment, Summary
from comitia.protocol.errors import ComitiaError
from comitia.protocol.upgrades import upgrade_summary

FORMAT_VERSION = b"1"

_BLOCK_VALUES = 2**16


class Payload(NamedTuple):
    """What a result holds. Rows placed by `assign` have no summary."""

    objects: Assignment
    summary: Summary | None = None
    ids: pa.Array | None = None

    @property
    def answer(self) -> Answer:
        if self.summary is None:
            raise ComitiaError("bad_answer", "The result has no summary.")
        return Answer(self.summary, self.objects)


def write_arrow(result: Payload, file: IO[bytes]) -> None:
    """One column for each array of the assignment, with -1 and NaN for "none", and `ids`."""
    columns = {name: _to_column(array) for name, array in _arrays(result.objects).items()}
    columns |= {f"k{k}": pa.array(labels) for k, labels in (result.objects.sweep or {}).items()}
    if result.ids is not None:
        columns["ids"] = result.ids
    metadata = {b"comitia.format": FORMAT_VERSION}
    if result.summary is not None:
        metadata[b"comitia.summary"] = result.summary.model_dump_json().encode()
    table = pa.table(columns, metadata=metadata)
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def read_arrow(source: bytes | Path) -> Payload:
    """The arrays are read-only views of `source`."""
    stream = pa.memory_map(str(source)) if isinstance(source, Path) else pa.py_buffer(source)
    table = pa.ipc.open_stream(stream).read_all()
    metadata = table.schema.metadata or {}
    if metadata.get(b"comitia.format") != FORMAT_VERSION:
        raise ComitiaError("newer_format", "A newer Comitia wrote this result. Upgrade to read it.")
    columns = {
        name: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    arrays: dict[str, Any] = {
        field.name: _to_array(columns[field.name]) if field.name in columns else None
        for field in fields(Assignment)
    }
    swept = {int(name[1:]): _to_array(columns[name]) for name in columns if name[1:].isdecimal()}
    arrays["sweep"] = swept or None
    written = metadata.get(b"comitia.summary")
    summary = None if written is None else read_summary(written)
    if summary and arrays["memberships"] is not None:
        arrays["cluster_numbers"] = summary.numbers
    return Payload(Assignment(**arrays), summary, columns.get("ids"))


def read_summary(written: bytes) -> Summary:
    """A summary from its JSON, which any release may have stored."""
    return Summary.model_validate(upgrade_summary(from_json(written)))


def write_json(result: Payload, file: IO[bytes], more: dict[str, Any] | None = None) -> None:
    """Written in blocks, since a list of Python numbers takes ten times an array's memory."""
    arrays = _arrays(result.objects)
    if result.ids is not None:
        arrays["ids"] = result.ids
    for position, (name, array) in enumerate(arrays.items()):
        file.write(b'%s"%s":' % (b"," if position else b"{", name.encode()))
        _write_array(array, file)
    if "confidence" not in arrays:
        file.write(b',"confidence":null')
    file.write(b"," + to_json(more)[1:-1] if more else b"")
    summary, swept = result.summary, result.objects.sweep or {}
    for position, step in enumerate(summary.sweep or [] if summary else []):
        file.write((b"," if position else b',"sweep":[') + to_json(step)[:-1] + b',"labels":')
        _write_array(swept[step.k], file)
        file.write(b"}]" if position == len(swept) - 1 else b"}")
    file.write(
        b"," + to_json(summary, exclude={"sweep"} if swept else None)[1:] if summary else b"}"
    )


def _write_array(array: Any, file: IO[bytes]) -> None:
    file.write(b"[")
    step = max(1, _BLOCK_VALUES // (array.shape[1] if getattr(array, "ndim", 1) == 2 else 1))
    for start in range(0, len(array), step):
        file.write((b"," if start else b"") + _to_json(array[start : start + step])[1:-1])
    file.write(b"]")


def _arrays(objects: Assignment) -> dict[str, Any]:
    return {name: array for name, array in vars(objects).items() if isinstance(array, np.ndarray)}


def _to_json(values: Any) -> bytes:
    if isinstance(values, pa.Array):
        return to_json(values.to_pylist())
    if values.dtype.kind == "f":
        # Seven places are what single precision holds.
        return to_json(values.astype(np.float64).round(7).tolist(), inf_nan_mode="null")
    return to_json(values.tolist()).replace(b"-1", b"null")


def _to_column(array: NDArray[Any]) -> pa.Array:
    if array.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(_to_column(array.ravel()), array.shape[1])
    return pa.array(array)


def _to_array(column: pa.Array) -> NDArray[Any]:
    if pa.types.is_fixed_size_list(column.type):
        return _to_array(column.flatten()).reshape(len(column), column.type.list_size)
    if pa.types.is_boolean(column.type):
        return np.from_dlpack(column.cast(pa.uint8())).view(np.bool_)
    # `to_numpy` would import pandas, which takes longer than most requests.
    return np.from_dlpack(column)
