"""Iterative voting consensus."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.partitions import best_start
from comitia_service.consensus.methods.options import Restarts


def ivc(committee: Committee, k: int, rng: Generator, options: Restarts) -> Labels:
    """Minimise `sum_i size_i sum_j w_j [label_ij != mode_j(cluster of i)]`."""
    weights = committee.cluster_weights[:, None]
    # Too small to change a count's rank, this leaves each member a single mode.
    tie_break = np.linspace(1, 1 - 1e-9, len(weights))[:, None]

    def step(labels: Labels) -> tuple[Labels, float]:
        counts = committee.counts(labels, k) * tie_break
        highest = committee.per_member(counts, np.maximum)[committee.member_of]
        modes = weights * ((counts == highest) & (counts > 0))
        # An object that matches no mode is as far from all; it goes where its labels are commonest.
        shares = 1e-4 * weights * counts / np.maximum(highest, 1e-30)
        return committee.best(modes + shares), float((modes * counts).sum())

    return best_start(committee, k, rng, options.restarts, options.max_rounds, step)
