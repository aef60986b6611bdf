"""The fitted transformation of features, applied a block of rows at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Rows
from comitia.labelspace.blocks import row_blocks

BLOCK_VALUES = 2**18
BLOCK_ROWS = (512, 2**13)
MOST_BLOCK_VALUES = 2**20
"""Very wide rows come in shorter blocks, so that no block is a large part of the table."""


def feature_blocks(rows: Rows, *, stays_sparse: bool = True) -> list[slice]:
    """Blocks of rows that fit in the cache, in the form in which they will be worked on."""
    count, width = rows.shape
    if scipy.sparse.issparse(rows) and stays_sparse:
        width = rows.nnz // count + 1
    return dense_blocks(count, width)


def dense_blocks(count: int, width: int) -> list[slice]:
    """Blocks of `count` rows that have `width` values each."""
    fewest, most = BLOCK_ROWS
    fewest = min(fewest, MOST_BLOCK_VALUES // width + 1)
    return row_blocks(count, width, block_work=BLOCK_VALUES, block_rows=(fewest, most))


@dataclass(frozen=True)
class Scaling:
    """Up to three steps in turn: a logarithm, centring and scaling, and a projection."""

    sparse: bool
    """Sparse rows stay sparse. They are scaled but not centred, which leaves distances the same."""
    centre: Floats | None = None
    scale: Floats | None = None
    log: bool = False
    """Whether `log(1 + x)` is taken first."""
    axes: NDArray[np.float32] | None = None
    """Features x components: the principal axes on which the scaled rows are projected."""

    @classmethod
    def fit(cls, rows: Rows, *, standardize: bool) -> Self:
        sparse = scipy.sparse.issparse(rows)
        if not standardize:
            return cls(sparse)
        # scikit-learn is slow to import, and placing rows with a saved model does not need it.
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler(with_mean=not sparse)
        for block in feature_blocks(rows):
            scaler.partial_fit(rows[block].astype(np.float64))
        return cls(sparse, scaler.mean_, scaler.scale_)

    def apply(self, rows: Rows) -> Rows:
        return self.reduce(self.rescale(rows))

    def reduce(self, scaled: Rows) -> Rows:
        return scaled if self.axes is None else scaled @ self.axes

    def rescale(self, rows: Rows) -> Rows:
        """The rows after all steps but the projection.

        Centred rows are returned in single precision, which is twice as fast. Uncentred rows need
        double precision, because an offset would use up the digits.
        """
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
