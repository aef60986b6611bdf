"""Quadratic mutual information."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.committee import Committee, Labels
from comitia_service.consensus.graph.partitions import Restarts, best_start


def qmi(committee: Committee, k: int, rng: Generator, options: Restarts) -> Labels:
    """The least sum of squares of the centred one-hot labels: k-means, with restarts.

    Topchy, Jain and Punch 2003. O(n B k) a round.
    """
    weights = committee.cluster_weights[:, None]

    # Centring moves rows and means alike, so it changes no distance and is left out.
    def step(labels: Labels) -> tuple[Labels, float]:
        sizes = committee.totals(labels, k)
        means = committee.counts(labels, k) / np.maximum(sizes, 1e-30)
        norms = (weights * means**2).sum(axis=0)
        return committee.best(weights * means, -norms / 2), float(sizes @ norms)

    return best_start(committee, k, rng, options, step)
