"""How much each base cluster is trusted, and the similarity of objects that follows from it."""

import numpy as np
from scipy.sparse import csr_array, issparse

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee, scale_rows
from comitia.labelspace.compiled import kernel
from comitia_service.consensus.graph.reliability import panel, uncertainty

THETA = 0.45
"""As in LWEA, but in units of the committee's own mean entropy, so that it suits any committee."""
FINER = 1.5
"""A member gains nothing by having more than this many times the median number of clusters."""
JUDGES = 50
"""Base clusters are held against this many labels of a row, so that cost stays linear in B."""


def fineness(committee: Committee) -> tuple[Floats, float]:
    """Each member's effective number of clusters, `exp(entropy)`, and the weighted median."""
    labelled = committee.per_member(committee.cluster_sizes)
    shares = committee.cluster_shares
    clusters = np.exp(-committee.per_member(shares * np.log(shares)))
    return clusters, weighted_median(clusters, committee.weights * labelled)


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])


def trust(committee: Committee) -> Floats:
    """For each base cluster, `w / share * min(1, 1.5 median k / k) * exp(-e / (THETA mean e))`.

    Sharing a small base cluster says more, but no member gains by being far finer than most.
    e is the members' mean entropy inside the base cluster: 0 if none of them breaks it up.
    """
    weights, (clusters, median) = committee.cluster_weights, fineness(committee)
    judges = int(JUDGES * committee.n_members / committee.n_labels.mean())
    bits = uncertainty(committee, panel(committee, judges))
    usual = np.average(bits, weights=committee.cluster_sizes * weights)
    unbroken = np.exp(-np.minimum(bits / (THETA * usual + 1e-9), 15))
    capped = np.minimum(1, FINER * median / clusters)[committee.member_of]
    found = weights / committee.cluster_shares * capped * unbroken * (committee.cluster_sizes > 0)
    return np.asarray(found / found.max())


def similarity(committee: Committee, strengths: Floats, leaves: Labels | None) -> Floats:
    """`S cos^2` for `S = H diag(strengths) H'`, between rows or between their groups `leaves`.

    The cosine, `S[a, b] / sqrt(S[a, a] S[b, b])`, is high only for neighbours, which lets clusters
    follow their own shape. It is taken over the members that label both rows.
    """
    if leaves is None:
        shared = committee.agreement(strengths)
        if not committee.codes.all():
            own = np.append(strengths, 0).astype(np.float32)[committee.clusters()]
            own = own @ (committee.codes > 0).T.astype(np.float32)
            own *= own.T
            shared *= shared * shared / np.maximum(own, np.float32(1e-36))
            return shared
    else:
        shares = (committee.sizes / committee.totals(leaves)[leaves]).astype(np.float32)
        means = csr_array((shares, (leaves, np.arange(len(leaves))))) @ committee.one_hot()
        shared = _symmetric(means * strengths.astype(np.float32) @ means.T)
    _sharpen(shared, 1 / np.maximum(shared.diagonal(), np.float32(1e-18)))
    return shared


def shared_between(sample: Committee, groups: Integers, strengths: Floats) -> Floats:
    """For each two groups, the strengths of the base clusters that their pairs of objects share."""
    counts = sample.counts(groups, int(groups.max()) + 1, or_sparse=True)
    counts = scale_rows(counts, np.sqrt(strengths))
    return _symmetric(counts.T @ counts)


def _symmetric(product: csr_array) -> Floats:
    dense = product.toarray() if issparse(product) else product
    return np.ascontiguousarray((dense + dense.T) / 2)


@kernel("f32:2! f32:1")
def _sharpen(shared: Floats, scales: Floats) -> None:
    for a in range(len(shared)):
        row = shared[a]
        for b in range(len(row)):
            row[b] *= row[b] * row[b] * (scales[a] * scales[b])
