"""What sets each cluster apart.

Profiles describe the clusters. They are not tests, because the clusters were found from the same
features.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from comitia.client.result import Labelled
from comitia.committees.fitted import Labeller
from comitia.labelspace.arrays import dense
from comitia.tables.feature_table import FeatureTable

LISTED = 5
MOST_ROWS = 20_000
"""The most rows of one cluster that are looked at for its typical objects."""


@dataclass(frozen=True)
class Marker:
    """One feature of one cluster, set against all the other objects."""

    feature: str
    mean: float
    """The mean in the cluster, in the table's own units. For a category, the mean is its share."""
    elsewhere: float
    """The same mean over all the other objects."""
    effect: float
    """The difference between the two means, in standard deviations of the whole table."""


@dataclass(frozen=True)
class Profile:
    """One cluster's most distinctive features and most typical objects."""

    label: int
    size: int
    markers: list[Marker]
    """The features with the largest effects, the largest first."""
    typical: list[str]
    """The ids, or rows from 0, of the confident objects that are nearest to the cluster's mean."""

    @property
    def features(self) -> list[Marker]:
        """Another name for `markers`."""
        return self.markers


def profiles(table: FeatureTable, labeller: Labeller, found: Labelled) -> list[Profile]:
    numbers, sizes = np.unique(found.labels[found.labels >= 0], return_counts=True)
    places = np.where(found.labels >= 0, np.searchsorted(numbers, found.labels), len(numbers))
    # Sums are taken about the first row, so that a large offset does not use up their digits.
    origin = dense(table.values[:1]).astype(np.float64)
    sums, squares = np.zeros((len(numbers), origin.size)), np.zeros(origin.size)
    for block in labeller.blocks(table.values):
        rows, own = dense(table.values[block]) - origin, places[block]
        groups = csr_array(
            (np.ones(len(own)), (own, np.arange(len(own)))), (len(numbers) + 1, len(own))
        )
        sums += (groups @ rows)[:-1]
        squares += np.square(rows[own < len(numbers)]).sum(axis=0)
    count, total = sizes.sum(), sums.sum(axis=0)
    deviations = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 1e-300))

    described = []
    for place, (label, size) in enumerate(zip(numbers.tolist(), sizes.tolist(), strict=True)):
        inside, outside = sums[place] / size, (total - sums[place]) / max(count - size, 1)
        effects = (inside - outside) / deviations * (size < count)
        markers = [
            Marker(
                table.names[at],
                *map(float, (inside[at] + origin[0, at], outside[at] + origin[0, at], effects[at])),
            )
            for at in np.argsort(-np.abs(effects), kind="stable")[:LISTED]
            if abs(effects[at]) > 1e-6
        ]
        described.append(Profile(label, size, markers, _typical(table, labeller, found, label)))
    return described


def _typical(table: FeatureTable, labeller: Labeller, found: Labelled, label: int) -> list[str]:
    """The objects nearest to the cluster's mean, among its more confident half."""
    rows = np.flatnonzero(found.labels == label)
    rows = rows[:: len(rows) * max(len(table.names), 100) // (100 * MOST_ROWS) + 1]
    points = dense(labeller.scaling.apply(table.values[rows]))
    distances = np.square(points - points.mean(axis=0)).sum(axis=1)
    sure = np.ones(len(rows)) if found.confidence is None else found.confidence[rows]
    nearest = rows[np.lexsort((distances, sure < np.median(sure)))[:LISTED]]
    return [
        str(name)
        for name in (nearest if table.ids is None else table.ids.take(nearest).to_pylist())
    ]
