"""Hybrid bipartite graph formulation."""

from numpy.random import Generator

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.spectrum import bipartite_cut
from comitia_service.consensus.methods.options import Options


def hbgf(committee: Committee, k: int, rng: Generator, options: Options) -> Labels:
    """k-means on the k leading left singular vectors of `Dr^-1/2 H diag(w) Dc^-1/2`, n x M."""
    return bipartite_cut(committee, committee.cluster_weights, k, rng)
