"""Results and committees as tables, and tables as CSV, Parquet or a workbook."""

import csv
import gzip
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from comitia.protocol.answers import Assignment
from comitia.protocol.errors import InvalidInput
from comitia.tables.label_table import LabelTable
from comitia.tables.output.whole_file import whole_file
from comitia.tables.output.workbook import write_workbook
from comitia.tables.text import FORMULA_START

Ids: TypeAlias = pa.Array | Sequence[str] | None


def assignment_table(objects: Assignment, ids: Ids = None) -> pa.Table:
    """A table of `id`, `label`, `confidence`, `n_labels` and extras. Absent ids count from 0."""
    count = len(objects.labels)
    confidence = objects.confidence
    columns = {
        "id": _ids(ids, count),
        "label": _labels(objects.labels),
        "confidence": pa.nulls(count, pa.float32()) if confidence is None else _shares(confidence),
        "n_labels": pa.array(objects.n_labels),
    }
    if objects.runner_up is not None:
        columns["runner_up"] = _labels(objects.runner_up)
    if objects.pruned is not None:
        columns["pruned"] = pa.array(objects.pruned)
    if objects.memberships is not None:
        for cluster, shares in zip(objects.membership_clusters, objects.memberships.T, strict=True):
            columns[f"membership_{cluster}"] = _shares(shares)
    if objects.leaves is not None:
        columns["leaf"] = _labels(objects.leaves)
    return pa.table(columns | {f"k{k}": _labels(at) for k, at in (objects.sweep or {}).items()})


def committee_table(table: LabelTable) -> pa.Table:
    """A table of `id`, and then of each member's labels."""
    return pa.table([_ids(table.ids, len(table)), *table.columns()], names=["id", *table.members])


def write_table(
    table: pa.Table, file: IO[bytes], format: Literal["csv", "parquet"] = "csv"
) -> None:
    """Write to an open binary file, which stays open."""
    if format == "parquet":
        import pyarrow.parquet as pq  # It loads Arrow's file systems.

        pq.write_table(table, file)
    else:
        _write_csv(table, file, ",")


def save_table(table: pa.Table, path: str | os.PathLike[str]) -> None:
    """Write Parquet, a workbook, TSV or CSV, as the name says; `.gz` compresses text."""
    path = Path(path)
    check_output_name(path)
    suffix = path.suffix.lower()
    separator = "\t" if ".tsv" in map(str.lower, path.suffixes[-2:]) else ","
    with whole_file(path) as file:
        if suffix in (".parquet", ".pq"):
            write_table(table, file, "parquet")
        elif suffix == ".xlsx":
            write_workbook(table, file)
        elif suffix == ".gz":
            with gzip.GzipFile(path.name, "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                _write_csv(table, cast("IO[bytes]", packed), separator)
        else:
            _write_csv(table, file, separator)


def check_output_name(path: Path) -> None:
    """Refuse a name that promises a format which is not written."""
    if path.suffix.lower() in {".npy", ".npz", ".xls", ".ods", ".h5ad", ".json", ".zip"}:
        raise InvalidInput(
            "unsupported_format",
            f"Cannot write a table as {path.suffix}. Name a .csv, .tsv, .csv.gz, .parquet or "
            ".xlsx file.",
        )


def _ids(ids: Ids, count: int) -> pa.Array:
    if ids is None:
        return pa.array(np.arange(count))
    return ids if isinstance(ids, pa.Array) else pa.array(ids, pa.string())


def _labels(codes: NDArray[Any]) -> pa.Array:
    return pa.array(codes, mask=codes < 0)


def _shares(values: NDArray[np.float32]) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def _is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _guarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula. -5 needs none."""
    risky = pc.match_substring_regex(text, f"^{FORMULA_START}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, r"^-\d+$"))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _write_csv(table: pa.Table, file: IO[bytes], separator: str) -> None:
    header = io.StringIO()
    names = _guarded(pa.array(table.column_names)).to_pylist()
    csv.writer(header, delimiter=separator).writerow(names)
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")

    columns = [_guarded(column) if _is_text(column) else column for column in table.columns]
    # Arrow quotes all text or none. A semicolon or tab splits a cell in some spreadsheets.
    needs_quotes = any(
        pc.any(pc.match_substring_regex(column, '[",;\t\r\n]')).as_py()
        for column in columns
        if _is_text(column)
    )
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=separator,
        quoting_style="needed" if needs_quotes else "none",
        batch_size=2**14,
    )
    pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)
