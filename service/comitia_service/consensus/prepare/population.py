"""The cells that a method is fitted on, chosen and ordered by content alone.

The order of rows and members and the names of labels therefore cannot change a result, except
between cells that the labels give no way to tell apart.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Labels, Mask
from comitia.labelspace.cells import Cells, Hashes, group, mix, row_hashes
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.similarity import weighted_median

PER_CLUSTER = 8
MOST_SAMPLED_LABELS = 20_000_000
MOST_RESCUED = 3_000
FIXED_POINT = 2.0**20
"""Sums over members are taken in integers, where their order does not matter."""


@dataclass(frozen=True)
class Population:
    """Every cell of a committee, told apart by the members that vote."""

    committee: Committee
    cells: Cells
    labelled: Mask
    keys: Hashes
    """A seeded hash of each cell's content."""

    @classmethod
    def of(cls, committee: Committee, seed: int) -> "Population":
        hashes = row_hashes(committee, committee.weights > 0)
        cells = group(hashes)
        return cls(committee, cells, hashes[cells.rows] != 0, _content_keys(committee, cells, seed))

    @cached_property
    def enough(self) -> int:
        """The size of a sample in which the median member has `PER_CLUSTER` cells a base cluster.

        A smaller one falls apart where members are very fine, or each label a few of the objects.
        """
        committee, voting = self.committee, self.committee.weights > 0
        coverage = committee.per_member(committee.cluster_sizes)[voting] / len(committee)
        needed = PER_CLUSTER * committee.widths[voting] / coverage
        median = weighted_median(needed, committee.weights[voting])
        return int(min(median, MOST_SAMPLED_LABELS / voting.sum()))

    def positions(self, cells: Integers) -> Labels:
        """For each row, where its cell is among `cells`, or -1."""
        position = np.full(len(self.cells), -1, np.int32)
        position[cells] = np.arange(len(cells))
        return position[self.cells.of_row]

    def mean_over_members(self, values: Floats) -> Floats:
        """For each cell, the weighted sum of its base clusters' `values` over the total weight."""
        shares = self.committee.weights / self.committee.weights.sum()
        scale = 2.0**50 / values.max()
        fixed = (values * scale * shares[self.committee.member_of]).astype(np.uint64)
        return np.asarray(self.committee.add_up(fixed)[self.cells.rows] / scale)

    def sparsest(self, share: float, leaving: int) -> Mask:
        """The smallest cells, up to this share of the objects (Montalvão and Canuto, section 4).

        Among cells of one size, those in the smallest base clusters go first.
        """
        pruned = np.zeros(len(self.cells), np.bool_)
        if share:
            crowding = self.mean_over_members(self.committee.cluster_sizes)
            order = np.lexsort((self.keys, crowding, self.cells.sizes))
            order = order[self.labelled[order]]
            objects = np.cumsum(self.cells.sizes[order])
            count = int(np.searchsorted(objects, share * objects[-1], side="right"))
            pruned[order[: min(count, max(0, len(order) - leaving))]] = True
        return pruned

    def draw(self, eligible: Mask, size: int) -> tuple[Integers, Floats]:
        """About `size` cells in the order of their keys, and the objects that each stands for."""
        chosen, sizes = np.flatnonzero(eligible), self.cells.sizes[eligible].astype(np.float64)
        if len(chosen) > size:
            importance = self._importance[eligible]
            # A rare group whose labels are mostly others' noise still stands out as one large cell.
            count = min(
                2 * int(np.median(self.committee.widths[self.committee.weights > 0])), size // 4
            )
            repeated = np.sort(sizes[sizes > 1])
            importance[sizes > (repeated[-count - 1] if len(repeated) > count else 1)] = 1e30
            picked, odds = priority_sample(importance, self.keys[eligible], size)
            rescued = self._cover(chosen[picked], eligible, min(size, MOST_RESCUED))
            sizes = np.concatenate([sizes[picked] / odds, self.cells.sizes[rescued]])
            chosen = np.concatenate([chosen[picked], rescued])
        order = np.argsort(self.keys[chosen])
        return chosen[order], sizes[order]

    @cached_property
    def _importance(self) -> Floats:
        """`size * (1 / N + mean_j 1 / (k_j * its base cluster's size in j))`: rare groups show.

        With missing labels a third part goes evenly to each number of labels: the few objects that
        link two owners must be in the sample.
        """
        committee, sizes = self.committee, self.cells.sizes
        per_object = 1 / (committee.cluster_sizes * committee.widths[committee.member_of])
        importance = sizes * (self.mean_over_members(per_object) + 1 / len(committee))
        if committee.n_labels.min() < committee.n_members:
            coverage = np.rint(self.mean_over_members(np.ones(len(per_object))) * 256).astype(int)
            objects = np.bincount(coverage, sizes)
            importance += sizes / (objects[coverage] * np.count_nonzero(objects))
        return np.asarray(importance)

    def _cover(self, chosen: Integers, eligible: Mask, most: int) -> Integers:
        """Up to `most` more cells, so that no base cluster goes unseen."""
        committee, rows = self.committee, self.cells.rows
        unseen = (committee.take(rows[chosen]).cluster_sizes == 0) & (committee.cluster_weights > 0)
        if not unseen.any():
            return chosen[:0]
        wanted = np.flatnonzero(eligible & (committee.add_up(unseen.astype(np.uint64))[rows] > 0))
        wanted = wanted[np.argsort(self.keys[wanted])][: 20 * most]
        clusters, first = np.unique(committee.take(rows[wanted]).clusters(), return_index=True)
        first = first[(clusters >= 0) & unseen[clusters]]
        return np.asarray(wanted[np.unique(first // committee.n_members)[:most]])


def priority_sample(importance: Floats, keys: Hashes, size: int) -> tuple[Integers, Floats]:
    """`size` items and each one's odds of being picked (Duffield, Lund and Thorup's scheme)."""
    priority = importance / ((keys >> np.uint64(11)) + 1.0)
    top = np.argpartition(priority, -size - 1)[-size - 1 :]
    picked, threshold = np.sort(top[1:]), priority[top[0]] * 2.0**53
    return picked, np.minimum(1, importance[picked] / threshold)


def thin(sample: Committee, size: int, rng: np.random.Generator) -> tuple[Integers, Committee]:
    """At most `size` of a sample's rows, reweighted to stand for all of it."""
    if len(sample) <= size:
        return np.arange(len(sample)), sample
    importance = sample.sizes / sample.sizes.sum() + 1 / len(sample)
    keys = rng.integers(2**64, size=len(sample), dtype=np.uint64)
    rows, odds = priority_sample(importance, keys, size)
    return rows, sample.take(rows, sample.sizes[rows] / odds)


def canonical(sample: Committee) -> Committee:
    """The voting members, with codes in order of appearance, sorted, and equal ones made one."""
    found: dict[bytes, list[int]] = {}
    for member in np.flatnonzero(sample.weights > 0):
        column = sample.codes[:, member]
        first = np.full(sample.widths[member] + 1, len(column))
        first[column[::-1]] = np.arange(len(column))[::-1]
        first[0] = -1
        recoded = first.argsort().argsort().astype(np.uint16)[column]
        found.setdefault(recoded.tobytes(), []).append(int(member))
    places, weights = np.full(sample.n_members, -1), np.empty(len(found))
    codes = np.empty((len(sample), len(found)), sample.codes.dtype)
    for place, (content, members) in enumerate(sorted(found.items())):
        codes[:, place] = np.frombuffer(content, np.uint16)
        places[members], weights[place] = place, sample.weights[members].sum()
    return Committee(codes, codes.max(axis=0).astype(np.int64), weights, sample.sizes, places)


def _content_keys(committee: Committee, cells: Cells, seed: int) -> Hashes:
    """Hash each cell's base clusters by size; while cells tie, by the hashes of their rows."""
    # Linear in the weights, so that a weight of 2 and a member given twice hash alike.
    weights = np.rint(committee.cluster_weights * FIXED_POINT).astype(np.uint64)
    colours = committee.cluster_sizes
    for _ in range(3):
        rows = committee.add_up(mix(colours, seed) * weights)
        keys = mix(rows[cells.rows], seed)
        ordered = np.sort(keys)
        tied = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(tied):
            return keys
        colours = replace(committee, sizes=(mix(rows) >> np.uint64(40)) + 1.0).cluster_sizes
    return np.where(np.isin(keys, tied), mix(keys + cells.rows.astype(np.uint64)), keys)
