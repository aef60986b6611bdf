"""Rows unlike any that a model has seen. Members label such a row anyway, and may well agree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from comitia.committees.rules import Points, Rows, dense

ROWS_A_LANDMARK, MOST_LANDMARKS = 12, 64
ROUNDS = 5


@dataclass(frozen=True)
class Novelty:
    landmarks: NDArray[np.float32]
    """Means of several rows each, over all features: a row may be odd in what a reduction drops."""
    radius: float

    @classmethod
    def fit(cls, scaled: Rows) -> Self:
        """From rows in random order. The radius is as far past the 99th percentile of their
        distances to the landmarks as half of the way from the median to it."""
        rows = dense(scaled).astype(np.float32)
        landmarks = rows[: int(np.clip(len(rows) // ROWS_A_LANDMARK, 1, MOST_LANDMARKS))]
        for _ in range(ROUNDS):
            nearest = Points(landmarks).nearest(rows)
            counts = np.bincount(nearest)
            groups = csr_array((1 / counts[nearest], (nearest, np.arange(len(rows)))))
            kept = counts >= min(3, counts.max())
            landmarks, counts = (groups @ rows)[kept].astype(np.float32), counts[kept]
        # A landmark is nearer to the rows that it is the mean of than it will be to new ones.
        own = counts[Points(landmarks).nearest(rows)]
        distances = cls(landmarks, 0).distances(rows) * own / np.maximum(own - 1, 1)
        median, high = np.quantile(distances, [0.5, 0.99])
        return cls(landmarks, float(high + (high - median) / 2 + 1e-4))

    def distances(self, scaled: Rows) -> NDArray[np.float32]:
        rows = dense(scaled).astype(np.float32, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            away = rows - self.landmarks[Points(self.landmarks).nearest(rows)]
            return np.asarray(np.sqrt(np.einsum("ij,ij->i", away, away)))

    def flags(self, scaled: Rows) -> NDArray[np.bool_]:
        return ~(self.distances(scaled) <= self.radius)
