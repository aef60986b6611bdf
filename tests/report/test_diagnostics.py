"""The numbers behind the report's figures."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from comitia.labelspace.tallies import tally
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.answer import object_map, summary
from comitia_service.consensus.pipeline import find_consensus
from tests.consensus.committees import ask, members, noisy

DRAWN = {"include": ["diagnostics"]}


def test_the_matrix_is_the_mean_coassociation_of_its_bands():
    labels = members(*[[0] * 96 + [1] * 96] * 3, [0] * 48 + [1] * 144)
    found = ask(labels, k=2, **DRAWN).summary.diagnostics
    assert found.band_clusters == [0, 0, 1]
    assert found.band_shares == [0.25, 0.25, 0.5]
    assert np.diag(found.coassociation).tolist() == [1, 1, 1]
    assert found.coassociation[0][1] == 0.75
    assert sorted(found.coassociation[2][:2]) == [0, 0.25]


def test_diagnostics_count_every_object_and_name_the_least_certain():
    answer = ask(noisy([60, 40], 6, flip=0.6)[0], k=2, include=["diagnostics", "runner_up"])
    found, objects = answer.summary.diagnostics, answer.objects
    assert (
        np.sum(found.confidence_histograms, axis=1).tolist() == np.bincount(objects.labels).tolist()
    )
    assert [item.confidence for item in found.least_certain] == pytest.approx(
        np.sort(objects.confidence)[:20], abs=1e-4
    )
    assert all(item.runner_up == objects.runner_up[item.row] for item in found.least_certain)
    assert tally(objects, answer.summary).least_certain == found.least_certain


def test_the_map_shows_the_groups_whatever_the_consensus():
    labels, truth = noisy([400] * 6, 12, flip=0.3)
    merged, right = (ask(labels, k=k, confidence=False, **DRAWN) for k in (2, 6))
    found, other = right.summary.diagnostics.map, merged.summary.diagnostics.map
    assert (found.x, found.y) == (other.x, other.y)
    assert found.labels == right.objects.labels[found.rows].tolist()
    assert len(found.rows) < 1_000
    assert sum(found.sizes) == pytest.approx(len(labels), rel=0.1)
    points, groups = np.column_stack([found.x, found.y]), truth[found.rows]
    nearest = np.argsort(cdist(points, points))[:, 1:6]
    assert np.mean(groups[nearest] == groups[:, None]) > 0.95


def test_the_kernel_follows_the_gradient_of_t_sne(monkeypatch):
    rng = np.random.default_rng(0)
    p = object_map._affinities(rng.random((9, 9), np.float32))
    start = rng.normal(size=(2, 9)).astype(np.float32)
    apart = start[:, None, :] - start[:, :, None]
    q = (1 - np.eye(9)) / (1 + np.square(apart).sum(axis=0))
    force = (apart * (object_map.EXAGGERATION * p - q / q.sum()) * q).sum(axis=2)
    monkeypatch.setattr(object_map, "ROUNDS", 1)
    moved = start.copy()
    object_map._descend.py_func(p, moved)
    assert moved - start == pytest.approx(9 / object_map.EXAGGERATION * force, abs=1e-5)


def test_splits_are_the_tables_between_neighbouring_columns_of_the_result():
    labels, truth = noisy([60, 50, 40, 30], 8, flip=0.4)
    labels[:3] = -1
    asked = ConsensusParameters(k=4, sweep=[2, 3, 6], **DRAWN)
    answer = find_consensus(labels, asked, earlier=5 * truth + 2).answer
    columns = answer.objects.sweep | {4: answer.objects.labels}
    levels = answer.summary.diagnostics.splits
    assert [level.k for level in levels] == [2, 3, 4, 6]
    assert levels[2].clusters == [2, 7, 12, 17]
    for above, level in pairwise(levels):
        sizes = Counter(columns[level.k][3:].tolist())
        pairs = Counter(zip(columns[above.k][3:], columns[level.k][3:], strict=True))
        assert dict(zip(level.clusters, level.sizes, strict=True)) == sizes
        assert set(level.flows) == {(a, b, n) for (a, b), n in pairs.items() if n >= sizes[b] / 20}


def test_nothing_is_drawn_unless_it_is_asked_for(monkeypatch):
    monkeypatch.delattr(summary, "diagnose")
    found = ask(members([0, 0, 1, 1], [0, 1, 2, 2]), k=2, sweep=[3]).summary
    assert found.diagnostics is None
    assert [member.k for member in found.members] == [2, 3]
