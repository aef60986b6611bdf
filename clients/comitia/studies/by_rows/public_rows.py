"""An owner's labels for the rows of a reference set."""

from dataclasses import dataclass

import numpy as np

from comitia.labelspace.arrays import Floats, Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.studies.agreed.reference_columns import (
    GIVE_REFERENCE_LABELS,
    checked_columns,
    in_own_columns,
)
from comitia.studies.contributions.draft import Offer
from comitia.tables.feature_table import FeatureTable
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.read import read_new_labels

_PUBLIC = (
    "Note: the reference rows leave in an order that only the owners know. The figures above "
    "suppose that someone has worked it out, and count them as known."
)
_UNCHECKED = (
    "Note: without your features, their columns were not checked against the reference set."
)


@dataclass(frozen=True)
class PublicRows:
    codes: Integers
    features: Floats | None
    """The reference rows in the owner's columns, or None if the owner has no such columns."""
    notes: list[str]


def label_reference(reference: FeatureTable, committee: LabelTable, offer: Offer) -> PublicRows:
    """The labels that the owner gave for the reference rows, or else those of their committee."""
    features, table = offer.feature_table, offer.table
    if offer.reference_labels is not None:
        spelling = TableOptions(**table.model_dump(include={"missing", "case", "keep"}))
        labelled = read_new_labels(
            offer.reference_labels, committee.members, committee.vocabulary, spelling
        )
        if len(labelled) == len(reference):
            known = None if features is None else in_own_columns(reference, features)
            return PublicRows(labelled.codes, known, [] if known is None else [_PUBLIC])
    elif label := getattr(committee, "label", None):
        if features is None:
            return PublicRows(np.asarray(label(reference)), None, [_UNCHECKED])
        known = checked_columns(reference, features, table.keep)
        return PublicRows(np.asarray(label(reference)), known, [_PUBLIC])
    raise InvalidInput(
        "reference_unlabelled",
        f"This study links its owners by {len(reference):,} reference rows, which your members "
        "must label too. Contribute from features.",
        GIVE_REFERENCE_LABELS,
    )
