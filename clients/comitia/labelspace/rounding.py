"""From a graph's leading eigenvectors to clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

ROUNDS = 40


def spectral_labels(vectors: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int32]:
    """Weighted k-means on the directions of the rows of `vectors`, n x k."""
    k = vectors.shape[1]
    points = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    # Pivoted QR finds k rows that are nearly orthogonal: a start that needs no restarts.
    centres = points[qr(vectors.T, pivoting=True, mode="r")[1][:k]]
    labels = np.full(len(points), -1)
    for _ in range(ROUNDS):
        previous, labels = (
            labels,
            (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1),
        )
        if np.array_equal(labels, previous):
            break
        sums = np.zeros_like(centres)
        np.add.at(sums, labels, points * sizes[:, None])
        centres = sums / np.maximum(np.bincount(labels, sizes, k), 1e-30)[:, None]
    return labels.astype(np.int32)
