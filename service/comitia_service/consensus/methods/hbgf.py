"""Hybrid bipartite graph formulation."""

from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels
from comitia.protocol.parameters import Strict
from comitia_service.consensus.graph.spectrum import bipartite_cut


def hbgf(committee: Committee, k: int, rng: Generator, options: Strict) -> Labels:
    """The least normalised cut, found spectrally, of the graph from objects to base clusters.

    Fern and Brodley 2004. O(n B k) a round.
    """
    return bipartite_cut(committee, committee.cluster_weights, k, rng)
