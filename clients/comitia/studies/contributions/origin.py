"""Where an owner's contribution came from, so that a result can be described without a copy."""

import hashlib
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import CommitteeKeywords, PreparationKeywords
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.read import read_features
from comitia.tables.source import Source

HASHED_VALUES = 2**20
_PREPARATION = PreparationKeywords.__annotations__.keys()


class Origin(BaseModel):
    """The source and options of a contribution. It is kept in the receipt, and is never sent."""

    members: dict[str, float] = Field(
        default={}, description="The share of objects that each labels."
    )
    path: Path | None = None
    digest: str | None = Field(default=None, description="Of the features, if there were any.")
    table: TableOptions = TableOptions()
    preparation: dict[str, Any] = Field(default={}, description="The options that the owner gave.")

    @classmethod
    def of(
        cls,
        source: Source | None,
        features: FeatureTable | None,
        table: TableOptions,
        options: CommitteeKeywords,
    ) -> Self:
        path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
        return cls(
            path=path.resolve() if path and path.is_file() else None,
            digest=None if features is None else _digest(features),
            table=table,
            preparation={name: value for name, value in options.items() if name in _PREPARATION},
        )

    def features(
        self,
        given: Source | None,
        table: TableOptions | None,
        ids: pa.Array,
    ) -> FeatureTable:
        """The features of the objects with these `ids`: those `given`, or the same file again."""
        cure = Cure("To say where they are", "features")
        if given is None:
            if not (self.path and self.path.is_file()):
                where = f"{self.path} is gone" if self.path else "they did not come from a file"
                raise InvalidInput("no_features", f"This needs your features, and {where}.", cure)
            given = self.path
        found = read_features(given, table or self.table)
        if self.digest:
            same = _digest(found) == self.digest
        else:
            same = found.ids is None or found.ids.to_pylist() == ids.to_pylist()
        if not same or len(found) != len(ids):
            cause = "These features are not those of the objects that you contributed, in order."
            raise InvalidInput("rows_differ", cause, cure)
        return found


def _digest(features: FeatureTable) -> str:
    digest, values = hashlib.sha256(), features.values
    step = HASHED_VALUES // values.shape[1] + 1
    for start in range(0, values.shape[0], step):
        block = values[start : start + step]
        if hasattr(block, "tocoo"):
            block = block.sorted_indices().tocoo()
            block = [block.row, block.col, block.data]
        digest.update(np.ascontiguousarray(block, "<f8").data)
    return digest.hexdigest()
