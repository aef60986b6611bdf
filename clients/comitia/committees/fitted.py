"""A committee that can label new rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.committees.member import FittedMember
from comitia.committees.progress import spread
from comitia.committees.rules import Nearest, Rows
from comitia.committees.scaling import Scaling, row_blocks
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_columns import FeatureColumn
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features import read_features
from comitia.tables.labels import Codes, LabelTable, code_type
from comitia.tables.sources import Source


@dataclass(frozen=True)
class Labeller:
    """All that it takes to label new rows as a committee's members would."""

    columns: list[FeatureColumn]
    id_column: str | None
    scaling: Scaling
    members: list[FittedMember]

    def read(self, X: Source, table: TableOptions | None) -> FeatureTable:
        """New rows with the same features, matched by name if they are named."""
        return read_features(X, table or TableOptions(), self.columns, self.id_column)

    def blocks(self, rows: Rows) -> list[slice]:
        return row_blocks(rows, stays_sparse=self.scaling.sparse)

    def label_scaled(self, scaled: Rows) -> Codes:
        """Every member labels one block while it is in the cache."""
        reduced, searched = self.scaling.reduce(scaled), {}
        columns = []
        for member in self.members:
            if isinstance(rule := member.rule, Nearest):
                if id(rule.points) not in searched:
                    searched[id(rule.points)] = rule.points.nearest(member.view.of(reduced))
                columns.append(rule.of(searched[id(rule.points)]))
            else:
                columns.append(rule.predict(member.view.of(reduced)))
        codes = np.stack(columns).clip(min=-1)
        return codes.T.astype(code_type(int(codes.max()) + 1), order="C")

    def label(self, rows: Rows, *, progress: bool = False) -> Codes:
        def label_block(block: slice) -> Codes:
            return self.label_scaled(self.scaling.rescale(rows[block]))

        return np.concatenate(
            spread(label_block, self.blocks(rows), "Labelling", progress=progress)
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedCommittee(LabelTable):
    """The labels, and the fitted members. Those hold centres or rows, and are never sent."""

    labeller: Labeller
    decisions: list[str]
    """How the features were prepared, in words."""

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.labeller.columns]

    def label(self, X: Source, table: TableOptions | None = None) -> LabelTable:
        """Every member's labels for new rows with the same features, matched by name if named."""
        new = self.labeller.read(X, table)
        codes = self.labeller.label(new.values)
        return LabelTable(codes, self.members, new.ids, None, new.notices, new.id_column)

    def select(self, members: list[int]) -> Self:
        labeller = replace(self.labeller, members=[self.labeller.members[m] for m in members])
        return replace(super().select(members), labeller=labeller)
