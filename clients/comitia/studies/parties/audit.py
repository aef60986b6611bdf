"""The audit of a contribution, for an owner who is in no study yet."""

from typing import Literal, Unpack

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import CommitteeKeywords, TableChoices, committee_keywords
from comitia.protocol.studies import EPSILON, MIN_CELL
from comitia.protocol.tables import table_options
from comitia.studies.agreed.reference_set import ReferenceSet
from comitia.studies.agreed.schema_file import SchemaSource, read_schema
from comitia.studies.contributions.audit import Audit
from comitia.studies.contributions.draft import Offer, checked_epsilon
from comitia.studies.contributions.grouping import check_min_cell
from comitia.studies.parties.links import Agreed, link_of
from comitia.tables.features.read import read_features
from comitia.tables.source import Source


def audit(
    *,
    features: Source | None = None,
    labels: Source | None = None,
    min_cell: int = MIN_CELL,
    table: TableChoices = None,
    committee: CommitteeKeywords | None = None,
    reference: Source | None = None,
    reference_labels: Source | None = None,
    schema: SchemaSource | None = None,
    epsilon: float | Literal["none"] | None = EPSILON,
    **options: Unpack[CommitteeKeywords],
) -> Audit:
    """Show what a contribution to a study would disclose. Nothing is sent.

    Args:
        features, labels, table, committee, reference_labels, options: As for `Owner.prepare`.
        min_cell: The fewest objects that may share a row of labels.
        reference: The study's reference set, if it has one.
        schema: The study's schema, if it has one.
        epsilon: The study's epsilon, or None. It applies to features with a schema or reference
            set.

    Returns:
        A `Disclosure`. Where the owners share one committee, a `PrivateDisclosure`, or without
        epsilon a `CellDisclosure`. Print it.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> disclosure = comitia.audit(features=load_wine().data, committee={"members": 10})
        >>> disclosure.members, disclosure.after.smallest >= 5
        (10, True)
    """
    if schema is not None and reference is not None:
        raise InvalidInput("bad_options", "A study has a schema or a reference set, not both.")
    check_min_cell(min_cell)
    reading = table_options(table)
    keywords = committee_keywords(committee, **options)
    offer = Offer(features, labels, reference_labels, reading, keywords, min_cell)
    agreed = None if schema is None else read_schema(schema)
    public = None if reference is None else ReferenceSet.of(read_features(reference, reading))
    is_private = epsilon not in (None, "none") and offer.only_features
    level = checked_epsilon(epsilon) if is_private else None
    return link_of(offer, Agreed(agreed, public, level)).audit(offer)
