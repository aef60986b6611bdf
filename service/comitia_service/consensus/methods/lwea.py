"""Locally weighted evidence accumulation."""

from numpy.random import Generator

from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.dendrogram import Dendrogram, link
from comitia_service.consensus.graph.reliability import local_weights
from comitia_service.consensus.methods.options import LocalWeighting


def lwea(committee: Committee, rng: Generator, options: LocalWeighting) -> Dendrogram:
    """Average link on `H diag(w exp(-E / theta)) H'`, where E is a base cluster's mean entropy."""
    shares = local_weights(committee, options.theta) / committee.weights.sum()
    return link(committee.agreement(shares), committee.sizes)
