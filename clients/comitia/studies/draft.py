"""A contribution before it leaves: audited as a draft, then packed under the linking secret."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from comitia.client.body import ArrayBody
from comitia.protocol.studies import Upload
from comitia.protocol.tables import TableOptions
from comitia.studies.audit import Disclosure
from comitia.studies.links import Identities, Link
from comitia.studies.preparation import Holdings, Prepared, by_first_appearance, prepare
from comitia.studies.pseudonyms import checked_secret
from comitia.studies.receipts import StudyReceipt
from comitia.tables.labels import LabelTable
from comitia.tables.read import read_ids
from comitia.tables.sources import Source


@dataclass(frozen=True, repr=False)
class Parcel:
    body: ArrayBody
    upload: Upload
    receipt: StudyReceipt


@dataclass(frozen=True, repr=False)
class Draft:
    """A contribution that has not left yet. Read its `disclosure` first.

    It needs no linking secret, since there may be none until it is sent.
    """

    holdings: Holdings
    link: Link
    identities: Identities
    prepared: Prepared
    secret: bytes | None

    @classmethod
    def of(
        cls,
        own: Holdings,
        link: Link,
        ids: Any,
        min_cell: int,
        secret: bytes | None,
        public_labels: Source,
        table: TableOptions,
    ) -> Self:
        secret = None if secret is None else checked_secret(secret.strip())
        objects = len(own.committee)
        named = link.identify(own.committee.ids if ids is None else read_ids(ids, objects), objects)
        prepared = prepare(own, min_cell, link.public_rows(own, public_labels, table))
        prepared.disclosure.notes += named.notes
        return cls(own, link, named, prepared, secret)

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
        return Parcel(
            ArrayBody(disguise.pseudonyms[order], sent),
            Upload(members=sent.shape[1], fingerprint=disguise.fingerprint),
            StudyReceipt(self.identities.ids, places, n_labels),
        )
