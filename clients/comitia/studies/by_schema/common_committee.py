"""What contributions under a common committee share: reading the objects, and packing cells."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.client.body import ArrayBody
from comitia.labelspace.arrays import Labels, dense
from comitia.labelspace.process_settings import single_threaded
from comitia.preparation.scaling import feature_blocks
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import CODE, COUNT, Upload
from comitia.protocol.tables import TableOptions
from comitia.studies.agreed.reference_columns import checked_columns
from comitia.studies.agreed.schema import Schema
from comitia.studies.by_schema.checking import known_features, read_checked
from comitia.studies.by_schema.partitions import MEMBERS, Coordinates, Partitions
from comitia.studies.contributions.audit import Reading
from comitia.studies.contributions.draft import Offer, Parcel, row_numbers
from comitia.studies.contributions.origin import Origin
from comitia.studies.contributions.receipts import OwnRows, StudyReceipt
from comitia.studies.keys.pseudonyms import fingerprint, linking_key, reference_order
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.read import read_new_features
from comitia.tables.labels.read import read_ids

LARGEST = 1e12
"""The largest usable value, in spreads from the centre.

Single precision could not hold the sum of the squares of larger values.
"""


@dataclass(frozen=True, repr=False)
class OwnPoints:
    """An owner's objects, read as the schema describes them."""

    ids: pa.Array
    offsets: Coordinates
    """Each value minus the schema's centre, in the column's own units."""
    observed: Coordinates
    points: Coordinates
    reading: Reading

    @cached_property
    def digest(self) -> bytes:
        """The same for the same objects, in whatever order the table lists them."""
        rows = np.ascontiguousarray(self.points + 0.0).view(f"V{self.points[:1].nbytes}").ravel()
        return hashlib.sha256(np.sort(rows).data).digest()


@dataclass(frozen=True)
class CommonCommittee:
    """The committee that every owner derives from the schema and their secret.

    If the schema summarises a `reference` set, the committee's centres lie near the reference rows.
    """

    study: str
    schema: Schema
    reference: FeatureTable | None = None
    is_private: bool = False
    """Whether each row must be read by the schema alone, whatever the other rows hold."""

    def read(self, offer: Offer) -> OwnPoints:
        if not offer.only_features:
            cause = (
                "In this study every owner has the same committee. Give features, and no labels or "
                "options that make a committee."
            )
            if self.reference is not None:
                cause += " Owners' own committees take a study whose epsilon is none."
            raise InvalidInput("bad_options", cause)
        table = self._table(offer)
        count, centre = len(table), self.schema.centre
        offsets = np.empty(table.values.shape, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in feature_blocks(table.values, stays_sparse=False):
                offsets[block] = dense(table.values[block]) - centre
            # A table that was read by itself has its own medians in its gaps. One object could move
            # those, and with them many other objects.
            if table.gaps is not None and self.schema.format > 1:
                offsets[table.gaps] = 0
            points = self.schema.points(self.schema.table(offsets))
        if not (
            fits := np.isfinite(offsets).all(axis=0) & (np.abs(points).max(axis=0) < LARGEST)
        ).all():
            name = table.names[fits.argmin()]
            cause = f"A value of {name!r} is too far from the schema's centre. Correct it."
            raise InvalidInput("feature_too_large", cause, column=name)
        ids = table.ids if offer.ids is None else read_ids(offer.ids, count)
        return OwnPoints(
            row_numbers(count) if ids is None else ids,
            offsets,
            np.asarray(np.ones(count) if table.observed is None else table.observed, np.float32),
            points,
            Reading.of(table, None),
        )

    def _table(self, offer: Offer) -> FeatureTable:
        if offer.table.batch is not None:
            cause = (
                "The owners of this study share one preparation, which removes no batch's shift."
            )
            raise InvalidInput("bad_options", cause, option="batch")
        assert offer.features is not None
        # A bare matrix has no names, so the order of its columns is checked against the rows.
        is_bare = isinstance(offer.features, np.ndarray)
        if self.reference is None or (self.is_private and not is_bare):
            return read_checked(offer.features, self.schema, offer.table)
        assert offer.feature_table is not None
        checked_columns(self.reference, offer.feature_table, offer.table.keep)
        return read_new_features(offer.feature_table, known_features(self.schema), TableOptions())

    def partitions(self, key: bytes) -> Partitions:
        if self.reference is None:
            return Partitions.of(key, self.schema)
        order = reference_order(len(self.reference), key)
        return Partitions.of(key, self.schema, self.schema.points(self.reference)[order])

    def pack(
        self, secret: bytes, own: OwnPoints, places: Coordinates, counts: NDArray[np.int64]
    ) -> tuple[Parcel, Labels]:
        """The parcel for groups with these places and counts, and each group's row in it.

        Groups with the same labels become one cell. Cells go in the order of their labels, which
        hides the order of the owner's file.
        """
        key = linking_key(secret, self.study)
        partitions = self.partitions(key)
        with single_threaded():
            labels = partitions.label(np.vstack([places, partitions.public]))
        rows, cells = np.unique(labels[: len(places)], axis=0, return_inverse=True)
        cells = cells.ravel()
        codes = np.vstack([rows, labels[len(places) :]]).astype(CODE)
        kept = OwnRows(self.schema, partitions.seed, partitions.public, own.offsets, own.observed)
        nowhere = np.full(len(own.ids), -1, np.int32)
        parcel = Parcel(
            self.study,
            ArrayBody(np.bincount(cells, counts).astype(COUNT), codes),
            Upload(
                members=MEMBERS,
                fingerprint=fingerprint(key),
                committee=partitions.digest(self.schema)[:16],
            ),
            StudyReceipt(own.ids, nowhere, np.full_like(nowhere, MEMBERS), Origin(), kept),
        )
        return parcel, cells.astype(np.int32)
