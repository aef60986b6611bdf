"""Cluster-based similarity partitioning."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.balanced_cuts import balanced_cut, free_cut
from comitia_service.consensus.methods.options import Balance


def cspa(committee: Committee, k: int, rng: Generator, options: Balance) -> Labels:
    """Cut the graph with edge weights `H diag(w) H'`, n x n, into k parts of similar size."""
    together = np.triu(committee.agreement(committee.cluster_weights), 1)
    edges = np.argwhere(together)
    strengths = together[tuple(edges.T)] * committee.sizes[edges].prod(axis=1)
    start = free_cut(committee, k, rng)
    return balanced_cut(edges, strengths, committee.sizes, start, k, rng, options.imbalance)
