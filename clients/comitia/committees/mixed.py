"""The default committee, which has three kinds of member.

Fine k-means members follow clusters of any shape. They never span two distant groups, so they
cannot say which groups to merge; coarse k-means members can. Spectral cuts of a neighbour graph
find the narrow places between groups.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from comitia.committees.generator import Random
from comitia.committees.kmeans import k_means
from comitia.committees.progress import in_parallel
from comitia.committees.rules import Nearest, Points
from comitia.labelspace.arrays import Rows
from comitia.labelspace.spectral import anchor_graph, nearest_anchors, spectral_labels

SHARES = {"coarse": 0.12, "graph": 0.2}
FITTED_ROWS = 6_000
ROUNDS = 10
GRAPHS = 3
ROWS_AN_ANCHOR, MOST_ANCHORS = 3, 200
FAINT = 1e-4
"""The weight of the links that join all pairs of anchors, as a share of the graph's weight."""
LINKS = (3, 4)
"""How many anchors each row is linked to. The graphs take these values in turn."""

Task = Callable[[Random], list[Nearest]]


def mixed_members(
    rows: Rows, members: int, finest: int, rng: Random, *, progress: bool
) -> list[tuple[str, Nearest]]:
    """Each member's kind and rule. Fine members have `finest` to twice that many clusters."""
    coarse, graph = (int(share * members) for share in SHARES.values())
    fine = members - coarse - graph
    cuts = _ladder(max(finest, 5), 10, graph)
    tasks: list[Task] = [
        *(partial(_centres, rows, k) for k in rng.integers(finest, 2 * finest + 1, size=fine)),
        *(partial(_centres, rows, k) for k in _ladder(max(finest / 2, 4), 5, coarse)),
        *(
            partial(_graph_cuts, rows, LINKS[first % len(LINKS)], cuts[first::GRAPHS])
            for first in range(min(GRAPHS, graph))
        ),
    ]
    seeded = list(zip(tasks, rng.spawn(len(tasks)), strict=True))
    found = in_parallel(lambda task: task[0](task[1]), seeded, "Clustering", progress=progress)
    kinds = ["fine"] * fine + ["coarse"] * coarse + ["graph"] * graph
    return list(zip(kinds, (rule for rules in found for rule in rules), strict=True))


def _ladder(top: float, rungs: int, count: int) -> list[int]:
    """`count` values of k, cycling through `rungs` geometric steps from 2 to `top`."""
    ladder: list[int] = np.resize(np.rint(np.geomspace(2, top, rungs)), count).astype(int).tolist()
    return ladder


def _points(rows: Rows, drawn: NDArray[np.intp], k: int, rounds: int, rng: Random) -> Points:
    """k-means centres, without those that stand for a single row.

    Such a centre is an outlier's own values, which a saved model must not hold.
    """
    centres, alone = k_means(rows[drawn], min(int(k), len(drawn)), rounds, rng)
    kept = ~alone
    if alone.any():
        # Where rows repeat, as in a table of categories, many objects can equal a centre, which
        # then singles nobody out.
        nearest = Points(centres).nearest(rows)
        same = (np.abs(rows - centres[nearest]) < 1e-4).all(axis=1)
        kept |= np.bincount(nearest[same], minlength=len(centres)) > 5
    return Points(centres[kept]) if kept.sum() > 1 else Points(centres, are_rows=True)


def _centres(rows: Rows, k: int, rng: Random) -> list[Nearest]:
    size = min(len(rows), max(FITTED_ROWS, 20 * k))
    return [Nearest(_points(rows, rng.integers(len(rows), size=size), k, ROUNDS, rng))]


def _graph_cuts(rows: Rows, links: int, ks: list[int], rng: Random) -> list[Nearest]:
    """Spectral cuts of a graph in which each row joins its nearest anchors (Chen and Cai 2011)."""
    rows = rows[rng.permutation(len(rows))[:FITTED_ROWS]]
    count = max(min(len(rows) // ROWS_AN_ANCHOR, max(MOST_ANCHORS, 4 * max(ks))), 2)
    anchors = _points(rows, np.arange(len(rows)), count, 3, rng)
    nearest, further = nearest_anchors(rows, anchors.coordinates, links)
    strengths = np.exp(-further / (further[:, -1].mean() + 1e-300))
    graph = anchor_graph(nearest, len(anchors), strengths / strengths.sum(axis=1, keepdims=True))
    # If the graph is disconnected, faint links that fall with distance say which parts to merge.
    apart = squareform(pdist(anchors.coordinates, "sqeuclidean"))
    faint = 1 / (apart + np.quantile(apart, 0.1) + 1e-30)
    graph += FAINT * graph.sum() * faint / faint.sum()
    degrees = graph.sum(axis=1)
    vectors = np.linalg.eigh(graph / np.sqrt(np.outer(degrees, degrees)))[1]
    return [Nearest(anchors, spectral_labels(vectors[:, -k:], degrees)) for k in ks]
