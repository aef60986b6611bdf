"""The coded committee, and the three passes over it: count, look up, compare.

With n rows, B members and M base clusters over all members, the passes are products with the
n x M one-hot matrix H, which is never stored. A missing label is in no base cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace import blocks, coding, kernels
from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.coding import Codes
from comitia.labelspace.compiled import LANES
from comitia.labelspace.lazy import lazy
from comitia.protocol.limits import MOST_CLUSTERS

Table = Any
"""Base clusters x columns: a NumPy array, or a SciPy one where that would be too large."""

DENSE_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Committee:
    codes: Codes
    """Rows x members: 1 to `widths[member]`, or 0 for "no label"."""
    widths: Integers
    """How many base clusters each member has."""
    weights: Floats
    """Each member's weight."""
    sizes: Floats
    """How many objects each row stands for."""
    places: Integers
    """For each column of the caller's matrix, the member that it is now, or -1."""
    repeats: Integers | None = None
    """In a sample, how many objects really have each row. `sizes` also counts those not drawn."""

    @classmethod
    def from_labels(
        cls, labels: Integers, *, max_clusters: int = MOST_CLUSTERS, scratch: Path | None = None
    ) -> "Committee":
        """Code any integer matrix in which a negative number means "no label"."""
        return code_labels(labels, max_clusters, scratch)[0]

    @classmethod
    def from_codes(cls, codes: Codes, widths: Integers) -> Self:
        sizes = np.broadcast_to(1.0, len(codes))
        return cls(codes, widths, np.ones(len(widths)), sizes, np.arange(len(widths)))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def n_members(self) -> int:
        return len(self.widths)

    @lazy
    def bounds(self) -> Integers:
        """Member j's base clusters are `bounds[j]` up to `bounds[j + 1]`."""
        return np.concatenate([[0], np.cumsum(self.widths)]).astype(np.int64)

    @lazy
    def member_of(self) -> Integers:
        """The member that each base cluster belongs to."""
        return np.repeat(np.arange(self.n_members), self.widths)

    @lazy
    def cluster_weights(self) -> Floats:
        """Each base cluster's member's weight."""
        return self.weights[self.member_of]

    @lazy
    def cluster_sizes(self) -> Floats:
        """The objects in each base cluster."""
        return np.asarray(self.counts(np.zeros(len(self), np.int32), 1)[:, 0])

    @lazy
    def cluster_shares(self) -> Floats:
        """Each base cluster's share of the objects that its member labels, and never quite 0."""
        sizes = np.maximum(self.cluster_sizes, 1e-9)
        return np.asarray(sizes / self.per_member(sizes)[self.member_of])

    @lazy
    def n_labels(self) -> Labels:
        """How many members label each row."""
        if self.cluster_sizes.sum() == self.sizes.sum() * self.n_members:
            return np.full(len(self), self.n_members, np.int32)
        return self.add_up(np.ones(len(self.member_of), np.uint64)).astype(np.int32)

    def per_member(self, values: Floats, combine: np.ufunc = np.add) -> Floats:
        """Sum, or otherwise combine, the rows of a table of base clusters within each member."""
        totals = np.zeros((self.n_members, *values.shape[1:]))
        labelling = self.widths > 0
        totals[labelling] = combine.reduceat(values, self.bounds[:-1][labelling])
        return totals

    def totals(self, labels: Integers, k: int = 0) -> Floats:
        """The objects in each cluster of a partition of the rows."""
        return np.asarray(np.bincount(labels, self.sizes, k), np.float64)

    def clusters(self) -> Integers:
        """Rows x members: the base cluster of each label, or -1. For samples: it is wide."""
        return np.where(self.codes > 0, self.bounds[:-1] + self.codes - 1, -1)

    def take(self, rows: Integers | NDArray[np.bool_], sizes: Floats | None = None) -> Self:
        """Some rows, with the same codes; base clusters may end up empty."""
        sizes = self.sizes[rows] if sizes is None else sizes
        repeats = None if self.repeats is None else self.repeats[rows]
        return replace(self, codes=self.codes[rows], sizes=sizes, repeats=repeats)

    def select(self, members: Integers | NDArray[np.bool_]) -> Self:
        """Some members."""
        widths, moved = self.widths[members], np.full(self.n_members + 1, -1)
        moved[:-1][members] = np.arange(len(widths))
        codes = np.ascontiguousarray(self.codes[:, members])
        weights, places = self.weights[members], moved[self.places]
        return replace(self, codes=codes, widths=widths, weights=weights, places=places)

    def weighted(self, weights: Floats) -> Self:
        committee = replace(self, weights=weights)
        # What was counted still holds, and may have taken a pass over every row.
        counted = vars(self).keys() & {"cluster_sizes", "n_labels"}
        vars(committee).update({name: vars(self)[name] for name in counted})
        return committee

    def one_hot(self, rows: slice = slice(None)) -> Any:
        """Some rows of H as a SciPy array, for the few products that are sparse on both sides."""
        codes = self.codes[rows]
        clusters = (self.bounds[:-1] + codes - 1)[codes > 0]
        ends = np.concatenate([[0], np.count_nonzero(codes, axis=1).cumsum()])
        ones = np.ones(len(clusters), np.float32)
        return _csr((ones, clusters, ends), shape=(len(codes), len(self.member_of)))

    def fits_densely(self, columns: int) -> bool:
        return columns * len(self.member_of) <= DENSE_ENTRIES

    def counts(self, labels: Integers, k: int, *, or_sparse: bool = False) -> Table:
        """The count table, M x k: the objects that each base cluster shares with each cluster.

        Rows with a negative label are left out. O(n B).
        """
        if or_sparse and not self.fits_densely(k):
            kept = np.flatnonzero(labels >= 0)
            return self.one_hot().T @ _csr((self.sizes[kept], (kept, labels[kept])), (len(self), k))
        table = np.zeros((k, self._n_slots))
        groups = np.ascontiguousarray(labels, np.int32)

        def count(members: slice) -> None:
            for rows in blocks.row_blocks(len(self), self.n_members):
                codes, sizes = self.codes[rows], np.ascontiguousarray(self.sizes[rows], np.float64)
                first, last = members.start, members.stop
                kernels.count(codes, self._starts, groups[rows], sizes, first, last, table)

        # Threads take members, not rows: they then share one table and add in a fixed order.
        blocks.run(count, blocks.shares(self.n_members, self.codes.size))
        return table.T[self._slots]

    def soft_counts(self, shares: Floats) -> Floats:
        """`H' @ shares`, the count table of a soft partition, without row sizes. O(n B k)."""
        table, rows = _lanes(self._n_slots, shares.shape[1]), _lanes(*shares.shape)
        rows[:, : shares.shape[1]] = shares
        kernels.spread(self.codes, self._starts, rows, table)
        return table[self._slots, : shares.shape[1]]

    def scan(self, table: Table, visit: Callable[[slice, Floats], None]) -> None:
        """Call `visit(rows, H[rows] @ table)` on each block of rows, from several threads."""
        width = table.shape[1]
        if not isinstance(table, np.ndarray):
            parts = blocks.row_blocks(len(self), width)
            blocks.run(lambda rows: visit(rows, (self.one_hot(rows) @ table).toarray()), parts)
            return
        slots = _lanes(self._n_slots, width)
        slots[self._slots, :width] = table

        def look_up(rows: slice) -> None:
            sums = _lanes(rows.stop - rows.start, width)
            kernels.look_up(self.codes[rows], self._starts, slots, sums)
            visit(rows, sums[:, :width])

        blocks.run(look_up, blocks.row_blocks(len(self), self.n_members + 4 * width))

    def look_up(self, table: Table) -> Floats:
        """`H @ table`: sum an M x k table over each row's labels. O(n B k)."""
        out = np.empty((len(self), table.shape[1]), np.float32)
        self.scan(table, out.__setitem__)
        return out

    def best(self, table: Floats, bias: Floats | float = 0.0) -> Labels:
        """The greatest column of `H @ table + bias` in each row, without holding the product."""
        labels = np.empty(len(self), np.int32)
        self.scan(table, lambda rows, sums: labels.__setitem__(rows, (sums + bias).argmax(axis=1)))
        return labels

    def add_up(self, values: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """`H @ values` in wrapping integers, for hashes. O(n B)."""
        slots, out = np.zeros(self._n_slots, np.uint64), np.empty(len(self), np.uint64)
        slots[self._slots] = values
        blocks.run(
            lambda rows: kernels.add_up(self.codes[rows], self._starts, slots, out[rows]),
            blocks.row_blocks(len(self), self.n_members),
        )
        return out

    def agreement(self, weights: Floats, others: "Committee | None" = None) -> Floats:
        """`H diag(weights) H'`: for each pair of rows, the weight of the base clusters they share.

        With unit weights this is B minus their Hamming distance. The columns are the rows of
        `others`, which must have the same codes. O(n n' B).
        """
        others = self if others is None else others
        slots, index = np.zeros(self._n_slots, np.float32), others._holders
        slots[self._slots] = weights
        out = np.empty((len(self), len(others)), np.float32)
        blocks.run(
            lambda rows: kernels.agree(self.codes[rows], self._starts, slots, *index, out[rows]),
            blocks.row_blocks(len(self), others.codes.size // 8),
        )
        return out

    @lazy
    def cluster_rows(self) -> tuple[Integers, Integers]:
        """`ends` and `rows`: base cluster c holds `rows[ends[c] : ends[c + 1]]`, in order."""
        ends, rows = self._holders
        lengths = np.diff(ends[:-1]).astype(np.intp)
        real = np.zeros(self._n_slots, np.bool_)
        real[self._slots] = True
        return np.append(0, lengths[real].cumsum()).astype(np.uint64), rows[real.repeat(lengths)]

    @lazy
    def _holders(self) -> tuple[Integers, Integers]:
        ends, holders = np.zeros(self._n_slots + 2, np.uint64), np.empty(self.codes.size, np.uint32)
        kernels.invert(self.codes, self._starts, ends, holders)
        return ends, holders

    @lazy
    def _starts(self) -> NDArray[np.uint64]:
        return (self.bounds[:-1] + np.arange(self.n_members)).astype(np.uint64)

    @lazy
    def _slots(self) -> Integers:
        """Each base cluster's slot; a member's first slot takes its missing labels."""
        return np.asarray(np.arange(len(self.member_of)) + self.member_of + 1)

    @lazy
    def _n_slots(self) -> int:
        return len(self.member_of) + self.n_members


def _csr(contents: Any, shape: tuple[int, int] | None = None) -> Any:
    from scipy.sparse import csr_array  # Slow to import, and seldom needed by the client.

    return csr_array(contents, shape)


def scale_rows(table: Table, factors: Floats) -> Table:
    scaled = table * factors[:, None]
    return scaled if isinstance(scaled, np.ndarray) else _csr(scaled).astype(np.float32)


def _lanes(rows: int, columns: int) -> Floats:
    """Zeros, padded to whole lanes and placed so that no lane straddles two cache lines."""
    columns += -columns % LANES
    room = np.zeros(rows * columns + LANES, np.float32)
    start = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[start : start + rows * columns].reshape(rows, columns)


def code_labels(
    labels: Integers, max_clusters: int = MOST_CLUSTERS, scratch: Path | None = None
) -> tuple[Committee, list[Integers]]:
    """The coded committee, and for each member the label that each of its codes stands for."""
    row_blocks = blocks.row_blocks(*labels.shape)
    top = max(blocks.run(lambda rows: int(labels[rows].max(initial=0)), row_blocks), default=0)
    if top > coding.SPARSE_ABOVE:
        values = coding.distinct_values(labels, max_clusters)
        codes = coding.encode(labels, values, scratch)
        return Committee.from_codes(codes, np.array([len(known) for known in values])), values

    members = labels.shape[1]
    gappy = Committee.from_codes(coding.shifted(labels, top, scratch), np.full(members, top + 1))
    used = gappy.cluster_sizes.reshape(members, top + 1) > 0
    widths = used.sum(axis=1)
    coding.check_clusters(int(widths.max()), int(widths.argmax()), max_clusters)
    if (used[:, 1:] > used[:, :-1]).any():
        dense = np.pad(used.cumsum(axis=1), ((0, 0), (1, 0))).astype(gappy.codes.dtype).ravel()
        blocks.run(lambda rows: kernels.recode(gappy.codes[rows], gappy._starts, dense), row_blocks)
    committee = Committee.from_codes(gappy.codes, widths)
    vars(committee)["cluster_sizes"] = gappy.cluster_sizes[used.ravel()]
    return committee, [np.flatnonzero(member) for member in used]
