"""Named Arrow columns: what every kind of table becomes before its values are interpreted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.tables.labels import code_type
from comitia.tables.text import tidy

Column: TypeAlias = pa.Array | pa.ChunkedArray
MOSTLY = 0.75
"""A column in which more than this share of the values differ does not hold labels."""
ENOUGH_TO_JUDGE = 20
"""With fewer labelled objects, a member may well put most of them in clusters of their own."""


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[Column]
    bare: bool = False
    """It came as a matrix, where no column is taken for ids unasked."""
    textual: bool = False
    """It came from a text file, where people leave notes, totals and stray quotes."""
    indexed: bool = False
    """Its first column is known to be ids: R's row names, or a data frame's index."""
    notices: list[Notice] = field(default_factory=list)
    rows: NDArray[np.intp] | None = None
    """Where each row stood, once some have been left out."""
    locate: Callable[[str, int], int] | None = None
    """After a pivot or a join: the number of the row that a column's cell came from."""
    index: Any = None
    """What pandas calls the rows, before any were left out."""
    matched: int | None = None
    """After a join: how many ids every table had."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def row_number(self, row: int | np.integer, column: str | None = None) -> int:
        """The number that a message gives a row: from 1, below the header."""
        place = int(row if self.rows is None else self.rows[row])
        return self.locate(column, place) if self.locate and column else place + 1

    def blank_rows(self, first: int) -> NDArray[np.bool_]:
        """Rows of bare separators, as spreadsheets leave them. Column `first` is tried first."""
        blank = np.full(len(self), self.textual)
        for column in [self.columns[first], *self.columns]:
            if blank.any():
                blank &= matches(column, [""])
        return blank

    def with_rows(self, wanted: NDArray[np.bool_]) -> Self:
        rows = np.flatnonzero(wanted)
        return replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            rows=rows if self.rows is None else self.rows[rows],
        )

    def with_columns(self, wanted: list[int]) -> Self:
        return replace(
            self,
            names=[self.names[position] for position in wanted],
            columns=[self.columns[position] for position in wanted],
            indexed=self.indexed and 0 in wanted,
        )

    def noting(self, code: str, cause: str, *cures: Cure) -> Self:
        return replace(self, notices=[*self.notices, Notice.of(code, cause, *cures)])


def encoded(column: Column) -> pa.DictionaryArray:
    """The column as its distinct values and a narrow index, with no null in the index."""
    if isinstance(column, pa.ChunkedArray):
        if pa.types.is_dictionary(column.type) and column.chunks:
            return joined(map(encoded, column.chunks))
        if column.num_chunks > 1 and len(column):
            # Encoded as they are, the chunks share one dictionary, and the text is not copied.
            chunks = pc.dictionary_encode(column).chunks
            index = pa.concat_arrays([chunk.indices for chunk in chunks])
            return encoded(pa.DictionaryArray.from_arrays(index, chunks[-1].dictionary, safe=False))
        column = column.combine_chunks()
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(column)
    values, index = column.dictionary, column.indices
    if index.null_count:
        index = index.cast(pa.int32()).fill_null(len(values))
        values = pa.concat_arrays([values, pa.nulls(1, values.type)])
    narrow = index.cast(pa.from_numpy_dtype(code_type(len(values))))
    return pa.DictionaryArray.from_arrays(narrow, values, safe=False)


def joined(parts: Iterable[pa.DictionaryArray]) -> pa.DictionaryArray:
    """Consecutive parts of a column, each with its own dictionary, as one."""
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    merged = encoded(pa.concat_arrays([part.dictionary for part in parts]))
    starts = np.cumsum([0, *(len(part.dictionary) for part in parts)])
    lookup = merged.indices.to_numpy()
    index = [
        lookup[start:].take(part.indices.to_numpy())
        for start, part in zip(starts, parts, strict=False)
    ]
    return pa.DictionaryArray.from_arrays(np.concatenate(index), merged.dictionary, safe=False)


def is_plain(grid: Grid, position: int) -> bool:
    """Whether a column holds numbers or text, and not lists or raw bytes."""
    column = grid.columns[position]
    if pa.types.is_string(column.type):
        return True
    if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type):
        return True
    values = encoded(column).dictionary if pa.types.is_dictionary(column.type) else column
    try:
        # Only bytes can fail by their content.
        (values if "binary" in str(values.type) else values[:1]).cast(pa.string())
    except pa.ArrowException:
        return False
    return True


def as_text(column: Column) -> Column:
    """Each cell as text, without padding; a null is blank."""
    if pa.types.is_dictionary(column.type):
        column = encoded(column)
        return as_text(column.dictionary).take(column.indices)
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))


def cells(column: Column) -> list[str]:
    """A short column as Python strings."""
    if pa.types.is_dictionary(column.type):
        column = encoded(column)
        used, index = np.unique(column.indices.to_numpy(), return_inverse=True)
        values = cells(column.dictionary.take(used))
        return [values[value] for value in index.tolist()]
    return [tidy(cell or "") for cell in column.cast(pa.string()).to_pylist()]


def matches(column: Column, values: Iterable[str]) -> NDArray[np.bool_]:
    """Which cells are one of `values`."""
    if pa.types.is_dictionary(column.type):
        column = encoded(column)
        hits = matches(column.dictionary, values)
        return hits[column.indices.to_numpy()] if hits.any() else np.zeros(len(column), bool)
    return np.asarray(pc.is_in(as_text(column), pa.array(values, pa.string())))


def listed(names: list[str], most: int = 6) -> str:
    """Column names for a message."""
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def leave_out(column: str) -> Cure:
    return Cure("To leave the column out", "exclude", [column])


def not_data(code: str, name: str, looks_like: str) -> InvalidInput:
    cures = Cure("If it holds the ids", "id_column", name), Cure("If it is data", "keep", [name])
    cause = f"Column {quoted(name)} looks like {looks_like}."
    return InvalidInput(code, cause, leave_out(name), *cures, column=name)


def quoted(name: str) -> str:
    return repr(name if len(name) <= 60 else f"{name[:57]}...")
