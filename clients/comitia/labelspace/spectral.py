"""The steps of spectral clustering that several stages share."""

import numpy as np
from scipy.linalg import qr

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.lloyd import lloyd, nearest_centres

UPDATES = 39
"""The most updates of the k-means centres. They nearly always settle within ten."""


def spectral_labels(vectors: Floats, sizes: Floats) -> Labels:
    """k clusters from k leading eigenvectors: weighted k-means on rows scaled to unit length."""
    k = vectors.shape[1]
    points = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    # Pivoted QR finds k rows that are nearly orthogonal, which is a start that needs no restarts.
    starts = points[qr(vectors.T, pivoting=True, mode="r")[1][:k]]
    centres, _ = lloyd(points, starts, UPDATES, weights=sizes)
    return nearest_centres(points, centres).astype(np.int32)


def nearest_anchors(points: Floats, anchors: Floats, links: int) -> tuple[Integers, Floats]:
    """Each point's `links` nearest anchors, and how much further each is than the nearest.

    Both arrays are points x links, with the nearest anchor first. Distances are squared.
    """
    # A point's own norm adds the same to each of its distances, so it is left out.
    distances = np.square(anchors).sum(axis=1) - 2 * points @ anchors.T
    nearest = np.argpartition(distances, range(min(links, len(anchors))), axis=1)[:, :links]
    found = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    return nearest, found - found[:, :1]


def anchor_graph(nearest: Integers, count: int, strengths: Floats | None = None) -> Floats:
    """The graph `Z'Z` on `count` anchors, where Z links each point to its `nearest` anchors.

    Two anchors are joined as strongly as they share points (Chen and Cai 2011). Without
    `strengths`, each link of a point counts 1.
    """
    pairs = (nearest[:, :, None] * count + nearest[:, None, :]).ravel()
    weights = None if strengths is None else (strengths[:, :, None] * strengths[:, None, :]).ravel()
    return np.asarray(np.bincount(pairs, weights, count**2), np.float64).reshape(count, count)
