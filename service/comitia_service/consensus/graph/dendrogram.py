"""Agglomerative clustering of weighted cells. SciPy's linkage takes no weights, hence this one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from comitia.labelspace.committee import Floats, Labels
from comitia.labelspace.compiled import kernel

Linkage = Literal["single", "average", "complete"]
SINGLE, AVERAGE, COMPLETE = range(3)


@dataclass(frozen=True)
class Dendrogram:
    """Merges from most to least similar. Each joins the clusters of two leaves."""

    pairs: Labels
    similarities: Floats

    def cut(self, k: int) -> Labels:
        leaves = len(self.pairs) + 1
        labels = np.empty(leaves, np.int32)
        _join(self.pairs[: max(0, leaves - k)], labels)
        return labels

    def merges(self) -> list[tuple[int, int, float, int]]:
        """SciPy's linkage matrix, with one minus the similarity as the height."""
        leaves = len(self.pairs) + 1
        node, count, merges = list(range(leaves)), [1] * leaves, []
        for (kept, gone), height in zip(self.pairs.tolist(), 1 - self.similarities, strict=True):
            count[kept] += count[gone]
            left, right = sorted((node[kept], node[gone]))
            merges.append((left, right, min(1.0, max(0.0, float(height))), count[kept]))
            node[kept] = leaves + len(merges) - 1
        return merges


def link(
    similarity: Floats, sizes: Floats, linkage: Linkage = "average", *, small: float = 0
) -> Dendrogram:
    """The nearest-neighbour chain, O(n^2). The symmetric, float32 `similarity` is its workspace.

    Clusters under `small` objects merge sooner: a pair counts `1 + (small / least size)^2` times.
    """
    pairs, levels = np.empty((len(sizes) - 1, 2), np.int32), np.empty(len(sizes) - 1, np.float32)
    rule = {"single": SINGLE, "average": AVERAGE, "complete": COMPLETE}[linkage]
    _chain(similarity, sizes.astype(np.float64), rule, small, pairs, levels)
    order = np.argsort(-levels, kind="stable")
    return Dendrogram(pairs[order], levels[order])


@kernel("f32:2! f64:1! i64 f64 i32:2! f32:1!")
def _chain(
    similarity: Floats, sizes: Floats, rule: int, small: float, pairs: Labels, levels: Floats
) -> None:
    n = len(sizes)
    active, chain = np.empty(n, np.uint32), np.zeros(n + 1, np.uint32)
    eagerness, depth = np.empty(n, np.float32), 0
    for i in range(n):
        active[i], similarity[i, i] = i, -np.inf
        eagerness[i] = 1 + (small / sizes[i]) ** 2
    for step in range(n - 1):
        alive = n - step
        if depth == 0:
            chain[0], depth = active[0], 1
        while True:
            row, eager = similarity[chain[depth - 1]], eagerness[chain[depth - 1]]
            # Only a strictly closer cluster extends the chain, so that ties cannot make it cycle.
            nearest = chain[max(depth - 2, 0)]
            level = row[nearest] * max(eager, eagerness[nearest])
            for i in range(alive):
                value = row[active[i]]
                if small:
                    value *= max(eager, eagerness[active[i]])
                if value > level:
                    nearest, level = active[i], value
            if depth > 1 and nearest == chain[depth - 2]:
                break
            chain[depth] = nearest
            depth += 1
        depth -= 2
        kept, gone = min(chain[depth], chain[depth + 1]), max(chain[depth], chain[depth + 1])
        pairs[step, 0], pairs[step, 1], levels[step] = kept, gone, level
        share = np.float32(sizes[gone] / (sizes[kept] + sizes[gone]))
        sizes[kept] += sizes[gone]
        eagerness[kept], left = 1 + (small / sizes[kept]) ** 2, 0
        for i in range(alive):
            other = active[i]
            if other != gone:
                active[left] = other
                left += 1
                if other != kept:
                    a, b = similarity[kept, other], similarity[gone, other]
                    merged = max(a, b) if rule == SINGLE else min(a, b)
                    if rule == AVERAGE:
                        # Rounding must not lift the mean above its parts: merges stay in order.
                        merged = min(a + (b - a) * share, max(a, b))
                    similarity[kept, other] = similarity[other, kept] = merged


@kernel("i32:2 i32:1!")
def _join(pairs: Labels, labels: Labels) -> None:
    """Number the clusters that these merges leave. A kept leaf always precedes the one it takes."""
    labels[:] = -1
    for step in range(len(pairs)):
        labels[pairs[step, 1]] = pairs[step, 0]
    clusters = 0
    for leaf in range(len(labels)):
        if labels[leaf] < 0:
            labels[leaf] = clusters
            clusters += 1
        else:
            labels[leaf] = labels[labels[leaf]]
