"""A contribution before it leaves: audited as a draft, then packed under the linking secret."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa

from comitia.client.body import ArrayBody
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.studies import LEAST_EPSILON, MOST_EPSILON, Upload
from comitia.protocol.tables import TableOptions
from comitia.studies.contributions.audit import Audit
from comitia.studies.contributions.receipts import StudyReceipt
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.read import read_features
from comitia.tables.label_table import LabelTable
from comitia.tables.source import Source


@dataclass(frozen=True, repr=False)
class Offer:
    """What an owner brings to a study. `Owner.prepare` describes each part."""

    features: Source | None
    labels: Source | None
    reference_labels: Source | None
    table: TableOptions
    committee: CommitteeKeywords
    min_cell: int
    ids: Sequence[object] | None = None
    secret: bytes | None = None

    @cached_property
    def feature_table(self) -> FeatureTable | None:
        """The features, which are read only once because they may come through a pipe."""
        return None if self.features is None else read_features(self.features, self.table)

    @property
    def only_features(self) -> bool:
        """Whether the owner leaves the choice of committee to the study."""
        labelled = self.labels is not None or self.reference_labels is not None
        return self.features is not None and not (labelled or self.committee)


@dataclass(frozen=True, repr=False)
class Parcel:
    """A contribution as it leaves, with the receipt that stays on the owner's machine."""

    study: str
    """The id of the study under whose terms it was made."""
    body: ArrayBody
    upload: Upload
    receipt: StudyReceipt
    release: bytes | None = None
    """For cells, a digest of what they reveal, by which the client counts what it has given
    away."""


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
        """A linking secret that the owners agreed on by other means, if there is one."""

    def pack(self, secret: bytes) -> Parcel: ...


class Link(Protocol):
    """One way of linking a study's owners. `comitia_service.studies.links` joins what is sent."""

    def draft(self, offer: Offer) -> Draft:
        """Check what an owner offers, and turn it into what may leave."""

    def audit(self, offer: Offer) -> Audit:
        """The audit that `draft` would give, without the checks that only a study needs."""


def checked_epsilon(epsilon: object) -> float:
    if not isinstance(epsilon, int | float) or not LEAST_EPSILON <= epsilon <= MOST_EPSILON:
        cause = f"epsilon must be a number from {LEAST_EPSILON:g} to {MOST_EPSILON:g}."
        raise InvalidInput("bad_options", cause, option="epsilon")
    return float(epsilon)


def row_numbers(objects: int) -> pa.Array:
    """The rows' numbers from 0, to stand in for ids."""
    return pa.array(np.arange(objects)).cast(pa.string())
