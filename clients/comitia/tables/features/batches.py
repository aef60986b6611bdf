"""The column that names each row's batch, which is not a feature."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from comitia.protocol.errors import InvalidInput
from comitia.tables.feature_table import Batches, FeatureTable
from comitia.tables.formats.memory import to_column
from comitia.tables.grid import Column, Grid, encoded, strings
from comitia.tables.names import find
from comitia.tables.pandas_index import check_same_index, index_as_ids
from comitia.tables.shape import check_not_empty
from comitia.tables.text import NO_VALUE, category


def batches_in(grid: Grid, name: str) -> Batches:
    """The batches in the grid's column of this name."""
    position = find(grid.names, [name], "batch")[0]
    return Batches(grid.names[position], _labels(grid.columns[position]))


def split_off_batches(grid: Grid, name: str) -> tuple[Grid, Batches]:
    """The grid without its column of batches, and the batches."""
    batches = batches_in(grid, name)
    others = [at for at, each in enumerate(grid.names) if each != batches.column]
    check_not_empty(len(grid), len(others))
    return grid.with_columns(others), batches


def with_batches(table: FeatureTable, labels: ArrayLike) -> FeatureTable:
    """The table with batches that were given beside it, as one label for each row."""
    given = np.asarray(labels)
    if given.shape != (len(table),):
        cause = f"`batch` takes a column's name, or one label for each of the {len(table):,} rows."
        raise InvalidInput("bad_options", cause, option="batch")
    index = getattr(labels, "index", None)
    named = index_as_ids(index)
    if named is None or table.ids is None:
        check_same_index(index, table.index)
    elif not named.cast(pa.string()).equals(table.ids):
        cause = "The index of `batch` must list the table's ids, in the table's order."
        raise InvalidInput("ids_differ", cause, option="batch")
    return replace(table, batches=Batches("batch", _labels(to_column(given, "batch"))))


def _labels(column: Column) -> np.ndarray:
    coded = encoded(column)
    names = ["" if text in NO_VALUE else category(text) for text in strings(coded.dictionary)]
    return np.asarray(np.array(names)[coded.indices.to_numpy()])
