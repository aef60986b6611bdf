"""The diagnostics that need only the objects' results. The engine and the report both use them."""

import numpy as np

from comitia.labelspace.arrays import Labels
from comitia.protocol.answers import (
    Assignment,
    Cluster,
    Diagnostics,
    Summary,
    SweepLevel,
    UncertainObject,
)

SHOWN_CLUSTERS = 80
COUNTED_CLUSTERS = 1_000
BANDED_CELLS = 3_000
"""The consensus matrix is computed on a sample of about this many cells."""
BINS = 10
LEAST_CERTAIN = 20
LEVELS, WIDEST_LEVEL = 16, 80
SMALLEST_FLOW = 0.05


def tally(objects: Assignment, summary: Summary) -> Diagnostics:
    """All diagnostics except the map and the consensus matrix, which need the members' labels."""
    return Diagnostics(
        coassociation=[],
        band_clusters=[],
        band_shares=[],
        confidence_histograms=_histograms(objects, summary.numbers[:COUNTED_CLUSTERS]),
        least_certain=_least_certain(objects),
        splits=_splits(objects, summary.k),
    )


def clusters_of(objects: Assignment) -> list[Cluster]:
    """The size and mean confidence of each cluster that these objects are in."""
    numbers, sizes, places = _places(objects.labels)
    assert objects.confidence is not None
    stability = np.bincount(places, objects.confidence)[1:] / sizes
    return list(map(Cluster, sizes, stability.round(3).tolist(), numbers))


def shown_clusters(summary: Summary) -> list[int]:
    """The positions in `summary.clusters` of the clusters that a report shows.

    If there are too many, the report shows the least stable ones and the largest ones, half of
    each.
    """
    clusters = summary.clusters
    if len(clusters) <= SHOWN_CLUSTERS:
        return list(range(len(clusters)))
    priority = np.array([cluster.size for cluster in clusters], float)
    if clusters[0].stability is not None:
        stability = np.array([cluster.stability for cluster in clusters])
        priority[np.argsort(stability, kind="stable")[: SHOWN_CLUSTERS // 2]] = np.inf
    return sorted(np.argsort(-priority, kind="stable")[:SHOWN_CLUSTERS].tolist())


def _histograms(objects: Assignment, numbers: list[int]) -> list[list[int]]:
    if objects.confidence is None or not numbers:
        return []
    counted = (objects.labels >= 0) & (objects.labels <= numbers[-1])
    bins = np.minimum(objects.confidence[counted] * BINS, BINS - 1).astype(np.int32)
    counts = np.bincount(objects.labels[counted] * BINS + bins, minlength=BINS * (numbers[-1] + 1))
    histograms: list[list[int]] = counts.reshape(-1, BINS)[numbers].tolist()
    return histograms


def _least_certain(objects: Assignment) -> list[UncertainObject]:
    if (confidence := objects.confidence) is None:
        return []
    rows = np.argpartition(confidence, min(LEAST_CERTAIN, len(confidence)) - 1)[:LEAST_CERTAIN]
    rows = rows[np.lexsort((rows, confidence[rows]))]
    others = objects.runner_up
    return [
        UncertainObject(
            row=row,
            label=objects.labels[row],
            confidence=round(float(confidence[row]), 4),
            runner_up=None if others is None or others[row] < 0 else others[row],
        )
        for row in rows[(confidence[rows] < 1) & (objects.labels[rows] >= 0)].tolist()
    ]


def _splits(objects: Assignment, k: int) -> list[SweepLevel]:
    """How objects flow between the levels of a sweep that are nearest to the answer's own k."""
    columns = (objects.sweep or {}) | {k: objects.labels}
    narrow = [each for each in columns if each <= WIDEST_LEVEL]
    ks = sorted(sorted(narrow, key=lambda each: abs(each - k))[:LEVELS])
    if len(ks) < 2:
        return []
    levels: list[SweepLevel] = []
    before = None
    for each in ks:
        numbers, sizes, places = _places(columns[each])
        flows: list[tuple[int, int, int]] = []
        if before is not None:
            earlier, width = levels[-1].clusters, len(numbers) + 1
            shared = np.bincount(before * width + places, minlength=(len(earlier) + 1) * width)
            shared = shared.reshape(-1, width)[1:, 1:]
            pairs = np.argwhere(shared >= SMALLEST_FLOW * np.array(sizes)).tolist()
            flows = [(earlier[a], numbers[b], int(shared[a, b])) for a, b in pairs]
        levels.append(SweepLevel(k=each, clusters=numbers, sizes=sizes, flows=flows))
        before = places
    return levels


def _places(labels: Labels) -> tuple[list[int], list[int], Labels]:
    """The cluster numbers in use, their sizes, and each object's position among them.

    Positions count from 1, and an object without a cluster has 0.
    """
    sizes = np.bincount(labels + 1)[1:]
    places = np.append(np.cumsum(sizes > 0), 0).astype(np.int32)[labels]
    return np.flatnonzero(sizes).tolist(), sizes[sizes > 0].tolist(), places
