import gc

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from comitia.labelspace.committee import Committee
from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.methods.registry import describe
from comitia_service.consensus.pipeline import find_consensus
from tests.consensus.committees import P, ask, kmeans_members, members, noisy, same_partition, score


@pytest.mark.parametrize("method", ["single", "average", "complete"])
@pytest.mark.parametrize("seed", range(3))
def test_linkages_agree_with_scipy(method, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=(60, 40))[np.r_[:60, rng.integers(60, size=30)]]
    weights = rng.uniform(0.5, 2, 40)
    reference = hierarchy.linkage(pdist(labels, "hamming", w=weights), method)
    answer = ask(labels, k=5, method=method, weights=weights.tolist(), include=["tree"])
    assert same_partition(answer.objects.labels, hierarchy.fcluster(reference, 5, "maxclust"))
    tree = answer.summary.tree
    merges = np.array(tree.merges, float)
    assert merges[:, 2] == pytest.approx(reference[30:, 2], abs=1e-5)
    assert same_partition(
        answer.objects.labels[tree.rows], hierarchy.fcluster(merges, 5, "maxclust")
    )
    assert sum(tree.sizes) == 90


@pytest.mark.parametrize("method", ["auto", "single", "average", "complete", "lwea"])
def test_a_rare_unanimous_group_survives_sampling(method):
    rng = np.random.default_rng(0)
    truth = np.r_[rng.integers(2, size=199_995), [2] * 5]
    # Each member splits each large group its own way, in line with one hidden order.
    position = rng.random(200_000)[:, None] + rng.normal(0, 0.1, (200_000, 12))
    labels = 6 * truth[:, None] + (position * 4).clip(0, 3).astype(int)
    labels[-5:] = 99
    answer = ask(labels, k=3 if method != "complete" else 8, method=method, confidence=False)
    assert not answer.summary.exact
    assert np.flatnonzero(answer.objects.labels == answer.objects.labels[-1]).tolist() == [
        *range(199_995, 200_000)
    ]


def test_the_sample_does_not_depend_on_order_or_names():
    rng = np.random.default_rng(0)
    labels, _truth = noisy([3_000, 2_000, 1_000], 12, flip=0.7)
    rows = rng.permutation(len(labels))
    first, second = ask(labels, k=3), ask((2 - labels)[rows, ::-1], k=3)
    assert not first.summary.exact
    assert same_partition(first.objects.labels[rows], second.objects.labels)


@pytest.fixture(scope="module")
def owners():
    """Digits among four owners who share a tenth; and the same committee on pooled data."""
    points, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    owner = np.where(rng.random(len(truth)) < 0.1, -1, rng.integers(4, size=len(truth)))
    labels = np.full((len(truth), 4, 10), -1)
    for index in range(4):
        held = (owner == index) | (owner < 0)
        labels[held, index] = kmeans_members(points[held], 10, (10, 30), index)
    return labels.reshape(len(truth), -1), kmeans_members(points, 40, (10, 30)), truth, owner


@pytest.mark.parametrize("method", [m.name for m in describe().methods if m.takes_k])
def test_owners_who_label_their_own_objects_are_not_what_is_clustered(owners, method):
    split, pooled, truth, owner = owners
    found = ask(split, k=10, method=method, confidence=False).objects.labels
    assert adjusted_rand_score(owner[owner >= 0], found[owner >= 0]) < 0.03
    if method in ("auto", "average", "qmi", "voting", "ivc", "em", "mcla", "hbgf"):
        together = ask(pooled, k=10, method=method, confidence=False).objects.labels
        assert adjusted_rand_score(truth, found) > adjusted_rand_score(truth, together) - 0.12


def test_a_chain_of_owners_is_linked_through_its_middle():
    truth = np.tile([0, 1, 2], 40)
    labels = np.full((120, 3, 2), -1)
    for owner in range(3):
        held = slice(35 * owner, 35 * owner + 50)
        labels[held, owner] = (truth[held, None] + owner) % 3
    assert same_partition(ask(labels.reshape(120, 6), k=3).objects.labels, truth)


def test_best_reports_what_each_method_scores_alone():
    labels, _truth = noisy([40, 30, 20], 6, flip=0.7)
    summary = ask(labels, k=3, method="best", options={"methods": ["single", "qmi", "em"]}).summary
    alone = {m: ask(labels, k=3, method=m).summary.anmi for m in ("single", "qmi", "em")}
    assert {row.method: row.anmi for row in summary.candidates} == alone
    assert summary.anmi == max(alone.values())


def test_greedy_ends_where_no_single_move_raises_anmi():
    labels, _truth = noisy([8, 7, 5], 5, flip=0.8)
    answer = ask(labels, k=3, method="greedy", confidence=False)
    found, cell = answer.objects.labels, np.unique(labels, axis=0, return_inverse=True)[1]
    moves = members(*(np.where(cell == c, to, found) for c in set(cell) for to in range(3)))
    rivals = [p.anmi for p in score(labels, moves).partitions if p.k == 3]
    assert max(rivals) == pytest.approx(answer.summary.anmi)


def test_lambda_trades_fit_for_a_lower_entropy():
    labels, _truth = noisy([60, 20, 10], 6, flip=0.5)
    sizes = [
        ask(labels, k=3, method="greedy", options={"lambda": value}).summary.clusters[0].size
        for value in (0, 8)
    ]
    assert sizes[0] < sizes[1]


def test_voting_starts_from_the_reference_given():
    labels = members([0, 0, 1, 1] * 3, [0, 1, 0, 1] * 3)
    for reference in (0, 1):
        found = ask(labels, k=2, method="voting", options={"reference": reference}).objects.labels
        assert same_partition(found, labels[:, reference])


def test_imbalance_lets_a_cut_follow_unequal_groups():
    labels, truth = noisy([90, 30], 9, flip=0.2)
    even, loose = (
        ask(labels, k=2, method="cspa", options={"imbalance": value}, confidence=False)
        for value in (0.05, 0.52)
    )
    assert even.summary.clusters[0].size <= 63
    assert adjusted_rand_score(truth, loose.objects.labels) > 0.9


def test_new_objects_are_placed_by_their_labels():
    labels, truth = noisy([300, 200, 100], 12, flip=0.3)
    outcome = find_consensus(labels[::2], ConsensusParameters(k=3), with_model=True)
    placed = outcome.model.assign(np.r_[labels[1::2], [[77] * 12]])
    assert (placed.labels[:-1] == truth[1::2]).mean() > 0.98
    assert placed.confidence[:-1].mean() > 0.85
    assert (placed.labels[-1], placed.n_labels[-1]) == (-1, 0)
    with pytest.raises(InvalidInput, match="12 members"):
        outcome.model.assign(labels[:, :5])


@pytest.mark.parametrize("method", ["auto", "average"])
def test_a_thousand_clusters_need_no_dense_table(method):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(600), 20))
    labels = 2 * truth[:, None] + rng.integers(2, size=(len(truth), 8))
    answer = ask(labels, k=600, method=method, confidence=False, include=["diagnostics"])
    assert not answer.summary.exact
    assert adjusted_rand_score(truth, answer.objects.labels) > 0.95


@pytest.mark.parametrize(
    ("parameters", "code"),
    [
        ({"k": 7}, "invalid_k"),
        ({"weights": [0, 0]}, "invalid_weights"),
        ({"weights": [1]}, "invalid_weights"),
        ({"method": "secret"}, "unknown_method"),
        ({"method": "qmi", "options": {"secret": 1}}, "invalid_options"),
        ({"method": "qmi", "options": {"restarts": "secret"}}, "invalid_options"),
        ({"method": "qmi", "include": ["tree"]}, "invalid_options"),
        ({"method": "voting", "options": {"reference": 2}}, "invalid_options"),
        ({"method": "best", "options": {"methods": ["best"]}}, "invalid_options"),
        ({"k_max": 1_001}, "limit_exceeded"),
    ],
)
def test_refusals_have_a_code_and_echo_nothing(parameters, code):
    with pytest.raises(InvalidInput) as refusal:
        ask(members(P, P), **parameters)
    assert refusal.value.code == code
    assert "secret" not in refusal.value.detail


@pytest.mark.parametrize("labels", [np.empty((0, 3), int), np.full((4, 2), -1)])
def test_refuses_a_committee_with_no_labels(labels):
    with pytest.raises(InvalidInput, match=r"no labels|has labelled"):
        ask(labels)


@pytest.mark.parametrize("scale", [1, 10**6])
def test_refuses_a_member_with_too_many_clusters(scale):
    labels = members(P, range(6)) * scale
    find_consensus(labels, ConsensusParameters(), limits=Limits(max_clusters=6))
    with pytest.raises(LimitExceeded, match="member '1'"):
        find_consensus(labels, ConsensusParameters(), limits=Limits(max_clusters=5))


def test_exact_is_exact_or_refused():
    labels = np.random.default_rng(0).integers(9, size=(3_100, 12))
    assert ask(labels, k=2, exact=True, confidence=False).summary.exact
    with pytest.raises(LimitExceeded, match=r"at most 3,000.*qmi"):
        ask(labels, k=2, method="cspa", exact=True)


def test_a_method_that_would_not_fit_names_one_that_does():
    labels = np.random.default_rng(0).integers(1_000, size=(5_000, 12))
    with pytest.raises(LimitExceeded, match="Use auto"):
        ask(labels, k=1_000, method="em")


@pytest.mark.parametrize("asked", [{}, {"k": 2, "sweep": [3]}, {"method": "average"}])
def test_the_labels_are_let_go_without_a_garbage_collection(asked):
    labels = noisy([60, 40], 6)[0]
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(each, Committee) for each in gc.get_objects())
        ask(labels, **asked)
        assert sum(isinstance(each, Committee) for each in gc.get_objects()) == before
    finally:
        gc.enable()
