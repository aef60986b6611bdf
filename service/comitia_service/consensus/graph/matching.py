"""Matching the clusters of two partitions one to one, so that they share the most objects."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, eye_array, hstack, issparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Table


def hungarian(overlap: Table) -> Integers:
    """Each row's column in the one-to-one matching of greatest total overlap, or -1 for none.

    A sparse table suits very many clusters. In a sparse table, a row is never matched to a column
    that it has no overlap with.
    """
    n_rows, n_columns = overlap.shape
    if issparse(overlap):
        # A spare column for each row, worth next to nothing, makes a full matching always exist.
        graph = hstack([overlap, eye_array(n_rows) * 1e-9], format="csr")
        rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    else:
        rows, columns = linear_sum_assignment(overlap, maximize=True)
    partners = np.full(n_rows, -1)
    partners[rows] = np.where(columns < n_columns, columns, -1)
    return partners


def relabelling(overlap: Floats) -> Integers:
    """Each row's Hungarian partner, or its column of greatest overlap if it has no real partner."""
    partners = hungarian(overlap)
    has_partner = (partners >= 0) & (overlap[np.arange(len(overlap)), partners] > 0)
    return np.where(has_partner, partners, overlap.argmax(axis=1))


def best_matching(own: Integers, other: Integers, k: int) -> tuple[Labels, int]:
    """For each of k clusters its partner in `other`, or -1; and the objects that partners share."""
    both = (own >= 0) & (other >= 0)
    names, places = np.unique(other[both], return_inverse=True)
    overlap = coo_array((np.ones(len(places)), (own[both], places)), (k, len(names))).tocsr()
    partners = hungarian(overlap)
    shared = np.count_nonzero(partners[own[both]] == places)
    return np.append(names.astype(np.int32), np.int32(-1))[partners], int(shared)
