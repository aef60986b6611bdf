"""Balanced cuts of graphs and hypergraphs, by Mt-KaHyPar."""

import threading
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.partitions import seed_clusters
from comitia_service.consensus.graph.spectrum import bipartite_cut

WEIGHT_BUDGET = 2**24
"""What integer weights sum to at most; the library overflows at 2^31."""

FEW_PARTS = 3
"""So few are often balanced by chance, even where a far better cut exists."""
MANY_PARTS = 50
"""For more, a search from nothing takes 20 times as long as improving any start, to gain 0-8%."""

_seeded = threading.Lock()


def free_cut(committee: Committee, k: int, rng: Generator) -> Labels | None:
    """A quick cut of the rows into k parts of any size, for `balanced_cut` to start from."""
    if k <= FEW_PARTS:
        return None
    if k > MANY_PARTS:
        return seed_clusters(committee, k, rng)
    return bipartite_cut(committee, committee.cluster_weights, k, rng)


def balanced_cut(
    edges: Any,
    strengths: Floats,
    sizes: Floats,
    start: Integers | None,
    k: int,
    rng: Generator,
    slack: float,
) -> Labels:
    """k parts, none over `1 + slack` times the mean size, that split the least strength of edges.

    `edges` is an E x 2 array for a graph, or a list of arrays of nodes for a hypergraph. A `start`
    that is balanced already need only be improved, which is as good and many times faster.
    """
    is_graph = isinstance(edges, np.ndarray)
    edges = edges.tolist() if is_graph else [edge.tolist() for edge in edges]
    if k >= len(sizes) or not edges:
        return np.arange(len(sizes), dtype=np.int32) % k
    # A node heavier than a whole part would leave no balanced cut at all.
    sizes = np.minimum(sizes, sizes.sum() / k)
    nodes = sizes if sizes.sum() < WEIGHT_BUDGET and (sizes % 1 == 0).all() else _scaled(sizes)
    import mtkahypar  # 18 MB in every worker, for three methods.

    with _seeded:
        library = _started(mtkahypar)
        mtkahypar.set_seed(int(rng.integers(2**31)))
        context = library.context_from_preset(mtkahypar.PresetType.DETERMINISTIC)
        # On a graph this objective is the cut; on a hypergraph it also counts the parts reached.
        context.set_partitioning_parameters(k, slack, mtkahypar.Objective.KM1)
        context.logging = False
        weights = nodes.astype(int).tolist(), _scaled(strengths).tolist()
        create = library.create_graph if is_graph else library.create_hypergraph
        graph = create(context, len(sizes), len(edges), edges, *weights)
        if start is not None and (k > MANY_PARTS or _is_balanced(start, sizes, k, slack)):
            cut = graph.create_partitioned_hypergraph(context, k, start.tolist())
            cut.improve_partition(context, 1)
        else:
            cut = graph.partition(context)
        return np.array(cut.get_partition(), np.int32)


def _is_balanced(labels: Integers, sizes: Floats, k: int, slack: float) -> bool:
    parts = np.bincount(labels, sizes, k)
    return bool(parts.all() and parts.max() <= (1 + slack) * parts.mean())


def _scaled(weights: Floats) -> Integers:
    return np.asarray(np.ceil(weights * (WEIGHT_BUDGET / weights.sum())).astype(np.int64))


@cache
def _started(mtkahypar: Any) -> Any:
    """The deterministic preset gives the same cut with any number of threads."""
    return mtkahypar.initialize(blocks.threads(), False)
