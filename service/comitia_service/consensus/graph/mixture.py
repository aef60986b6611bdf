"""Learning whom to trust: each member's confusion table, fitted to a partition that is given."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.compiled import kernel

PRIOR = 1.0
"""Objects' worth of belief that a member's labels have nothing to do with the clusters."""
ROUNDS = 30
SETTLED = 0.002
LONG_ODDS = 1e-3
"""A second cluster at lower odds is dropped, and the row is wholly in its first."""


@dataclass(frozen=True)
class Mixture:
    """The model in which members label independently, given an object's cluster z.

        P(z | row) ~ P(z) prod_j ((N[label_j, z] + PRIOR p[label_j]) / (N[j, z] + PRIOR)) ^ w_j

    N counts the other objects, p is a base cluster's share of its member, and j runs over the
    labels that are given (Dawid and Skene 1979).
    """

    committee: Committee
    sizes: Floats
    prior: Floats

    @classmethod
    def of(cls, committee: Committee) -> Self:
        drawn = committee
        if committee.repeats is not None and (committee.repeats != committee.sizes).any():
            # Weighted up, two drawn rows that share a label by chance would pass for a group.
            drawn = replace(committee, sizes=committee.repeats.astype(float))
        return cls(committee, drawn.sizes.astype(float), PRIOR * drawn.cluster_shares)

    def refine(self, labels: Labels, k: int, rounds: int = ROUNDS) -> tuple[Labels, float]:
        """EM from `labels`, in which -1 is no cluster: the new labels and their log likelihood.

        A row keeps its two likeliest clusters, so a round costs O(n B) times the clusters that a
        base cluster touches.
        """
        committee, weights = self.committee, self.committee.weights / self.committee.weights.mean()
        likeliest, shares = np.full((len(labels), 2), -1, np.int32), np.zeros((len(labels), 2))
        likeliest[:, 0], shares[:, 0] = labels, 1
        rows = committee.clusters(), *committee.cluster_rows, self.sizes
        model = self.prior, weights[committee.member_of], weights, k
        likelihood = _settle(*rows, *model, rounds, likeliest, shares)
        return likeliest[:, 0].copy(), likelihood


@kernel("f64 f64 f64")
def _log_share_left(count: float, own: float, prior: float) -> float:
    return float(np.log((max(count - own, 0) + prior) / (count + prior)))


@kernel("u64:1 u32:1 f64:1 f64:1 f64:1 i64 i32:2 f64:2 f64:2!")
def _numerators(
    ends: Integers,
    holders: Integers,
    prior: Floats,
    weights: Floats,
    sizes: Floats,
    k: int,
    likeliest: Labels,
    shares: Floats,
    without_self: Floats,
) -> tuple[Integers, Integers, Floats]:
    """`w log(1 + N / prior)` as sparse rows: base cluster c has entries `starts[c : c + 2]`.

    Adds to `without_self` how leaving out one of a row's objects changes its two clusters' sums.
    """
    most = min(2 * len(holders), len(prior) * k) + 1
    starts, touched = np.zeros(len(prior) + 1, np.uint64), np.empty(most, np.uint32)
    gains, counts, less_one = np.empty(most), np.zeros(k), np.empty(k)
    for c in range(len(prior)):
        end, rows = starts[c], holders[ends[c] : ends[c + 1]]
        for i in rows:
            for rank in range(1 + (likeliest[i, 1] >= 0)):
                if likeliest[i, rank] >= 0:
                    touched[end] = z = np.uint32(likeliest[i, rank])
                    end += np.uint64(counts[z] == 0)
                    counts[z] += sizes[i] * shares[i, rank]
        for at in range(starts[c], end):
            z = touched[at]
            gains[at] = weights[c] * np.log(1 + counts[z] / prior[c])
            less_one[z] = _log_share_left(counts[z], 1.0, prior[c])
        for i in rows:
            if likeliest[i, 1] >= 0:
                for rank in range(2):
                    left = _log_share_left(counts[likeliest[i, rank]], shares[i, rank], prior[c])
                    without_self[i, rank] += weights[c] * left
            elif likeliest[i, 0] >= 0:
                without_self[i, 0] += weights[c] * less_one[likeliest[i, 0]]
        for at in range(starts[c], end):
            counts[touched[at]] = 0
        starts[c + 1] = end
    return starts, touched, gains


@kernel("i64:2 f64:1 f64:1 i64 i32:2 f64:2 f64:2!")
def _denominators(
    clusters: Integers,
    weights: Floats,
    sizes: Floats,
    k: int,
    likeliest: Labels,
    shares: Floats,
    without_self: Floats,
) -> tuple[Floats, Floats]:
    """`log P(z)`, and `w log(N[j, z] + PRIOR)`, k x B. `without_self` is as for the numerators."""
    n, members = clusters.shape
    totals, labelled = np.zeros(k), np.zeros((k, members))
    for i in range(n):
        for rank in range(2):
            z, count = likeliest[i, rank], sizes[i] * shares[i, rank]
            if z >= 0:
                totals[z] += count
                for j in range(members):
                    labelled[z, j] += count * (clusters[i, j] >= 0)
    for i in range(n):
        for rank in range(2):
            z, share = likeliest[i, rank], shares[i, rank]
            if z >= 0:
                # Members without gaps have counted all of z, and so share one logarithm.
                change = whole = _log_share_left(totals[z], share, PRIOR)
                for j in range(members):
                    if clusters[i, j] >= 0 and labelled[z, j] == totals[z]:
                        change -= weights[j] * whole
                    elif clusters[i, j] >= 0:
                        change -= weights[j] * _log_share_left(labelled[z, j], share, PRIOR)
                without_self[i, rank] += change
    return np.log(totals + PRIOR), np.log(labelled + PRIOR) * weights


@kernel("i64:2 u64:1 u32:1 f64:1 f64:1 f64:2 f64:2 i32:2 i32:2! f64:2!")
def _two_likeliest(
    clusters: Integers,
    starts: Integers,
    touched: Integers,
    gains: Floats,
    log_sizes: Floats,
    costs: Floats,
    without_self: Floats,
    before: Labels,
    likeliest: Labels,
    scores: Floats,
) -> None:
    """Among the clusters that a row's base clusters touch; -1 where there are not two."""
    k, members = costs.shape
    sums, seen, all_costs = np.zeros(k), np.empty(k + 1, np.uint32), costs.sum(axis=1)
    for i, row in enumerate(clusters):
        used, given = np.uint64(0), 0
        for c in row:
            if c >= 0:
                given += 1
                for at in range(starts[c], starts[c + 1]):
                    seen[used] = z = touched[at]
                    used += np.uint64(sums[z] == 0)
                    sums[z] += gains[at] + 1e-30
        first = second = -1
        high = low = -np.inf
        for z in seen[:used]:
            cost = all_costs[z]
            if given < members:
                cost = 0.0
                for j in range(members):
                    cost += costs[z, j] * (row[j] >= 0)
            score, sums[z] = sums[z] + log_sizes[z] - cost, 0
            for rank in range(2):
                score += without_self[i, rank] * (before[i, rank] == z)
            if score > high:
                first, second, high, low = z, first, score, high
            elif score > low:
                second, low = z, score
        likeliest[i, 0], likeliest[i, 1], scores[i, 0], scores[i, 1] = first, second, high, low


@kernel("i32:1 i64 i32:2! f64:2!")
def _keep_every_cluster(before: Labels, k: int, likeliest: Labels, shares: Floats) -> None:
    """A cluster that would lose every row keeps those that it had."""
    moved = True
    while moved:
        held, moved = np.zeros(k + 1, np.bool_), False
        for z in likeliest[:, 0]:
            held[z] = True
        for i, z in enumerate(before):
            if z >= 0 and not held[z]:
                likeliest[i, 0], likeliest[i, 1], shares[i, 0], shares[i, 1] = z, -1, 1, 0
                moved = True


@kernel("i64:2 u64:1 u32:1 f64:1 f64:1 f64:1 f64:1 i64 i64 i32:2! f64:2!")
def _settle(
    clusters: Integers,
    ends: Integers,
    holders: Integers,
    sizes: Floats,
    prior: Floats,
    cluster_weights: Floats,
    weights: Floats,
    k: int,
    rounds: int,
    likeliest: Labels,
    shares: Floats,
) -> float:
    """The rounds, in place, until the rows' shares stop moving."""
    n, scores, likelihood = len(sizes), np.empty((len(sizes), 2)), 0.0
    for _ in range(rounds):
        before, had, without_self = likeliest.copy(), shares[:, 0].copy(), np.zeros((n, 2))
        starts, touched, gains = _numerators(
            ends, holders, prior, cluster_weights, sizes, k, before, shares, without_self
        )
        log_sizes, costs = _denominators(clusters, weights, sizes, k, before, shares, without_self)
        _two_likeliest(
            clusters,
            starts,
            touched,
            gains,
            log_sizes,
            costs,
            without_self,
            before,
            likeliest,
            scores,
        )
        likelihood = change = 0.0
        for i in range(n):
            odds = np.exp(scores[i, 1] - scores[i, 0]) if likeliest[i, 1] >= 0 else 0.0
            if odds < LONG_ODDS:
                likeliest[i, 1], odds = -1, 0.0
            shares[i, 0], shares[i, 1] = 1 / (1 + odds), odds / (1 + odds)
            if likeliest[i, 0] >= 0:
                likelihood += sizes[i] * (scores[i, 0] + np.log1p(odds))
        _keep_every_cluster(before[:, 0].copy(), k, likeliest, shares)
        for i in range(n):
            change += abs(shares[i, 0] - had[i]) if likeliest[i, 0] == before[i, 0] else 1
        if change < SETTLED * n:
            break
    return likelihood
