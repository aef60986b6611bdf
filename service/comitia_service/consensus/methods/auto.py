"""The default: a tree on the evidence that holds up best, a careful cut, and a polish."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels, scale_rows
from comitia_service.consensus.graph.dendrogram import link
from comitia_service.consensus.graph.partitions import dense, with_k_clusters
from comitia_service.consensus.graph.reliability import panel, uncertainty
from comitia_service.consensus.graph.similarity import between, fine_steps, sharpened, steps
from comitia_service.consensus.graph.spectrum import coarse_cut
from comitia_service.consensus.methods.options import Options
from comitia_service.consensus.prepare.weights import voters

THETA = 0.3
"""As in LWEA, but in units of the committee's own mean entropy, so that it suits any committee."""
SPLINTER = 0.3
"""A branch under this share of an average cluster must be further away to count as one."""
CLEARLY = 0.7
"""An uneven partition wins when its normalised cut is this much smaller."""
ROUGH = 1.25
"""Mean bits above which the data has too many dimensions for neighbours alone to be trusted."""
JUDGES = 50
"""The members that base clusters are held against, so that the cost stays linear in B."""
POLISH_ROUNDS = 5


def auto(committee: Committee, k: int, rng: Generator, options: Options) -> Labels:
    """Average link on small, unbroken base clusters, then moves that lower the normalised cut.

    Members at chance lose their vote, and stray objects take no cluster unless they stand apart.
    """
    sizes, bits = committee.sizes, uncertainty(committee, panel(committee, JUDGES))
    usual = np.average(bits, weights=committee.cluster_sizes * committee.cluster_weights)
    reliable = steps(committee) * np.exp(-np.minimum(bits / (THETA * usual + 1e-9), 15))
    graph = committee.agreement(reliable / reliable.max())
    blunt = link(graph.copy(), sizes).cut(k) if usual > ROUGH else None

    graph = sharpened(committee, graph)
    tree = link(graph.copy(), sizes)
    branches = tree.cut(3 * k + 20)
    # The floor lets size decide between branches that share nothing.
    means = between(graph, branches, sizes) + 1e-30
    top = link(means, committee.totals(branches), small=SPLINTER * sizes.sum() / k)
    labels = _least_cut(committee, top.cut(k)[branches], tree.cut(k), k, CLEARLY)
    labels = _polish(committee, labels, k)
    if blunt is None:
        return labels
    labels = _least_cut(committee, labels, _polish(committee, blunt, k), k, 1)
    return _least_cut(committee, labels, _spectral(committee, labels, k), k, CLEARLY)


def _spectral(committee: Committee, held: Labels, k: int) -> Labels:
    """A cut of the finest member. It keeps whole a large group that the trees split."""
    voting = voters(committee.weights)
    finest = dense(committee.codes[:, voting[committee.widths[voting].argmax()]])
    if finest.max() < k:
        return held
    return _polish(committee, with_k_clusters(committee, coarse_cut(committee, finest, k), k), k)


def _least_cut(committee: Committee, held: Labels, rival: Labels, k: int, margin: float) -> Labels:
    """The rival, if its normalised cut is under this share of the held partition's."""
    if np.array_equal(held, rival):
        return held
    wins = _normalised_cut(committee, rival, k) < margin * _normalised_cut(committee, held, k)
    return rival if wins else held


def _normalised_cut(committee: Committee, labels: Labels, k: int) -> float:
    """The clusters' mean chance that a step to another object of a base cluster leaves them."""
    counts, strengths = committee.counts(labels, k, or_sparse=True), steps(committee)
    inside = strengths @ counts**2 - strengths @ counts
    volume = (strengths * (committee.cluster_sizes - 1)) @ counts
    return float(1 - np.mean(inside / np.maximum(volume, 1e-30)))


def _polish(committee: Committee, labels: Labels, k: int) -> Labels:
    """Kernel k-means, which lowers the normalised cut."""
    strengths = fine_steps(committee)
    degree, own = committee.look_up(np.c_[strengths * committee.cluster_sizes, strengths]).T
    own, each = own * committee.sizes, np.arange(len(labels))
    for _ in range(POLISH_ROUNDS):
        links = committee.look_up(
            scale_rows(committee.counts(labels, k, or_sparse=True), strengths)
        )
        home = links[each, labels]
        volume = np.bincount(labels, committee.sizes * degree, k) + 1e-30
        inside = np.bincount(labels, committee.sizes * home, k)
        # Subtract each cell's similarity to itself, K[i, i] * size, which would hold it in place.
        links[each, labels] -= own * (2 * own < home)
        moved = ((2 * links - np.outer(degree, inside / volume)) / volume).argmax(axis=1)
        if not np.bincount(moved, minlength=k).all():
            break
        previous, labels = labels, moved.astype(np.int32)
        if np.count_nonzero(labels != previous) <= len(labels) // 100:
            break
    return labels
