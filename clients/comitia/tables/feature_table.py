"""Features as the reader returns them: numbers, and what each column of them stands for."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.answers import Assignment
from comitia.protocol.messages import Notice
from comitia.tables.feature_columns import FeatureColumn, Values


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """`values` is objects x `names`, all finite: an array, or a SciPy sparse matrix."""

    values: Any
    names: list[str]
    """A column of categories gives one indicator for each, named `column=category`."""
    ids: pa.Array | None = None
    notices: list[Notice] = field(default_factory=list)
    id_column: str | None = None
    read_as: list[FeatureColumn] | None = None
    unseen: NDArray[np.bool_] | None = None
    """The rows with a category that an earlier table, which this one was read like, lacked."""
    given: Values | None = None
    """Each row's share of the columns that had a value, if any had gaps."""
    index: Any = None
    """What pandas calls these rows, if they came from it."""

    @property
    def columns(self) -> list[FeatureColumn]:
        return self.read_as or [FeatureColumn(name) for name in self.names]

    def doubted(self, objects: Assignment, k: int) -> Assignment:
        """Members agree about a row that is mostly filled in, but only as to what was filled in.

        Below half of its values, its confidence falls towards 1 / k, which it reaches with none.
        """
        if self.given is None or objects.confidence is None:
            return objects
        kept, shares = np.minimum(2 * self.given, 1).astype(np.float32), objects.memberships
        confidence = (kept * objects.confidence + (1 - kept) / k).round(4)
        shares = None if shares is None else kept[:, None] * shares + (1 - kept[:, None]) / k
        return replace(objects, confidence=confidence, memberships=shares)
