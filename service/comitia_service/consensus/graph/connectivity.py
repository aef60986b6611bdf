"""What the base clusters join, found on the sparse structure in O(n B)."""

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.compiled import kernel

NEIGHBOURS = 32
"""The most rows of one base cluster that a row looks at."""


def components(committee: Committee) -> Labels:
    """Each row's group, where no member joins any two of the groups."""
    ends, rows = committee.cluster_rows
    following = np.ones(len(rows), np.bool_)
    following[ends[:-1][ends[:-1] < len(rows)]] = False
    at = np.flatnonzero(following)
    return _joined(len(committee), rows[at - 1], rows[at], 1)


def coarsen(committee: Committee, strengths: Floats, most: int) -> Labels:
    """At most `most` groups of rows. In each round, every group joins its most similar neighbour.

    This is average link in Borůvka's order (Bateni et al. 2017). The strongest links go first, so a
    group that stands apart is still on its own when the rounds stop.
    """
    groups, clusters = np.arange(len(committee), dtype=np.int32), committee.clusters()
    sizes, count = committee.sizes.astype(np.float64), len(committee)
    while count > most:
        nearest, levels = np.full(count, -1, np.int32), np.zeros(count)
        by_group = np.argsort(groups, kind="stable").astype(np.int32)
        graph = clusters, *committee.cluster_rows, strengths.astype(np.float64)
        _nearest(*graph, sizes, groups, by_group, committee.totals(groups), nearest, levels)
        linked = np.argsort(-levels, kind="stable")[: np.count_nonzero(nearest >= 0)]
        if not len(linked):
            return np.minimum(groups, most - 1)
        groups = _joined(count, linked, nearest[linked], most)[groups]
        count = int(groups.max()) + 1
    return groups


def _joined(nodes: int, left: Integers, right: Integers, fewest: int) -> Labels:
    """The groups that these edges make, taken in order until `fewest` are left."""
    groups = np.arange(nodes, dtype=np.int32)
    _unite(left.astype(np.int32), right.astype(np.int32), fewest, groups)
    return groups


@kernel("i32:1 i32:1 i64 i32:1!")
def _unite(left: Labels, right: Labels, fewest: int, parents: Labels) -> None:
    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    count = len(parents)
    for edge in range(len(left)):
        a, b = root(left[edge]), root(right[edge])
        if a != b and count > fewest:
            parents[max(a, b)], count = min(a, b), count - 1
    count = 0
    for node in range(len(parents)):  # A parent precedes its child, so it is numbered first.
        if parents[node] == node:
            parents[node], count = count, count + 1
        else:
            parents[node] = parents[parents[node]]


@kernel("i64:2 u64:1 u32:1 f64:1 f64:1 i32:1 i32:1 f64:1 i32:1! f64:1!")
def _nearest(
    clusters: Integers,
    ends: Integers,
    holders: Integers,
    strengths: Floats,
    sizes: Floats,
    groups: Labels,
    by_group: Labels,
    totals: Floats,
    nearest: Labels,
    levels: Floats,
) -> None:
    line, touched, used = np.zeros(len(totals)), np.empty(len(totals) + 1, np.int32), 0
    for position, i in enumerate(by_group):
        for c in clusters[i]:
            if c >= 0:
                rows = holders[ends[c] : ends[c + 1]]
                start = 0 if len(rows) <= NEIGHBOURS else i % (len(rows) - NEIGHBOURS + 1)
                strength = strengths[c] * sizes[i] * max(1, len(rows) / NEIGHBOURS)
                for row in rows[start : start + NEIGHBOURS]:
                    touched[used] = groups[row]
                    used += line[groups[row]] == 0
                    line[groups[row]] += strength * sizes[row]
        own = groups[i]
        if position + 1 == len(by_group) or groups[by_group[position + 1]] != own:
            for other in touched[:used]:
                level, line[other] = line[other] / (totals[own] * totals[other]), 0
                if other != own and level > levels[own]:
                    nearest[own], levels[own] = other, level
            used = 0
