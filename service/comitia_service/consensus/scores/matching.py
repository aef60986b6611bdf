"""Matching the clusters of two partitions one to one."""

import numpy as np
from scipy.sparse import coo_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Labels


def best_matching(own: Integers, other: Integers, k: int) -> tuple[Labels, int]:
    """For each of k clusters its partner in `other`, or -1; and the objects that partners share."""
    both = (own >= 0) & (other >= 0)
    names, places = np.unique(other[both], return_inverse=True)
    overlap = coo_array((np.ones(len(places)), (own[both], places)), (k, len(names))).tocsr()
    # A spare column for each cluster, worth next to nothing, makes a full matching always exist.
    graph = hstack([overlap, eye_array(k) * 1e-9], format="csr")
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    partners = np.append(names.astype(np.int64), np.full(k, -1))[columns]
    return partners.astype(np.int32), int(np.floor(graph[rows, columns]).sum())
