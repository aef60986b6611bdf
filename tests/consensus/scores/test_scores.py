from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from comitia.labelspace import committee as passes
from tests.consensus.committees import STREHL_GHOSH, P, ask, members, noisy, score

seeds = pytest.mark.parametrize("seed", range(5))


def nmi(a, b):
    both = (a >= 0) & (b >= 0)
    return normalized_mutual_info_score(a[both], b[both], average_method="geometric")


def entropy(vector):
    column = np.unique(list(vector), return_inverse=True)[1][:, None]
    return score(column, column).partitions[0].entropy


def test_the_entropies_of_montalvao_and_canuto():
    vectors = "AAAABBAACCCB", "aaaABBAACCCB", "aAAABBAACCCB", "AAAABBAABBBB"
    assert [entropy(vector) for vector in vectors] == pytest.approx([1.5, 2, 1.825, 1], abs=1e-3)


@seeds
def test_splitting_a_cluster_adds_its_share_of_the_splits_entropy(seed):
    """Lemma 2.1."""
    rng = np.random.default_rng(seed)
    before = rng.integers(4, size=80)
    after = np.where(before == 0, rng.integers(4, 7, size=80), before)
    gain = (before == 0).mean() * entropy(after[before == 0])
    assert entropy(after) == pytest.approx(entropy(before) + gain)


@seeds
def test_only_the_cells_and_their_splits_reach_the_greatest_mutual_information(seed):
    """Theorem 3.1."""
    labels, _truth = noisy([30, 30], 4, flip=0.5, seed=seed)
    cells = ask(labels, method="cells").objects.labels
    scores = score(labels, members(cells, np.arange(60), np.maximum(cells, 1)))
    whole, split, merged = (partition.mean_mutual_information for partition in scores.partitions)
    greatest = np.mean([member.entropy for member in scores.committee.members])
    assert whole == pytest.approx(greatest)
    assert split == pytest.approx(greatest)
    assert merged < greatest - 1e-6


def test_nmi_is_normalised_by_the_geometric_mean():
    found = score(members([0, 0, 1, 1]), members([0, 1, 2, 3])).partitions[0]
    assert found.anmi == pytest.approx(0.7071, abs=5e-5)


def test_no_partition_of_strehl_and_ghosh_beats_the_known_one():
    every = np.array(np.unravel_index(np.arange(3**6), [3] * 7))
    best = max((p for p in score(STREHL_GHOSH, every).partitions if p.k == 3), key=lambda p: p.anmi)
    assert best.anmi == pytest.approx(0.7178, abs=5e-5)


@seeds
@pytest.mark.parametrize("dense_entries", [0, passes.DENSE_ENTRIES])
def test_scores_agree_with_plain_references(seed, dense_entries, monkeypatch):
    monkeypatch.setattr(passes, "DENSE_ENTRIES", dense_entries)
    labels, truth = noisy([25, 20, 15], 6, flip=0.5, seed=seed)
    partition = np.where(np.arange(60) % 7, truth, 3 + seed % 2) * 10**6
    scores = score(labels, partition[:, None], truth=truth)
    found = scores.partitions[0]
    assert [m.nmi for m in found.members] == pytest.approx(
        [nmi(partition, column) for column in labels.T], abs=1e-9
    )
    bits = [mutual_info_score(partition, column) / np.log(2) for column in labels.T]
    assert found.mean_mutual_information == pytest.approx(np.mean(bits))
    assert found.lagrangian_g == pytest.approx(-np.log(6 * np.sqrt(found.entropy)))
    worth = [b / np.sqrt(entropy(column)) for b, column in zip(bits, labels.T, strict=True)]
    assert found.lagrangian_f == pytest.approx(np.log(sum(worth)))

    distances, together = 6 * pdist(labels, "hamming"), pdist(partition[:, None]) == 0
    assert found.hamming_within == pytest.approx(distances[together].mean())
    assert found.hamming_ratio == pytest.approx(distances[~together].mean() / found.hamming_within)
    table = contingency_matrix(truth, partition)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    assert found.error_rate == pytest.approx(1 - matched / 60)


@seeds
def test_diversity_compares_members_on_the_objects_that_both_label(seed):
    labels, _truth = noisy([25, 20, 15], 5, flip=0.5, seed=seed)
    labels[np.random.default_rng(seed).random(labels.shape) < 0.2] = -1
    labels = np.c_[labels, labels[:, 0]]
    expected = 1 - np.mean([nmi(a, b) for a, b in combinations(labels.T, 2)])
    assert score(labels, labels[:, :0]).committee.diversity == pytest.approx(expected)


def test_zero_entropy_scores_zero_against_a_real_partition():
    found = score(members(P, P), members([0] * 6, [-1] * 6)).partitions
    assert [(p.anmi, p.lagrangian_f) for p in found] == [(0, None)] * 2
