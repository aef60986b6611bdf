"""A reference set: the committee around it, an owner's columns against it, and the audit."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.studies.cast import refusal, stored_files

WINE = pd.DataFrame(load_wine().data, columns=load_wine().feature_names)
PUBLIC, OWN = WINE[0::2].reset_index(drop=True), WINE[1::2].reset_index(drop=True)


def audit(features, reference=PUBLIC, **options):
    return comitia.audit(features=features, reference=reference, members=4, **options)


def test_skewed_owners_share_a_committee_and_one_with_labels_can_join_them(new_study, service):
    X, truth = make_blobs(240, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    # Owner a has two objects of the last cluster, which are too few for a cell.
    a = 40 + np.r_[np.flatnonzero(truth[40:140] < 2), np.flatnonzero(truth[40:140] == 2)[:2]]
    rows, before = {"a": a, "b": np.arange(140, 200)}, stored_files(service)
    study = new_study(reference=X[:40], epsilon=None)
    for name, own in rows.items():
        sent = study[name].contribute(study[name].prepare(features=X[own]))
        assert sent.cells <= len(own) / 5
    assert sum(study.coordinator.run(k=3).aggregates.sizes) == len(a) + 60
    first = np.concatenate([study[name].result().labels for name in rows])
    assert ari(truth[np.r_[a, 140:200]], first) == 1
    assert "model" not in {name for _, name in stored_files(service) - before}

    labels, public = (np.c_[part, part] for part in (truth[200:], truth[:40]))
    study["c"].contribute(study["c"].prepare(labels=labels, reference_labels=public))
    assert sum(study.coordinator.run(k=3).aggregates.sizes) == len(a) + 100
    second = np.concatenate([study[name].result().labels for name in "abc"])
    assert np.array_equal(second[: len(first)], first)
    assert ari(truth[np.r_[a, 140:240]], second) == 1


def test_only_an_owner_with_all_the_columns_and_no_options_has_the_common_committee():
    assert comitia.audit(features=OWN.iloc[:, ::-1], reference=PUBLIC).members == 256
    assert comitia.audit(features=OWN[["hue", "proline"]], reference=PUBLIC, members=9).members == 9
    turned = OWN.to_numpy()[:, ::-1]
    assert refusal(comitia.audit, features=turned, reference=PUBLIC).code == "columns_differ"


def test_named_columns_match_in_any_order_and_may_be_fewer():
    found = audit(OWN[["proline", "hue", "alcohol"]]).recovery
    assert found.known_rows == len(PUBLIC) + len(OWN) // 5
    assert min(found.features.values()) > 0.4


def test_a_column_that_the_reference_set_lacks_is_named():
    refused = refusal(audit, OWN.rename(columns={"hue": "tint"}))
    assert (refused.code, "exclude=['tint']" in refused.detail) == ("columns_differ", True)
    assert "12 columns" in refusal(audit, OWN.to_numpy()[:, 1:]).detail


@pytest.mark.parametrize("factor", [1_000, 10, 0.001])
def test_a_column_in_other_units_is_named(factor):
    converted = OWN.assign(hue=OWN["hue"] * factor)
    assert refusal(audit, converted).column == "hue"
    assert audit(converted, table=comitia.TableOptions(keep=["hue"])).objects == len(OWN)


def test_two_swapped_columns_of_the_same_range_are_noticed():
    rng = np.random.default_rng(0)
    X = rng.random((6, 10))[rng.integers(6, size=400)] + rng.normal(0, 0.12, (400, 10))
    assert audit(X[200:], X[:200]).objects == 200
    assert refusal(audit, X[200:, [1, 0, *range(2, 10)]], X[:200]).code == "columns_differ"


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_an_owner_who_holds_a_single_class_is_not_refused(load):
    X, truth = load(return_X_y=True)
    for cluster in range(3):
        own = X[1::2][truth[1::2] == cluster]
        assert audit(own, X[0::2][:200]).objects == len(own)


def test_sparse_features_are_audited_like_dense_ones():
    committee = comitia.make_committee(OWN.to_numpy(), members=4)
    dense, thin = (
        comitia.audit(features=form(OWN.to_numpy()), labels=committee, reference=PUBLIC.to_numpy())
        for form in (np.asarray, sparse.csr_array)
    )
    assert thin.recovery.mean == pytest.approx(dense.recovery.mean)
