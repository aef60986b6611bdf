"""A contribution before it leaves: audited as a draft, then packed under the linking secret."""

from dataclasses import dataclass
from typing import Any, Protocol

from comitia.client.body import ArrayBody
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.studies import Upload
from comitia.protocol.tables import TableOptions
from comitia.studies.audit import Audit
from comitia.studies.receipts import StudyReceipt
from comitia.tables.labels import LabelTable
from comitia.tables.sources import Source


@dataclass(frozen=True, repr=False)
class Offer:
    """What an owner brings. `Owner.prepare` describes each part."""

    features: Source
    labels: Source
    ids: Any
    table: TableOptions
    min_cell: int
    secret: bytes | None
    reference_labels: Source
    committee: CommitteeKeywords


@dataclass(frozen=True, repr=False)
class Parcel:
    body: ArrayBody
    upload: Upload
    receipt: StudyReceipt


class Draft(Protocol):
    """A contribution that has not left yet. Read its `disclosure` first.

    It needs no linking secret, since there may be none until it is sent.
    """

    @property
    def disclosure(self) -> Audit: ...

    @property
    def committee(self) -> LabelTable: ...

    @property
    def secret(self) -> bytes | None:
        """One that the owners agreed by other means."""

    def pack(self, secret: bytes) -> Parcel: ...
