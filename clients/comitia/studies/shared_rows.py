"""Owners who are linked by rows that several of them label: their objects', or public ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.client.body import ArrayBody
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.studies import Upload
from comitia.studies.audit import Disclosure
from comitia.studies.credentials import Credentials
from comitia.studies.draft import Offer, Parcel
from comitia.studies.ids import by_place, spell
from comitia.studies.preparation import FusedRows, Holdings, Rows, by_first_appearance, prepare
from comitia.studies.pseudonyms import fingerprint, linking_key, pseudonymise, reference_order
from comitia.studies.receipts import StudyReceipt, Unfused
from comitia.studies.reference import label_reference
from comitia.tables.labels import LabelTable
from comitia.tables.read import read_ids


class Identities(NamedTuple):
    ids: pa.Array
    """As the owner will get them back."""
    spellings: pa.Array
    """What their pseudonyms are made from."""
    notes: list[str]


class Disguise(NamedTuple):
    pseudonyms: NDArray[np.bytes_]
    public_order: Rows
    fingerprint: str


@dataclass(frozen=True)
class ByRows(ABC):
    held: Credentials

    def draft(self, offer: Offer) -> "RowDraft":
        reference = self.held.reference.table() if self.held.reference else None
        if reference is None and offer.reference_labels is not None:
            raise InvalidInput("bad_options", "This study has no reference set to label.")
        own = Holdings.read(offer, reference)
        objects = len(own.committee)
        ids = own.committee.ids if offer.ids is None else read_ids(offer.ids, objects)
        named = self.identify(ids, objects)
        public = label_reference(reference, own.committee, offer) if reference else None
        prepared = prepare(own, offer.min_cell, public)
        prepared.disclosure.notes += named.notes
        return RowDraft(own, self, named, prepared, offer.secret)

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
        unfused = Unfused(self.committee.codes, changed) if self.link.held.reference else None
        return Parcel(
            ArrayBody(disguise.pseudonyms[order], sent),
            Upload(members=sent.shape[1], fingerprint=disguise.fingerprint),
            StudyReceipt(
                self.identities.ids, places, n_labels, self.holdings.origin, None, unfused
            ),
        )


class ByIds(ByRows):
    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        if ids is None:
            cure = Cure("To name their column", "id_column")
            raise InvalidInput("no_ids", "A study links objects by their ids.", cure)
        return Identities(ids, *spell(ids, self.held.terms))

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        key = linking_key(secret, self.held.study)
        return Disguise(pseudonymise(spellings.to_pylist(), key), np.arange(0), fingerprint(key))


class ByReference(ByRows):
    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        """Pseudonyms only shuffle the rows here, so no id goes into them."""
        places = by_place(objects)
        return Identities(places if ids is None else ids, places, [])

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        held = self.held
        assert held.reference is not None
        own, shared = (linking_key(secret, s) for s in (f"{held.study}:{held.party}", held.study))
        pseudonyms, count = pseudonymise(spellings.to_pylist(), own), len(held.reference.rows)
        if held.terms.version == 1:
            return Disguise(pseudonyms, np.arange(count), fingerprint(own))
        return Disguise(pseudonyms, reference_order(count, shared), fingerprint(shared))
