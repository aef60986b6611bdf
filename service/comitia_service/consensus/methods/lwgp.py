"""Locally weighted graph partitioning."""

from numpy.random import Generator

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.reliability import local_weights
from comitia_service.consensus.graph.spectrum import bipartite_cut
from comitia_service.consensus.methods.options import LocalWeighting


def lwgp(committee: Committee, k: int, rng: Generator, options: LocalWeighting) -> Labels:
    """The cut of `hbgf`, with base clusters weighted as in `lwea`."""
    return bipartite_cut(committee, local_weights(committee, options.theta), k, rng)
