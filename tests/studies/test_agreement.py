"""The test of agreement between owners: whom it keeps, and how seldom it is fooled."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from comitia.protocol.studies import PSEUDONYM
from comitia.protocol.tables import TableOptions
from comitia.studies.by_rows.fused_rows import Holdings, by_first_appearance, fuse_and_audit
from comitia.studies.contributions.draft import Offer
from comitia_service.studies.agreement import agreeing_groups, p_value
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.linked_owners import LinkedOwners
from tests.studies.cast import noisy


def linked(*labels, rows=None):
    names = "abcdefgh"[: len(labels)]
    sent = [Contributed(np.zeros(len(own), PSEUDONYM), own.astype(np.int16)) for own in labels]
    places = rows or [np.arange(len(own)) for own in labels]
    return LinkedOwners.of(dict(zip(names, sent, strict=True)), places)


def as_sent(features, seed, members=5):
    options = {"members": members, "seed": seed}
    own = Holdings.read(Offer(features, None, None, TableOptions(), options, min_cell=5))
    return by_first_appearance(fuse_and_audit(Holdings(own.committee, None), 5).codes)


def test_at_most_one_of_forty_honest_studies_lose_an_owner():
    tables, lost = [load().data for load in (load_iris, load_wine, load_breast_cancer)], 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.permutation(tables[seed % 3])[:100]
        halves = [rng.permutation(X.shape[1])[: (X.shape[1] + 1) // 2] for _ in range(3)]
        lost += len(agreeing_groups(linked(*(as_sent(X[:, h], seed, 3) for h in halves)))) > 1
    assert lost <= 1


@pytest.mark.parametrize("kind", ["one feature", "wide", "sparse"])
def test_a_weak_owner_stays_in(kind):
    X, truth = load_wine(return_X_y=True)
    rng = np.random.default_rng(0)
    weak = {
        "one feature": X[:, [3]],
        "wide": np.c_[X, rng.normal(size=(len(X), 200))],
        "sparse": sparse.csr_array(
            1.0 * (rng.random((len(X), 300)) < 0.02 + 0.06 * (np.arange(300) % 3 == truth[:, None]))
        ),
    }[kind]
    owners = [as_sent(features, 0, 20) for features in (weak, X[:, 6:10], X[:, 10:])]
    assert agreeing_groups(linked(*owners)) == [("a", "b", "c")]


def test_p_values_are_those_of_plain_shuffles_of_the_co_association():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=60)
    one = noisy(truth, 2)
    other = noisy(np.where(rng.random(60) < 0.25, truth, rng.integers(3, size=60)), 2, seed=1)
    centre = np.eye(60) - 1 / 60
    left, right = (centre @ (x[:, None] == x).mean(axis=2) @ centre for x in (one, other))
    orders = (rng.permutation(60) for _ in range(5_000))
    plain = np.mean([(left * right[np.ix_(o, o)]).sum() >= (left * right).sum() for o in orders])
    assert 0.005 < plain < 0.6
    assert p_value(linked(one, other), ("a",), ("b",)) == pytest.approx(plain, rel=0.25, abs=0.01)


def test_owners_who_are_unrelated_pass_no_more_often_than_chance():
    """Each agrees well with themselves, and repeats rows as fusion does."""

    def unrelated(rng):
        cells = noisy(rng.integers(4, size=12), 6, rng.integers(2**31))
        return rng.permutation(np.repeat(cells, 5, axis=0))

    rng = np.random.default_rng(0)
    found = np.array(
        [p_value(linked(unrelated(rng), unrelated(rng)), ("a",), ("b",)) for _ in range(120)]
    )
    assert 0.02 < (found < 0.1).mean() < 0.18
    assert (found < 0.002).sum() <= 1


def test_labels_that_only_follow_ranges_of_ids_are_no_agreement():
    rng = np.random.default_rng(0)
    truth, rows = rng.integers(3, size=300), [np.arange(200), np.arange(100, 300), np.arange(300)]
    by_range = np.tile(np.arange(300)[:, None] // 100, 4)
    linkage = linked(noisy(truth[:200]), noisy(truth[100:], seed=1), by_range, rows=rows)
    assert agreeing_groups(linkage) == [("a", "b"), ("c",)]


def test_overlaps_too_small_to_tell_alone_count_together():
    truth = np.arange(200) % 2
    others = [np.r_[8 * n : 8 * n + 8, 100:200] for n in range(5)]
    labels = [np.tile(truth[rows, None], 2) for rows in (np.arange(40), *others)]
    linkage = linked(*labels, rows=[np.arange(40), *others])
    assert p_value(linkage, ("a",), ("b",)) > 0.01
    assert agreeing_groups(linkage) == [tuple("abcdef")]
