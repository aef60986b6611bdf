"""Choosing the number of clusters, from one spectrum that serves every k.

The i-th smallest eigenvalue of a graph's Laplacian is about what an i-th cluster costs to cut off.
"""

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats
from comitia.protocol.answers import KChoice, KScore
from comitia_service.consensus.graph.dendrogram import link
from comitia_service.consensus.graph.similarity import between, fine_steps, sharpened
from comitia_service.consensus.prepare.prepared import Prepared

DEFAULT_K_MAX = 40
SAMPLE, BRANCHES = 2_000, 150
NEGLIGIBLE = 0.003
"""Costs below this are all as good as free."""
WORTH = 0.1
"""A further cluster is welcome while it costs less than this."""
DOUBT = 0.25
"""The difference in evidence that makes one k e times as likely as another."""
NEAR_TIES = 5


def choose_k(prepared: Prepared) -> tuple[int, KChoice | None]:
    """The k to fit, which is the same for every method and never more than the cells."""
    asked = prepared.request.parameters
    if asked.k is not None:
        return min(asked.k, prepared.n_cells), None
    least = asked.k_min or min(2, asked.k_max or 2)
    most = min(asked.k_max or max(DEFAULT_K_MAX, least), prepared.n_cells)
    sample = prepared.sample(SAMPLE, screened=True)
    return _likeliest(sample.completed, range(min(least, most), most + 1))


def _likeliest(committee: Committee, ks: range) -> tuple[int, KChoice]:
    """The k expected to be nearest to the right one: where several are likely, a middle one."""
    tried = np.array(ks)
    evidence = _evidence(committee, tried)
    belief = np.exp((evidence - evidence.max()) / DOUBT)
    nearness = np.minimum.outer(tried, tried) / np.maximum.outer(tried, tried)
    scores = nearness @ belief / belief.sum()
    chosen = int(scores.argmax())
    rivals = [i for i in np.argsort(-belief) if i != chosen and belief[i] > belief[chosen] / 3]
    return ks[chosen], KChoice(
        scores=[
            KScore(k=k, score=score, evidence=strength)
            for k, score, strength in zip(ks, scores.round(5), evidence.round(3), strict=True)
        ],
        near_ties=sorted(ks[i] for i in rivals[:NEAR_TIES]),
    )


def _evidence(committee: Committee, ks: Integers) -> Floats:
    graph, sizes = sharpened(committee), committee.sizes
    branches = link(graph.copy(), sizes).cut(max(BRANCHES, 3 * int(ks[-1])))
    sharp = _costs(between(graph, branches, sizes), committee.totals(branches))
    graph = committee.agreement(fine_steps(committee))
    broad = _costs(between(graph, branches, sizes), committee.totals(branches))

    gap = np.log((sharp[ks] + NEGLIGIBLE) / (sharp[ks - 1] + NEGLIGIBLE))
    profit = np.cumsum(WORTH - broad)[ks - 1]
    # When no cut is clean (broad[1] is high), a k that most members use counts as evidence.
    votes = (committee.widths == ks[:, None]) @ committee.weights / committee.weights.sum()
    return np.asarray(gap + profit / 4 + 20 * votes**2 * broad[1])


def _costs(means: Floats, sizes: Floats) -> Floats:
    """The normalised Laplacian's eigenvalues in rising order, then 1: a cell cannot be cut."""
    scale = np.sqrt(sizes / np.maximum(means @ sizes, 1e-300))
    costs = 1 - np.linalg.eigvalsh(means * np.outer(scale, scale))[::-1]
    return np.append(costs.clip(0, 1), 1)
