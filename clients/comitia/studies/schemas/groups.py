"""An owner's objects, gathered into tight groups of at least `min_cell`."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from comitia.committees.preparation import COMPONENTS, WIDE
from comitia.committees.rules import Points
from comitia.labelspace.committee import Labels
from comitia.studies.grouping import tight_groups
from comitia.studies.schemas.partitions import Coordinates

MOST_COMPARED, PIECES = 3_000, 1_500
"""More objects than the first are cut into this many pieces, which are then grouped."""
SAMPLED, ROUNDS = 30_000, 4


def group(points: Coordinates, min_cell: int) -> Labels:
    """Each object's group. O(objects x min(objects, MOST_COMPARED) x features)."""
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(points))[:SAMPLED]
    points = points - points.mean(axis=0)
    if points.shape[1] > WIDE:  # Among very many features, noise would decide who is nearest.
        axes = randomized_svd(points[sample], min(COMPONENTS, len(points)), random_state=0)[2]
        points = points @ axes.T
    pieces = np.arange(len(points), dtype=np.int32)
    if len(points) > MOST_COMPARED:
        drawn = points[sample]
        centres = drawn[:PIECES]
        for _ in range(ROUNDS):
            centres = means(drawn, _nearest(centres, drawn))
        pieces = _nearest(centres, points)
    distances = euclidean_distances(means(points, pieces), squared=True).astype(np.float32)
    return tight_groups(distances, np.bincount(pieces).astype(np.float64), min_cell)[pieces]


def means(points: Coordinates, groups: Labels) -> Coordinates:
    shares = (1 / np.bincount(groups)[groups]).astype(np.float32)
    return np.asarray(csr_array((shares, (groups, np.arange(len(groups))))) @ points)


def _nearest(centres: Coordinates, points: Coordinates) -> Labels:
    return np.unique(Points(centres).nearest(points), return_inverse=True)[1].astype(np.int32)
