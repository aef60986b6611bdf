"""Agglomerative clustering of weighted cells. SciPy's linkage takes no weights, hence this one."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Labels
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
    """The nearest-neighbour chain, O(n^2).

    `similarity` is symmetric, float32 and not negative. It is overwritten.
    """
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
    # Similarities are not negative, so their bits sort as they do, and integers vectorise. `gone`
    # has every bit set for a cluster that has been merged away, which makes its column read as -1.
    bits, gone = similarity.view(np.int32), np.zeros(n, np.int32)
    active, chain = np.arange(n).astype(np.uint32), np.zeros(n + 1, np.uint32)
    for i in range(n):
        row = bits[i]
        for j in range(n):
            row[j] = max(row[j], 0)  # Rounding may have left some just below zero.
        similarity[i, i] = -1
    for step in range(n - 1):
        if depth == 0:
            chain[0], depth = active[0], 1
        while True:
            row, top = bits[chain[depth - 1]], np.int32(0)
            for i in range(n):
                top = max(top, np.int32(row[i] | gone[i]))
            # Only a strictly closer cluster extends the chain, so that ties cannot make it cycle.
            if depth > 1 and row[chain[depth - 2]] == top:
                break
            for nearest in active[: n - step]:
                if row[nearest] == top:
                    break
            chain[depth] = nearest
            depth += 1
        depth -= 2
        kept, lost = min(chain[depth], chain[depth + 1]), max(chain[depth], chain[depth + 1])
        pairs[step, 0], pairs[step, 1], levels[step] = kept, lost, similarity[kept, lost]
        sides[step, 0], sides[step, 1] = sizes[kept], sizes[lost]
        share = np.float32(sizes[lost] / (sizes[kept] + sizes[lost]))
        sizes[kept] += sizes[lost]
        ours, theirs = similarity[kept], similarity[lost]
        for i in range(n):
            a, b = ours[i], theirs[i]
            high, low = (a, b) if a > b else (b, a)
            # Rounding must not lift the mean above its parts: merges stay in order.
            mean = min(a + (b - a) * share, high)
            ours[i] = mean if rule == AVERAGE else high if rule == SINGLE else low
        ours[kept], gone[lost], left = -1, -1, 0
        for other in active[: n - step]:
            similarity[other, kept], active[left] = ours[other], other
            left += other != lost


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
