"""The choice of k and the confidence are right where the right answer is plain."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import comitia
from comitia_service.consensus.answer import k_choice
from tests.consensus.committees import ask, codes, noisy
from tests.consensus.simulated import separated_groups


@pytest.mark.parametrize("unequal", [False, True])
def test_well_separated_groups_are_counted_or_the_count_is_doubted(unequal):
    wrong = unwarned = 0
    for seed in range(7):
        labels, truth = separated_groups(seed, unequal=unequal)
        answer = ask(labels, confidence=False)
        if answer.summary.k != truth.max() + 1:
            wrong += 1
            unwarned += "k_uncertain" not in codes(answer)
    assert (wrong <= 1, unwarned) == (True, 0)


def test_groups_that_a_few_coarse_members_merge_are_still_counted():
    truth = np.arange(300) % 10
    rng = np.random.default_rng(0)
    fine = [2 * truth + rng.integers(2, size=300) * (truth % 3 != m % 3) for m in range(24)]
    coarse = [np.where(truth == 2 * m, truth + 1, truth) for m in range(3)]
    assert ask(np.transpose(fine + coarse), confidence=False).summary.k == 10


def test_the_evidence_is_the_documented_formula():
    # Six identical members: each group is a component, and no group can be cut.
    labels = np.repeat(np.repeat([0, 1, 2], [6, 3, 3])[:, None], 6, axis=1)
    gap = np.log((1 + k_choice.FLOOR) / k_choice.FLOOR)
    evenness = (1 - (6**2 + 3**2 + 3**2) / 12**2) / (1 - 1 / 3)
    # Copies count as one member. At k = 2 both eigenvalues are 0, so there is no gap.
    odds = np.exp(np.sqrt(1) * evenness**2 * gap + k_choice.VOTE)
    choice = ask(labels).summary.k_choice
    assert [each.k for each in choice.scores] == [2, 3]
    assert choice.evidence(3) == pytest.approx(odds / (1 + odds), abs=1e-4)


def test_a_cheap_first_cut_does_not_hide_the_groups_within_its_sides():
    # Members confuse groups on one side more often than they confuse the two sides.
    rng, truth = np.random.default_rng(0), np.arange(10).repeat(40)
    members = []
    for _ in range(40):
        seen = np.where(rng.random(400) < 0.15, truth // 5 * 5 + rng.integers(5, size=400), truth)
        seen = np.where(rng.random(400) < 0.08, rng.integers(10, size=400), seen)
        members.append(2 * seen + rng.integers(2, size=400) * (rng.random(10) < 0.5)[seen])
    assert comitia.consensus(np.transpose(members), confidence=False).k == 10


@pytest.mark.parametrize(("members", "noise"), [(20, 0.3), (100, 0.6)])
def test_where_every_object_stays_the_confidence_says_so(members, noise):
    answers = [ask(noisy([100] * 5, members, noise, seed)[0], k=5) for seed in range(2)]
    first, second = (answer.objects.labels for answer in answers)
    assert len(set(zip(first, second, strict=True))) == 5
    assert answers[0].objects.confidence.mean() >= 0.95


def test_the_same_dissent_costs_more_confidence_among_few_members():
    def confidence(copies):
        agreeing, dissenting = [0] * 10 + [1] * 10, [0] * 9 + [1] * 11
        labels = np.transpose([agreeing, agreeing, agreeing, dissenting] * copies)
        return ask(labels, k=2).objects.confidence[9]

    assert confidence(1) < confidence(5) < confidence(25) < 1


def noisy_copies(truth, share):
    rng, shape = np.random.default_rng(0), (len(truth), 20)
    return np.where(rng.random(shape) < share, rng.choice(truth, shape), truth[:, None])


def test_allowing_one_cluster_does_not_hide_clear_groups():
    assert comitia.consensus(noisy_copies(np.arange(4).repeat(60), 0.4), k_min=1).k == 4


def test_a_k_that_only_repeats_the_members_own_is_uncertain():
    rng, truth = np.random.default_rng(0), np.arange(10).repeat(30)
    merged = np.column_stack([(rng.permutation(10) % 5)[truth] for _ in range(100)])
    found = comitia.consensus(merged)
    assert found.k == 10 or "k_uncertain" in [warning.code for warning in found.warnings]


def test_very_noisy_members_do_not_collapse_into_one_cluster():
    truth = np.arange(12).repeat(30)
    assert adjusted_rand_score(truth, comitia.consensus(noisy_copies(truth, 0.7)).labels) > 0.7
