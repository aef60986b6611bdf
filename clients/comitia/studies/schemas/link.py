"""A contribution under a common committee: the sizes of groups, and the labels of their means."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse

from comitia.client.body import ArrayBody
from comitia.committees.rules import dense
from comitia.committees.scaling import row_blocks
from comitia.labelspace.blocks import single_threaded
from comitia.labelspace.committee import Labels
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import CODE, COUNT, Upload
from comitia.studies.credentials import ReferenceSet
from comitia.studies.draft import Offer, Parcel
from comitia.studies.fusion import check_enough
from comitia.studies.ids import by_place
from comitia.studies.origin import Origin
from comitia.studies.pseudonyms import fingerprint, linking_key, reference_order
from comitia.studies.receipts import OwnRows, StudyReceipt
from comitia.studies.reference import checked_columns
from comitia.studies.schemas.audit import CellDisclosure
from comitia.studies.schemas.checking import read_checked
from comitia.studies.schemas.groups import group, means
from comitia.studies.schemas.partitions import MEMBERS, Coordinates, Partitions
from comitia.studies.schemas.schema import Schema
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features import read_features
from comitia.tables.labels import LabelTable, positions
from comitia.tables.read import read_ids

LARGEST = 1e12
"""In spreads from the centre. Single precision could not square and add up larger values."""


@dataclass(frozen=True)
class BySchema:
    study: str
    schema: Schema
    reference: FeatureTable | None = None

    @classmethod
    def around(cls, reference: ReferenceSet, study: str, offer: Offer) -> Self | None:
        """The link for an owner who has all of a reference set's features, and asks no more.

        Sparse features would have to be made dense, so they keep a committee of their own.
        """
        own = offer.values if offer.only_features else None
        if not (own and reference.summary) or issparse(own.values):
            return None
        whole = len(own.columns) == len(reference.summary.features)
        return cls(study, reference.summary, reference.table()) if whole else None

    def draft(self, offer: Offer) -> "CellDraft":
        if not offer.only_features:
            raise InvalidInput(
                "bad_options",
                "In a study with a schema, every owner has the same committee. Give features, and "
                "no labels or options that make a committee.",
            )
        with single_threaded():
            return CellDraft.of(self, offer)

    def read(self, offer: Offer) -> FeatureTable:
        if not (self.reference and offer.values):
            return read_checked(offer.features, self.schema, offer.table)
        checked_columns(self.reference, offer.values, offer.table.keep)
        return read_features(offer.values, like=self.schema.columns)

    def partitions(self, key: bytes) -> Partitions:
        schema, rows = self.schema, self.reference
        if rows is None:
            return Partitions.of(key, schema)
        ordered = rows.values[reference_order(len(rows.values), key)]
        return Partitions.of(key, schema, (ordered - schema.centre) * schema.factors)


@dataclass(frozen=True, repr=False)
class CellDraft:
    link: BySchema
    ids: pa.Array
    offsets: Coordinates
    given: Coordinates
    groups: Labels
    centres: Coordinates
    committee: LabelTable
    """The groups' labels under a public key. The study's own key gives others of the same kind."""
    disclosure: CellDisclosure
    secret: bytes | None

    @classmethod
    def of(cls, link: BySchema, offer: Offer) -> Self:
        schema = link.schema
        table = link.read(offer)
        count, centre = table.values.shape[0], schema.centre
        check_enough(count, offer.min_cell)
        ids = table.ids if offer.ids is None else read_ids(offer.ids, count)
        offsets = np.empty(table.values.shape, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(table.values, stays_sparse=False):
                offsets[block] = dense(table.values[block]) - centre
            points = offsets * schema.factors.astype(np.float32)
        if not (fits := np.abs(points).max(axis=0) < LARGEST).all():
            name = table.names[fits.argmin()]
            cause = f"A value of {name!r} is too far from the schema's centre. Correct it."
            raise InvalidInput("feature_too_large", cause, column=name)
        groups = group(points, offer.min_cell)
        centres = means(points, groups)
        partitions = link.partitions(b"audit")
        labels = partitions.label(centres)
        return cls(
            link,
            by_place(count) if ids is None else ids,
            offsets,
            np.ones(count, np.float32) if table.given is None else table.given.astype(np.float32),
            groups,
            centres,
            LabelTable(labels, positions(MEMBERS)),
            CellDisclosure.of(
                table, points, groups, labels, offer.min_cell, len(partitions.public)
            ),
            offer.secret,
        )

    def pack(self, secret: bytes) -> Parcel:
        """Cells go in the order of their labels, which hides the order of the owner's file."""
        schema, key = self.link.schema, linking_key(secret, self.link.study)
        partitions = self.link.partitions(key)
        with single_threaded():
            labels = partitions.label(np.vstack([self.centres, partitions.public]))
        grouped, public = np.split(labels, [len(self.centres)])
        rows, cells = np.unique(grouped, axis=0, return_inverse=True)
        places = cells.ravel()[self.groups].astype(np.int32)
        own = OwnRows(schema, partitions.seed, partitions.public, self.offsets, self.given)
        digest = partitions.digest(schema)[:16]
        return Parcel(
            ArrayBody(np.bincount(places).astype(COUNT), np.vstack([rows, public]).astype(CODE)),
            Upload(members=MEMBERS, fingerprint=fingerprint(key), committee=digest),
            StudyReceipt(self.ids, places, np.full(len(places), MEMBERS, np.int32), Origin(), own),
        )
