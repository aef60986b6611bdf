"""An owner's columns against a reference set, and what the audit makes of its rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine

import comitia
from tests.studies.cast import refusal

WINE = pd.DataFrame(load_wine().data, columns=load_wine().feature_names)
PUBLIC, OWN = WINE[0::2].reset_index(drop=True), WINE[1::2].reset_index(drop=True)


def audit(features, reference=PUBLIC, **options):
    return comitia.audit(features=features, reference=reference, members=4, **options)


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
