"""The default committee: three kinds of member, each right where the others are blind.

Fine k-means members follow any shape, but never span two distant groups, so they cannot say which
to merge. Coarse ones can. Cuts of the neighbour graph find the narrow places between groups.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform

from comitia.committees.generator import Random
from comitia.committees.kmeans import k_means
from comitia.committees.progress import spread
from comitia.committees.rules import Nearest, Points, Rows
from comitia.labelspace.rounding import spectral_labels

SHARES = {"coarse": 0.12, "graph": 0.2}
FITTED_ROWS = 6_000
ROUNDS = 10
GRAPHS = 3
ROWS_AN_ANCHOR, MOST_ANCHORS = 3, 200
FAINT = 1e-4
LINKS = (3, 4)
"""The anchors that each row is tied to, in one graph and the next."""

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
    found = spread(lambda task: task[0](task[1]), seeded, "Clustering", progress=progress)
    kinds = ["fine"] * fine + ["coarse"] * coarse + ["graph"] * graph
    return list(zip(kinds, (rule for rules in found for rule in rules), strict=True))


def _ladder(top: float, rungs: int, count: int) -> list[int]:
    """`count` values of k, going round `rungs` that are evenly spaced in ratio from 2 to `top`."""
    ladder: list[int] = np.resize(np.rint(np.geomspace(2, top, rungs)), count).astype(int).tolist()
    return ladder


def _points(rows: Rows, drawn: NDArray[np.intp], k: int, rounds: int, rng: Random) -> Points:
    """k-means centres, less any of a single row: it is an outlier, and a model must not hold it."""
    centres, alone = k_means(rows[drawn], min(int(k), len(drawn)), rounds, rng)
    kept = ~alone
    if alone.any():
        # Where rows repeat, as with categories alone, a centre may rightly be one kind of row.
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
    # Squared distances, less each row's own norm, which the differences below do not need.
    distances = np.square(anchors.columns).sum(axis=0) - 2 * rows @ anchors.columns
    nearest = np.argsort(distances, axis=1)[:, :links]
    further = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    further -= further[:, :1].copy()
    ties = np.exp(-further / (further[:, -1].mean() + 1e-300))
    shares = np.zeros(distances.shape)
    np.put_along_axis(shares, nearest, ties / ties.sum(axis=1, keepdims=True), axis=1)
    graph = shares.T @ shares
    # Faint links that fall with distance say which of several separate parts belong together.
    apart = squareform(pdist(anchors.columns.T, "sqeuclidean"))
    faint = 1 / (apart + np.quantile(apart, 0.1) + 1e-30)
    graph += FAINT * graph.sum() * faint / faint.sum()
    degrees = graph.sum(axis=1)
    vectors = np.linalg.eigh(graph / np.sqrt(np.outer(degrees, degrees)))[1]
    return [Nearest(anchors, spectral_labels(vectors[:, -k:], degrees)) for k in ks]
