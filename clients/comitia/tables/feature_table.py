"""Features as the reader returns them: numbers, and what each column of them stands for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Mask, Positions, Rows
from comitia.protocol.messages import Notice


@dataclass(frozen=True)
class FeatureColumn:
    """One column of the caller's table, which holds either numbers or categories."""

    name: str
    categories: list[str] | None = None
    """The categories in lower case, since `Male` and `male` are one category."""
    fill: list[float] | None = None
    """What is imputed in a gap: the median, or each category's share."""
    unordered: bool = False
    """Whether the caller named it as categories, so that its words are never scored in order."""
    spellings: list[str] | None = field(default=None, compare=False)
    """Each category as the table first spells it, for people to read."""

    @property
    def names(self) -> list[str]:
        """The names of its columns in the matrix. Each category is one, as in `sex=male`."""
        return [f"{self.name}={each}" for each in self.categories or []] or [self.name]


@dataclass(frozen=True)
class KnownFeatures:
    """The columns that further rows must have, as a model or a study's schema states them."""

    columns: list[FeatureColumn]
    id_column: str | None = None
    authority: str = "the fitted table"
    """What messages call the origin of these columns."""
    mismatch_code: str = "features_differ"
    """The code with which rows are refused if they lack these columns."""
    fills: str = "the column's median, or its categories' shares,"
    """What messages call the values that are imputed."""
    batch_column: str | None = None
    """The column that named the batches. Further rows need not have it."""
    most_absent: float = 0
    """The share of the columns that a table may lack. Those are read as gaps."""


class Batches(NamedTuple):
    """The batch in which each row was measured."""

    column: str
    labels: NDArray[np.str_]
    """One name for each row, spelled as a category is. A row without a batch has a blank."""


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable:
    """A table of features as a matrix of numbers. `read_features` returns one.

    Attributes:
        values: Objects x `names`, all finite, as an array or a SciPy sparse matrix.
        names: The matrix's columns. Categories have one indicator each, named `column=category`.
        ids: The objects' ids as an Arrow array, or None.
        notices: Warnings about how the table was read.
    """

    values: Rows
    names: list[str]
    ids: pa.Array | None = None
    notices: list[Notice] = field(default_factory=list)
    id_column: str | None = None
    read_as: list[FeatureColumn] | None = None
    """The columns of the caller's table. Without them, each of `names` is a column of numbers."""
    unseen: Mask | None = None
    """Which rows have a category that the known features lack."""
    observed: Floats | None = None
    """Each row's share of columns that had a value, or None if the table had no gaps."""
    index: Any = None
    """The pandas index of the rows, if they came from pandas."""
    gaps: Mask | None = None
    """Which of `values` were imputed by the reader, or None if the table had no gaps."""
    batches: Batches | None = None

    @cached_property
    def columns(self) -> list[FeatureColumn]:
        return self.read_as or [FeatureColumn(name) for name in self.names]

    @cached_property
    def source_columns(self) -> Positions:
        """For each column of the matrix, the position in `columns` of its source."""
        widths = [len(column.names) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def is_number(self) -> Mask:
        """Which columns of the matrix are numbers, and not indicators of categories."""
        return np.array([not column.categories for column in self.columns])[self.source_columns]

    def spelled(self, position: int) -> tuple[str, str | None]:
        """For a column of the matrix, its source's name and its category, as the table has them."""
        source = self.source_columns[position]
        column, first = self.columns[source], self.source_columns.searchsorted(source)
        categories = column.spellings or column.categories
        return column.name, categories[position - first] if categories else None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<FeatureTable: {len(self):,} objects x {len(self.columns):,} features>"
