import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from tests.consensus.committees import (
    ask,
    blobs,
    codes,
    kmeans_members,
    members,
    noisy,
    same_partition,
)
from tests.consensus.simulated import kmeans_committee


@pytest.fixture(scope="module")
def clear():
    points, truth = blobs([120, 100, 80])
    return kmeans_members(points, 10, (10, 20)), truth


@pytest.mark.parametrize("k_max", [6, 12, 30])
def test_the_range_tried_does_not_sway_k(clear, k_max):
    answer = ask(clear[0], k_max=k_max)
    assert same_partition(answer.objects.labels, clear[1])
    assert [tried.k for tried in answer.summary.k_choice.scores] == list(range(2, k_max + 1))
    assert not codes(answer)


def test_clear_groups_outweigh_members_that_agree_on_k():
    points, _truth = blobs([120, 100, 80])
    assert ask(kmeans_members(points, 10, (12, 12))).summary.k == 3


def test_noisy_members_that_agree_on_k_are_heard():
    assert ask(noisy([200, 90, 60, 40, 30], 12, flip=0.5)[0]).summary.k == 5


@pytest.mark.parametrize("bounds", [{"k_max": 2}, {"k_min": 4, "k_max": 9}])
def test_warns_when_the_evidence_points_past_the_range(clear, bounds):
    answer = ask(clear[0], **bounds)
    assert "k_at_edge" in codes(answer)
    assert answer.summary.k_choice.favoured == 3
    assert not codes(ask(clear[0], k_min=3, k_max=3 + bounds["k_max"] // 9))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("clusters", [2, 5, 40])
def test_random_members_are_called_chance(seed, clusters):
    answer = ask(np.random.default_rng(seed).integers(clusters, size=(300, 12)), k=4)
    assert "chance_agreement" in codes(answer)
    assert answer.objects.confidence.mean() < 0.5


@pytest.mark.parametrize("clusters", [3, 200])
@pytest.mark.parametrize("good", ["fine", "identical", "noisy"])
def test_junk_members_are_flagged_and_change_nothing(clear, clusters, good):
    labels = {
        "fine": clear[0],
        "identical": members(*[clear[1]] * 10),
        "noisy": noisy([120, 100, 80], 10)[0],
    }[good]
    junk = np.random.default_rng(9).integers(clusters, size=(300, 10))
    answer = ask(np.c_[labels, junk])
    assert same_partition(answer.objects.labels, ask(labels).objects.labels)
    assert [member.chance for member in answer.summary.members] == [False] * 10 + [True] * 10
    assert sum(member.weight for member in answer.summary.members[10:]) == 0
    assert answer.objects.confidence.mean() > 0.9


def test_junk_is_found_among_hundreds_of_members():
    labels, truth = noisy([120, 100, 80], 300, flip=0.4)
    answer = ask(np.c_[labels, np.random.default_rng(9).integers(50, size=(300, 100))], k=3)
    assert same_partition(answer.objects.labels, truth)
    assert [member.chance for member in answer.summary.members] == [False] * 300 + [True] * 100


@pytest.mark.parametrize("seed", range(3))
def test_an_evenly_divided_object_is_a_toss_up(seed):
    labels = np.r_[members(*[np.repeat([0, 1, 2], 20)] * 10), [[0] * 5 + [2] * 5]]
    objects = ask(labels, k=3, seed=seed, include=["runner_up", "memberships"]).objects
    assert objects.confidence[-1] == pytest.approx(0.5, abs=0.1)
    assert {objects.labels[-1], objects.runner_up[-1]} == set(objects.labels[[0, 40]])
    assert objects.memberships[np.arange(61), objects.labels] == pytest.approx(objects.confidence)


def test_an_object_that_three_members_dispute_is_not_certain():
    labels = members(*[np.repeat([0, 1], 10)] * 3)
    labels[0, 0] = 1
    confidence = ask(labels, k=2).objects.confidence
    assert confidence[0] < 0.85 < confidence[1:].min()


@pytest.mark.parametrize("k_range", [(3, 6), (2, 30), (20, 40)])
def test_keeps_very_unequal_groups(k_range):
    points, truth = blobs([900, 70, 30])
    assert same_partition(ask(kmeans_members(points, 20, k_range), k=3).objects.labels, truth)


@pytest.mark.parametrize("seed", [3, 4])
def test_keeps_a_large_group_whole_beside_many_small_ones(seed):
    labels, truth = kmeans_committee(20_000, 50, unequal=True, spread=2.5, seed=seed)
    found = ask(labels, k=10, confidence=False).objects.labels
    assert np.bincount(found[truth == 0]).max() > 0.99 * np.count_nonzero(truth == 0)
    assert adjusted_rand_score(truth, found) > 0.9


def test_follows_shapes_on_the_sampled_path_too():
    points, truth = make_moons(20_000, noise=0.07, random_state=0)
    answer = ask(kmeans_members(points, 45, (20, 40)), k=2)
    assert not answer.summary.exact
    assert adjusted_rand_score(truth, answer.objects.labels) > 0.99


def test_confidence_foretells_who_stays_when_the_committee_is_drawn_again():
    points, _truth = blobs([200, 200, 200], apart=2.5)
    first, second = (ask(kmeans_members(points, 20, (3, 12), seed), k=3).objects for seed in (0, 1))
    renamed = [np.bincount(first.labels[second.labels == cluster]).argmax() for cluster in range(3)]
    stayed = np.array(renamed)[second.labels] == first.labels
    assert first.confidence.mean() == pytest.approx(stayed.mean(), abs=0.06)
    assert first.confidence[~stayed].mean() < first.confidence[stayed].mean() - 0.15


def test_asking_for_more_never_changes_the_answer():
    labels, _truth = noisy([2_000, 1_500, 900], 20, flip=0.7)
    plain = ask(labels, k=3, confidence=False)
    full = ask(labels, k=3, include=["runner_up", "memberships", "diagnostics"])
    assert not full.summary.exact
    assert np.array_equal(plain.objects.labels, full.objects.labels)
    assert (full.objects.runner_up != full.objects.labels).all()
