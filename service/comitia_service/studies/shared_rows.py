"""Owners who are linked by rows that several of them label: their objects', or public ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.cells import Hashes, find_cells, mix
from comitia.labelspace.committee import Committee
from comitia.labelspace.source_weights import LabelledRows, member_weights, source_weights
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Notice
from comitia.protocol.studies import (
    PSEUDONYM,
    Contribution,
    FixedTerms,
    Overlap,
    RunParameters,
    Upload,
)
from comitia_service.studies.agreement import agreeing_groups
from comitia_service.studies.contribution import NAMED_ROW, Contributed, Joined, public_rows, sides
from comitia_service.studies.counted_cells import BySchema, cell_names, different_committees
from comitia_service.studies.linked_owners import LinkedOwners
from comitia_service.studies.run_inputs import RunInputs, Stored, rounded

FEW_LINKED = 0.5


def link_by_rows(terms: FixedTerms) -> "ByRows":
    return ByReference(terms) if terms.reference else ByIds(terms)


@dataclass(frozen=True)
class ByRows(ABC):
    terms: FixedTerms
    doubt: ClassVar[str]
    """What may be wrong with the link if the owners do not agree."""

    @property
    def public_rows(self) -> int:
        return public_rows(self.terms)

    @abstractmethod
    def places(self, owners: list[Contributed]) -> list[Positions]:
        """Where each owner's rows go in the joined matrix, in ascending order."""

    @abstractmethod
    def names(self, own: Contributed, sent: Contribution) -> Hashes:
        """For each of an owner's rows, a name that the same object has in every run."""

    def warnings(self, linked: LinkedOwners) -> list[Notice]:
        """What everyone in the run should know about how it was linked."""
        return []

    def owner_weights(self, linked: LinkedOwners) -> Floats:
        return np.ones(len(linked.owners))

    def check(self, path: Path, upload: Upload, limits: Limits) -> dict[str, int]:
        sent = Contributed.open(path, upload.members, PSEUDONYM, self.public_rows)
        objects = len(sent.heads)
        limits.check_shape(objects, upload.members)
        if (sent.heads[1:] <= sent.heads[:-1]).any():
            raise InvalidInput(
                "invalid_contribution", "The pseudonyms must all differ, and be in ascending order."
            )
        if sent.labels.min() < -1 or sent.labels.max() >= len(sent.labels):
            raise InvalidInput(
                "invalid_contribution", "Number each member's codes from 0, with -1 for no label."
            )
        # An empty row would earn the others' verdict on an object and give nothing for it.
        if sent.labels[:objects].max(axis=1).min() < 0:
            raise InvalidInput(
                "invalid_contribution",
                "A row has no label at all. Leave out the objects without one.",
            )
        own = Committee.from_labels(
            sent.labels[:objects], max_clusters=limits.max_clusters, scratch=path.parent
        )
        if find_cells(own).sizes.min() < self.terms.min_cell:
            raise InvalidInput(
                "cell_too_small",
                f"Some rows of labels are shared by fewer than {self.terms.min_cell} objects "
                "(min_cell). Fuse the cells first, as the client does.",
            )
        return {"objects": objects}

    def overlaps(self, stored: dict[str, Stored]) -> list[Overlap]:
        linked = self._link(stored)
        return [
            Overlap(
                owner=owner,
                shared=rounded(linked.shared(owner), self.terms),
                pairs={
                    other: rounded(linked.shared(owner, [other]), self.terms)
                    for other in stored
                    if other != owner
                },
            )
            for owner in stored
        ]

    def join(self, stored: dict[str, Stored], asked: RunParameters) -> Joined:
        """An owner's members share that owner's weight. If the coordinator gives any, those
        count."""
        if differing := sides(stored, lambda sent: sent.fingerprint):
            raise Conflict(
                "secrets_differ",
                "The owners used different linking secrets, so their rows cannot be matched: "
                f"{differing}. They must contribute again with the same secret, or all without "
                "one.",
            )
        linked = self._link(stored)
        weakest = linked.weakest_link()
        weakest.require(asked.least_k)
        kept = self._agreeing(linked)
        if left_out := [name for name in stored if name not in kept]:
            linked = self._link({name: stored[name] for name in kept})
            weakest = linked.weakest_link()
            weakest.require(asked.least_k)
        owners = {name: stored[name].contribution for name in linked.owners}
        members = [sent.members for sent in owners.values()]
        given = [asked.weights.get(name, 1) for name in owners]
        weights = given if asked.weights else self.owner_weights(linked)

        def labels(block: slice) -> NDArray[np.int16]:
            rows = np.arange(block.start, block.stop)
            return np.hstack([linked.labels(name, rows) for name in owners])

        return Joined(
            inputs=RunInputs(
                parameters=asked,
                owners=owners,
                left_out=left_out,
                objects=len(linked.holders) - self.public_rows,
                link=weakest,
                shared={name: rounded(linked.shared(name), self.terms) for name in owners},
                warnings=self.warnings(linked),
            ),
            shape=(len(linked.holders), sum(members)),
            highest=max(int(own.labels.max()) for own in linked.owners.values()),
            labels=labels,
            weights=member_weights(weights, members),
            rows={
                name: linked.rows[name][: None if sent.cells else sent.objects]
                for name, sent in owners.items()
            },
            kept=lambda name: self.named_rows(stored[name], linked.rows[name]),
            counts=_counts(linked, owners),
        )

    def named_rows(self, stored: Stored, rows: Positions) -> NDArray[Any]:
        names = self.names(self._open(stored), stored.contribution)[: len(rows)]
        named = np.empty(len(names), NAMED_ROW)
        named["name"], named["row"] = names, rows[: len(names)]
        return named

    def _open(self, stored: Stored) -> Contributed:
        return Contributed.of(stored, self.public_rows)

    def _link(self, stored: dict[str, Stored]) -> LinkedOwners:
        owners = {name: self._open(each) for name, each in stored.items()}
        return LinkedOwners.of(owners, self.places(list(owners.values())))

    def _agreeing(self, linked: LinkedOwners) -> list[str]:
        """Anyone else would learn the others' consensus and give nothing for it, or spoil it."""
        largest, *others = agreeing_groups(linked)
        if len(largest) >= self.terms.min_owners and not (
            others and len(others[0]) == len(largest)
        ):
            return list(largest)
        groups = " against ".join(", ".join(group) for group in [largest, *others])
        raise Conflict(
            "owners_disagree",
            f"On the rows that link them, these owners' labels agree no more than chance: "
            f"{groups}. A run needs one largest group that agrees, of at least "
            f"{self.terms.min_owners} owners (min_owners). {self.doubt} Or an owner's features "
            "may show nothing of what the others' do, or the rows may be too few to tell.",
        )


def _counts(linked: LinkedOwners, owners: dict[str, Contribution]) -> NDArray[np.int32] | None:
    """Only a reference set links counted cells, and there each owner's rows follow the last's."""
    if not any(sent.cells for sent in owners.values()):
        return None
    heads = [(linked.owners[name].heads, sent.cells) for name, sent in owners.items()]
    return np.concatenate([own if cells else np.ones(len(own), np.int32) for own, cells in heads])


class ByIds(ByRows):
    doubt = "The ids may not mean the same objects, as when each owner numbers their own."

    def places(self, owners: list[Contributed]) -> list[Positions]:
        everyone = np.concatenate([own.heads for own in owners])
        everyone.sort(kind="stable")  # It merges the runs that are sorted already.
        objects = everyone[np.append(True, everyone[1:] != everyone[:-1])]
        return [objects.searchsorted(own.heads) for own in owners]

    def names(self, own: Contributed, sent: Contribution) -> Hashes:
        return own.heads.view(">u8")[::2].astype(np.uint64)

    def owner_weights(self, linked: LinkedOwners) -> Floats:
        """Owners with other features of the same objects are weighted as a cohort's tables are."""
        return source_weights(
            [LabelledRows(own.labels, linked.rows[name]) for name, own in linked.owners.items()]
        )

    def warnings(self, linked: LinkedOwners) -> list[Notice]:
        def could_share(owner: str) -> int:
            others = linked.held_by(set(linked.owners) - {owner})
            return min(len(linked.rows[owner]), int(np.count_nonzero(others)))

        few = [n for n in linked.owners if linked.shared(n) < FEW_LINKED * could_share(n)]
        cause = (
            f"Fewer than half of the objects that could link to another owner's did, for "
            f"{', '.join(few)}. If the owners expected to share more, they write their ids "
            "differently. An object that did not link is placed by one owner's labels alone, "
            "which its confidence does not show."
        )
        return [Notice.of("few_linked", cause)] if few else []


class ByReference(ByRows):
    """An owner may send counted cells here. If all do, they are joined as with a schema."""

    doubt = "The owners' columns may not mean the same as those of the reference set."

    def check(self, path: Path, upload: Upload, limits: Limits) -> dict[str, int]:
        check = BySchema(self.terms).check if upload.committee else super().check
        return check(path, upload, limits)

    def join(self, stored: dict[str, Stored], asked: RunParameters) -> Joined:
        counted = all(each.contribution.cells for each in stored.values())
        if counted and not different_committees(stored):
            return BySchema(self.terms).join(stored, asked)
        return super().join(stored, asked)

    def places(self, owners: list[Contributed]) -> list[Positions]:
        """One owner after another, and then the reference rows."""
        bounds = np.cumsum([0, *(len(own.heads) for own in owners)])
        reference = bounds[-1] + np.arange(self.public_rows)
        return [np.append(np.arange(start, stop), reference) for start, stop in pairwise(bounds)]

    def names(self, own: Contributed, sent: Contribution) -> Hashes:
        """Ids may be mere row numbers here, so an object is known only within its contribution."""
        if sent.cells:
            objects = cell_names(own.labels[: sent.cells])
        else:
            objects = mix(np.arange(sent.objects), int(sent.digest[:16], 16))
        order = int(sent.fingerprint, 16)
        return np.append(objects, mix(np.arange(self.public_rows), order))
