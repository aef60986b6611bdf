"""The similarity graphs that the default method and the choice of k both stand on."""

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Labels, scale_rows
from comitia.labelspace.compiled import kernel


def steps(committee: Committee) -> Floats:
    """`w / size` for each of the M base clusters: sharing a small one says more."""
    return committee.cluster_weights / np.maximum(committee.cluster_sizes, 1)


def fine_steps(committee: Committee) -> Floats:
    """`steps` times the square of the member's number of clusters."""
    return np.asarray(steps(committee) * committee.widths[committee.member_of] ** 2)


def sharpened(committee: Committee, graph: Floats | None = None) -> Floats:
    """`graph * S^2 / (S[i, i] S[j, j])`, in place, for the n x n `S = H diag(steps) H'`.

    The cosine is high only for neighbours, so that clusters can follow their own shape.
    """
    plain = steps(committee)
    shared = committee.agreement(plain / plain.max())
    graph = shared.copy() if graph is None else graph
    _sharpen(graph, shared, 1 / np.maximum(shared.diagonal(), 1e-18))
    return graph


@kernel("f32:2! f32:2 f32:1")
def _sharpen(graph: Floats, shared: Floats, scales: Floats) -> None:
    for i in range(len(scales)):
        row, common = graph[i], shared[i]
        for j in range(len(scales)):
            row[j] *= common[j] * common[j] * (scales[i] * scales[j])


def shared_between(sample: Committee, groups: Integers, strengths: Floats) -> Floats:
    """For each two groups, the strengths of the base clusters that their pairs of objects share."""
    counts = scale_rows(
        sample.counts(groups, int(groups.max()) + 1, or_sparse=True), np.sqrt(strengths)
    )
    shared = counts.T @ counts
    shared = shared.toarray() if hasattr(shared, "toarray") else shared
    return np.asarray((shared + shared.T) / 2)


def between(graph: Floats, groups: Labels, sizes: Floats) -> Floats:
    """The mean similarity between the objects of each two groups."""
    totals = np.bincount(groups, sizes)
    shares = (sizes / totals[groups]).astype(np.float32)
    for _ in range(2):
        means = np.zeros((len(totals), graph.shape[1]), np.float32)
        _pool_rows(graph, groups, shares, means)
        graph = np.ascontiguousarray(means.T)
    return np.ascontiguousarray((graph + graph.T) / 2)


@kernel("f32:2 i32:1 f32:1 f32:2!")
def _pool_rows(graph: Floats, groups: Labels, shares: Floats, out: Floats) -> None:
    for i in range(len(groups)):
        row, pooled, share = graph[i], out[groups[i]], shares[i]
        for j in range(len(row)):
            pooled[j] += share * row[j]
