"""Hypergraph partitioning."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee, scale_rows
from comitia_service.consensus.graph.balanced_cuts import balanced_cut, free_cut
from comitia_service.consensus.methods.options import Balance


class Hypergraph(Balance):
    vote: bool = Field(True, description="false returns the bare cut.")


def hgpa(committee: Committee, k: int, rng: Generator, options: Hypergraph) -> Labels:
    """The balanced cut that splits base clusters into the fewest pieces.

    Once a base cluster is split, the cut no longer cares where its objects go, so each then joins
    the part that it agrees with most. Suits groups of similar size, and fine members.
    """
    incidence, weights = committee.one_hot().tocsc(), committee.cluster_weights
    edges = np.split(incidence.indices, incidence.indptr[1:-1])
    cuttable = np.flatnonzero(np.diff(incidence.indptr) > 1)
    strengths, start = weights[cuttable], free_cut(committee, k, rng)
    parts = balanced_cut(
        [edges[c] for c in cuttable], strengths, committee.sizes, start, k, rng, options.imbalance
    )
    if not options.vote:
        return parts
    together = committee.look_up(scale_rows(committee.counts(parts, k, or_sparse=True), weights))
    means = together / np.maximum(committee.totals(parts, k), 1e-30)
    return np.asarray(means.argmax(axis=1), np.int32)
