"""What sets each cluster apart, in brief: its strongest markers and its most typical objects."""

from dataclasses import dataclass

import numpy as np

from comitia.client.result import Labelled
from comitia.committees.joined import FittedTable
from comitia.findings.markers import Contrasts
from comitia.labelspace.arrays import dense
from comitia.report.wording import beside, share
from comitia.tables.features.several import qualified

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
    words: str = ""
    """The same as a phrase, such as "82% have channel App, against 8% elsewhere"."""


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


def profiles(contrasts: list[Contrasts], found: Labelled) -> list[Profile]:
    numbers, sizes = np.unique(found.labels[found.labels >= 0], return_counts=True)
    described = []
    for place, (label, size) in enumerate(zip(numbers.tolist(), sizes.tolist(), strict=True)):
        markers = [marker for each in contrasts for marker in _strongest(each, place)]
        markers.sort(key=lambda marker: -abs(marker.effect))
        typical = _typical([each.table for each in contrasts], found, label)
        described.append(Profile(label, size, markers[:LISTED], typical))
    return described


def _strongest(contrasts: Contrasts, place: int) -> list[Marker]:
    """One cluster's markers in one table, with at most one category from each column."""
    features, effects = contrasts.table.features, np.nan_to_num(contrasts.effects[place])
    # "Most have this category" says more than "few have that one".
    strengths = np.where(features.is_number, np.abs(effects), effects)
    markers: dict[int, Marker] = {}
    for at in np.argsort(-strengths, kind="stable"):
        if len(markers) == LISTED or strengths[at] < 1e-6:
            break
        if (source := features.source_columns[at]) not in markers:
            mean, elsewhere = contrasts.means[place, at], contrasts.elsewhere[place, at]
            markers[source] = Marker(
                qualified(contrasts.table.name, features.names[at]),
                float(mean),
                float(elsewhere),
                float(effects[at]),
                _words(contrasts.table, int(at), mean, elsewhere),
            )
    return list(markers.values())


def _words(table: FittedTable, at: int, mean: float, elsewhere: float) -> str:
    name, category = table.features.spelled(at)
    name = qualified(table.name, name)
    if category is not None:
        return f"{share(mean)} have {name} {category}, against {share(elsewhere)} elsewhere"
    own, other = beside(mean, elsewhere), beside(elsewhere, mean)
    return f"{name} averages {own}, against {other} elsewhere"


def _typical(tables: list[FittedTable], found: Labelled, label: int) -> list[str]:
    """The objects nearest to the cluster's mean, among its more confident half.

    With several tables, the one that has most weight and some of the cluster's objects is used.
    """
    objects = np.flatnonzero(found.labels == label)
    table = max(tables, key=lambda each: each.weight * np.isin(objects, each.rows).any())
    has, rows = table.locate(objects)
    step = len(rows) * max(table.features.shape[1], 100) // (100 * MOST_ROWS) + 1
    objects, rows = objects[has][::step], rows[::step]
    points = dense(table.committee.labeller.preparation.apply(table.features, rows))
    distances = np.square(points - points.mean(axis=0)).sum(axis=1)
    sure = np.ones(len(rows)) if found.confidence is None else found.confidence[objects]
    nearest = objects[np.lexsort((distances, sure < np.median(sure)))[:LISTED]]
    ids = found.id_array
    return [str(name) for name in (nearest if ids is None else ids.take(nearest).to_pylist())]
