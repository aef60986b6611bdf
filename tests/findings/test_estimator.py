"""The estimator keeps scikit-learn's conventions, and leaves nothing on the service."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from comitia import ConsensusClustering
from tests.findings.cohort import cohort

X, TRUTH = make_blobs(150, centers=[[0, 0], [9, 9], [18, -9]], random_state=0)


def test_it_finds_shapes_that_kmeans_cannot():
    moons, truth = make_moons(300, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, ConsensusClustering(2).fit_predict(moons)) == 1


def test_in_a_cloned_pipeline_it_chooses_k_and_places_new_rows(service, monkeypatch):
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    before = service.http.get("/v1/jobs").json()
    estimator = ConsensusClustering(url=service.url)
    pipeline = clone(make_pipeline(StandardScaler(), estimator)).fit(X[:120])
    model = pipeline[-1]
    assert (model.n_clusters_, model.confidence_.shape) == (3, (120,))
    placed = pickle.loads(pickle.dumps(pipeline)).predict(X[120:])
    assert adjusted_rand_score(TRUTH, np.concatenate([model.labels_, placed])) == 1
    assert pipeline.predict(X[:1]) == model.labels_[0]
    assert service.http.get("/v1/jobs").json() == before


def test_sparse_input_and_options_are_passed_on():
    model = ConsensusClustering(3, method="average", members=7, committee={"k": 3})
    model.fit(scipy.sparse.csc_array(X))
    assert (model.committee_.shape, model.committee_.codes.max()) == ((150, 7), 2)
    assert model.result_.summary.method == "average"
    for sparse in (scipy.sparse.coo_array, scipy.sparse.csr_matrix, scipy.sparse.lil_array):
        assert np.array_equal(model.predict(sparse(X)), model.labels_)


def test_members_are_never_coarser_than_the_consensus():
    model = ConsensusClustering(np.int64(40), generator="kmeans", members=5).fit(X)
    assert model.committee_.codes.max(0).min() >= 39
    assert ConsensusClustering(40).fit(X).n_clusters_ == 40


def test_a_frame_with_categories_and_gaps_is_placed_with_probabilities():
    old, new = (cohort(90, seed)[0].drop(columns="patient") for seed in (0, 1))
    model = ConsensusClustering().fit(old)
    shares = model.predict_proba(new)
    assert (model.p_value_, shares.shape) == (0.01, (90, 3))
    assert shares.sum(axis=1) == pytest.approx(1)
    assert adjusted_rand_score(cohort(90)[1], shares.argmax(axis=1)) > 0.95
    assert np.array_equal(model.predict(old), model.labels_)


def test_predict_needs_a_fit_with_the_same_features():
    with pytest.raises(NotFittedError):
        ConsensusClustering().predict(X)
    with pytest.raises(ValueError, match="features"):
        ConsensusClustering(3, members=3).fit(X).predict(X[:, :1])


EXPECTED_FAILURES = dict.fromkeys(
    ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "The check takes whatever has predict_proba for a classifier, and reads its classifier tags.",
)


@estimator_checks.parametrize_with_checks(
    [ConsensusClustering(2, members=10)], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
