"""Tables that are already in memory: lists of rows, arrays and data frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.tables.grid import MOSTLY, Column, Grid, not_a_label, quoted
from comitia.tables.label_table import LabelTable, positions

_EXACT_IN_FLOAT = 2**53


def rows_to_matrix(rows: Sequence[Any]) -> NDArray[Any]:
    """Rows of numbers as a numeric array, with NaN for None; other rows as an object array."""
    is_row = {isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1 for row in rows}
    if is_row == {False}:
        rows = [[value] for value in rows]
    elif False in is_row:
        raise InvalidInput("bad_shape", "Give a list of rows, each a list with one value a column.")
    width = len(rows[0]) if rows else 0
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise InvalidInput(
                "ragged_rows",
                f"Row {number} has {len(row):,} values where row 1 has {width:,}. Give every row "
                "one value a column, with null for no label.",
            )
    flat = list(chain.from_iterable(rows))
    types = set(map(type, flat))
    numbers = int | float | np.integer | np.floating | None
    if bool not in types and all(issubclass(kind, numbers) for kind in types):
        try:
            matrix = np.array(flat, np.int64 if types == {int} else np.float64)
            if types == {int} or not (np.abs(matrix) >= _EXACT_IN_FLOAT).any():
                return matrix.reshape(len(rows), width)
        except OverflowError:
            pass
    return np.fromiter(flat, object, len(flat)).reshape(len(rows), width)


def matrix_to_grid(matrix: NDArray[Any]) -> Grid:
    names = positions(matrix.shape[1])
    return Grid(names, list(map(to_column, matrix.T, names)), bare=True)


def mapping_to_grid(labels: Mapping[Any, Any]) -> Grid:
    """A mapping from id to label, which is one member."""
    names = ["id", "label"]
    columns = (np.fromiter(items, object, len(labels)) for items in (labels, labels.values()))
    return Grid(names, list(map(to_column, columns, names)), indexed=True)


def pandas_to_grid(frame: Any, *, by_index: bool = False) -> Grid:
    """A data frame. Its index becomes the first column, unless it is an unnamed index of integers.

    With `by_index`, the index always becomes the first column.
    """
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    stacked = len(levels) > 1 and frame.shape[1] == 1 and not by_index
    if stacked and all(level.nunique() <= MOSTLY * len(frame) for level in levels):
        # `DataFrame.stack` leaves a long table, with the objects and the members in its index.
        return replace(pandas_to_grid(frame.reset_index()), index=None, bare=False)
    names = [str(name) for name in frame.columns]
    columns, unreadable = [], {}
    for name, (_, series) in zip(names, frame.items(), strict=True):
        try:
            columns.append(_series(series, name))
        except InvalidInput as refusal:
            # No reader takes a column of lists, so the refusal comes back if this column is used.
            columns.append(pa.nulls(len(frame), pa.list_(pa.null())))
            unreadable[name] = refusal
    index = frame.index
    # An unnamed index of integers only counts rows, perhaps with the gaps that filtering left.
    if index.name is None and index.dtype.kind in "iu" and not by_index:
        return Grid(
            names, columns, bare=names == positions(len(names)), index=index, unreadable=unreadable
        )
    name = "index" if index.name is None else str(index.name)
    ids = _series(index if index.nlevels == 1 else index.map(str), name)
    return Grid([name, *names], [ids, *columns], indexed=True, index=index, unreadable=unreadable)


def arrow_to_grid(source: Any) -> Grid:
    """Anything with Arrow's stream interface, such as a polars frame."""
    table = pa.table(source)
    return Grid(table.column_names, [_without_views(column) for column in table.columns])


def label_table_to_grid(table: LabelTable) -> Grid:
    """Labels that were read or made already, so that they can be joined with others by id."""
    columns = table.columns()
    if table.ids is None:
        return Grid(table.members, columns, bare=True, notices=table.notices, index=table.index)
    names = ["id", *table.members]
    return Grid(
        names, [table.ids, *columns], indexed=True, notices=table.notices, index=table.index
    )


def _without_views(column: pa.ChunkedArray) -> Column:
    """polars uses string views, which few of Arrow's kernels take."""
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    return column.cast(pa.string()) if pa.types.is_string_view(column.type) else column


def _series(series: Any, name: str) -> Column:
    # Going through NumPy is much quicker, which matters when there are 20,000 columns.
    if series.dtype in (np.float64, np.int64):
        return pa.array(series.to_numpy(), from_pandas=True)
    if series.dtype == object:
        return to_column(series.to_numpy(object, na_value=None), name)
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError):
        # Arrow refuses a categorical column whose categories are of mixed types.
        return _series(series.astype(object), name)


@np.errstate(invalid="ignore")
def to_column(values: NDArray[Any], name: str) -> Column:
    if values.dtype.kind in "biuf" and values.dtype.itemsize <= 8:
        native = np.float64 if values.dtype.kind == "f" else values.dtype.newbyteorder("=")
        return pa.array(values.astype(native))
    try:
        items = values.astype(str).tolist() if values.dtype.kind in "Sf" else values.tolist()
        if set(map(type, items)) <= {str, type(None)}:
            return pa.array(items, pa.string())
        if set(map(type, items)) <= {bool, type(None)}:
            # Booleans are refused as labels later, and only if the column is used.
            return pa.array(items, pa.bool_())
        if all(isinstance(value, date | None) for value in items):
            return pa.array([value and value.isoformat() for value in items], pa.string())
        for row, value in enumerate(items):
            if isinstance(value, bool | np.bool_):
                raise not_a_label(row + 1, name, "true or false")
            if not isinstance(value, str | int | float | np.number | Decimal | None):
                raise not_a_label(row + 1, name, "neither a number nor text")
        return pa.array([None if value is None else str(value) for value in items], pa.string())
    except UnicodeError:
        raise InvalidInput(
            "bad_encoding", f"Column {quoted(name)} holds text that is not valid Unicode."
        ) from None
