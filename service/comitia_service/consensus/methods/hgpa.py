"""Hypergraph partitioning."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels
from comitia_service.consensus.cuts import Balance, cut_hypergraph


def hgpa(committee: Committee, k: int, rng: Generator, options: Balance) -> Labels:
    """The balanced cut that splits base clusters into the fewest pieces.

    Suits groups of similar size, and members finer than the groups.

    Strehl and Ghosh 2002. O(n B) a round.
    """
    incidence = committee.one_hot().tocsc()
    edges = np.split(incidence.indices, incidence.indptr[1:-1])
    cuttable = np.flatnonzero(np.diff(incidence.indptr) > 1)
    strengths = committee.cluster_weights[cuttable]
    return cut_hypergraph([edges[c] for c in cuttable], strengths, committee.sizes, k, rng, options)
