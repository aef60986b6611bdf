"""The table of markers, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import roc_auc_score

import comitia

QUICK = {"k": 3, "test": False, "committee": {"members": 10}}
TRUTH = np.arange(90) % 3


def test_markers_leave_out_gaps_and_keep_the_original_units():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(8 * np.eye(3)[TRUTH]).round()).add_prefix("x")
    table["income"] = 1e9 + rng.normal(size=90) * 1_000
    table["Channel"] = np.where((TRUTH == 1) | (rng.random(90) < 0.1), "App", "Shop")
    table.loc[:9, "x1"] = np.nan
    found = comitia.cluster(table, **QUICK)
    markers = found.markers.to_pandas().set_index(["cluster", "feature"])
    assert len(markers) == 3 * 6
    table["Channel=app"] = 1.0 * (table["Channel"] == "App")
    for (cluster, feature), row in markers.drop("Channel=shop", level=1).iterrows():
        values = table[feature].dropna()
        inside = found.labels[values.index] == cluster
        difference = values[inside].mean() - values[~inside].mean()
        assert row["mean"] == pytest.approx(values[inside].mean(), abs=1e-6)
        assert row["mean_elsewhere"] == pytest.approx(values[~inside].mean(), abs=1e-6)
        assert row["effect"] == pytest.approx(difference / values.std(ddof=0), abs=1e-6)
        assert row["auc"] == pytest.approx(roc_auc_score(inside, values))
    words = [marker.words for marker in found.profiles[found.labels[13]].markers]
    assert any(each.startswith("100% have Channel App, against") for each in words)


def test_a_deeply_sequenced_cluster_is_not_marked_by_every_gene():
    rng = np.random.default_rng(0)
    rates = np.tile(rng.lognormal(0, 1, 200), (3, 1))
    rates[np.arange(30) // 10, np.arange(30)] *= 8
    counts = rng.poisson(rates[TRUTH] * np.array([4, 1, 1])[TRUTH, None])
    found, sparse = (comitia.cluster(X, **QUICK) for X in (counts, scipy.sparse.csr_array(counts)))
    markers = found.markers.to_pandas()
    deep = markers[markers["cluster"] == found.labels[0]]
    assert set(deep["feature"][:8].astype(int)) <= set(range(10))
    assert 0.4 < deep["auc"].median() < 0.6
    pd.testing.assert_frame_equal(sparse.markers.to_pandas(), markers)
