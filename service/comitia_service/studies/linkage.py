"""Which objects the owners have in common, and whether that is enough to join them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia_service.studies.contribution import Contributed
from comitia_service.studies.run_inputs import Link

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Linkage:
    rows: dict[str, Rows]
    """Where each owner's rows go in the joined matrix, in ascending order."""
    holders: NDArray[np.uint64]
    """For each row of the joined matrix, one bit for each owner who labels it."""

    @classmethod
    def of(cls, owners: dict[str, Contributed]) -> Self:
        """Owners are linked by their reference rows if they have any, and else by pseudonym."""
        sent = list(owners.values())
        places = _by_reference(sent) if len(sent[0].reference) else _by_pseudonym(sent)
        holders = np.zeros(max(rows[-1] for rows in places) + 1, np.uint64)
        for bit, (own, rows) in enumerate(zip(sent, places, strict=True)):
            blank = len(own.pseudonyms) + np.flatnonzero((own.reference < 0).all(axis=1))
            holders[np.delete(rows, blank)] |= np.uint64(1 << bit)
        return cls(dict(zip(owners, places, strict=True)), holders)

    def is_shared(self, owner: str) -> NDArray[np.bool_]:
        holders = self.holders[self.rows[owner]]
        return np.asarray(holders & (holders - 1) != 0)  # More than one bit is set.

    def pairs(self, owner: str) -> dict[str, int]:
        own = self.holders[self.rows[owner]]
        return {
            other: int(np.count_nonzero(own & np.uint64(1 << bit)))
            for bit, other in enumerate(self.rows)
            if other != owner
        }

    def weakest_link(self) -> Link:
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
            cuts.append(Link(shared=int(ties[last]), owners=min(sorted(last), rest, key=len)))
            groups[before + last] = groups.pop(before) | groups.pop(last)
        return min(cuts, key=lambda cut: (cut.shared, len(cut.owners)))


def _by_pseudonym(owners: list[Contributed]) -> list[Rows]:
    everyone = np.concatenate([own.pseudonyms for own in owners])
    everyone.sort(kind="stable")  # It merges the runs that are sorted already.
    objects = everyone[np.append(True, everyone[1:] != everyone[:-1])]
    return [objects.searchsorted(own.pseudonyms) for own in owners]


def _by_reference(owners: list[Contributed]) -> list[Rows]:
    """One owner after another, and then the reference rows."""
    bounds = np.cumsum([0, *(len(own.pseudonyms) for own in owners)])
    reference = bounds[-1] + np.arange(len(owners[0].reference))
    return [np.append(np.arange(start, stop), reference) for start, stop in pairwise(bounds)]
