"""Choosing how an owner is linked to the others, from what the study's owners agreed on."""

from scipy.sparse import issparse

from comitia.studies.agreed.reference_set import ReferenceSet
from comitia.studies.agreed.schema import Schema
from comitia.studies.by_rows.link import ByIds, ByReference
from comitia.studies.by_schema.link import BySchema
from comitia.studies.contributions.draft import Link, Offer


def link_of(
    offer: Offer,
    schema: Schema | None,
    reference: ReferenceSet | None,
    *,
    study: str = "",
    owner: str = "",
    fold_case: bool = True,
) -> Link:
    """The link for this offer. An audit outside any study leaves out the keywords."""
    if schema is not None:
        return BySchema(study, schema)
    if reference is None:
        return ByIds(study, fold_case)
    if reference.summary is not None and _suits_common_committee(offer, reference.summary):
        return BySchema(study, reference.summary, reference.table())
    return ByReference(study, owner, reference.table())


def _suits_common_committee(offer: Offer, summary: Schema) -> bool:
    """Whether the owner has all of the reference set's features, and asks for no committee.

    Sparse features would have to be made dense, so they keep a committee of their own.
    """
    own = offer.feature_table if offer.only_features else None
    if own is None or issparse(own.values):
        return False
    return len(own.columns) == len(summary.features)
