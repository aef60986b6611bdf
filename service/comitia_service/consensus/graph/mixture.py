"""Learning whom to trust: each member's confusion table, fitted to a partition that is given."""

from dataclasses import replace

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Labels
from comitia.labelspace.compiled import kernel

PRIOR = 1.0
"""Objects' worth of belief that a member's labels have nothing to do with the clusters."""
ROUNDS = 30
SETTLED = 0.002
NOTICEABLE = 0.01
"""A row's part of a count is subtracted only above this share, which spares a logarithm."""


def refine(committee: Committee, labels: Labels, k: int) -> tuple[Labels, float]:
    """EM on the model in which members label independently, given an object's cluster z.

        P(z | row) ~ P(z) prod_j ((N[label_j, z] + PRIOR p[label_j]) / (N[j, z] + PRIOR)) ^ w_j

    N counts the other objects, p is a base cluster's share of its member, and j runs over the
    labels that are given (Dawid and Skene 1979). A row keeps its two likeliest clusters, so a round
    costs O(n B) times the clusters that a base cluster touches. Rows at -1 start in no cluster.
    Returns the labels and their log likelihood, up to a constant.
    """
    if committee.repeats is not None:
        # Weighted up, two drawn rows that share a label by chance would pass for a group.
        committee = replace(committee, sizes=committee.repeats.astype(float))
    sizes = committee.cluster_sizes
    prior = PRIOR * sizes / np.maximum(committee.per_member(sizes), 1e-30)[committee.member_of]
    weights, objects = committee.weights / committee.weights.mean(), committee.sizes.astype(float)
    model = committee.clusters(), *committee.cluster_rows, prior, weights, objects, k
    likeliest = np.stack([labels, np.full_like(labels, -1)], axis=1)
    shares, likelihood = np.tile([1.0, 0.0], (len(labels), 1)), 0.0
    for _ in range(ROUNDS):
        before = shares[:, 0].copy()
        likelihood = _round(*model, likeliest, shares)
        # A cluster that would lose every row keeps those that it had.
        while (
            kept := (labels >= 0) & (np.bincount(likeliest[:, 0] + 1, None, k + 1) == 0)[labels + 1]
        ).any():
            likeliest[kept, 0], likeliest[kept, 1], shares[kept] = labels[kept], -1, (1, 0)
        change = np.where(likeliest[:, 0] == labels, np.abs(shares[:, 0] - before), 1).mean()
        labels = likeliest[:, 0].copy()
        if change < SETTLED:
            break
    return labels, likelihood


@kernel("i64:2 u64:1 u32:1 f64:1 f64:1 f64:1 i64 i32:2! f64:2!")
def _round(
    clusters: Integers,
    ends: Integers,
    holders: Integers,
    prior: Floats,
    weights: Floats,
    sizes: Floats,
    k: int,
    likeliest: Labels,
    shares: Floats,
) -> float:
    """One round, in place. One of a row's objects is left out of the counts that judge it."""
    n, members = clusters.shape
    totals, labelled = np.zeros(k), np.zeros((k, members))
    for i in range(n):
        for rank in range(2):
            z, count = likeliest[i, rank], sizes[i] * shares[i, rank]
            if z >= 0:
                totals[z] += count
                for j in range(members):
                    labelled[z, j] += count * (clusters[i, j] >= 0)
    costs = np.log(labelled + PRIOR) * weights

    # N as sparse rows: base cluster c touches the clusters `touched[starts[c] : starts[c + 1]]`.
    most = min(2 * len(holders), len(prior) * k) + 1
    starts, touched = np.zeros(len(prior) + 1, np.int64), np.empty(most, np.uint32)
    counts, gains, line = np.empty(most), np.empty(most), np.zeros(k)
    for c in range(len(prior)):
        end = starts[c]
        for i in holders[ends[c] : ends[c + 1]]:
            for rank in range(2):
                z = likeliest[i, rank]
                if z >= 0:
                    touched[end] = z
                    end += line[z] == 0
                    line[z] += sizes[i] * shares[i, rank]
        for at in range(starts[c], end):
            counts[at], line[touched[at]] = line[touched[at]], 0
            gains[at] = np.log1p(counts[at] / prior[c])
        starts[c + 1] = end

    own, seen, likelihood = np.zeros(k), np.empty(k + 1, np.uint32), 0.0
    for i in range(n):
        for rank in range(2):
            if likeliest[i, rank] >= 0:
                own[likeliest[i, rank]] = shares[i, rank]
        used = 0
        for j in range(members):
            c = clusters[i, j]
            if c >= 0:
                for at in range(starts[c], starts[c + 1]):
                    z, gain = touched[at], gains[at]
                    if own[z] > NOTICEABLE * counts[at]:
                        gain = np.log1p(max(counts[at] - own[z], 0) / prior[c])
                    seen[used] = z
                    used += line[z] == 0
                    line[z] += weights[j] * gain + 1e-30
        first = second = -1
        high = low = -np.inf
        for z in seen[:used]:
            score, line[z] = line[z] + np.log(max(totals[z] - own[z], 0) + PRIOR), 0
            for j in range(members):
                if clusters[i, j] >= 0:
                    if own[z] > NOTICEABLE * labelled[z, j]:
                        score -= weights[j] * np.log(max(labelled[z, j] - own[z], 0) + PRIOR)
                    else:
                        score -= costs[z, j]
            if score > high:
                first, second, high, low = z, first, score, high
            elif score > low:
                second, low = z, score
        own[max(likeliest[i, 0], 0)] = own[max(likeliest[i, 1], 0)] = 0
        odds = np.exp(low - high) if second >= 0 else 0.0
        likeliest[i, 0], likeliest[i, 1] = first, second if odds > 1e-4 else -1
        shares[i, 0], shares[i, 1] = 1 / (1 + odds), odds / (1 + odds)
        likelihood += sizes[i] * (high + np.log1p(odds)) if first >= 0 else 0.0
    return likelihood
