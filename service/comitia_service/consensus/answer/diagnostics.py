"""The numbers behind the report's plots. Their size does not grow with the committee."""

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats
from comitia.labelspace.extension import steps
from comitia.protocol.answers import Assignment, Diagnostics, UncertainObject
from comitia_service.consensus.answer.solution import Solution

BANDS = 48
PLOTTED_CELLS = 3_000
PLOTTED_CLUSTERS = 1_000
LEAST_CERTAIN = 20


def diagnose(solution: Solution) -> Diagnostics:
    population, objects = solution.prepared.population, solution.objects
    cells, sizes = population.draw(population.labelled, PLOTTED_CELLS)
    rows = population.cells.rows[cells]
    sample = population.committee.take(rows, sizes)
    # Clusters too many to draw share the last bands, under the label -1.
    labels = np.minimum(objects.labels[rows], BANDS // 2)
    bands = _bands(sample, labels)
    shares = np.bincount(bands, sizes)
    band_clusters = np.zeros(len(shares), int)
    band_clusters[bands] = solution.placing.shown(np.where(labels < BANDS // 2, labels, -1))
    return Diagnostics(
        coassociation=_coassociation(sample, bands, len(shares)).round(3).tolist(),
        band_clusters=band_clusters.tolist(),
        band_shares=(shares / shares.sum()).round(5).tolist(),
        confidence_histograms=_histograms(objects, min(solution.placing.k, PLOTTED_CLUSTERS)),
        least_certain=_least_certain(solution),
    )


def _bands(sample: Committee, labels: Integers) -> Integers:
    """Runs of about equal size within each cluster, along the direction in which it varies most."""
    sizes, totals = sample.sizes, np.maximum(np.bincount(labels, sample.sizes), 1e-30)
    axis, strengths = np.cos(np.arange(len(sample))), steps(sample)[:, None]
    for _ in range(8):
        axis = axis - (np.bincount(labels, sizes * axis) / totals)[labels]
        axis /= np.sqrt(np.bincount(labels, sizes * axis**2) / totals)[labels] + 1e-9
        axis = sample.look_up(strengths * sample.soft_counts((sizes * axis)[:, None]))[:, 0]
    order = np.lexsort((axis, labels))
    before = np.empty(len(sample))
    before[order] = np.cumsum(sizes[order]) - sizes[order]
    within = (before - (np.cumsum(totals) - totals)[labels]) * BANDS / sizes.sum()
    return np.unique(labels * BANDS + within.astype(int), return_inverse=True)[1]


def _coassociation(sample: Committee, bands: Integers, count: int) -> Floats:
    """Among the members that label both objects; 0 between bands that no member saw together."""
    counts = sample.counts(bands, count)
    labelled = sample.per_member(counts)
    compared = (labelled.T * sample.weights) @ labelled
    return np.asarray((counts.T * sample.cluster_weights) @ counts / np.maximum(compared, 1e-30))


def _histograms(objects: Assignment, k: int) -> list[list[int]]:
    if objects.confidence is None:
        return []
    shown = (objects.labels >= 0) & (objects.labels < k)
    bins = objects.labels[shown] * 10 + np.minimum(objects.confidence[shown] * 10, 9).astype(
        np.int32
    )
    histograms: list[list[int]] = np.bincount(bins, minlength=10 * k).reshape(k, 10).tolist()
    return histograms


def _least_certain(solution: Solution) -> list[UncertainObject]:
    labels, confidence = solution.objects.labels, solution.objects.confidence
    if confidence is None:
        return []
    rows = np.argpartition(confidence, min(LEAST_CERTAIN, len(labels)) - 1)[:LEAST_CERTAIN]
    rows = rows[np.lexsort((rows, confidence[rows]))]
    rows = rows[confidence[rows] < 1]
    population = solution.prepared.population
    fitted = population.positions(solution.cells)[rows]
    others = solution.placing.place(
        population.committee.take(rows), fitted, runner_up=True, memberships=False
    ).runner_up
    assert others is not None
    labels, others = solution.placing.shown(labels), solution.placing.shown(others)
    return [
        UncertainObject(
            row=row,
            label=labels[row],
            confidence=round(float(confidence[row]), 4),
            runner_up=other if other >= 0 else None,
        )
        for row, other in zip(rows.tolist(), others.tolist(), strict=True)
    ]
