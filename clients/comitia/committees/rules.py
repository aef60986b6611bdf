"""What a fitted member is: a rule that labels any rows, old or new."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Integers, Positions, Rows, dense
from comitia.labelspace.lloyd import nearest_centres


class Rule(Protocol):
    def predict(self, rows: Rows, /) -> Integers: ...


@dataclass(frozen=True)
class Plane:
    """A hyperplane. Rows on the side that `normal` points to get label 1, and the others 0."""

    normal: NDArray[np.float64]
    offset: float

    def predict(self, rows: Rows, /) -> Integers:
        return np.asarray(rows @ self.normal.astype(rows.dtype) > self.offset, np.int8)


@dataclass(frozen=True, eq=False)
class Points:
    """Cluster centres, or the rows that were clustered. Several members may share one set."""

    coordinates: Rows
    """Points x features."""
    are_rows: bool = False
    """Whether some points are rows of the data, so that whoever has the points has those rows."""

    def __len__(self) -> int:
        return int(self.coordinates.shape[0])

    def nearest(self, rows: Rows) -> Positions:
        return nearest_centres(rows, self.coordinates)


@dataclass(frozen=True)
class Nearest:
    """Each row gets the label of its nearest point, or without `labels` that point's position."""

    points: Points
    labels: Integers | None = None

    def predict(self, rows: Rows, /) -> Integers:
        return self.of(self.points.nearest(rows))

    def of(self, nearest: NDArray[np.intp]) -> Integers:
        return nearest if self.labels is None else self.labels[nearest]


@dataclass(frozen=True)
class Line:
    """A threshold on one feature. Rows above it get label 1, and the others 0."""

    feature: int
    threshold: float

    def predict(self, rows: Rows, /) -> Integers:
        return (dense(rows[:, [self.feature]]).ravel() > self.threshold).astype(np.int8)
