"""A contribution before it leaves: audited as a draft, then packed under the linking secret."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from comitia.client.body import ArrayBody
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.studies import Upload
from comitia.protocol.tables import TableOptions
from comitia.studies.audit import Audit
from comitia.studies.receipts import StudyReceipt
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features import read_features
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

    @cached_property
    def values(self) -> FeatureTable | None:
        """The features, read once, since they may come through a pipe."""
        return None if self.features is None else read_features(self.features, self.table)

    @property
    def only_features(self) -> bool:
        """The choice of committee is left to the study."""
        labelled = self.labels is not None or self.reference_labels is not None
        return self.features is not None and not (labelled or self.committee)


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
