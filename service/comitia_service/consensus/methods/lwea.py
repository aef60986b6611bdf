"""Locally weighted evidence accumulation."""

from numpy.random import Generator

from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.dendrogram import Dendrogram, link
from comitia_service.consensus.graph.reliability import LocalWeighting, local_weights


def lwea(committee: Committee, k: int, rng: Generator, options: LocalWeighting) -> Dendrogram:
    """Average link, with each base cluster weighted by exp(-E / theta) for its mean entropy E.

    Huang, Wang and Lai 2018. O(n^2 B + n B^2).
    """
    shares = local_weights(committee, options) / committee.weights.sum()
    return link(committee.agreement(shares), committee.sizes)
