"""What a run joins, what it refuses, and what it tells."""

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from comitia.protocol.studies import Terms
from comitia_service.studies.disclosure import cluster_sizes
from comitia_service.studies.run_inputs import rounded
from tests.studies.cast import IDS, OBJECTS, TRUTH, noisy, refusal


def refused_run(study, **parameters):
    return refusal(study.coordinator.run, **parameters)


def test_owners_of_different_features_do_better_together(new_study):
    X, truth = load_wine(return_X_y=True)
    study, rng, alone = new_study("abcd"), np.random.default_rng(0), []
    for seed, owner in enumerate(study.owners.values()):
        half = X[:, rng.permutation(13)[:7]]
        draft = owner.prepare(features=half, ids=range(len(X)), members=20, seed=seed)
        owner.contribute(draft)
        alone.append(ari(truth, study.client.consensus(draft.committee, k=3).labels))
    study.coordinator.run(k=3)
    assert ari(truth, study["a"].result().labels) > np.mean(alone)


def test_overlapping_owners_get_matching_labels_in_their_own_order(study):
    rng = np.random.default_rng(0)
    rows = {name: rng.permutation(OBJECTS)[:60] for name in "abc"}
    for name, own in rows.items():
        study.contribute(name, rows=own)
    assert study.coordinator.run().aggregates.k == 3
    results = [study[name].result() for name in rows]
    assert results[0].ids == IDS[rows["a"]].tolist()
    assert results[0].agreement > 0.7
    joint = np.concatenate([result.labels for result in results])
    assert ari(TRUTH[np.concatenate(list(rows.values()))], joint) > 0.95
    shared = len(np.intersect1d(rows["a"], rows["b"]))
    assert study.coordinator.overlaps()[0].pairs["b"] == shared // 10 * 10


def test_a_reference_set_links_disjoint_owners_whose_ids_collide(new_study):
    X, truth = make_blobs(240, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    study, parts = (
        new_study("ab", reference=X[:40], epsilon=None),
        {"a": slice(40, 140), "b": slice(140, 240)},
    )
    study["a"].contribute(study["a"].prepare(features=X[parts["a"]], members=10))
    own = comitia.make_committee(X[parts["b"]], members=10)
    with pytest.raises(comitia.InvalidInput, match="reference_labels="):
        study["b"].prepare(labels=own.codes)
    study["b"].contribute(
        study["b"].prepare(labels=own.codes, reference_labels=own.label(X[:40]).codes)
    )
    assert sum(study.coordinator.run(k=3).aggregates.sizes) == 200
    assert ari(truth[40:], np.concatenate([study[n].result().labels for n in parts])) == 1


def test_ids_that_differ_in_case_padding_or_unicode_form_are_linked(study):
    for name, form in zip("abc", ["Zo\u00eb-{}", "  zo\u00eb-{} ", "ZOE\u0308-{}"], strict=True):
        study.contribute(name, ids=[form.format(row) for row in range(OBJECTS)])
    assert study.coordinator.overlaps()[0].pairs == {"b": OBJECTS, "c": OBJECTS}


def test_an_object_without_a_label_is_not_sent_and_gets_none(study):
    labels = noisy()
    labels[7] = -1
    study.contribute("a", labels)
    study.contribute("b")
    study.coordinator.run(k=3)
    assert study.coordinator.status().owners[0].contribution.objects == OBJECTS - 1
    assert np.flatnonzero(study["a"].result().labels < 0).tolist() == [7]


def test_many_members_do_not_outvote_other_owners(study):
    rival = np.roll(TRUTH, 12)
    study.contribute("a", noisy(rival, members=200))
    study.contribute("b", noisy(members=10, seed=1))
    study.contribute("c", noisy(members=10, seed=2))
    study.coordinator.run(k=3)
    assert ari(TRUTH, study["a"].result().labels) > 0.95
    study.coordinator.run(k=3, weights={"a": 4})
    assert ari(rival, study["a"].result().labels) > 0.95
    assert ari(TRUTH, study["a"].result(run=1).labels) > 0.95


def test_owners_are_counted_and_not_members(new_study):
    study = new_study(min_owners=3)
    study.contribute("ab", noisy(members=50))
    assert "3 owners (min_owners), and has 2" in refused_run(study, k=3).detail
    assert study.actions()[-1] == ("coordinator", "run_refused")


@pytest.mark.parametrize(
    "useless",
    [
        np.zeros((OBJECTS, 3), int),
        *(np.random.default_rng(0).integers(3, size=(OBJECTS, n)) for n in (1, 20)),
    ],
    ids=["constant", "one random member", "random members"],
)
def test_an_owner_who_gives_nothing_neither_counts_nor_learns(study, useless):
    study.contribute("a")
    study.contribute("b", useless)
    assert "no more than chance: a against b" in refused_run(study, k=3).detail
    study.contribute("c")
    assert study.coordinator.run(k=3).left_out == ["b"]
    with pytest.raises(comitia.Forbidden, match="chance"):
        study["b"].result()


def test_different_secrets_are_refused_by_name(study):
    study.contribute("ab", secret=b"what a and b agreed on\n")
    study.contribute("c")
    assert "a, b against c" in refused_run(study, k=3).detail
    study.contribute("c", secret=b"what a and b agreed on\r\n")
    assert study.coordinator.run(k=3).owners == ["a", "b", "c"]


@pytest.mark.parametrize(("shared", "code"), [(0, "no_overlap"), (8, "too_little_overlap")])
def test_too_little_overlap_is_refused_by_name(study, shared, code):
    study.contribute("ab")
    study.contribute("c", ids=[*IDS[:shared], *(f"own-{id}" for id in IDS[shared:])])
    refused = refused_run(study, k=3)
    assert (refused.code, "between c and" in refused.detail) == (code, True)


def test_a_chosen_k_needs_the_overlap_too(study):
    truth = np.arange(240) % 12
    for name, rows in {"a": np.arange(135), "b": np.arange(105, 240)}.items():
        study.contribute(name, np.tile(truth[rows, None], 4), ids=rows)
    assert refused_run(study).code == "too_little_overlap"
    with pytest.raises(comitia.InvalidInput, match="overlap"):
        study["a"].result()


@pytest.mark.parametrize(
    "asked",
    [
        {"k": 21},
        {"k_max": 21},
        {"sweep": [2, 21]},
        {"method": "cells"},
        {"prune": 0.5},
        {"include": ["memberships"]},
        {"method": "voting", "options": {"reference": 0}},
        {"weights": {"a": 0}},
        {"weights": {"a": 1000}},
        {"weights": {"z": 2}},
    ],
    ids=str,
)
def test_the_service_refuses_options_that_would_disclose_more(study, asked):
    assert (
        study.raw(study.file("coordinator")["token"], "POST", "/runs", json=asked).status_code
        == 422
    )


def test_small_counts_are_withheld_from_the_coordinator(study):
    study.contribute("a", rows=slice(0, 50))
    study.contribute("b", rows=slice(46, None))
    assert study.coordinator.overlaps()[0].model_dump() == {
        "owner": "a",
        "shared": None,
        "pairs": {"b": None},
    }
    terms = Terms(name="x", owners=["a", "b"]).fixed()
    assert [rounded(n, terms) for n in (9, 10, 94, 235, 1_299)] == [None, 10, 90, 230, 1_200]
    assert cluster_sizes([50, 20, 5], terms) == [50, 20, 5]
    assert cluster_sizes([50, 20, 4], terms) == [50, None, None]


def test_two_pairs_that_agree_only_among_themselves_are_not_joined(new_study):
    study, elsewhere = new_study("abcde"), np.random.default_rng(0).permutation(TRUTH)
    study.contribute("ab")
    for name in "cd":
        study.contribute(name, noisy(elsewhere, seed=ord(name)))
    assert "c, d" in refused_run(study, k=3).detail
    study.contribute("e")
    assert study.coordinator.run(k=3).left_out == ["c", "d"]


def test_everyone_is_warned_when_few_objects_link(study):
    study.contribute("ab")
    assert study.coordinator.run(k=3).aggregates.warnings == []
    study.contribute("c", ids=[f"x{id}" if row % 3 else id for row, id in enumerate(IDS)])
    told = [study.coordinator.run(k=3).aggregates, *(study[name].result() for name in "abc")]
    for warning, *_ in (each.warnings for each in told):
        assert (warning.code, "for c." in warning.message) == ("few_linked", True)


def numbers(result):
    """The number that most of each true cluster has."""
    truth = TRUTH[[IDS.tolist().index(id) for id in result.ids]]
    return [np.bincount(result.labels[truth == cluster]).argmax() for cluster in np.unique(truth)]


def test_clusters_that_persist_keep_their_numbers_when_every_contribution_is_replaced(study):
    study.contribute("ab")
    number = study.coordinator.start(k=3).number  # Nobody looks at it before the next.
    study.contribute("ab", rows=slice(28, None))  # The largest cluster is now the smallest.
    found = study.coordinator.run(k=3).aggregates
    assert numbers(study["a"].result()) == numbers(study["b"].result()) == [0, 1, 2]
    assert numbers(study["a"].result(number)) == [0, 1, 2]
    assert (found.clusters, found.sizes) == ([0, 1, 2], [12, 30, 20])
    study.contribute("ab", rows=slice(40, None))  # And now it is gone.
    assert study.coordinator.run(k=2).aggregates.clusters == [1, 2]
    for number in (1, 2):
        study.coordinator.erase_run(number)
    assert numbers(study["a"].result()) == study["a"].result().clusters == [1, 2]
