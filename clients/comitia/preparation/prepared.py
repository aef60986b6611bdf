"""What preparing a table gives: the fitted steps, and a sample of the rows after those steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Mask, Positions, Rows
from comitia.preparation.block import Block, Step
from comitia.preparation.imputation import Imputer
from comitia.preparation.scaling import Scaling, dense_blocks, feature_blocks
from comitia.tables.feature_table import FeatureTable


class Wild(NamedTuple):
    """The wild values that were found, as positions in the table."""

    rows: Positions
    cells: Positions
    """One row and one feature for each wild cell outside the wild rows."""

    @classmethod
    def joined(cls, parts: Sequence["Wild"]) -> "Wild":
        rows = np.concatenate([np.empty(0, np.intp), *(part.rows for part in parts)])
        return cls(rows, np.vstack([np.empty((0, 2), np.intp), *(part.cells for part in parts)]))

    def observed_shares(self, table: FeatureTable) -> Floats | None:
        """Each row's share of columns with a usable value, or None if no row lacks any."""
        if not len(self.rows) and not len(self.cells):
            return table.observed
        lost = np.bincount(self.cells[:, 0], minlength=len(table)) / len(table.columns)
        shares = (1 if table.observed is None else table.observed) - lost
        shares[self.rows] = 0
        return shares.clip(min=0).astype(np.float32)


@dataclass(frozen=True)
class Preparation:
    """The fitted steps, which prepare old and new rows alike. A model stores them."""

    scaling: Scaling
    """The last step, which centres, scales and projects."""
    steps: list[Step] = field(default_factory=list)
    """The steps before `scaling`, in order. Without any, gaps stay as the reader filled them."""
    features: Positions | None = None
    """The features that were selected, or None for all."""

    def blocks(self, table: FeatureTable) -> list[slice]:
        """Blocks of the table's rows that are small enough to prepare at once."""
        if self.scaling.sparse:
            return feature_blocks(table.values)
        return dense_blocks(len(table), self.width(table))

    def rescale(self, table: FeatureTable, rows: slice | Positions) -> tuple[Rows, Wild]:
        """These rows after every step but the projection, and the wild values among them."""
        if not self.steps:
            return self.scaling.rescale(table.values[rows]), Wild.joined([])
        block = Block.of(table, rows, self.features)
        for step in self.steps:
            step.apply(block)
        wild = Wild(block.rows[block.wild_rows], block.wild_cells)
        return self.scaling.rescale(block.values), wild

    def apply(self, table: FeatureTable, rows: Positions, *, without_wild: bool = False) -> Rows:
        """These rows after every step, or those of them that are not wild."""
        if not self.steps:
            return self.scaling.apply(table.values[rows])
        parts = []
        for block in dense_blocks(len(rows), self.width(table)):
            scaled, wild = self.rescale(table, rows[block])
            reduced = self.scaling.reduce(scaled)
            parts.append(reduced[~np.isin(rows[block], wild.rows)] if without_wild else reduced)
        return np.vstack(parts)

    def width(self, table: FeatureTable) -> int:
        """The number of the table's features that the steps read."""
        return table.shape[1] if self.features is None else len(self.features)


@dataclass(frozen=True)
class PreparedSample:
    """A random sample of the rows, in random order and without wild rows, before any projection."""

    values: NDArray[np.float32]
    """Rows x features, centred and scaled, with the gaps imputed. No feature is constant."""
    gaps: Mask
    """Which values were missing or wild, and so are imputed."""
    discrete: Mask
    """Which features are indicators of categories or take only a few values."""
    source_columns: Positions
    """Each feature's column in the caller's table. A category's indicators share one."""
    positions: Positions
    """Each row's position in the table."""
    imputer: Imputer
    """The imputer, in the units of `values`."""

    def with_same_gaps(self, null: Floats) -> NDArray[np.float32]:
        """A table of the same shape and units, with this sample's gaps blanked and imputed."""
        blanked = np.where(self.gaps, np.nan, null)
        self.imputer.fill(blanked)
        return blanked.astype(np.float32)

    def take(self, rows: Positions | slice) -> Self:
        return replace(
            self, values=self.values[rows], gaps=self.gaps[rows], positions=self.positions[rows]
        )
