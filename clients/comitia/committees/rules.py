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


class Nearest:
    """The label of the nearest of some points: cluster centres, or the rows that were clustered."""

    def __init__(self, points: Rows, labels: Codes | None = None) -> None:
        sparse = scipy.sparse.issparse(points)
        squares = points.multiply(points) if sparse else np.square(points)
        self._columns = points.T.tocsr() if sparse else np.ascontiguousarray(points.T)
        self._half_norms = np.asarray(squares.sum(axis=1)).ravel() / 2
        self._labels = np.arange(points.shape[0]) if labels is None else labels

    def predict(self, rows: Rows, /) -> Codes:
        # |x - p|^2 is least where x.p - |p|^2 / 2 is greatest, which is one matrix product.
        nearest = np.empty(rows.shape[0], np.intp)
        step = max(CACHED_DISTANCES // len(self._labels), 64)
        for start in range(0, len(nearest), step):
            closeness = dense(rows[start : start + step] @ self._columns)
            closeness -= self._half_norms
            closeness.argmax(axis=1, out=nearest[start : start + step])
        return self._labels[nearest]
