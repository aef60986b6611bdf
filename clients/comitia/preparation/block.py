"""Some rows of a table on their way through the steps of a preparation."""

from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from comitia.labelspace.arrays import Mask, Positions, dense
from comitia.tables.feature_table import FeatureTable

Doubles = NDArray[np.float64]


@dataclass
class Block:
    """A dense copy of some rows and features, with NaN in the gaps. Steps change it in place."""

    values: Doubles
    rows: Positions
    """Each row's position in the table."""
    features: Positions
    """Each feature's position in the table's matrix."""
    batches: NDArray[np.str_] | None
    """The name of each row's batch, if the table has batches."""
    size_factors: Doubles
    """What each row has been divided by."""
    wild_rows: Mask
    wild_cells: Positions = field(default_factory=lambda: np.empty((0, 2), np.intp))
    """The table's row and feature for each wild cell outside the wild rows."""

    @classmethod
    def of(
        cls, table: FeatureTable, rows: slice | Positions, features: Positions | None = None
    ) -> Self:
        """These rows of the table. Sparse rows are made dense only after `features` are chosen."""
        positions = np.arange(*rows.indices(len(table))) if isinstance(rows, slice) else rows
        if features is None:
            features, values = np.arange(table.shape[1]), table.values[rows]
        elif scipy.sparse.issparse(table.values):
            values = table.values[rows][:, features]
        else:
            values = table.values[np.ix_(positions, features)]
        # A slice of a dense table is a view, which the steps must not change.
        is_view = isinstance(values, np.ndarray) and np.may_share_memory(values, table.values)
        values = dense(values).astype(np.float64, order="C", copy=is_view)
        if table.gaps is not None:
            values[table.gaps[np.ix_(positions, features)]] = np.nan
        batches = None if table.batches is None else table.batches.labels[rows]
        count = len(positions)
        return cls(values, positions, features, batches, np.ones(count), np.zeros(count, np.bool_))

    def set_cells_aside(self, is_wild: Mask) -> None:
        """Turn these cells into gaps, and record those that are not in a wild row."""
        if is_wild.any():
            rows, features = np.nonzero(is_wild & ~self.wild_rows[:, None])
            cells = np.column_stack([self.rows[rows], self.features[features]])
            self.wild_cells = np.concatenate([self.wild_cells, cells])
            self.values[is_wild] = np.nan

    def mark_wild(self, rows: Mask) -> None:
        """Record these rows as wild, and turn all of their values into gaps."""
        self.wild_rows |= rows
        self.values[rows] = np.nan

    def keep_rows(self, kept: Mask) -> None:
        if kept.all():
            return
        self.values, self.rows = self.values[kept], self.rows[kept]
        self.size_factors, self.wild_rows = self.size_factors[kept], self.wild_rows[kept]
        if self.batches is not None:
            self.batches = self.batches[kept]


class Step(Protocol):
    """A fitted step. It is a dataclass of arrays and numbers, which a model's file stores."""

    def apply(self, block: Block) -> None:
        """Change the block in place. The result for a row must not depend on the other rows."""
