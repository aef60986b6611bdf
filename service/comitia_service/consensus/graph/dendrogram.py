"""Agglomerative clustering of weighted cells. SciPy's linkage takes no weights, hence this one."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Floats, Labels
from comitia.labelspace.compiled import kernel

Linkage = Literal["single", "average", "complete"]
SINGLE, AVERAGE, COMPLETE = range(3)


@dataclass(frozen=True)
class Dendrogram:
    """Merges from most to least similar. Each joins the clusters of two leaves."""

    pairs: Labels
    similarities: Floats
    sides: Floats
    """Merges x 2: the objects in the two clusters."""
    leaves: Labels | None = None
    """Each row's leaf, unless every row is a leaf of its own."""

    @property
    def tree(self) -> Self:
        """A dendrogram is itself a fit that gives a tree."""
        return self

    def cut(self, k: int) -> Labels:
        return self.without(np.arange(max(0, len(self.pairs) + 1 - k), len(self.pairs)))

    def without(self, merges: Integers) -> Labels:
        """The clusters that are left when these merges are undone, one more than the merges.

        A branch that joins above an undone merge belongs to neither side of it, and gets -1.
        """
        undone, labels = (
            np.zeros(len(self.pairs), np.uint8),
            np.empty(len(self.pairs) + 1, np.int32),
        )
        undone[merges] = 1
        _join(self.pairs, undone, labels)
        return labels if self.leaves is None else labels[self.leaves]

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


def link(similarity: Floats, sizes: Floats, linkage: Linkage = "average") -> Dendrogram:
    """The nearest-neighbour chain, O(n^2). The symmetric, float32 `similarity` is its workspace."""
    merges = len(sizes) - 1
    pairs, levels = np.empty((merges, 2), np.int32), np.empty(merges, np.float32)
    rule = {"single": SINGLE, "average": AVERAGE, "complete": COMPLETE}[linkage]
    sides = np.empty((merges, 2))
    _chain(similarity, sizes.astype(np.float64), rule, pairs, levels, sides)
    order = np.argsort(-levels, kind="stable")
    return Dendrogram(pairs[order], levels[order], sides[order])


@kernel("f32:2! f64:1! i64 i32:2! f32:1! f64:2!")
def _chain(
    similarity: Floats,
    sizes: Floats,
    rule: int,
    pairs: Labels,
    levels: Floats,
    sides: Floats,
) -> None:
    n, depth = len(sizes), 0
    active, chain = np.empty(n, np.uint32), np.zeros(n + 1, np.uint32)
    for i in range(n):
        active[i], similarity[i, i] = i, -np.inf
    for step in range(n - 1):
        alive = n - step
        if depth == 0:
            chain[0], depth = active[0], 1
        while True:
            row = similarity[chain[depth - 1]]
            # Only a strictly closer cluster extends the chain, so that ties cannot make it cycle.
            nearest = chain[max(depth - 2, 0)]
            level = row[nearest]
            for i in range(alive):
                if row[active[i]] > level:
                    nearest, level = active[i], row[active[i]]
            if depth > 1 and nearest == chain[depth - 2]:
                break
            chain[depth] = nearest
            depth += 1
        depth -= 2
        kept, gone = min(chain[depth], chain[depth + 1]), max(chain[depth], chain[depth + 1])
        pairs[step, 0], pairs[step, 1], levels[step] = kept, gone, level
        sides[step, 0], sides[step, 1] = sizes[kept], sizes[gone]
        share = np.float32(sizes[gone] / (sizes[kept] + sizes[gone]))
        sizes[kept] += sizes[gone]
        left = 0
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


@kernel("i32:2 u8:1 i32:1!")
def _join(pairs: Labels, undone: Integers, labels: Labels) -> None:
    """Number the clusters that the other merges leave. A kept leaf precedes the one it takes."""
    # For a branch's first leaf: the branch holds an undone merge; it joins one that does.
    split, stray = np.zeros(len(labels), np.bool_), np.zeros(len(labels), np.bool_)
    labels[:] = -1
    for step in range(len(pairs)):
        kept, gone = pairs[step, 0], pairs[step, 1]
        if not (undone[step] or split[kept] or split[gone]):
            labels[gone] = kept
        elif not undone[step] and split[kept] != split[gone]:
            stray[gone if split[kept] else kept] = True
        split[kept] |= split[gone] or undone[step] > 0
    clusters = 0
    for leaf in range(len(labels)):
        if labels[leaf] >= 0:
            labels[leaf] = labels[labels[leaf]]
        elif not stray[leaf]:
            labels[leaf] = clusters
            clusters += 1
