"""Locally weighted graph partitioning."""

from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels
from comitia_service.consensus.graph.reliability import LocalWeighting, local_weights
from comitia_service.consensus.graph.spectrum import bipartite_cut


def lwgp(committee: Committee, k: int, rng: Generator, options: LocalWeighting) -> Labels:
    """The least normalised cut of the bipartite graph, with base clusters weighted as in `lwea`.

    Huang, Wang and Lai 2018. O(n B k) a round, and O(n B^2) once.
    """
    return bipartite_cut(committee, local_weights(committee, options), k, rng)
