"""A contribution under a common committee: the sizes of groups, and the labels of their means."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from comitia.client.body import ArrayBody
from comitia.labelspace.arrays import Labels, dense
from comitia.labelspace.lloyd import group_means
from comitia.labelspace.process_settings import single_threaded
from comitia.preparation.scaling import feature_blocks
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import CODE, COUNT, Upload
from comitia.protocol.tables import TableOptions
from comitia.studies.agreed.reference_columns import checked_columns
from comitia.studies.agreed.schema import Schema
from comitia.studies.by_schema.checking import known_features, read_checked
from comitia.studies.by_schema.disclosure import CellDisclosure
from comitia.studies.by_schema.groups import group
from comitia.studies.by_schema.partitions import MEMBERS, Coordinates, Partitions
from comitia.studies.contributions.draft import Offer, Parcel, row_numbers
from comitia.studies.contributions.grouping import check_enough
from comitia.studies.contributions.origin import Origin
from comitia.studies.contributions.receipts import OwnRows, StudyReceipt
from comitia.studies.keys.pseudonyms import fingerprint, linking_key, reference_order
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.read import read_new_features
from comitia.tables.label_table import LabelTable, positions
from comitia.tables.labels.read import read_ids

LARGEST = 1e12
"""The largest usable value, in standard deviations from the centre.

Single precision could not hold the sum of the squares of larger values.
"""


@dataclass(frozen=True)
class BySchema:
    """Owners who derive one committee from the schema and their secret.

    If the schema summarises a `reference` set, the committee's centres lie near the reference rows.
    """

    study: str
    schema: Schema
    reference: FeatureTable | None = None

    def draft(self, offer: Offer) -> "CellDraft":
        if not offer.only_features:
            raise InvalidInput(
                "bad_options",
                "In a study with a schema, every owner has the same committee. Give features, and "
                "no labels or options that make a committee.",
            )
        with single_threaded():
            return CellDraft.of(self, offer)

    def audit(self, offer: Offer) -> CellDisclosure:
        return self.draft(offer).disclosure

    def read(self, offer: Offer) -> FeatureTable:
        if offer.table.batch is not None:
            cause = (
                "The owners of this study share one preparation, which removes no batch's shift."
            )
            raise InvalidInput("bad_options", cause, option="batch")
        if self.reference is None:
            assert offer.features is not None
            return read_checked(offer.features, self.schema, offer.table)
        assert offer.feature_table is not None
        checked_columns(self.reference, offer.feature_table, offer.table.keep)
        return read_new_features(offer.feature_table, known_features(self.schema), TableOptions())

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
    observed: Coordinates
    groups: Labels
    centres: Coordinates
    committee: LabelTable
    """The groups' labels under a public key. The study's key gives labels of the same kind."""
    disclosure: CellDisclosure
    secret: bytes | None

    @classmethod
    def of(cls, link: BySchema, offer: Offer) -> Self:
        schema = link.schema
        table = link.read(offer)
        count, centre = len(table), schema.centre
        check_enough(count, offer.min_cell)
        ids = table.ids if offer.ids is None else read_ids(offer.ids, count)
        offsets = np.empty(table.values.shape, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in feature_blocks(table.values, stays_sparse=False):
                offsets[block] = dense(table.values[block]) - centre
            points = offsets * schema.factors.astype(np.float32)
        if not (fits := np.abs(points).max(axis=0) < LARGEST).all():
            name = table.names[fits.argmin()]
            cause = f"A value of {name!r} is too far from the schema's centre. Correct it."
            raise InvalidInput("feature_too_large", cause, column=name)
        groups = group(points, offer.min_cell)
        centres = group_means(points, groups)
        partitions = link.partitions(b"audit")
        labels = partitions.label(centres)
        return cls(
            link,
            row_numbers(count) if ids is None else ids,
            offsets,
            np.asarray(np.ones(count) if table.observed is None else table.observed, np.float32),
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
        own = OwnRows(schema, partitions.seed, partitions.public, self.offsets, self.observed)
        digest = partitions.digest(schema)[:16]
        return Parcel(
            ArrayBody(np.bincount(places).astype(COUNT), np.vstack([rows, public]).astype(CODE)),
            Upload(members=MEMBERS, fingerprint=fingerprint(key), committee=digest),
            StudyReceipt(self.ids, places, np.full(len(places), MEMBERS, np.int32), Origin(), own),
        )
