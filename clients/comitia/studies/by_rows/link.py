"""Owners who are linked by rows that several of them label: their objects', or public ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.client.body import ArrayBody
from comitia.labelspace.arrays import Positions
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.studies import Upload
from comitia.studies.by_rows.disclosure import Disclosure
from comitia.studies.by_rows.fused_rows import (
    FusedRows,
    Holdings,
    by_first_appearance,
    fuse_and_audit,
)
from comitia.studies.by_rows.ids import spell
from comitia.studies.by_rows.public_rows import label_reference
from comitia.studies.contributions.draft import Offer, Parcel, row_numbers
from comitia.studies.contributions.receipts import StudyReceipt, Unfused
from comitia.studies.keys.pseudonyms import fingerprint, linking_key, pseudonymise, reference_order
from comitia.tables.feature_table import FeatureTable
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.read import read_ids


class Identities(NamedTuple):
    ids: pa.Array
    """The ids as the owner will get them back."""
    spellings: pa.Array
    """The text from which each pseudonym is made."""
    notes: list[str]


class Disguise(NamedTuple):
    pseudonyms: NDArray[np.bytes_]
    public_order: Positions
    fingerprint: str


@dataclass(frozen=True)
class ByRows(ABC):
    study: str

    def draft(self, offer: Offer) -> "RowDraft":
        own = self.read(offer)
        objects = len(own.committee)
        ids = own.committee.ids if offer.ids is None else read_ids(offer.ids, objects)
        named = self.identify(ids, objects)
        prepared = self.fuse(own, offer)
        prepared.disclosure.notes += named.notes
        return RowDraft(own, self, named, prepared, offer.secret)

    def audit(self, offer: Offer) -> Disclosure:
        return self.fuse(self.read(offer), offer).disclosure

    @abstractmethod
    def read(self, offer: Offer) -> Holdings:
        """Read the owner's labels, or make them from the features."""

    @abstractmethod
    def fuse(self, own: Holdings, offer: Offer) -> FusedRows:
        """The codes that may leave, with their audit."""

    @abstractmethod
    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        """Check the owner's ids, if the link needs any."""

    @abstractmethod
    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        """Everything that depends on the linking secret."""


@dataclass(frozen=True, repr=False)
class RowDraft:
    holdings: Holdings
    link: ByRows
    identities: Identities
    prepared: FusedRows
    secret: bytes | None

    @property
    def disclosure(self) -> Disclosure:
        return self.prepared.disclosure

    @property
    def committee(self) -> LabelTable:
        return self.holdings.committee

    def pack(self, secret: bytes) -> Parcel:
        """Rows go in the order of their pseudonyms, which hides their order in the owner's file."""
        rows, codes = self.prepared.rows, self.prepared.codes
        disguise = self.link.disguise(self.identities.spellings.take(rows), secret)
        order = np.argsort(disguise.pseudonyms)
        sent = by_first_appearance(codes[np.append(order, len(rows) + disguise.public_order)])
        places = np.full(len(self.committee), -1, np.int32)
        places[rows[order]] = np.arange(len(rows))
        n_labels = (self.committee.codes >= 0).sum(axis=1, dtype=np.int32)
        changed = np.isin(np.arange(len(places)), self.prepared.changed)
        # Only objects that no other owner labels can be corrected after the run.
        is_sole_labeller = isinstance(self.link, ByReference)
        unfused = Unfused(self.committee.codes, changed) if is_sole_labeller else None
        return Parcel(
            self.link.study,
            ArrayBody(disguise.pseudonyms[order], sent),
            Upload(members=sent.shape[1], fingerprint=disguise.fingerprint),
            StudyReceipt(
                self.identities.ids, places, n_labels, self.holdings.origin, None, unfused
            ),
        )


@dataclass(frozen=True)
class ByIds(ByRows):
    """Owners who hold different features of the same objects."""

    fold_case: bool

    def read(self, offer: Offer) -> Holdings:
        if offer.reference_labels is not None:
            raise InvalidInput("bad_options", "This study has no reference set to label.")
        return Holdings.read(offer)

    def fuse(self, own: Holdings, offer: Offer) -> FusedRows:
        return fuse_and_audit(own, offer.min_cell)

    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        if ids is None:
            cure = Cure("To name their column", "id_column")
            raise InvalidInput("no_ids", "A study links objects by their ids.", cure)
        return Identities(ids, *spell(ids, fold_case=self.fold_case))

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        key = linking_key(secret, self.study)
        return Disguise(pseudonymise(spellings.to_pylist(), key), np.arange(0), fingerprint(key))


@dataclass(frozen=True)
class ByReference(ByRows):
    """Owners of different objects, each with a committee that also labels the reference rows."""

    owner: str
    reference: FeatureTable

    def read(self, offer: Offer) -> Holdings:
        return Holdings.read(offer, self.reference)

    def fuse(self, own: Holdings, offer: Offer) -> FusedRows:
        public = label_reference(self.reference, own.committee, offer)
        return fuse_and_audit(own, offer.min_cell, public)

    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        """Pseudonyms only shuffle the rows here, so no id goes into them."""
        numbers = row_numbers(objects)
        return Identities(numbers if ids is None else ids, numbers, [])

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        own_key = linking_key(secret, f"{self.study}:{self.owner}")
        shared_key = linking_key(secret, self.study)
        return Disguise(
            pseudonymise(spellings.to_pylist(), own_key),
            reference_order(len(self.reference), shared_key),
            fingerprint(shared_key),
        )
