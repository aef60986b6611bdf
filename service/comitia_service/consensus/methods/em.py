"""A mixture of multinomials, fitted by expectation maximisation."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.partitions import seed_clusters
from comitia_service.consensus.methods.options import Restarts

PSEUDOCOUNT = 0.1
TOLERANCE = 1e-4
TRIAL_ROUNDS = 8
"""Every start gets this many rounds, and only the likeliest goes on."""


def em(committee: Committee, k: int, rng: Generator, options: Restarts) -> Labels:
    """Maximise `sum_i size_i log sum_c p_c prod_j P(label_ij | c) ^ w_j` over p and P."""
    starts = (seed_clusters(committee, k, rng) for _ in range(options.restarts))
    rounds = min(TRIAL_ROUNDS, options.max_rounds)
    trials = (_climb(committee, np.eye(k, dtype=np.float32)[start], rounds) for start in starts)
    shares, _ = max(trials, key=lambda trial: trial[1])
    shares, _ = _climb(committee, shares, options.max_rounds - rounds)
    return np.asarray(shares.argmax(axis=1), np.int32)


def _climb(committee: Committee, shares: Floats, rounds: int) -> tuple[Floats, float]:
    likelihood = -np.inf
    for _ in range(rounds):
        objects = shares * committee.sizes[:, None]
        counts = committee.soft_counts(objects) + PSEUDOCOUNT
        emission = np.log(counts / committee.per_member(counts)[committee.member_of])
        prior = np.log((objects.sum(axis=0) + PSEUDOCOUNT) / objects.sum()).astype(np.float32)
        joint = committee.look_up(committee.cluster_weights[:, None] * emission) + prior
        peak = joint.max(axis=1, keepdims=True)
        # The floor keeps subnormal numbers, which are very slow, out of the next pass.
        odds = np.exp(np.maximum(joint - peak, -40))
        total = odds.sum(axis=1, keepdims=True)
        shares, previous = odds / total, likelihood
        likelihood = float(committee.sizes @ (peak + np.log(total))[:, 0])
        if likelihood - previous <= TOLERANCE * abs(likelihood):
            break
    return shares, likelihood
