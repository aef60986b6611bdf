"""The default on committees that could mislead it. Each test is a kind, over several seeds."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from comitia.protocol.errors import LimitExceeded
from tests.consensus.committees import (
    ask,
    blobs,
    codes,
    kmeans_members,
    members,
    noisy,
    pieces,
    same_partition,
    windows,
)


def found(labels, **parameters):
    return ask(labels, confidence=False, **parameters).objects.labels


@pytest.mark.parametrize("seed", range(12))
def test_unanimous_members_come_back_whole_at_any_k_and_size(seed):
    rng = np.random.default_rng(seed)
    k = int(np.exp(rng.uniform(np.log(2), np.log(1_000))))
    truth = rng.permutation(np.repeat(np.arange(k), np.exp(rng.uniform(0, 6, k)).astype(int)))
    labels = members(*(rng.permutation(k)[truth] for _ in range(rng.integers(2, 12))))
    answer = ask(labels, k=k if seed % 2 else None)
    assert same_partition(answer.objects.labels, truth)
    assert answer.objects.confidence == pytest.approx(1)
    assert not codes(answer)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("clusters", [2, 3, 12, 60, 150])
@pytest.mark.parametrize("good", ["coarse", "fine"])
def test_one_bad_member_of_any_fineness_moves_little(seed, clusters, good):
    points, truth = blobs([150, 120, 90], apart=4.5, seed=seed)
    labels = noisy([150, 120, 90], 6, 0.25, seed)[0]
    if good == "fine":
        labels = kmeans_members(points, 10, (8, 16), seed)
    # It sees the groups faintly, so it is not at chance, and mostly sees something else.
    elsewhere = np.c_[points / 6, np.random.default_rng(seed + 9).normal(size=(len(truth), 2))]
    bad = kmeans_members(elsewhere, 1, (clusters, clusters), seed)
    assert ari(truth, found(np.c_[labels, bad], k=3)) > ari(truth, found(labels, k=3)) - 0.05


@pytest.mark.parametrize("seed", range(3))
def test_sparse_voters_are_weighed_by_how_well_they_vote(seed):
    rng = np.random.default_rng(seed)
    truth, skill = rng.integers(3, size=600), np.where(np.arange(60) < 15, 0.95, 0.2)
    votes = np.where(rng.random((600, 60)) < skill, truth[:, None], rng.integers(3, size=(600, 60)))
    votes[rng.random(votes.shape) < 0.85] = -1
    plurality = [np.bincount(row + 1, minlength=4)[1:].argmax() for row in votes]
    renamed = members(*(np.append(rng.permutation(3), -1)[column] for column in votes.T))
    assert ari(truth, found(renamed, k=3)) > ari(truth, plurality) + 0.1


def test_many_noisy_groups_are_counted():
    labels, truth = noisy([10] * 300, 10, flip=0.1)
    assert ari(truth, found(labels)) > 0.999
    answer = ask(labels, k_max=50, confidence=False)
    assert (answer.summary.k_choice.favoured, codes(answer)) == (300, {"k_at_edge"})


def test_more_groups_than_the_limit_are_refused_by_name():
    with pytest.raises(LimitExceeded, match=r"2,000 clusters.* 1,000 \(max_k\)"):
        ask(members(*[np.repeat(np.arange(2_000), 3)] * 3))


def test_rare_groups_survive_among_many_objects():
    labels, truth = noisy((12_000 / np.arange(1, 121)).astype(int), 10, flip=0.1)
    answer = ask(labels, k=120, confidence=False)
    assert not answer.summary.exact
    largest = {np.bincount(truth[answer.objects.labels == c]).argmax() for c in range(120)}
    assert len(largest) >= 118


@pytest.mark.parametrize(("size", "confidence"), [(5, False), (25, True)])
def test_very_fine_members_are_joined_and_not_blamed(size, confidence):
    labels, truth = pieces(12_000, size, 8)
    answer = ask(labels, confidence=confidence)
    assert same_partition(answer.objects.labels, truth)
    assert not codes(answer)
    assert not confidence or answer.objects.confidence.mean() > 0.97


def test_fine_members_beside_coarse_ones_are_not_at_chance():
    fine, truth = pieces(4_000, 4, 3)
    answer = ask(
        np.c_[fine, noisy([800] * 5, 3, 0.05)[0][np.argsort(np.argsort(truth, kind="stable"))]], k=5
    )
    assert not any(member.chance for member in answer.summary.members)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_chain_of_overlaps_holds(seed):
    labels, truth = windows(2_000, 200, 50, seed=seed)
    assert ari(truth, found(labels)) > 0.98


def test_groups_that_no_member_joins_are_merged_with_a_warning_and_doubt():
    truth = np.repeat(np.arange(5), 40)
    labels = 3 * truth[:, None] + np.random.default_rng(0).integers(3, size=(200, 8))
    merged = ask(labels, k=3)
    assert "arbitrary_merge" in codes(merged)
    together = np.bincount(merged.objects.labels)[merged.objects.labels] > 40
    assert merged.objects.confidence[together].max() <= 0.5
    chosen = ask(labels)
    assert same_partition(chosen.objects.labels, truth)
    assert not codes(chosen)


def test_a_continuum_has_no_k_that_stands_out():
    points = np.random.default_rng(0).random((600, 2))
    assert "k_uncertain" in codes(ask(kmeans_members(points, 20, (10, 30))))


def test_objects_that_only_a_chance_member_labels_get_no_cluster():
    labels = members(
        *[np.repeat([0, 1, 2], 40)] * 3, np.random.default_rng(0).integers(2, size=120)
    )
    labels[::10, :3] = -1
    answer = ask(labels)
    assert np.flatnonzero(answer.objects.labels < 0).tolist() == [*range(0, 120, 10)]
    assert codes(answer) == {"chance_members", "unlabelled_objects"}
