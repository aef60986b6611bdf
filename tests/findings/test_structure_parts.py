"""The parts of the structure test. Each kernel is checked against a plain reference."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from comitia.findings.bottlenecks import link_to_spread_anchors
from comitia.findings.dithering import dithered, spread_ties
from comitia.findings.null_cloud import NullCloud
from comitia.findings.replicates import independent_rows
from comitia.findings.valleys import CENTRES, FEWEST_POINTS, WINDOW, valley_depths
from tests.findings.structure_claims import sample_of


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def plain_deepest_valley(points, centres):
    nearest = cdist(points, centres).argmin(axis=1)
    usable = np.flatnonzero(np.bincount(nearest) >= FEWEST_POINTS)
    if len(usable) < 2:
        return 0
    # SciPy reads 0 as no edge, so every depth is shifted to be positive.
    depths, shift = np.zeros((len(centres), len(centres))), 100
    for a, b in combinations(usable, 2):
        line = centres[b] - centres[a]
        along = (points[np.isin(nearest, [a, b])] - centres[a]) @ line / (line @ line)
        first, middle, second = (
            np.maximum(1 - ((along - place) / WINDOW) ** 2, 0).sum() for place in (0, 0.5, 1)
        )
        end = min(first, second)
        depths[a, b] = shift + (end - middle) / np.sqrt(end + middle + 1)
    return minimum_spanning_tree(depths).max() - shift


def test_valley_depths_match_a_plain_reference(rng):
    points = rng.standard_t(3, (200, 4)).astype(np.float32)
    expected = []
    for view in (points, points[:, :2]):
        cells = cdist(view, view[:50]).argmin(axis=1)
        for count in CENTRES:
            groups = fcluster(ward(view[:50]), count, "maxclust")[cells]
            centres = np.array([view[groups == each].mean(axis=0) for each in np.unique(groups)])
            expected.append(plain_deepest_valley(view, centres))
    assert valley_depths(points, 50) == pytest.approx(expected, abs=1e-3)


def test_links_to_anchors_match_a_plain_reference(rng):
    points = rng.normal(size=(150, 3)).astype(np.float32)
    anchors = [0]
    while len(anchors) < 20:
        anchors.append(cdist(points, points[anchors]).min(axis=1).argmax())
    nearest = np.zeros((150, 5), np.intp)
    link_to_spread_anchors(np.ascontiguousarray(points.T), 20, nearest)
    assert np.array_equal(nearest, cdist(points, points[anchors]).argsort(axis=1)[:, :5])


def test_a_straight_null_cloud_has_the_variances_of_the_table(rng):
    points = rng.normal(size=(300, 3)) * [3, 2, 1]
    points = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0] * [3, 2, 1]
    null = NullCloud.fit(points).draw(300, rng)
    assert np.cov(null.flat.T) == pytest.approx(np.cov(points.T), abs=1e-6)


def test_a_bent_null_cloud_follows_the_bend(rng):
    angles = rng.uniform(-2, 2, 300)
    points = rng.normal(np.column_stack([np.sin(angles), np.cos(angles)]), 0.03)
    null = NullCloud.fit(points).draw(300, rng)
    assert np.linalg.norm(null.flat, axis=1) == pytest.approx(1, abs=0.15)


def test_duplicates_go_unless_chance_explains_them(rng):
    copied = rng.normal(size=(40, 5)).repeat(3, axis=0)
    assert sorted(independent_rows(copied, rng) // 3) == list(range(40))
    answers = rng.integers(5, size=(500, 2)).astype(float)
    assert len(independent_rows(answers, rng)) > 490


def test_spreading_ties_fills_the_steps_of_rounding_but_no_real_gap(rng):
    rounded = np.concatenate([rng.integers(0, 5, 500), rng.integers(20, 25, 500)]).astype(float)
    spread = spread_ties(rounded, rng)
    assert np.sort(np.diff(np.sort(spread)))[-2] < 0.2
    assert not np.any((spread > 5) & (spread < 19))


def test_dithering_gives_imputed_values_the_spread_of_observed_ones(rng):
    X = rng.normal(size=(1_000, 4))
    X[:500, 0] = np.nan
    sample = sample_of(X)
    values, gaps = dithered(sample, rng), sample.gaps
    assert values[gaps].std() == pytest.approx(values[~gaps].std(), rel=0.2)
    assert np.array_equal(values[~gaps], sample.values[~gaps])
