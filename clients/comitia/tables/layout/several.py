"""Whether a source is several tables, and what each of them is called."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.label_table import LabelTable, positions
from comitia.tables.text import names_ids

_AS_IT_IS = Cure("If each is one clustering", "transpose", False)
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".npy", ".xlsx", ".h5ad", ".json")


def named_parts(source: Any, options: TableOptions) -> dict[str, Any] | None:
    """The tables in a list or dict of paths, series, frames, mappings or committees, by name.

    Any other source gives None.
    """
    if isinstance(source, Mapping):
        values = list(source.values())
        if all(isinstance(value, str) for value in values):
            several = _are_paths(values)
        else:
            several = all(_is_table(value) or hasattr(value, "__len__") for value in values)
        return _by_name(list(map(str, source)), values) if several else None
    if not isinstance(source, list | tuple) or not source:
        return None
    if isinstance(source[0], str | os.PathLike) and _are_paths(source):
        return by_file_name(source, source)
    if not all(map(_is_table, source)):
        return None
    if all(isinstance(part, Mapping) for part in source) and _are_records(source, options):
        return None
    series = all(getattr(part, "ndim", None) == 1 for part in source)
    if series and options.transpose is None and len(source) > max(map(len, source)):
        cause = "There are more series than ids. If each is one object, put them in a data frame."
        raise InvalidInput("looks_transposed", cause, _AS_IT_IS)
    names = [
        str(position if (name := getattr(part, "name", None)) is None else name)
        for position, part in enumerate(source)
    ]
    return _by_name(names if len(set(names)) == len(names) else positions(len(names)), source)


def named_feature_tables(source: Any) -> dict[str, Any] | None:
    """The tables in a list or dict of paths, matrices or frames, by name.

    Any other source is one table, and gives None. So does a dict of columns or a list of rows.
    """
    if isinstance(source, Mapping):
        names, parts = list(map(str, source)), list(source.values())
    elif isinstance(source, list | tuple):
        names, parts = positions(len(source)), list(source)
    else:
        return None
    if not parts or not all(map(_is_feature_table, parts)):
        return None
    are_paths = [isinstance(part, str | os.PathLike) for part in parts]
    if isinstance(source, Mapping):
        return _by_name(names, parts) if not all(are_paths) or _are_paths(parts) else None
    if not all(are_paths):
        return _by_name(names, parts)
    return by_file_name(parts, parts) if _are_paths(parts) else None


def _is_feature_table(part: Any) -> bool:
    is_list_of_rows = isinstance(part, list) and bool(part) and isinstance(part[0], list | tuple)
    is_file = isinstance(part, str | os.PathLike | bytes)
    return is_file or is_list_of_rows or len(getattr(part, "shape", ())) == 2


def by_file_name(files: Any, parts: Any) -> dict[str, Any]:
    """Each of `parts` under the name that its file gives it."""
    return _by_name(_file_names(files), parts)


def _is_table(part: Any) -> bool:
    return (
        isinstance(part, os.PathLike | Mapping | LabelTable)
        or hasattr(part, "iloc")
        or hasattr(part, "to_frame")
        or (hasattr(part, "__arrow_c_stream__") and hasattr(part, "columns"))
    )


def _are_paths(items: Any) -> bool:
    """Whether a list of strings names files. It could also hold the labels of one member."""
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return False
    distinct = set(items)
    named = [item for item in distinct if str(item).lower().endswith(_SUFFIXES)]
    return (
        not all(isinstance(item, str) for item in distinct)
        or (bool(named) and len(distinct) == len(items))
        or any(map(os.path.isfile, named))
        or all(map(os.path.isfile, distinct))
    )


def _are_records(mappings: Any, options: TableOptions) -> bool:
    """Whether each mapping is one object's labels by member, and not one member's labels by id."""
    if options.transpose is None and len(mappings) > max(map(len, mappings)):
        raise InvalidInput(
            "looks_transposed",
            "There are more mappings than keys, but each should be one clustering, keyed by id.",
            Cure("If each is one object, keyed by member", "transpose", True),
            _AS_IT_IS,
        )
    return bool(options.transpose)


def _by_name(names: list[str], parts: Any) -> dict[str, Any]:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InvalidInput("repeated_file", f"{twice!r} is given twice. Give each table once.")
    return dict(zip(names, parts, strict=True))


def _file_names(files: Any) -> list[str]:
    """The files' own names, or else the stretch of their paths in which they differ."""
    paths = [Path(file).expanduser().absolute() for file in files]
    stems = [_stem(path.name) for path in paths]
    if len(set(stems)) == len(paths) or len(set(paths)) == 1:
        return stems
    steps = [[*path.parent.parts, stem] for path, stem in zip(paths, stems, strict=True)]
    if len(set(map(tuple, steps))) < len(steps):
        steps = [list(path.parts) for path in paths]
    for end in (-1, 0):
        while min(map(len, steps)) > 1 and len({each[end] for each in steps}) == 1:
            for each in steps:
                del each[end]
    return ["/".join(each) for each in steps]


def _stem(name: str) -> str:
    """The name without its format's suffixes, so that `res.0.4.csv.gz` gives `res.0.4`."""
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    return _stem(stem) if suffix.lower() in _SUFFIXES else name


def first_id_is_header(ids: pa.Array | None, textual: bool, options: TableOptions) -> bool:
    """Whether a file's first id is a word such as `sample`, so that its row is really a header."""
    first = None if ids is None else ids[0].as_py()
    return bool(textual and first and names_ids(first) and first not in options.keep)


def headers_among_ids(headers: list[str | None], ids: pa.Array) -> set[str]:
    """The id columns' headers that are ids in some table. Such a header is really a row of data."""
    return set(ids.filter(pc.is_in(ids, pa.array(headers, pa.string()))).to_pylist())
