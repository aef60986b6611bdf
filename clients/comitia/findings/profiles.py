"""What sets each cluster apart.

Profiles describe the clusters. They are not tests, because the clusters were found from the same
features.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from comitia.client.result import Labelled
from comitia.committees.fitted import FittedCommittee
from comitia.labelspace.arrays import Floats, dense
from comitia.preparation.scaling import feature_blocks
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


def profiles(table: FeatureTable, committee: FittedCommittee, found: Labelled) -> list[Profile]:
    """The profile of each cluster, in the units of `table`, on which `committee` was fitted."""
    numbers, sizes = np.unique(found.labels[found.labels >= 0], return_counts=True)
    places = np.where(found.labels >= 0, np.searchsorted(numbers, found.labels), len(numbers))
    # Sums are taken about one row, so that a large offset does not use up their digits.
    first = int(np.argmax(found.labels >= 0))
    origin = _without_wild_cells(table, committee, slice(first, first + 1))
    sums, squares = np.zeros((len(numbers), origin.size)), np.zeros(origin.size)
    for block in feature_blocks(table.values, stays_sparse=False):
        rows, own = _without_wild_cells(table, committee, block) - origin, places[block]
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
        described.append(Profile(label, size, markers, _typical(table, committee, found, label)))
    return described


def _without_wild_cells(table: FeatureTable, committee: FittedCommittee, block: slice) -> Floats:
    """These rows, with the column's median in each wild cell, as the reader puts it in a gap."""
    values = dense(table.values[block]).astype(np.float64)
    rows, features = committee.wild.cells.T
    inside = (block.start <= rows) & (rows < block.stop)
    for row, at in zip(rows[inside], features[inside], strict=True):
        values[row - block.start, at] = (table.columns[table.source_columns[at]].fill or [0])[0]
    return values


def _typical(
    table: FeatureTable, committee: FittedCommittee, found: Labelled, label: int
) -> list[str]:
    """The objects nearest to the cluster's mean, among its more confident half."""
    rows = np.flatnonzero(found.labels == label)
    rows = rows[:: len(rows) * max(len(table.names), 100) // (100 * MOST_ROWS) + 1]
    points = dense(committee.labeller.preparation.apply(table, rows))
    distances = np.square(points - points.mean(axis=0)).sum(axis=1)
    sure = np.ones(len(rows)) if found.confidence is None else found.confidence[rows]
    nearest = rows[np.lexsort((distances, sure < np.median(sure)))[:LISTED]]
    return [
        str(name)
        for name in (nearest if table.ids is None else table.ids.take(nearest).to_pylist())
    ]
