"""Detecting rows that are unlike any that a model has seen.

The members label such a row anyway, and they may well agree, so its confidence is no warning.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Rows, dense
from comitia.labelspace.lloyd import lloyd, nearest_centres

ROWS_A_LANDMARK, MOST_LANDMARKS = 12, 64
ROUNDS = 5
BUNCHED, FEWEST_BUNCHED = 3, 20


@dataclass(frozen=True)
class Novelty:
    """A row is novel if it is further than `radius` from the nearest landmark."""

    landmarks: Floats
    """k-means centres among all scaled features, since PCA could hide what is odd in a row."""
    radius: float

    @classmethod
    def fit(cls, scaled: Rows) -> Self:
        """Fit the landmarks and the radius to scaled rows, which must be in random order.

        With m the median and q the 99th percentile of the rows' distances to their landmarks, the
        radius is `q + (q - m) / 2`.
        """
        rows = dense(scaled).astype(np.float32)
        count = int(np.clip(len(rows) // ROWS_A_LANDMARK, 1, MOST_LANDMARKS))
        # A landmark of one or two rows would give those rows away to whoever has the model.
        landmarks, sizes = lloyd(rows, rows[:count], ROUNDS, fewest_points=3)
        # A row is nearer to a mean that it is part of, so this factor gives its leave-one-out
        # distance.
        own = sizes[nearest_centres(rows, landmarks)]
        distances = cls(landmarks, 0).distances(rows) * own / np.maximum(own - 1, 1)
        median, high = np.quantile(distances, [0.5, 0.99])
        return cls(landmarks, float(high + (high - median) / 2 + 1e-4))

    def distances(self, scaled: Rows) -> NDArray[np.float32]:
        rows = dense(scaled).astype(np.float32, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            away = rows - self.landmarks[nearest_centres(rows, self.landmarks)]
            return np.asarray(np.sqrt(np.einsum("ij,ij->i", away, away)))

    def flags(self, scaled: Rows) -> NDArray[np.bool_]:
        return ~(self.distances(scaled) <= self.radius)

    def is_bunched(self, scaled: Rows) -> bool:
        """Whether these rows lie far closer to each other than to any landmark.

        Centred features in smaller units shrink to a point between the groups, at which no single
        row need be novel. A real group, however tight, has a landmark of its own.
        """
        rows = np.unique(dense(scaled), axis=0)
        spread = np.sqrt(rows.var(axis=0).sum())
        is_bunched = np.median(self.distances(rows)) > BUNCHED * spread
        return len(rows) >= FEWEST_BUNCHED and bool(is_bunched)
