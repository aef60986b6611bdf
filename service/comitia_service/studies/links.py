"""The ways in which a study's owners are linked. `comitia.studies.links` is the owners' half."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from comitia.labelspace.cells import Hashes, mix
from comitia.protocol.messages import Notice
from comitia.protocol.studies import Contribution, FixedTerms
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.linkage import Linkage, Rows

FEW_LINKED = 0.5


class Link(Protocol):
    @property
    def public_rows(self) -> int:
        """How many rows at the end of the joined matrix are nobody's objects."""

    @property
    def needs_one_key(self) -> bool:
        """Rows match only if the owners made them under the same linking key."""

    @property
    def doubt(self) -> str:
        """What may be wrong with the link if the owners do not agree."""

    def places(self, owners: list[Contributed]) -> list[Rows]:
        """Where each owner's rows go in the joined matrix, in ascending order."""

    def names(self, own: Contributed, sent: Contribution) -> Hashes:
        """For each of an owner's rows, a name that the same object has in every run."""

    def warnings(self, linkage: Linkage) -> list[Notice]:
        """What everyone in the run should know about how it was linked."""


def link_of(terms: FixedTerms) -> Link:
    if terms.reference:
        return ByReference(terms.reference.rows, needs_one_key=terms.version > 1)
    return ByIds()


class ByIds:
    public_rows = 0
    needs_one_key = True
    doubt = "The ids may not mean the same objects, as when each owner numbers their own."

    def places(self, owners: list[Contributed]) -> list[Rows]:
        everyone = np.concatenate([own.pseudonyms for own in owners])
        everyone.sort(kind="stable")  # It merges the runs that are sorted already.
        objects = everyone[np.append(True, everyone[1:] != everyone[:-1])]
        return [objects.searchsorted(own.pseudonyms) for own in owners]

    def names(self, own: Contributed, sent: Contribution) -> Hashes:
        return own.pseudonyms.view(">u8")[::2].astype(np.uint64)

    def warnings(self, linkage: Linkage) -> list[Notice]:
        def could_share(owner: str) -> int:
            others = linkage.held_by(set(linkage.owners) - {owner})
            return min(len(linkage.rows[owner]), int(np.count_nonzero(others)))

        few = [n for n in linkage.owners if linkage.shared(n) < FEW_LINKED * could_share(n)]
        cause = (
            f"Fewer than half of the objects that could link to another owner's did, for "
            f"{', '.join(few)}. If the owners expected to share more, they write their ids "
            "differently. An object that did not link is placed by one owner's labels alone, "
            "which its confidence does not show."
        )
        return [Notice.of("few_linked", cause)] if few else []


@dataclass(frozen=True)
class ByReference:
    public_rows: int
    needs_one_key: bool
    doubt = "The owners' columns may not mean the same as those of the reference set."

    def places(self, owners: list[Contributed]) -> list[Rows]:
        """One owner after another, and then the reference rows."""
        bounds = np.cumsum([0, *(len(own.pseudonyms) for own in owners)])
        reference = bounds[-1] + np.arange(self.public_rows)
        return [np.append(np.arange(start, stop), reference) for start, stop in pairwise(bounds)]

    def names(self, own: Contributed, sent: Contribution) -> Hashes:
        """Ids may be mere row numbers here, so an object is known only within its contribution."""
        objects = mix(np.arange(sent.objects), int(sent.digest[:16], 16))
        order = int(sent.fingerprint, 16) if self.needs_one_key else 0
        return np.append(objects, mix(np.arange(self.public_rows), order))

    def warnings(self, linkage: Linkage) -> list[Notice]:
        return []
