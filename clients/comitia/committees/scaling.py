"""Standardising features, a block of rows at a time, so that the data is never copied whole."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from comitia.committees.rules import Rows
from comitia.protocol.errors import InvalidInput

BLOCK_VALUES = 2**18
MOST_BLOCK_ROWS = 2**13


def row_blocks(rows: Rows, *, stays_sparse: bool = True) -> list[slice]:
    """Fixed by the data alone, so that results do not depend on the number of cores."""
    count, width = rows.shape
    if scipy.sparse.issparse(rows) and stays_sparse:
        width = rows.nnz // count + 1
    step = min(max(BLOCK_VALUES // width, 512), MOST_BLOCK_ROWS)
    return [slice(start, start + step) for start in range(0, count, step)]


@dataclass(frozen=True)
class Scaling:
    """Sparse rows are scaled but not centred, which leaves distances the same."""

    sparse: bool
    centre: NDArray[np.float64] | None = None
    scale: NDArray[np.float64] | None = None
    log: bool = False
    """First take `log(1 + x)`."""
    axes: NDArray[np.float32] | None = None
    """Features x components: last, project on these."""

    @classmethod
    def fit(cls, rows: Rows, *, standardize: bool) -> Self:
        sparse = scipy.sparse.issparse(rows)
        if not standardize:
            return cls(sparse)
        from sklearn.preprocessing import StandardScaler  # Slow, and a model needs none of it.

        scaler = StandardScaler(with_mean=not sparse)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(rows):
                scaler.partial_fit(rows[block].astype(np.float64))
        if not np.isfinite(scaler.var_).all():
            raise InvalidInput("feature_too_large", "A feature is too large to square. Rescale it.")
        return cls(sparse, scaler.mean_, scaler.scale_)

    def apply(self, rows: Rows) -> Rows:
        return self.reduce(self.rescale(rows))

    def reduce(self, scaled: Rows) -> Rows:
        return scaled if self.axes is None else scaled @ self.axes

    def rescale(self, rows: Rows) -> Rows:
        """Single precision is twice as fast, and is enough only once the features are centred."""
        if self.sparse:
            rows = scipy.sparse.csr_array(rows, dtype=np.float64, copy=True)
            if self.scale is not None:
                rows.data /= self.scale[rows.indices]
            # scikit-learn's k-means takes only 32-bit indices.
            rows.indices, rows.indptr = scipy.sparse.safely_cast_index_arrays(rows, np.int32)
            return rows
        if scipy.sparse.issparse(rows):
            rows = rows.toarray()
        if self.log:
            rows = np.log1p(np.maximum(rows, 0))
        if self.scale is None:
            return np.ascontiguousarray(rows, np.float64)
        return np.ascontiguousarray((rows - self.centre) / self.scale, np.float32)
