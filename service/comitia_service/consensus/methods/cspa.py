"""Cluster-based similarity partitioning."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels
from comitia_service.consensus.graph.balanced_cuts import Balance, cut_graph


def cspa(committee: Committee, k: int, rng: Generator, options: Balance) -> Labels:
    """The least balanced cut of the co-association graph. Suits groups of similar size.

    Strehl and Ghosh 2002. O(n^2 B).
    """
    together = np.triu(committee.agreement(committee.cluster_weights), 1)
    edges = np.argwhere(together)
    strengths = together[tuple(edges.T)] * committee.sizes[edges].prod(axis=1)
    return cut_graph(edges, strengths, committee.sizes, k, rng, options)
