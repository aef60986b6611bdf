"""One fitted member: its view of the features, and its rule."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.committees.generator import Generator, Random
from comitia.committees.rules import Rule
from comitia.labelspace.arrays import Rows
from comitia.preparation.prepared import Preparation
from comitia.tables.feature_table import FeatureTable


@dataclass(frozen=True)
class View:
    """What one member sees: some of the features, perhaps weighted, projected or normalised."""

    features: NDArray[np.intp] | None = None
    projection: NDArray[np.float32] | None = None
    weights: NDArray[np.float32] | None = None
    """A factor for each of the chosen features."""
    unit_length: bool = False

    @classmethod
    def draw(cls, generator: Generator, width: int, rng: Random) -> Self:
        features = projection = None
        if share := generator.feature_share:
            features = rng.choice(width, max(round(share * width), 1), replace=False)
            width = len(features)
        if dimensions := generator.projection:
            projection = rng.standard_normal((width, dimensions), np.float32) / dimensions**0.5
        return cls(features, projection)

    def of(self, rows: Rows) -> Rows:
        if self.features is not None:
            rows = rows[:, self.features]
        if self.weights is not None:
            rows = rows * self.weights
        if self.projection is not None:
            rows = rows @ self.projection
        if self.unit_length:
            rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
        return rows


@dataclass(frozen=True)
class FittedMember:
    view: View
    rule: Rule
    sample: NDArray[np.intp] | None = None
    """The only rows of the fitted data that the member labels, or None if it labels all of them."""

    @classmethod
    def fit(
        cls, generator: Generator, table: FeatureTable, preparation: Preparation, rng: Random
    ) -> Self:
        sample = generator.draw_rows(len(table), rng)
        rows = preparation.apply(table, sample)
        view = View.draw(generator, rows.shape[1], rng)
        return cls(
            view, generator.fit(view.of(rows), rng), sample if generator.sampled_only else None
        )
