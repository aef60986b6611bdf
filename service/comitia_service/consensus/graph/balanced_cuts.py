"""Balanced cuts of graphs and hypergraphs, by Mt-KaHyPar."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from comitia.labelspace import blocks
from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Floats, Labels

WEIGHT_BUDGET = 2**24
"""What integer weights sum to at most; the library overflows at 2^31."""

_seeded = threading.Lock()


def cut_graph(
    edges: Integers, strengths: Floats, sizes: Floats, k: int, rng: Generator, slack: float
) -> Labels:
    """k parts, none over `1 + slack` times the mean size, with the least strength between them."""
    return _cut("create_graph", edges.tolist(), strengths, sizes, k, rng, slack)


def cut_hypergraph(
    edges: Sequence[Integers],
    strengths: Floats,
    sizes: Floats,
    k: int,
    rng: Generator,
    slack: float,
) -> Labels:
    """k parts of about equal size that split the least strength of hyperedges."""
    pins = [edge.tolist() for edge in edges]
    return _cut("create_hypergraph", pins, strengths, sizes, k, rng, slack)


def _cut(
    create: str,
    edges: list[list[int]],
    strengths: Floats,
    sizes: Floats,
    k: int,
    rng: Generator,
    slack: float,
) -> Labels:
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
        graph = getattr(library, create)(context, len(sizes), len(edges), edges, *weights)
        return np.array(graph.partition(context).get_partition(), np.int32)


def _scaled(weights: Floats) -> Integers:
    return np.asarray(np.ceil(weights * (WEIGHT_BUDGET / weights.sum())).astype(np.int64))


@cache
def _started(mtkahypar: Any) -> Any:
    """The deterministic preset gives the same cut with any number of threads."""
    return mtkahypar.initialize(blocks.threads(), False)
