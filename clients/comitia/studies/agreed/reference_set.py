"""Public rows of features that every owner labels. They travel in the invitations."""

import hashlib
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from comitia.labelspace.arrays import dense
from comitia.protocol.studies import Reference
from comitia.studies.agreed.schema import Schema
from comitia.tables.feature_table import FeatureTable


class ReferenceSet(BaseModel):
    features: list[str]
    rows: list[list[float]]
    summary: Schema | None = Field(
        None, description="The rows' schema. Without one, the owners cannot share a committee."
    )

    @classmethod
    def of(cls, table: FeatureTable) -> Self:
        # Deciding on a schema loads scikit-learn, which reading an invitation does not need.
        from comitia.studies.agreed.schema_file import summarise

        return cls(
            features=table.names, rows=dense(table.values).tolist(), summary=summarise(table)
        )

    def table(self) -> FeatureTable:
        return FeatureTable(np.array(self.rows), self.features)

    def term(self) -> Reference:
        """What the study's terms say of these rows: how many there are, and their digest."""
        digest = hashlib.sha256(np.array(self.rows, "<f8").tobytes()).hexdigest()
        return Reference(rows=len(self.rows), digest=digest)
