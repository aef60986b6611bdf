"""Choosing the number of clusters."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.committee import Committee
from comitia.protocol.answers import KChoice, KScore
from comitia_service.consensus.sampling import thin


def choose_k(committee: Committee, ks: range, rng: Generator) -> tuple[int, KChoice]:
    _, sample = thin(committee, max(500, 3 * ks[-1]), rng)
    graph = sample.agreement(sample.cluster_weights / np.maximum(sample.cluster_sizes, 1))
    scale = np.sqrt(sample.sizes / (graph @ sample.sizes))
    cost = np.append(1 - np.linalg.eigvalsh(graph * scale * scale[:, None])[::-1], 1) + 0.02
    scores = [KScore(k=k, score=cost[k] / cost[k - 1]) for k in ks]
    top = max(scores, key=lambda s: s.score)
    near = [s.k for s in scores if s is not top and s.score > 0.9 * top.score]
    return top.k, KChoice(scores=scores, near_ties=near)
