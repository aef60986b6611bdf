"""Lloyd's algorithm for k-means, from given starting centres.

scikit-learn's `KMeans` makes a committee's members. The many small runs inside other steps use
this module, because the set-up of `KMeans` would take longer than the runs themselves.
"""

import sys

import numpy as np
from scipy.sparse import csc_array, issparse

from comitia.labelspace.arrays import Floats, Integers, Positions, Rows, dense
from comitia.labelspace.blocks import row_blocks

CACHED_DISTANCES = 2**17


def nearest_centres(points: Rows, centres: Rows) -> Positions:
    """For each point, the position of the nearest centre. Either matrix may be sparse."""
    squares = centres.multiply(centres) if issparse(centres) else np.square(centres)
    half_norms = np.asarray(squares.sum(axis=1)).ravel() / 2
    columns = centres.T.tocsr() if issparse(centres) else np.ascontiguousarray(centres.T)
    nearest = np.empty(points.shape[0], np.intp)
    for block in row_blocks(
        len(nearest), len(half_norms), block_work=CACHED_DISTANCES, block_rows=(64, sys.maxsize)
    ):
        # |x - c|^2 is least where x.c - |c|^2 / 2 is greatest, which takes one matrix product.
        closeness = dense(points[block] @ columns)
        closeness -= half_norms
        closeness.argmax(axis=1, out=nearest[block])
    return nearest


def group_means(
    points: Floats, groups: Integers, k: int = 0, weights: Floats | None = None
) -> Floats:
    """The weighted mean of each of at least k groups of points. An empty group's mean is 0."""
    count = len(groups)
    totals = np.bincount(groups, weights, k)
    shares = (1 if weights is None else weights) / np.maximum(totals, 1e-30)[groups]
    averaging = csc_array(
        (shares.astype(points.dtype), groups, np.arange(count + 1)), (len(totals), count)
    )
    return np.asarray(averaging @ points)


def lloyd(
    points: Floats,
    centres: Floats,
    rounds: int,
    *,
    weights: Floats | None = None,
    fewest_points: int = 0,
) -> tuple[Floats, Floats]:
    """The centres after at most `rounds` updates, and the weight of the points behind each.

    After each update, a centre with fewer than `fewest_points` points is dropped, unless no centre
    has more.
    """
    labels = np.full(len(points), -1)
    sizes = np.zeros(len(centres))
    for _ in range(rounds):
        previous, labels = labels, nearest_centres(points, centres)
        if np.array_equal(labels, previous):
            break
        sizes = np.asarray(np.bincount(labels, weights, len(centres)), np.float64)
        centres = group_means(points, labels, len(centres), weights)
        kept = sizes >= min(fewest_points, sizes.max())
        centres, sizes = centres[kept], sizes[kept]
    return centres, sizes
