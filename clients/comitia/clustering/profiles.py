"""What sets each cluster apart. These describe the clusters: they are not tests, since the
clusters were found from the same features."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from comitia.client.result import Labelled
from comitia.committees.fitted import Labeller
from comitia.committees.rules import dense
from comitia.tables.feature_table import FeatureTable

LISTED = 5
MOST_ROWS = 20_000
"""The most rows of one cluster that are looked at for its typical objects."""


@dataclass(frozen=True)
class Marker:
    feature: str
    mean: float
    """In the cluster, in the table's own units. For a category it is the share."""
    elsewhere: float
    effect: float
    """Their difference, in standard deviations of the whole table."""


@dataclass(frozen=True)
class Profile:
    label: int
    size: int
    features: list[Marker]
    typical: list[str]
    """The objects nearest to the cluster's mean, among its surer half: ids, or rows from 0."""


def profiles(table: FeatureTable, labeller: Labeller, found: Labelled) -> list[Profile]:
    numbers, sizes = np.unique(found.labels[found.labels >= 0], return_counts=True)
    places = np.where(found.labels >= 0, np.searchsorted(numbers, found.labels), len(numbers))
    origin = dense(table.values[:1]).astype(
        np.float64
    )  # Sums about it lose no digits to an offset.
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
