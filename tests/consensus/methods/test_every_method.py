"""What must hold for any method. A new one is tested by being registered."""

import io
import os

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from comitia.labelspace import blocks
from comitia.labelspace.placing import LabelModel
from comitia.protocol.errors import InvalidInput
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.methods.registry import METHODS, describe
from comitia_service.consensus.pipeline import find_consensus
from tests.consensus.committees import (
    STREHL_GHOSH,
    P,
    _,
    ask,
    codes,
    members,
    noisy,
    same_partition,
)

WITH_K = [method.name for method in describe().methods if method.takes_k]
every_method = pytest.mark.parametrize("method", METHODS)
with_k = pytest.mark.parametrize("method", WITH_K)


def labels_of(labels, **parameters):
    return ask(labels, confidence=False, **parameters).objects.labels.tolist()


@with_k
def test_finds_the_best_partition_of_strehl_and_ghosh(method):
    answer = ask(STREHL_GHOSH, k=3, method=method, confidence=False)
    assert answer.objects.labels.tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert answer.summary.anmi == pytest.approx(0.7178, abs=5e-5)
    assert [m.nmi for m in answer.summary.members] == pytest.approx([1, 1, 0.5636, 0], abs=5e-5)
    assert answer.objects.n_labels.tolist() == [4, 4, 3, 4, 4, 3, 3]


@every_method
def test_labels_are_opaque(method):
    labels = members(P, [1, 1, 1, 0, 0, 0], [7] * 3 + [2_000_000_000] * 3)
    assert labels_of(labels, k=2, method=method) == P


@every_method
@pytest.mark.parametrize("seed", range(2))
def test_order_and_names_do_not_matter(method, seed):
    rng = np.random.default_rng(seed)
    labels, _truth = noisy([30, 22, 17, 11], 7, flip=0.6, seed=seed)
    labels[rng.random(labels.shape) < 0.1 * seed] = -1
    rows, columns = rng.permutation(len(labels)), rng.permutation(7)
    renamed = members(*(np.append(rng.permutation(90)[:4], -1)[column] for column in labels.T))
    before = np.array(labels_of(labels, k=4, method=method))
    assert same_partition(before[rows], labels_of(renamed[rows][:, columns], k=4, method=method))


@every_method
def test_a_weight_of_two_is_the_member_twice(method):
    labels, _truth = noisy([25, 20, 15], 5, flip=0.7)
    twice = ask(np.c_[labels, labels[:, 0]], k=3, method=method, confidence=False)
    weighted = ask(labels, k=3, method=method, weights=[2, 1, 1, 1, 1], confidence=False)
    assert twice.objects.labels.tolist() == weighted.objects.labels.tolist()
    assert twice.summary.anmi == pytest.approx(weighted.summary.anmi)


@every_method
def test_repeats_with_any_number_of_threads(method, monkeypatch):
    labels, _truth = noisy([15, 12, 9], 5, flip=0.5)
    state = np.random.get_state()[1].copy()
    monkeypatch.setattr(blocks, "BLOCK_WORK", 500)
    answers = []
    for threads in (1, 3):
        blocks.set_threads(threads)
        answers.append(ask(labels, k=3, method=method).objects)
    blocks.set_threads(os.cpu_count())
    assert np.array_equal(answers[0].labels, answers[1].labels)
    assert np.array_equal(answers[0].confidence, answers[1].confidence)
    assert ((answers[0].confidence >= 0) & (answers[0].confidence <= 1)).all()
    assert np.array_equal(state, np.random.get_state()[1])


@every_method
def test_unanimous_members_keep_unequal_groups(method):
    truth = [0] * 120 + [1] * 20 + [2] * 10
    answer = ask(members(*[truth] * 10), k=3, method=method)
    assert answer.objects.labels.tolist() == truth
    assert answer.objects.confidence == pytest.approx(1)


@with_k
def test_identical_rows_are_never_split(method):
    answer = ask(members(P, P, P), k=3, method=method)
    assert (answer.objects.labels.tolist(), answer.summary.k) == (P, 2)
    assert "fewer_clusters" in codes(answer)


@with_k
@pytest.mark.parametrize("k", [2, 7, 19])
def test_gives_exactly_k_clusters_largest_first(method, k):
    labels, _truth = noisy([30, 20], 6, flip=0.5)
    sizes = np.bincount(labels_of(labels, k=k, method=method))
    assert len(sizes) == k
    assert sizes.min() > 0
    assert (np.diff(sizes) <= 0).all()


@with_k
def test_corrects_each_members_mistake(method):
    truth = np.repeat([0, 1], 6)
    labels = members(truth, truth, truth)
    labels[[0, 3, 8], [0, 1, 2]] ^= 1
    assert labels_of(labels, k=2, method=method) == truth.tolist()


@every_method
def test_a_missing_label_is_no_disagreement(method):
    labels = members(P, P, P)
    labels[[0, 2, 4], [0, 1, 2]] = _
    assert labels_of(labels, k=2, method=method) == P


@every_method
def test_an_object_with_one_label_joins_a_group_with_less_confidence(method):
    labels = np.r_[members(*[P] * 5), [[1, _, _, _, _]]]
    objects = ask(labels, k=2, method=method).objects
    assert same_partition(objects.labels, [*P, 1])
    assert objects.confidence[-1] < objects.confidence[:-1].min()


@every_method
def test_objects_that_nobody_labels_get_no_cluster(method):
    answer = ask(members(*[[0, 0, _, 1, 1, _]] * 2), k=2, method=method)
    assert answer.objects.labels.tolist() == [0, 0, -1, 1, 1, -1]
    assert np.isnan(answer.objects.confidence[[2, 5]]).all()
    assert "unlabelled_objects" in codes(answer)


@every_method
def test_members_that_say_nothing_change_nothing(method):
    labels, _truth = noisy([20, 15, 10], 4, flip=0.5)
    alone = ask(labels, k=3, method=method, confidence=False)
    padded = np.c_[np.full(45, _), labels, np.full(45, 5)]
    answer = ask(padded, k=3, method=method, confidence=False)
    assert answer.objects.labels.tolist() == alone.objects.labels.tolist()
    assert answer.summary.anmi == pytest.approx(alone.summary.anmi)
    assert "ignored_members" in codes(answer)


@every_method
def test_refuses_sets_of_objects_that_share_no_member(method):
    with pytest.raises(InvalidInput, match="share no member"):
        ask(members([0, 0, 1, 1, _, _, _, _], [_, _, _, _, 0, 0, 1, 1]), k=2, method=method)


@with_k
@pytest.mark.parametrize(
    ("labels", "k", "expected"),
    [
        (members(P, P), 1, [0] * 6),
        (members(P), 2, P),
        ([[0, 0], [1, 1]], 2, [0, 1]),
        ([[0, 0], [1, 1]], None, [0, 1]),
        ([[3, 4]] * 5, 2, [0] * 5),
        ([[3]], None, [0]),
    ],
)
def test_degenerate_input_gets_a_plain_answer(method, labels, k, expected):
    answer = ask(labels, k=k, method=method, include=["diagnostics", "runner_up", "memberships"])
    assert answer.objects.labels.tolist() == expected
    assert 0 <= answer.summary.anmi <= 1
    assert (answer.objects.confidence is None) == (len(labels[0]) == 1)
    assert answer.objects.memberships.sum(axis=1) == pytest.approx(1, abs=1e-3)


@every_method
def test_anmi_agrees_with_scikit_learn(method):
    rng = np.random.default_rng(1)
    labels, _truth = noisy([30, 25, 20], 6, flip=0.4)
    labels[:, 1:][rng.random((75, 5)) < 0.2] = _
    weights = rng.uniform(0.5, 2, 6)
    answer = ask(labels, k=3, method=method, weights=weights.tolist(), confidence=False)
    found = answer.objects.labels
    nmi = [
        normalized_mutual_info_score(c[c >= 0], found[c >= 0], average_method="geometric")
        for c in labels.T
    ]
    expected = np.average(nmi, weights=weights * (labels >= 0).sum(axis=0))
    assert answer.summary.anmi == pytest.approx(expected, abs=1e-9)


@every_method
def test_pruning_flags_the_sparse_cells_and_still_places_them(method):
    truth = np.repeat([0, 1], 20)
    labels = members(*[truth] * 5)
    labels[[0, 1, 25], [0, 1, 2]] ^= 1
    objects = ask(labels, k=2, method=method, prune=0.1).objects
    assert np.flatnonzero(objects.pruned).tolist() == [0, 1, 25]
    assert objects.labels.tolist() == truth.tolist()


@every_method
def test_a_saved_model_places_its_own_rows_as_before(method):
    labels, _truth = noisy([20, 15, 10], 5, flip=0.4)
    parameters = ConsensusParameters(k=3, method=method, confidence=method in ("auto", "cells"))
    outcome, file = find_consensus(labels * 1000, parameters, with_model=True), io.BytesIO()
    outcome.model.save(file)
    placed = LabelModel.load(io.BytesIO(file.getvalue())).assign(labels * 1000)
    assert np.array_equal(placed.labels, outcome.answer.objects.labels)
    assert np.array_equal(placed.confidence, outcome.answer.objects.confidence)


@pytest.mark.parametrize("method", sorted(set(WITH_K) - {"single", "hgpa", "best"}))
def test_a_sample_extends_to_every_object(method):
    labels, truth = noisy([3_000] * 3, 25, flip=0.3)
    answer = ask(labels, k=3, method=method, exact=False, confidence=False)
    assert not answer.summary.exact
    assert adjusted_rand_score(truth, answer.objects.labels) > 0.99
