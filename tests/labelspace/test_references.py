"""The fast steps agree with slow, plain statements of what they compute."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from comitia.labelspace.committee import Committee
from comitia.labelspace.extension import regression_table, to_shares, vote_table
from comitia.labelspace.lloyd import lloyd
from comitia.labelspace.shares import with_label_first
from comitia.studies.contributions.grouping import tight_groups
from comitia_service.consensus.prepare import completion
from tests.consensus.committees import noisy

pytestmark = pytest.mark.parametrize("seed", range(3))


def test_lloyd_ends_where_scikit_learn_does(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(200, 3)), rng.uniform(1, 3, 200)
    expected = KMeans(4, init=points[:4], n_init=1, tol=0).fit(points, sample_weight=weights)
    centres, _ = lloyd(points, points[:4], 300, weights=weights)
    assert centres == pytest.approx(expected.cluster_centers_)


def test_memberships_move_as_little_as_putting_the_label_first_allows(seed):
    shares = np.random.default_rng(seed).dirichlet(np.ones(5), 10)
    for row, found in zip(shares, with_label_first(shares, np.zeros(10, int)), strict=True):
        nearest = minimize(
            lambda x, row=row: np.square(x - row).sum(),
            np.full(5, 0.2),
            constraints={"type": "ineq", "fun": lambda x: x[0] - x[1:]},
            tol=1e-12,
        )
        assert found == pytest.approx(nearest.x, abs=1e-4)


def test_a_vote_is_a_base_clusters_share_times_its_squared_purity(seed):
    labels, truth = noisy([20, 15, 10], 4, seed=seed)
    committee = Committee.from_labels(labels)
    expected = np.zeros((len(labels), 3))
    for member, weight in zip(labels.T, committee.weights, strict=True):
        for row, label in enumerate(member):
            shares = np.bincount(truth[member == label], minlength=3) / np.sum(member == label)
            expected[row] += weight * shares * np.sum(shares**2) ** 2
    assert committee.look_up(vote_table(committee, truth, 3)) == pytest.approx(expected, abs=1e-5)


def test_the_regression_comes_close_to_the_best_logistic_fit(seed):
    labels, truth = noisy([40, 30, 20], 4, flip=0.4, seed=seed)
    committee, targets = Committee.from_labels(labels), (0.7 * np.eye(3) + 0.1)[truth]
    design = np.hstack([np.eye(3)[member] for member in labels.T])

    def loss(shares):
        return -np.mean(np.sum(targets * np.log(shares), axis=1))

    def loss_of(coefficients):
        odds = np.exp(design @ coefficients.reshape(-1, 3))
        return loss(odds / odds.sum(axis=1, keepdims=True))

    best = minimize(loss_of, np.zeros(design.shape[1] * 3)).fun
    table = regression_table(committee, targets.astype(np.float32))
    assert loss(to_shares(committee.look_up(table), table)) == pytest.approx(best, abs=0.002)


def test_a_gap_gets_the_weighted_vote_of_the_most_similar_rows_with_that_label(seed):
    rng = np.random.default_rng(seed)
    labels = noisy([30, 25, 20], 12, flip=0.4, seed=seed)[0]
    labels[rng.random(labels.shape) < 0.25] = -1
    # Unequal weights leave no ties between donors.
    committee = Committee.from_labels(labels).weighted(rng.uniform(1, 2, 12))
    codes, weights = committee.codes, committee.weights / committee.weights.sum()
    expected = codes.copy()
    for row, member in np.argwhere(codes == 0):
        coverage, donors = weights[codes[row] > 0].sum(), []
        for other in codes[codes[:, member] > 0]:
            both = (codes[row] > 0) & (other > 0)
            same = both & (codes[row] == other)
            similarity = weights[same].sum() / (weights[both].sum() + 0.2 * coverage)
            if similarity > 0.6 * coverage**2:
                donors.append((similarity, other[member]))
        votes = Counter()
        for similarity, label in sorted(donors, reverse=True)[: completion.DONORS]:
            votes[label] += similarity**completion.SHARPNESS
        expected[row, member] = max(votes, key=votes.get, default=0)
    assert np.array_equal(completion._fill_once(committee).codes, expected)


def test_no_move_or_swap_makes_the_groups_tighter(seed):
    points = np.random.default_rng(seed).normal(size=(23, 2))
    distances = cdist(points, points).astype(np.float32)

    def cost(groups):
        parts = [groups == group for group in np.unique(groups)]
        return sum(distances[np.ix_(part, part)].sum() / part.sum() for part in parts)

    groups = tight_groups(distances, np.ones(23), 4)
    assert np.bincount(groups).min() >= 4
    for one, other in combinations(range(23), 2):
        for changes in [(other, one), (other, other), (one, one)]:
            changed = groups.copy()
            changed[[one, other]] = groups[list(changes)]
            if np.bincount(changed).min() >= 4:
                assert cost(changed) >= cost(groups) - 1e-4
