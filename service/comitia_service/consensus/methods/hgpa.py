"""Hypergraph partitioning."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from comitia.labelspace.committee import Committee, Labels
from comitia_service.consensus.graph.balanced_cuts import Balance, cut_hypergraph
from comitia_service.consensus.products import count_table, look_up, scale_rows


class Hypergraph(Balance):
    vote: bool = Field(True, description="false returns the bare cut.")


def hgpa(committee: Committee, k: int, rng: Generator, options: Hypergraph) -> Labels:
    """The balanced cut that splits base clusters into the fewest pieces.

    Once a base cluster is split, the cut no longer cares where its objects go, so each then joins
    the part that it agrees with most. Suits groups of similar size, and fine members.

    Strehl and Ghosh 2002. O(n B) a round.
    """
    incidence, weights = committee.one_hot().tocsc(), committee.cluster_weights
    edges = np.split(incidence.indices, incidence.indptr[1:-1])
    cuttable = np.flatnonzero(np.diff(incidence.indptr) > 1)
    strengths = weights[cuttable]
    parts = cut_hypergraph(
        [edges[c] for c in cuttable], strengths, committee.sizes, k, rng, options
    )
    if not options.vote:
        return parts
    together = look_up(committee, scale_rows(count_table(committee, parts, k), weights))
    means = together / np.maximum(committee.totals(parts, k), 1e-30)
    return np.asarray(means.argmax(axis=1), np.int32)
