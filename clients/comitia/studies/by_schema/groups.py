"""An owner's objects, gathered into tight groups of at least `min_cell`."""

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from comitia.labelspace.arrays import Labels
from comitia.labelspace.lloyd import group_means, lloyd, nearest_centres
from comitia.studies.by_schema.partitions import Coordinates
from comitia.studies.contributions.grouping import renumbered, tight_groups

MOST_COMPARED, PIECES = 3_000, 1_500
"""More than `MOST_COMPARED` objects are first cut into `PIECES` by k-means."""
SAMPLED, ROUNDS = 30_000, 4
MOST_FEATURES, COMPONENTS = 50, 30


def group(points: Coordinates, min_cell: int) -> Labels:
    """Each object's group. O(objects x min(objects, MOST_COMPARED) x features)."""
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(points))[:SAMPLED]
    points = points - points.mean(axis=0)
    # Among very many features, noise would decide which objects are nearest, so PCA comes first.
    if points.shape[1] > MOST_FEATURES:
        axes = randomized_svd(points[sample], min(COMPONENTS, len(points)), random_state=0)[2]
        points = points @ axes.T
    pieces = np.arange(len(points), dtype=np.int32)
    if len(points) > MOST_COMPARED:
        drawn = points[sample]
        centres, _ = lloyd(drawn, drawn[:PIECES], ROUNDS, fewest_points=1)
        pieces = renumbered(nearest_centres(points, centres))
    distances = euclidean_distances(group_means(points, pieces), squared=True).astype(np.float32)
    return tight_groups(distances, np.bincount(pieces).astype(np.float64), min_cell)[pieces]
