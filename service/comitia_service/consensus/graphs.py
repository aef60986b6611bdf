"""The similarity graphs that the default method and the choice of k both stand on."""

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.committee import Committee, Floats, Labels
from comitia_service.consensus.products import indicator


def steps(committee: Committee) -> Floats:
    """Each base cluster's weight, spread over its objects: a small one is stronger evidence."""
    return committee.cluster_weights / np.maximum(committee.cluster_sizes, 1)


def fine_steps(committee: Committee) -> Floats:
    """The same, led by the finest members, which see borders best."""
    return np.asarray(steps(committee) * committee.widths[committee.member_of] ** 2)


def sharpened(committee: Committee, graph: Floats | None = None) -> Floats:
    """`graph` (or the shared steps) times the squared cosine of two cells' steps, in place.

    The cosine is high only for neighbours, so that clusters can follow their own shape.
    """
    plain = steps(committee)
    shared = committee.agreement(plain / plain.max())
    graph = shared if graph is None else graph
    lengths = 1 / np.maximum(shared.diagonal(), 1e-18)
    for rows in blocks.row_blocks(len(graph), 32 * len(graph)):
        graph[rows] *= shared[rows] ** 2 * (lengths[rows, None] * lengths)
    return graph


def between(graph: Floats, groups: Labels, sizes: Floats) -> Floats:
    """The mean similarity between the objects of each two groups."""
    totals = np.bincount(groups, sizes)
    means = indicator(groups, (sizes / totals[groups]).astype(np.float32), len(totals)).T
    result = means @ (means @ graph).T
    return np.ascontiguousarray((result + result.T) / 2)
