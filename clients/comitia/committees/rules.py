"""What a fitted member is: a rule that labels any rows, old or new."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from comitia.tables.labels import Codes

Rows = Any
"""Objects x features: an array, or a SciPy sparse matrix."""

CACHED_DISTANCES = 2**17


class Rule(Protocol):
    def predict(self, rows: Rows, /) -> Codes: ...


def dense(rows: Rows) -> NDArray[Any]:
    return np.asarray(rows.toarray() if scipy.sparse.issparse(rows) else rows)


@dataclass(frozen=True)
class Plane:
    """Label 1 on the side that `normal` points to."""

    normal: NDArray[np.float64]
    offset: float

    def predict(self, rows: Rows, /) -> Codes:
        return np.asarray(rows @ self.normal.astype(rows.dtype) > self.offset, np.int8)


class Points:
    """Cluster centres, or rows that were clustered. Several members may share them."""

    def __init__(self, rows: Rows, *, are_rows: bool = False) -> None:
        sparse = scipy.sparse.issparse(rows)
        squares = rows.multiply(rows) if sparse else np.square(rows)
        self.columns = rows.T.tocsr() if sparse else np.ascontiguousarray(rows.T)
        self.are_rows = are_rows
        """Some of them are rows of the data, so whoever has them has those rows."""
        self._half_norms = np.asarray(squares.sum(axis=1)).ravel() / 2

    def __len__(self) -> int:
        return len(self._half_norms)

    def nearest(self, rows: Rows) -> NDArray[np.intp]:
        # |x - p|^2 is least where x.p - |p|^2 / 2 is greatest, which is one matrix product.
        nearest = np.empty(rows.shape[0], np.intp)
        step = max(CACHED_DISTANCES // len(self), 64)
        for start in range(0, len(nearest), step):
            closeness = dense(rows[start : start + step] @ self.columns)
            closeness -= self._half_norms
            closeness.argmax(axis=1, out=nearest[start : start + step])
        return nearest


@dataclass(frozen=True)
class Nearest:
    """The label of the nearest point; without `labels`, its position."""

    points: Points
    labels: Codes | None = None

    def predict(self, rows: Rows, /) -> Codes:
        return self.of(self.points.nearest(rows))

    def of(self, nearest: NDArray[np.intp]) -> Codes:
        return nearest if self.labels is None else self.labels[nearest]


@dataclass(frozen=True)
class Line:
    feature: int
    threshold: float

    def predict(self, rows: Rows, /) -> Codes:
        return (dense(rows[:, [self.feature]]).ravel() > self.threshold).astype(np.int8)
