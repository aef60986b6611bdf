import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import OneHotEncoder

import comitia
from comitia.studies.by_rows.attack import PENALTIES
from comitia.studies.by_rows.fused_rows import Holdings, by_first_appearance, fuse_and_audit

WINE = load_wine().data


@pytest.fixture(scope="module")
def committee():
    return comitia.make_committee(WINE, members=20)


def test_the_audit_describes_the_codes_that_would_leave(committee):
    sent = fuse_and_audit(Holdings(committee, None), 5)
    before = np.unique(committee.codes, axis=0, return_counts=True)[1]
    after = np.unique(sent.codes, axis=0, return_counts=True)[1]
    audit = sent.disclosure
    assert audit.before.unique_share == (before == 1).sum() / len(WINE) > 0.3
    assert (audit.after.cells, audit.after.smallest) == (len(after), after.min())
    assert audit.bytes == len(WINE) * (16 + 2 * 20)


def test_codes_say_nothing_of_the_labels_names():
    labels = np.repeat([[0, 1], [1, 1], [2, 0]], 5, axis=0)
    tables = [comitia.read_labels(each) for each in (labels, 90 - 7 * labels)]
    first, second = (fuse_and_audit(Holdings(table, None), 5).codes for table in tables)
    assert np.array_equal(by_first_appearance(first), by_first_appearance(second))


def test_recovery_is_that_of_ridge_regression_from_a_fifth_of_the_rows(committee):
    order = np.random.default_rng(0).permutation(len(WINE))
    known, hidden = order[: len(WINE) // 5], order[len(WINE) // 5 :]
    onehot, centred = OneHotEncoder().fit_transform(committee.codes), WINE - WINE[known].mean(0)
    fits = [
        Ridge(alpha, fit_intercept=False).fit(onehot[known].toarray(), centred[known])
        for alpha in PENALTIES
    ]
    scores = [
        r2_score(centred[hidden], fit.predict(onehot[hidden]), multioutput="raw_values")
        for fit in fits
    ]
    for features in (WINE, sparse.csr_array(WINE)):
        found = comitia.audit(features=features, labels=committee, min_cell=1).recovery
        assert list(found.features.values()) == pytest.approx(np.max(scores, axis=0).clip(0))


def test_fewer_members_reveal_less_and_an_unused_feature_is_not_revealed(committee):
    features = pd.DataFrame(WINE).add_prefix("x")
    features["unused"], features["constant"] = np.random.default_rng(0).random(len(WINE)), 0.1
    found = comitia.audit(features=features, labels=committee).recovery
    assert found.features["unused"] < 0.05
    assert found.features["constant"] == 0
    assert list(found.alternatives) == ["4 members", "1 member", "4 clusters a member"]
    assert found.alternatives["1 member"] < found.mean


def test_a_class_that_fusion_removes_is_named():
    labels = pd.DataFrame({"subtype": ["common"] * 10 + ["rare"] * 2 + [None]})
    audit = comitia.audit(labels=labels)
    assert (audit.objects, audit.unlabelled, audit.changed_share) == (12, 1, 2 / 12)
    assert "class 'rare' of member 'subtype' (2 objects)" in str(audit)
    assert "no member tells any of your objects apart" in str(audit)


def test_grid_labels_are_called_binned_features():
    assert "binned features" in str(comitia.audit(features=WINE[:, :2], generator="grid"))


def test_labels_and_features_of_different_objects_are_refused(committee):
    with pytest.raises(comitia.InvalidInput, match="same objects"):
        comitia.audit(features=WINE[1:], labels=committee)
