import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris

from comitia.committees import separation
from comitia.committees.separation import euclidean_separation
from comitia.protocol.errors import InvalidInput

X, CLASSES = load_iris(return_X_y=True)


def test_it_is_the_mean_over_all_pairs():
    distances, same = pdist(X), pdist(CLASSES[:, None]) == 0
    found = euclidean_separation(X + 1e6, np.array(["a", "b", "c"])[CLASSES])
    assert found == pytest.approx((distances[same].mean(), distances[~same].mean(), True))


def test_objects_without_a_class_are_left_out():
    some = euclidean_separation(X, np.where(CLASSES == 1, -1, CLASSES))
    assert some.ratio == pytest.approx(euclidean_separation(X[CLASSES != 1], CLASSES[:100]).ratio)


def test_a_large_input_is_sampled_and_says_so(monkeypatch):
    rows, classes = np.tile(X, (10, 1)), np.tile(CLASSES, 10)
    exact = euclidean_separation(rows, classes)
    monkeypatch.setattr(separation, "EXACT_PAIRS", 1)
    sampled = euclidean_separation(rows, classes)
    assert not sampled.exact
    assert sampled.ratio == pytest.approx(exact.ratio, rel=0.05)


def test_one_class_is_refused():
    with pytest.raises(InvalidInput, match="two classes"):
        euclidean_separation(X, np.zeros(150, int))
