"""Named Arrow columns: what every kind of table becomes before its values are interpreted."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.labelspace.arrays import code_type
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.tables.text import NO_VALUE, tidy

Column: TypeAlias = pa.Array | pa.ChunkedArray
MOSTLY = 0.75
"""A column in which more than this share of the values differ does not hold labels."""
ENOUGH_TO_JUDGE = 20
"""With fewer labelled objects, a member may well put most of them in clusters of their own."""


@dataclass(frozen=True)
class Grid:
    """A table as named Arrow columns, with what is known about where it came from."""

    names: list[str]
    columns: list[Column]
    bare: bool = False
    """Whether it came as a matrix without names, in which no column is taken for ids unasked."""
    textual: bool = False
    """Whether it came from a text file, where people leave notes, totals and stray quotes."""
    indexed: bool = False
    """Whether its first column is known to hold ids, such as R's row names or a pandas index."""
    is_turned_matrix: bool = False
    """Whether its columns were the rows of a matrix of numbers, so that all are features."""
    notices: list[Notice] = field(default_factory=list)
    rows: NDArray[np.intp] | None = None
    """Each row's original position, once some rows have been left out."""
    locate: Callable[[str, int], int] | None = None
    """After a pivot or a join: the number of the source row, given a column and a row."""
    index: Any = None
    """The pandas index of the rows, before any were left out."""
    unreadable: Mapping[str, InvalidInput] = field(default_factory=dict)
    """By name, the refusals of a frame's columns that are refused only if they are used."""
    matched: int | None = None
    """After a join by id: how many ids were in every table."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def kept_index(self) -> Any:
        """The pandas index of the rows that remain, if they came from pandas."""
        return self.index if self.index is None or self.rows is None else self.index.take(self.rows)

    def row_number(self, row: int | np.integer, column: str | None = None) -> int:
        """The number that a message gives a row: from 1, below the header."""
        place = int(row if self.rows is None else self.rows[row])
        return self.locate(column, place) if self.locate and column else place + 1

    def blank_rows(self, first: int) -> NDArray[np.bool_]:
        """Which rows hold nothing but separators, as spreadsheets leave them.

        Column `first` is checked first, since a column without blanks settles the matter at once.
        """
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
    """The column dictionary-encoded: its distinct values, and a narrow index that has no nulls."""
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
    """One dictionary-encoded column from consecutive parts that each have their own dictionary."""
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


def is_numeric(column: Column) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def is_plain(grid: Grid, position: int) -> bool:
    """Whether a column holds numbers or text, and not lists or raw bytes."""
    column = grid.columns[position]
    if pa.types.is_string(column.type) or is_numeric(column):
        return True
    if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type):
        return True
    values = encoded(column).dictionary if pa.types.is_dictionary(column.type) else column
    try:
        # Only raw bytes can fail by their content. For any other type, one value shows whether it
        # converts.
        (values if "binary" in str(values.type) else values[:1]).cast(pa.string())
    except pa.ArrowException:
        return False
    return True


def as_text(column: Column) -> Column:
    """Each entry as text, without padding. A null becomes blank."""
    if pa.types.is_dictionary(column.type):
        column = encoded(column)
        return as_text(column.dictionary).take(column.indices)
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))


def strings(column: Column) -> list[str]:
    """A short column as Python strings."""
    if pa.types.is_dictionary(column.type):
        column = encoded(column)
        used, index = np.unique(column.indices.to_numpy(), return_inverse=True)
        values = strings(column.dictionary.take(used))
        return [values[value] for value in index.tolist()]
    return [tidy(entry or "") for entry in column.cast(pa.string()).to_pylist()]


def matches(column: Column, values: Iterable[str]) -> NDArray[np.bool_]:
    """Which entries of the column are among `values`."""
    if pa.types.is_dictionary(column.type):
        column = encoded(column)
        hits = matches(column.dictionary, values)
        return hits[column.indices.to_numpy()] if hits.any() else np.zeros(len(column), bool)
    return np.asarray(pc.is_in(as_text(column), pa.array(values, pa.string())))


def mostly_distinct(entries: list[str]) -> bool:
    """Whether the values differ as ids do, and do not repeat as labels do."""
    values = [entry for entry in entries if entry not in NO_VALUE]
    return len(set(values)) > MOSTLY * len(values)


def listed(names: list[str], most: int = 6) -> str:
    """Column names for a message."""
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def leave_out(column: str) -> Cure:
    return Cure("To leave the column out", "exclude", [column])


def not_data(code: str, name: str, looks_like: str) -> InvalidInput:
    """The refusal of a column that looks like ids or measurements where labels were expected."""
    cures = Cure("If it holds the ids", "id_column", name), Cure("If it is data", "keep", [name])
    cause = f"Column {quoted(name)} looks like {looks_like}."
    return InvalidInput(code, cause, leave_out(name), *cures, column=name)


def quoted(name: str) -> str:
    return repr(name if len(name) <= 60 else f"{name[:57]}...")


def not_a_label(row: int, column: str, what: str) -> InvalidInput:
    cause = f"Row {row} of column {quoted(column)} is {what}. Give integers or text."
    return InvalidInput("bad_label", cause, leave_out(column), row=row, column=column)
