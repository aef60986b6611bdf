"""Where each of several tables would put an object by itself.

Those votes show how much a table supports the clusters. They also show how far to trust the cluster
of an object that only some of the tables have: its members may agree with each other, although
their table cannot tell that cluster from another.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.committees.joined import FittedTable
from comitia.findings.sampling import fitted_rows
from comitia.labelspace.arrays import Floats, Integers, Labels, Mask


@dataclass(frozen=True)
class TableVotes:
    votes: Floats
    """Tables x objects x k, times each table's weight. A table has zeros for objects it lacks."""
    labels: Labels
    """Each of those objects' cluster, as a position among `numbers`."""
    numbers: Labels
    """The clusters' numbers, in rising order."""

    @classmethod
    def fit(cls, tables: list[FittedTable], labels: Labels) -> Self:
        objects = fitted_rows(labels)
        numbers, own = np.unique(labels[objects], return_inverse=True)
        votes = np.zeros((len(tables), len(objects), len(numbers)), np.float32)
        for table, cast in zip(tables, votes, strict=True):
            has, rows = table.locate(objects)
            # A table that was given no weight still has an opinion.
            cast[has] = (table.weight + 1e-9) * _votes(
                table.committee.codes[rows], own[has], len(numbers)
            )
        return cls(votes, own.astype(np.int32), numbers)

    def recovered(self, table: int) -> tuple[float, dict[int, float | None]]:
        """The share of objects that this table puts in their cluster: of all, and of each one."""
        has = self.votes[table].any(axis=1)
        is_right = self.votes[table].argmax(axis=1) == self.labels
        by_cluster = {
            number: float(is_right[inside].mean()) if inside.any() else None
            for at, number in enumerate(self.numbers.tolist())
            for inside in [has & (self.labels == at)]
        }
        return float(is_right[has].mean()) if has.any() else 0.0, by_cluster

    def precision(self, given: Mask) -> Floats:
        """For each cluster: of the objects that the given tables put there, the share that belong.

        Only objects that have a further table count, since the others' clusters rest on these same
        votes. One imaginary object, which is right by chance alone, shrinks each share.
        """
        has = self.votes.sum(axis=2) > 0
        counted = has[given].all(axis=0) & has[~given].any(axis=0)
        if not counted.any():
            # No fitted object has all the given tables and another, so part of them must do.
            counted = has[given].any(axis=0) & has[~given].any(axis=0)
        k, voted = len(self.numbers), self.votes[given].sum(axis=0).argmax(axis=1)[counted]
        right = np.bincount(voted, voted == self.labels[counted], k)
        sizes = np.bincount(self.labels, minlength=k) / len(self.labels)
        return np.asarray((right + sizes) / (np.bincount(voted, minlength=k) + 1))

    def ceilings(self, has_table: Mask, labels: Labels) -> Floats:
        """The most confidence that each object deserves. `has_table` is objects x tables."""
        ceilings = np.ones(len(labels), np.float32)
        patterns, kinds = np.unique(has_table, axis=0, return_inverse=True)
        for kind, given in enumerate(patterns):
            if given.any() and not given.all():
                rows = np.flatnonzero((kinds.ravel() == kind) & (labels >= 0))
                ceilings[rows] = self.precision(given)[self.numbers.searchsorted(labels[rows])]
        return ceilings


def _votes(codes: Integers, labels: Integers, k: int) -> Floats:
    """Objects x k: each object's votes for the clusters, from the members of one table.

    For object i and cluster c, a member gives the share of c among the other objects that have i's
    label. The sum over the members is divided by the size of c, or a small cluster would never win.
    Each object's votes are then scaled to add up to 1.
    """
    votes, own = np.zeros((len(labels), k)), np.eye(k)[labels]
    for member in codes.T:
        has = member >= 0
        counts = np.zeros((member.max(initial=0) + 1, k))
        np.add.at(counts, (member[has], labels[has]), 1)
        others = counts[member[has]] - own[has]
        votes[has] += others / np.maximum(others.sum(axis=1, keepdims=True), 1)
    votes /= np.maximum(own.sum(axis=0), 1)
    return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-30))
