"""The numbers behind the report's figures. Their size does not grow with the committee."""

import numpy as np

from comitia.labelspace.arrays import Floats, Integers
from comitia.labelspace.committee import Committee
from comitia.labelspace.extension import inverse_sizes
from comitia.labelspace.tallies import BANDED_CELLS, shown_clusters, tally
from comitia.protocol.answers import Diagnostics, Summary, UncertainObject
from comitia_service.consensus.answer.object_map import object_map
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.prepare.population import canonical

BANDS = 48


def diagnose(solution: Solution, summary: Summary) -> Diagnostics:
    found = tally(solution.placing.with_numbers(solution.objects), summary)
    _add_runners_up(found.least_certain, solution)
    found.map = object_map(solution)

    population, labels = solution.prepared.population, solution.objects.labels
    shown = np.array(shown_clusters(summary))
    eligible = population.labelled & np.isin(labels[population.cells.rows], shown)
    cells, sizes = population.draw(eligible, BANDED_CELLS)
    rows = population.cells.rows[cells]
    # Recoded, so that its tables hold only the base clusters that the sample has.
    sample = canonical(population.committee.take(rows, sizes))
    bands = _bands(sample, np.searchsorted(shown, labels[rows]))
    shares = np.bincount(bands, sizes)
    clusters = np.zeros(len(shares), int)
    clusters[bands] = solution.placing.shown(labels[rows])
    found.coassociation = _coassociation(sample, bands, len(shares)).round(3).tolist()
    found.band_clusters = clusters.tolist()
    found.band_shares = (shares / shares.sum()).round(5).tolist()
    return found


def _bands(sample: Committee, labels: Integers) -> Integers:
    """Runs of about equal size within each cluster, along the direction in which it varies most."""
    sizes, totals = sample.sizes, np.maximum(np.bincount(labels, sample.sizes), 1e-30)
    axis, strengths = np.cos(np.arange(len(sample))), inverse_sizes(sample)[:, None]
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


def _add_runners_up(uncertain: list[UncertainObject], solution: Solution) -> None:
    if not uncertain:
        return
    population, rows = solution.prepared.population, np.array([each.row for each in uncertain])
    fitted = population.positions(solution.cells)[rows]
    others = solution.placing.place(
        population.committee.take(rows), fitted, runner_up=True, memberships=False
    ).runner_up
    assert others is not None
    for each, other in zip(uncertain, solution.placing.shown(others).tolist(), strict=True):
        each.runner_up = other if other >= 0 else None
