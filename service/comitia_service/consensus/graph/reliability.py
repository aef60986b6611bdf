"""How much the other members break up each base cluster (Huang, Wang and Lai 2018)."""

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers
from comitia.labelspace.coding import Codes
from comitia.labelspace.committee import Committee
from comitia.labelspace.compiled import kernel


def local_weights(committee: Committee, theta: float) -> Floats:
    """For each base cluster, its member's weight times `exp(-uncertainty / theta)`."""
    bits = uncertainty(committee, committee)
    return np.asarray(committee.cluster_weights * np.exp(-bits / theta))


def panel(committee: Committee, size: int) -> Committee:
    """At most `size` members that speak for all: evenly spaced along the weights."""
    if committee.n_members <= size:
        return committee
    ends = np.cumsum(committee.weights)
    drawn = np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)
    seats = np.bincount(drawn, minlength=committee.n_members).astype(np.float64)
    return committee.weighted(seats).select(seats > 0)


def uncertainty(committee: Committee, judges: Committee) -> Floats:
    """For each base cluster, the judges' mean entropy inside it, in bits. O(n B B').

    A judge counts by its weight times the objects of the base cluster that it labels.
    """
    columns = np.ascontiguousarray(committee.codes.T, np.uint16)
    sizes, clusters = np.ascontiguousarray(committee.sizes), judges.clusters()
    judging, bits = (judges.member_of, judges.weights.astype(float)), np.zeros(committee.bounds[-1])

    def measure(members: slice) -> None:
        _entropies(
            columns[members], committee.bounds[members.start :], sizes, clusters, *judging, bits
        )

    blocks.run(measure, blocks.shares(committee.n_members, columns.size * judges.n_members))
    return bits


@kernel("u16:2 i64:1 f64:1 i64:2 i64:1 f64:1 f64:1!")
def _entropies(
    columns: Codes,
    bounds: Integers,
    sizes: Floats,
    judged: Integers,
    judge_of: Integers,
    weights: Floats,
    out: Floats,
) -> None:
    """One line of the table of overlaps at a time, visiting only what the line touches."""
    line, touched = np.zeros(len(judge_of)), np.empty(len(judge_of) + 1, np.uint32)
    following, totals = np.empty(len(sizes), np.int64), np.zeros(len(weights))
    for member, codes in enumerate(columns):
        heads = np.full(bounds[member + 1] - bounds[member] + 1, -1)
        for i, code in enumerate(codes):
            following[i], heads[code] = heads[code], i
        for code in range(1, len(heads)):
            i, used, bits, heard = heads[code], np.uint64(0), 0.0, 1e-300
            while i >= 0:
                for signed in judged[i]:
                    if signed >= 0:
                        touched[used] = cluster = np.uint32(signed)
                        used += np.uint64(line[cluster] == 0)
                        line[cluster] += sizes[i]
                i = following[i]
            totals[:] = 0
            for cluster in touched[:used]:
                totals[judge_of[cluster]] += line[cluster]
            for cluster in touched[:used]:
                judge, count, line[cluster] = judge_of[cluster], line[cluster], 0
                bits -= weights[judge] * count * np.log2(count / totals[judge])
                heard += weights[judge] * count
            out[bounds[member] + code - 1] = bits / heard
