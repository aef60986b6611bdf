"""A contribution without epsilon: the exact size and mean of each of some tight groups."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from comitia.labelspace.arrays import Labels
from comitia.labelspace.lloyd import group_means
from comitia.labelspace.process_settings import single_threaded
from comitia.studies.by_schema.common_committee import CommonCommittee, OwnPoints
from comitia.studies.by_schema.disclosure import CellDisclosure
from comitia.studies.by_schema.groups import group
from comitia.studies.by_schema.partitions import MEMBERS
from comitia.studies.contributions.draft import Offer, Parcel
from comitia.studies.contributions.grouping import check_enough
from comitia.tables.label_table import LabelTable, positions


@dataclass(frozen=True)
class ByGroups:
    common: CommonCommittee

    def draft(self, offer: Offer) -> "GroupDraft":
        with single_threaded():
            own = self.common.read(offer)
            check_enough(len(own.points), offer.min_cell)
            groups = group(own.points, offer.min_cell)
            partitions = self.common.partitions(b"audit")
            labels = partitions.label(group_means(own.points, groups))
            disclosure = CellDisclosure.of(
                own, self.common.schema, groups, labels, offer.min_cell, len(partitions.public)
            )
        committee = LabelTable(labels, positions(MEMBERS))
        return GroupDraft(self.common, own, groups, committee, disclosure, offer.secret)

    def audit(self, offer: Offer) -> CellDisclosure:
        return self.draft(offer).disclosure


@dataclass(frozen=True, repr=False)
class GroupDraft:
    common: CommonCommittee
    own: OwnPoints
    groups: Labels
    committee: LabelTable
    """The groups' labels under a committee that needs no secret, and is like the study's."""
    disclosure: CellDisclosure
    secret: bytes | None

    def pack(self, secret: bytes) -> Parcel:
        means, sizes = group_means(self.own.points, self.groups), np.bincount(self.groups)
        parcel, cells = self.common.pack(secret, self.own, means, sizes)
        release = hashlib.sha256(means.tobytes()).digest()
        receipt = replace(parcel.receipt, places=cells[self.groups])
        return replace(parcel, receipt=receipt, release=release)
