"""Quadratic mutual information."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.partitions import best_start
from comitia_service.consensus.methods.options import Restarts


def qmi(committee: Committee, k: int, rng: Generator, options: Restarts) -> Labels:
    """Minimise `sum_i size_i |H_i - mean(cluster of i)|^2`, with column weights w."""
    weights = committee.cluster_weights[:, None]

    # Centring moves rows and means alike, so it changes no distance and is left out.
    def step(labels: Labels) -> tuple[Labels, float]:
        sizes = committee.totals(labels, k)
        means = committee.counts(labels, k) / np.maximum(sizes, 1e-30)
        norms = (weights * means**2).sum(axis=0)
        return committee.best(weights * means, -norms / 2), float(sizes @ norms)

    return best_start(committee, k, rng, options.restarts, options.max_rounds, step)
