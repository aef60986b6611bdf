"""How much the other members break up each base cluster (Huang, Wang and Lai 2018)."""

import numpy as np
from pydantic import Field

from comitia.labelspace import blocks
from comitia.labelspace.coding import Codes, Integers
from comitia.labelspace.committee import Committee, Floats
from comitia.labelspace.compiled import kernel
from comitia.protocol.parameters import Strict


class LocalWeighting(Strict):
    theta: float = Field(
        0.4, ge=0.05, le=100, description="Lower values favour the unbroken base clusters more."
    )


def local_weights(committee: Committee, options: LocalWeighting) -> Floats:
    """The paper's ensemble-driven cluster index, times the member's weight."""
    return np.asarray(committee.cluster_weights * np.exp(-uncertainty(committee) / options.theta))


def uncertainty(committee: Committee) -> Floats:
    """For each base cluster, the members' mean entropy inside it, in bits. O(n B^2)."""
    codes, sizes = committee.codes.astype(np.uint16), np.ascontiguousarray(committee.sizes)
    bounds, shares = committee.bounds, committee.weights / committee.weights.sum()
    bits = np.zeros(len(committee.member_of))
    blocks.run(
        lambda part: _entropies(codes, sizes, bounds, shares, part.start, part.stop, bits),
        blocks.shares(committee.n_members, codes.size * committee.n_members),
    )
    return bits


@kernel("u16:2 f64:1 i64:1 f64:1 i64 i64 f64:1!")
def _entropies(
    codes: Codes,
    sizes: Floats,
    bounds: Integers,
    shares: Floats,
    first: int,
    last: int,
    out: Floats,
) -> None:
    """One line of the M x M table of overlaps at a time, visiting only what the line touches."""
    n, members = codes.shape
    line, touched = np.zeros(bounds[-1]), np.empty(bounds[-1] + 1, np.uint32)
    share_of = np.repeat(shares, bounds[1:] - bounds[:-1])
    following = np.empty(n, np.int64)
    for member in range(first, last):
        heads = np.full(bounds[member + 1] - bounds[member] + 1, -1)
        for i in range(n):
            following[i], heads[codes[i, member]] = heads[codes[i, member]], i
        for code in range(1, len(heads)):
            i, used, total = heads[code], 0, 0.0
            while i >= 0:
                total += sizes[i]
                for other in range(members):
                    if codes[i, other]:
                        cluster = np.uint32(bounds[other] + codes[i, other] - 1)
                        touched[used] = cluster
                        used += line[cluster] == 0
                        line[cluster] += sizes[i]
                i = following[i]
            for cluster in touched[:used]:
                part, line[cluster] = line[cluster] / total, 0
                out[bounds[member] + code - 1] -= share_of[cluster] * part * np.log2(part)
