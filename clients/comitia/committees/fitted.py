"""A committee that can label new rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.committees.member import FittedMember
from comitia.committees.progress import spread
from comitia.committees.rules import Rows
from comitia.committees.scaling import Scaling, row_blocks
from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import listed
from comitia.tables.labels import Codes, LabelTable, code_type, positions
from comitia.tables.read import read_features
from comitia.tables.sources import Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedCommittee(LabelTable):
    """The labels, and the fitted members. Those hold centres or rows, and are never sent."""

    features: list[str]
    scaling: Scaling
    fitted: list[FittedMember]

    def label(self, X: Source, table: TableOptions | None = None) -> LabelTable:
        """Every member's labels for new rows with the same features, matched by name if named."""
        new = read_features(X, table or TableOptions())
        rows, names = new.values, self.features
        named = positions(len(new.names)) != new.names and positions(len(names)) != names
        if named and new.names != names:
            if absent := [name for name in names if name not in new.names]:
                raise InvalidInput(
                    "features_differ", f"The new rows lack the features {listed(absent)}."
                )
            rows = rows[:, [new.names.index(name) for name in names]]
        if rows.shape[1] != len(names):
            raise InvalidInput(
                "features_differ",
                f"The new rows have {rows.shape[1]:,} features, and the committee was fitted on "
                f"{len(names):,}. Give the same features in the same order.",
            )
        codes = label_rows(rows, self.scaling, self.fitted, progress=False)
        return LabelTable(codes, self.members, new.ids, None, new.notices, new.id_column)

    def select(self, members: list[int]) -> Self:
        return replace(super().select(members), fitted=[self.fitted[m] for m in members])


def label_rows(
    rows: Rows, scaling: Scaling, members: list[FittedMember], *, progress: bool
) -> Codes:
    """Every member labels one block while it is in the cache."""

    def label_block(block: slice) -> Codes:
        scaled = scaling.apply(rows[block])
        codes = np.stack([member.label(scaled) for member in members]).clip(min=-1)
        return codes.T.astype(code_type(int(codes.max()) + 1), order="C")

    return np.concatenate(spread(label_block, row_blocks(rows), "Labelling", progress=progress))
