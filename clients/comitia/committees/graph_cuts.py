"""Spectral members for the default committee, which cut a graph of neighbours at its narrows."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from comitia.committees.centres import FITTED_ROWS, mean_points
from comitia.committees.generator import Random
from comitia.committees.rules import Nearest, Points
from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.lloyd import group_means
from comitia.labelspace.spectral import anchor_graph, nearest_anchors, spectral_labels

ROWS_AN_ANCHOR, MOST_ANCHORS = 3, 200
FAINT = 1e-4
"""The total weight of the links that join all pairs of anchors, as a share of the graph's weight.
"""
LINKED_ROWS = 600
NEIGHBOURS = (8, 15)
CLOSE_NEIGHBOURS, CHEAP_CUT = 6, 0.1
"""Communities are counted in a graph with this many neighbours, as eigenvalues below this bound."""


def anchor_cuts(rows: Floats, links: int, ks: list[int], rng: Random) -> list[Nearest]:
    """Cuts of a graph in which each row joins its nearest anchors (Chen and Cai 2011).

    A row gets the label of its nearest anchor, so the clusters may have any shape.
    """
    rows = rows[rng.permutation(len(rows))[:FITTED_ROWS]]
    count = max(min(len(rows) // ROWS_AN_ANCHOR, max(MOST_ANCHORS, 4 * max(ks))), 2)
    anchors = mean_points(rows, np.arange(len(rows)), count, 3, rng)
    nearest, further = nearest_anchors(rows, anchors.coordinates, links)
    strengths = np.exp(-further / (further[:, -1].mean() + 1e-300))
    graph = anchor_graph(nearest, len(anchors), strengths / strengths.sum(axis=1, keepdims=True))
    # If the graph is disconnected, faint links that fall with distance say which parts to merge.
    apart = squareform(pdist(anchors.coordinates, "sqeuclidean"))
    faint = 1 / (apart + np.quantile(apart, 0.1) + 1e-30)
    graph += FAINT * graph.sum() * faint / faint.sum()
    return [Nearest(anchors, labels) for labels in _cuts(graph, ks)]


def shared_neighbour_cuts(rows: Floats, ks: list[int], rng: Random) -> list[Nearest]:
    """Cuts of a graph that joins two rows by the Jaccard index of their nearest neighbours.

    In many dimensions, shared neighbours are more reliable than distances (Jarvis and Patrick
    1973). The member keeps only the mean of each cluster, so that it holds no row.
    """
    rows = rows[rng.permutation(len(rows))[: max(LINKED_ROWS, 10 * max(ks))]]
    count = max(min(int(rng.integers(*NEIGHBOURS)), len(rows) // 4), 2)
    graph = _shared_neighbours(rows, count)
    members = []
    for labels in _cuts(graph + 10 * FAINT * graph.mean(), ks):
        sizes = np.bincount(labels)
        kept = sizes >= min(2, sizes.max())
        members.append(Nearest(Points(group_means(rows, labels)[kept], are_rows=sizes.max() < 2)))
    return members


def count_communities(rows: Floats, rng: Random) -> int:
    """About how many parts the graph of shared neighbours falls into at little cost.

    Each such part gives the normalised Laplacian one eigenvalue near 0 (von Luxburg 2007).
    """
    rows = rows[rng.permutation(len(rows))[:LINKED_ROWS]]
    graph = _shared_neighbours(rows, min(CLOSE_NEIGHBOURS, len(rows)))
    degrees = graph.sum(axis=1)
    eigenvalues = 1 - np.linalg.eigvalsh(graph / np.sqrt(np.outer(degrees, degrees)))
    return int(np.count_nonzero(eigenvalues < CHEAP_CUT))


def _shared_neighbours(rows: Floats, count: int) -> Floats:
    """Rows x rows: the Jaccard index of the sets of `count` nearest rows."""
    is_neighbour = np.zeros((len(rows), len(rows)), np.float32)
    np.put_along_axis(is_neighbour, nearest_anchors(rows, rows, count)[0], 1, axis=1)
    shared = is_neighbour @ is_neighbour.T
    return np.asarray(shared / (2 * count - shared))


def _cuts(graph: Floats, ks: list[int]) -> list[Labels]:
    """The labels of the graph's nodes for each k, by normalised spectral clustering."""
    degrees, nodes = graph.sum(axis=1), len(graph)
    leading = max(nodes - max(ks), 0), nodes - 1
    vectors = eigh(graph / np.sqrt(np.outer(degrees, degrees)), subset_by_index=leading)[1]
    return [spectral_labels(vectors[:, -k:], degrees) for k in ks]
