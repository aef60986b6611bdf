"""One suite over the registry, then what is particular to each generator."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import pdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.cluster import KMeans as SklearnKMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin
from sklearn.mixture import GaussianMixture

from comitia.committees.clusterer import Clusterer
from comitia.committees.fukunaga import Fukunaga
from comitia.committees.kmeans import KMeans
from comitia.committees.make import make_committee
from comitia.committees.registry import GENERATORS
from comitia.committees.rules import Nearest, Points
from comitia.labelspace import blocks
from comitia.protocol.errors import InvalidInput

X, TRUTH = make_blobs(150, centers=[[0, 0, 0], [8, 8, 0], [0, 8, 8]], random_state=0)
SAME = pdist(TRUTH[:, None]) == 0
EVERY = pytest.mark.parametrize("generator", [*GENERATORS, SklearnKMeans(4)], ids=str)


def codes(*arguments, **options):
    return make_committee(*arguments, **{"members": 12} | options).codes


def clusters(labels):
    return [len(set(column) - {-1}) for column in labels.T]


def separation(labels):
    distances = pdist(labels, "hamming")
    return distances[~SAME].mean() / distances[SAME].mean()


@EVERY
def test_groups_are_closer_inside_than_between(generator):
    assert separation(codes(X, generator, members=30)) > 1.2


@EVERY
def test_the_seed_alone_decides_the_committee(generator, monkeypatch):
    np.random.seed(1)
    first = codes(X, generator, seed=5)
    assert np.random.randint(10**9) == np.random.RandomState(1).randint(10**9)
    monkeypatch.setattr(blocks, "_pool", ThreadPoolExecutor(1, "comitia-pass"))
    assert np.array_equal(first, codes(X, generator, seed=5))
    assert np.array_equal(first, codes(X, generator, seed=6)) == (generator == "grid")


@EVERY
def test_units_and_offsets_do_not_matter(generator):
    assert (codes(X, generator) == codes(X * [1, 1e6, 1e-3] + 1e7, generator)).mean() > 0.95


@EVERY
def test_sparse_input_gives_the_dense_committee(generator):
    assert (codes(X, generator) == codes(scipy.sparse.coo_matrix(X), generator)).mean() > 0.95


@EVERY
def test_a_pickled_committee_labels_rows_again_in_any_order(generator):
    committee = pickle.loads(pickle.dumps(make_committee(X, generator, members=6)))
    assert np.array_equal(committee.label(X[::-7]).codes, committee.codes[::-7])


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("rows", [np.ones((20, 2)), np.array([[1.0]]), np.array([[0], [1]])])
@pytest.mark.filterwarnings("error")
def test_degenerate_data_gives_plain_labels(generator, rows):
    labels = codes(rows, generator, members=3)
    assert labels.min() >= 0
    assert max(clusters(labels)) <= len(np.unique(rows))


@pytest.mark.parametrize("sparse", [False, True])
def test_nearest_agrees_with_scikit_learn(sparse):
    rng = np.random.default_rng(0)
    points, rows = rng.normal(size=(700, 5)), rng.normal(size=(900, 5))
    form = scipy.sparse.csr_array if sparse else np.asarray
    found = Nearest(Points(form(points))).predict(form(rows))
    assert np.array_equal(found, pairwise_distances_argmin(rows, points))


def test_k_is_fixed_drawn_from_a_range_or_fine():
    assert set(clusters(codes(X, k=4))) == {4}
    assert set(clusters(codes(X, k=(2, 4), members=30))) == {2, 3, 4}
    assert set(clusters(codes(X, "kmeans"))) <= set(range(12, 25))


def test_more_than_127_clusters_do_not_overflow():
    assert clusters(codes(X, k=140, resample="none", members=1)) == [140]


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({}, 0.632),
        ({"resample": "subsample"}, 0.8),
        ({"resample": "subsample", "fraction": 0.3}, 0.3),
    ],
)
def test_sampled_only_labels_the_sample(options, share):
    assert (codes(X, sampled_only=True, **options) >= 0).mean() == pytest.approx(share, abs=0.03)


def test_a_feature_subset_ignores_the_other_features():
    committee = make_committee(X, features=1 / 3, members=30, k=3)
    moved = committee.label(X + np.array([100, 0, 0])).codes
    assert 3 <= (moved != committee.codes).any(axis=0).sum() <= 17


def test_a_projection_to_one_dimension_cuts_parallel_slabs():
    committee = make_committee(X, projection=1, k=5, members=1)
    line = (
        committee.labeller.members[0]
        .view.of(committee.labeller.preparation.scaling.apply(X))
        .ravel()
    )
    assert np.count_nonzero(np.diff(committee.codes[line.argsort(), 0])) == 4


def test_hamming_distance_over_hyperplanes_follows_euclidean_distance():
    labels = codes(X, "hyperplanes", members=400, standardize=False)
    assert np.corrcoef(pdist(labels, "hamming"), pdist(X))[0, 1] > 0.97


def test_valley_hyperplanes_move_between_the_groups():
    random, moved = (codes(X, name, members=60) for name in ("hyperplanes", "valley-hyperplanes"))
    assert separation(moved) > 2 * separation(random)


def test_hamming_distance_on_the_grid_counts_the_lines_crossed():
    bins = np.minimum((X - X.min(axis=0)) / np.ptp(X, axis=0) * 5, 4).astype(int)
    labels = codes(X, "grid", bins=5)
    assert np.array_equal(pdist(labels, "cityblock"), pdist(bins, "cityblock"))


def test_fukunaga_never_cuts_a_group_and_may_lose_clusters():
    labels = codes(X, "fukunaga", k=6, neighbours=45)
    assert not pdist(labels, "hamming")[SAME].any()
    assert max(clusters(labels)) == 3


def test_a_clusterer_is_cloned_over_its_grid():
    grid = Clusterer(estimator=AgglomerativeClustering(), grid={"n_clusters": [2, 3]})
    labels = codes(X, grid, members=4)
    assert clusters(labels) == [2, 3, 2, 3]
    assert adjusted_rand_score(TRUTH, labels[:, 1]) == 1


def test_a_mixture_model_is_seeded_and_noise_is_no_label():
    assert np.array_equal(*(codes(X, GaussianMixture(5), members=2) for _ in range(2)))
    labels = codes(np.vstack([X, [[50, 50, 50]]]), DBSCAN(eps=0.3), resample="none", members=1)
    assert labels[-1, 0] == -1


def test_a_thinned_clusterer_says_so():
    committee = make_committee(X, DBSCAN(), max_rows=50, members=1)
    assert [notice.code for notice in committee.notices] == ["sampled_members"]


def test_a_mixture_shares_the_members_and_each_part_takes_its_own_options():
    committee = make_committee(X, [KMeans(), "hyperplanes", Fukunaga()], members=7, k=3)
    kinds = [name.rpartition("-")[0] for name in committee.members]
    assert kinds == ["kmeans"] * 3 + ["hyperplanes"] * 2 + ["fukunaga"] * 2
    assert clusters(committee.codes)[:5] == [3, 3, 3, 2, 2]


def test_new_rows_are_matched_by_feature_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).rename(index="s{}".format)
    committee = make_committee(frame, members=3)
    new = committee.label(frame[["c", "a", "b"]])
    assert np.array_equal(new.codes, committee.codes)
    assert new.ids == committee.ids
    with pytest.raises(InvalidInput, match="'b'"):
        committee.label(frame[["a", "c"]])
    with pytest.raises(InvalidInput, match="2 features"):
        committee.label(X[:, :2])


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"generator": "kmean"}, "kmeans, hyperplanes"),
        ({"bins": 3}, "no option 'bins'"),
        ({"k": 0}, "`k`"),
        ({"k": (5, 2)}, "low to high"),
        ({"fraction": 2}, "`fraction`"),
        ({"members": 0}, "`members`"),
        ({"generator": ["kmeans", "grid"], "members": 1}, "at least one member"),
        ({"generator": "grid", "bins": 5000}, "fewer bins"),
    ],
)
def test_bad_options_are_named(options, mention):
    with pytest.raises(InvalidInput, match=mention):
        make_committee(X, **options)
