"""Meta-clustering."""

from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.balanced_cuts import balanced_cut, free_cut
from comitia_service.consensus.methods.options import Balance

MOST_EDGES = 200_000
"""Past this, each base cluster keeps only its strongest edges."""


class MetaClustering(Balance):
    balance: Literal["clusters", "objects"] = Field(
        "objects", description="What the parts hold equally: base clusters, or their objects."
    )


def mcla(committee: Committee, k: int, rng: Generator, options: MetaClustering) -> Labels:
    """Cut the Jaccard graph of base clusters into k; an object joins the part that holds it most.

    The cut is balanced, which suits groups of similar size.
    """
    weights = committee.cluster_weights * (committee.cluster_sizes > 0)
    edges, jaccard = _jaccard_graph(committee)
    bulk = weights * committee.cluster_sizes if options.balance == "objects" else weights
    rows = free_cut(committee, k, rng)
    start = None if rows is None else committee.counts(rows, k).argmax(axis=1)
    parts = balanced_cut(
        edges, jaccard * weights[edges].prod(axis=1), bulk, start, k, rng, options.imbalance
    )
    table = np.zeros((len(parts), k), np.float32)
    table[np.arange(len(parts)), parts] = weights / np.bincount(parts, weights + 1e-30)[parts]
    return committee.best(table)


def _jaccard_graph(committee: Committee) -> tuple[Integers, Floats]:
    sizes, rows = committee.cluster_sizes, committee.one_hot()
    clusters, n_nodes = (rows.T * committee.sizes).tocsr(), len(sizes)
    degree = max(4, MOST_EDGES // n_nodes)

    def strongest(nodes: slice) -> tuple[Integers, Floats]:
        shared = (clusters[nodes] @ rows).tocoo()
        node, other = shared.row.astype(np.int64) + nodes.start, shared.col
        jaccard = shared.data / (sizes[node] + sizes[other] - shared.data)
        order = np.argsort(node - jaccard / 2, kind="stable")
        rank = np.arange(len(order)) - np.searchsorted(node, node)
        kept = order[(rank <= degree) & (node != other)[order]]
        node, other = node[kept], other[kept]
        return np.minimum(node, other) * n_nodes + np.maximum(node, other), jaccard[kept]

    found = blocks.run(strongest, blocks.row_blocks(n_nodes, 2 * n_nodes))
    pairs, jaccard = (np.concatenate(parts) for parts in zip(*found, strict=True))
    pairs, first = np.unique(pairs, return_index=True)
    return np.stack(np.divmod(pairs, n_nodes), axis=1), jaccard[first]
