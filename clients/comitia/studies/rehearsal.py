"""The audit of a contribution, for an owner who is in no study yet."""

from typing import Unpack

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.studies import MIN_CELL
from comitia.protocol.tables import TableOptions
from comitia.studies.audit import Disclosure
from comitia.studies.credentials import ReferenceSet
from comitia.studies.draft import Offer
from comitia.studies.preparation import Holdings, prepare
from comitia.studies.reference import label_reference
from comitia.studies.schemas.audit import CellDisclosure
from comitia.studies.schemas.link import BySchema
from comitia.studies.schemas.schema_file import SchemaSource, read_schema
from comitia.tables.features import read_features
from comitia.tables.sources import Source


def audit(
    *,
    features: Source = None,
    labels: Source = None,
    min_cell: int = MIN_CELL,
    table: TableOptions | None = None,
    reference: Source = None,
    reference_labels: Source = None,
    schema: SchemaSource | None = None,
    **committee: Unpack[CommitteeKeywords],
) -> Disclosure | CellDisclosure:
    """What a contribution to a study would disclose. Nothing is sent. Print the answer.

    `reference` or `schema` is the study's, if it has one.
    """
    table = table or TableOptions()
    offer = Offer(features, labels, None, table, min_cell, None, reference_labels, committee)
    if schema is not None:
        if reference is not None:
            raise InvalidInput("bad_options", "A study has a schema or a reference set, not both.")
        return BySchema("", read_schema(schema)).draft(offer).disclosure
    if reference is None:
        return prepare(Holdings.read(offer), min_cell).disclosure
    rows = read_features(reference, table)
    if offer.only_features and (common := BySchema.around(ReferenceSet.of(rows), "", offer)):
        return common.draft(offer).disclosure
    own = Holdings.read(offer, rows)
    return prepare(own, min_cell, label_reference(rows, own.committee, offer)).disclosure
