"""Which objects the owners have in common, and whether that is enough to join them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Mask, Positions
from comitia.protocol.studies import CODE
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.run_inputs import WeakestLink


@dataclass(frozen=True)
class LinkedOwners:
    owners: dict[str, Contributed]
    rows: dict[str, Positions]
    """Where each owner's rows go in the joined matrix, in ascending order."""
    holders: NDArray[np.uint64]
    """For each row of the joined matrix, one bit for each owner who labels it."""

    @classmethod
    def of(cls, owners: dict[str, Contributed], places: list[Positions]) -> Self:
        holders = np.zeros(max(rows[-1] for rows in places) + 1, np.uint64)
        for bit, (own, rows) in enumerate(zip(owners.values(), places, strict=True)):
            blank = len(own.heads) + np.flatnonzero((own.reference < 0).all(axis=1))
            holders[np.delete(rows, blank)] |= np.uint64(1 << bit)
        return cls(owners, dict(zip(owners, places, strict=True)), holders)

    def held_by(self, owners: Iterable[str], rows: Positions | slice = slice(None)) -> Mask:
        """For these rows of the joined matrix: does any of these owners label it?"""
        bits = sum(1 << list(self.owners).index(name) for name in owners)
        return self.holders[rows] & np.uint64(bits) > 0

    def labels(self, owner: str, rows: Positions) -> NDArray[np.int16]:
        """One owner's columns, in these rows of the joined matrix."""
        places, own = self.rows[owner], self.owners[owner].labels
        at = places.searchsorted(rows).clip(max=len(places) - 1)
        held = places[at] == rows
        labels = np.full((len(rows), own.shape[1]), -1, CODE)
        labels[held] = own[at[held]]
        return labels

    def shared(self, owner: str, others: Iterable[str] | None = None) -> int:
        """How many of the owner's rows any of `others` labels too. Absent: any other owner."""
        others = set(self.owners) - {owner} if others is None else others
        rows = self.rows[owner]
        return int(np.count_nonzero(self.held_by([owner], rows) & self.held_by(others, rows)))

    def weakest_link(self) -> WeakestLink:
        """The minimum cut of the hypergraph of owners and objects (Klimmek and Wagner 1996).

        Single owners are not enough to look at: two well-linked pairs may hang by one object.
        """
        patterns, counts = np.unique(self.holders, return_counts=True)
        groups: dict[tuple[str, ...], NDArray[np.bool_]] = {
            (name,): patterns & np.uint64(1 << bit) > 0 for bit, name in enumerate(self.rows)
        }
        cuts = []
        while len(groups) > 1:
            order: list[tuple[str, ...]] = []
            reached = np.zeros(len(patterns), np.bool_)
            while len(order) < len(groups):
                ties = {
                    g: counts @ (reached & held) for g, held in groups.items() if g not in order
                }
                order.append(max(ties, key=ties.__getitem__))
                reached |= groups[order[-1]]
            *_, before, last = order
            rest = [name for name in self.rows if name not in last]
            side = min(sorted(last), rest, key=len)
            cuts.append(WeakestLink(shared=int(ties[last]), owners=side))
            groups[before + last] = groups.pop(before) | groups.pop(last)
        return min(cuts, key=lambda cut: (cut.shared, len(cut.owners)))
