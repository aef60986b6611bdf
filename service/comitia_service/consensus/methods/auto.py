"""The default."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels
from comitia.protocol.parameters import Strict
from comitia_service.consensus.dendrogram import link
from comitia_service.consensus.reliability import uncertainty


def auto(committee: Committee, k: int, rng: Generator, options: Strict) -> Labels:
    """Average link on small, unbroken base clusters.

    Comitia, after Huang, Wang and Lai 2018. O(n^2 B + n B^2).
    """
    bits, sizes = uncertainty(committee), np.maximum(committee.cluster_sizes, 1)
    usual = np.average(bits, weights=sizes * committee.cluster_weights)
    weights = committee.cluster_weights * np.exp(-bits / (0.3 * usual + 1e-9)) / sizes
    return link(committee.agreement(weights / weights.max()), committee.sizes).cut(k)
