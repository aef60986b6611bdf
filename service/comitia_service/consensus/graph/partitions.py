"""Steps that several methods share: seeding, restarting, and reaching exactly k clusters."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Integers, Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.dendrogram import link
from comitia_service.consensus.graph.matching import relabelling
from comitia_service.consensus.graph.similarity import shared_between


def best_start(
    committee: Committee,
    k: int,
    rng: Generator,
    restarts: int,
    max_rounds: int,
    step: Callable[[Labels], tuple[Labels, float]],
) -> Labels:
    """Repeat `step` from each start until it settles, and keep the run with the highest score."""

    def run() -> tuple[Labels, float]:
        labels = seed_clusters(committee, k, rng)
        for _ in range(max_rounds):
            previous, (labels, score) = labels, step(labels)
            if np.count_nonzero(labels != previous) <= len(labels) // 1_000:
                break
        return labels, score

    return max((run() for _ in range(restarts)), key=lambda found: found[1])[0]


def seed_clusters(committee: Committee, k: int, rng: Generator) -> Labels:
    """Twice k seeds, merged to k: with only k, some group often gets two and another none."""
    return with_k_clusters(committee, _nearest_seeds(committee, 2 * k, rng), k)


def _nearest_seeds(committee: Committee, k: int, rng: Generator) -> Labels:
    """Greedy k-means++ under Hamming distance; each cell joins its nearest seed."""
    total, trials = committee.weights.sum(), 2 + int(np.log(k))
    labels, distance = np.zeros(len(committee), np.int32), np.full(len(committee), total)
    for cluster in range(k):
        mass = np.cumsum(committee.sizes * distance)
        drawn = np.searchsorted(mass, rng.random(trials) * mass[-1])
        shared = committee.take(drawn).agreement(committee.cluster_weights, committee)
        distances = np.minimum(distance, np.maximum(total - shared, 0))
        nearest = distances[(distances @ committee.sizes).argmin()]
        labels[nearest < distance], distance = cluster, nearest
    return labels


def consecutive(labels: Integers) -> Labels:
    """The same partition, numbered without gaps."""
    return np.asarray(np.cumsum(np.bincount(labels) > 0, dtype=np.int32)[labels] - 1)


def with_k_clusters(committee: Committee, labels: Integers, k: int) -> Labels:
    """Merge by average link, or halve the loosest cluster, until there are exactly k."""
    labels = consecutive(labels)
    found = int(labels.max()) + 1
    if found > k:
        sizes = committee.totals(labels)
        means = shared_between(committee, labels, committee.cluster_weights) / np.outer(
            sizes, sizes
        )
        return link(np.ascontiguousarray(means, np.float32), sizes).cut(k)[labels]
    if found < k:
        spread = [_spread(committee.take(labels == cluster)) for cluster in range(found)]
        for cluster in range(found, k):
            loosest = int(np.argmax(spread))
            rows = np.flatnonzero(labels == loosest)
            moved = _far_half(committee.take(rows))
            labels[rows[moved]] = cluster
            spread[loosest] = _spread(committee.take(rows[~moved]))
            spread.append(_spread(committee.take(rows[moved])))
    return labels


def reference_partition(committee: Committee, k: int, column: int | None = None) -> Labels:
    """A member brought to k clusters: the one in this column, else the one whose k is nearest.

    A member with too few clusters has lost more than one with too many, so it counts as further.
    """
    member = -1 if column is None else committee.places[column]
    if member < 0:
        excess = np.log(np.maximum(committee.widths, 1) / k)
        member = np.lexsort((-committee.weights, np.where(excess < 0, -3 * excess, excess)))[0]
    return with_k_clusters(committee, committee.codes[:, member], k)


def chained_vote(committee: Committee, k: int) -> Labels:
    """Take the members one by one, matching each one's clusters to the votes cast so far.

    The next is the one that overlaps most with those before it, so names pass along a chain of
    members that each label a few objects. The match is one to one, which also carries a cluster
    across a stretch in which it has no object. O(n B + B k^3).
    """
    labelled, sizes = committee.codes > 0, committee.sizes
    votes, reached = np.zeros((len(committee), k)), np.zeros(len(committee), np.bool_)
    overlap = 1e-9 * committee.per_member(committee.cluster_sizes) * committee.widths.clip(max=k)
    for _ in range(committee.n_members):
        member = int(overlap.argmax())
        rows = np.flatnonzero(labelled[:, member])
        codes, cast = committee.codes[rows, member].astype(np.intp) - 1, votes[rows]
        shares = (cast + 1e-9) / (cast.sum(axis=1, keepdims=True) + 1e-3) * sizes[rows, None]
        shared = np.zeros((committee.widths[member], k))
        np.add.at(shared, codes, shares)
        votes[rows, relabelling(shared)[codes]] += committee.weights[member]
        new = rows[~reached[rows]]
        overlap += sizes[new] @ labelled[new]
        reached[new], overlap[member] = True, -np.inf
    return np.asarray(votes.argmax(axis=1), np.int32)


def _spread(cluster: Committee) -> float:
    """The sum of squares about the mean row of H; -1 for a single cell, which cannot be split."""
    counts = cluster.cluster_sizes
    squares = cluster.cluster_weights @ (counts * (1 - counts / cluster.sizes.sum()))
    return float(squares) if len(cluster) > 1 else -1.0


def _far_half(cluster: Committee) -> Integers:
    """The cells nearer to the least typical cell than to the most typical one."""
    typical = cluster.look_up((cluster.cluster_weights * cluster.cluster_sizes)[:, None])[:, 0]
    poles = np.argsort(typical, kind="stable")[[0, -1]]
    outer, inner = cluster.take(poles).agreement(cluster.cluster_weights, cluster)
    moved = outer > inner
    moved[poles] = True, False
    return np.asarray(moved)
