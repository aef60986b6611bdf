"""Choosing how an owner is linked to the others, from what the study's owners agreed on."""

from dataclasses import dataclass
from pathlib import Path

from scipy.sparse import issparse

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.studies import FixedTerms
from comitia.studies.agreed.reference_set import ReferenceSet
from comitia.studies.agreed.schema import Schema
from comitia.studies.by_rows.link import ByIds, ByReference
from comitia.studies.by_schema.common_committee import CommonCommittee
from comitia.studies.by_schema.group_link import ByGroups
from comitia.studies.contributions.draft import Link, Offer


@dataclass(frozen=True)
class Agreed:
    """What decides an owner's link. An audit outside any study gives only the first three."""

    schema: Schema | None
    reference: ReferenceSet | None
    epsilon: float | None
    study: str = ""
    owner: str = ""
    terms: FixedTerms | None = None
    receipts: Path | None = None


def link_of(offer: Offer, agreed: Agreed) -> Link:
    schema, reference = agreed.schema, agreed.reference
    if schema is None and reference is None:
        return ByIds(agreed.study, agreed.terms.fold_case if agreed.terms else True)
    public = reference.table() if reference else None
    if reference is not None and public is not None:
        schema = reference.summary
        if agreed.epsilon is None and _has_own_committee(offer, schema, agreed.terms):
            return ByReference(agreed.study, agreed.owner, public)
    if schema is None:
        cause = "The reference set has too few rows, or too little variation, to give a schema."
        raise InvalidInput("bad_schema", cause, option="reference")
    common = CommonCommittee(agreed.study, schema, public, is_private=agreed.epsilon is not None)
    if agreed.epsilon is None:
        return ByGroups(common)
    from comitia.studies.by_schema.private_link import ByPrivateCells  # It loads OpenDP.

    return ByPrivateCells(common, agreed.epsilon, agreed.receipts)


def _has_own_committee(offer: Offer, summary: Schema | None, terms: FixedTerms | None) -> bool:
    """Whether an owner who is linked by reference rows sends a row for each object.

    That discloses more than groups do, so the owner must ask for it, with labels or an option of
    the committee. Terms of version 2 also chose it for any features that did not suit the common
    committee.
    """
    if not offer.only_features:
        return True
    own = offer.feature_table
    assert own is not None
    is_complete = summary is not None and len(own.columns) == len(summary.features)
    if terms is not None and terms.version == 2:
        return not is_complete or issparse(own.values)
    if not is_complete:
        raise InvalidInput(
            "columns_differ",
            "The common committee takes exactly the columns of the reference set.",
            Cure("To send a row for each object, from a committee of your own", "members", 50),
        )
    return False
