"""An owner's labels for a reference set, once their columns are known to mean the same as its."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from comitia.committees.rules import dense
from comitia.labelspace.committee import Floats, Mask
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.studies.draft import Offer
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed
from comitia.tables.labels import Codes, LabelTable, positions
from comitia.tables.read import read_new_labels

COMPARED_ROWS = 1_000
OTHER_SCALE = 20
NEIGHBOURS = 3
SUSPECT, ASTRAY = 1.15, 1.5
SWAPPED_COLUMNS, SWAPPED_ROWS = 32, 200

_OWN_LABELS = Cure("To give the labels of exactly those rows, in order", "reference_labels")
_PUBLIC = (
    "Note: the reference rows leave in an order that only the owners know. The figures above "
    "suppose that someone has worked it out, and count them as known."
)
_UNCHECKED = (
    "Note: without your features, their columns were not checked against the reference set."
)


@dataclass(frozen=True)
class PublicRows:
    codes: Codes
    features: Floats | None
    """In the owner's columns. None: the owner gave none, or has others."""
    notes: list[str]


def label_reference(reference: FeatureTable, committee: LabelTable, offer: Offer) -> PublicRows:
    count, features = reference.values.shape[0], offer.values
    given, table = offer.reference_labels, offer.table
    if given is not None:
        spelling = TableOptions(**table.model_dump(include={"missing", "case", "keep"}))
        labelled = read_new_labels(given, committee.members, committee.vocabulary, spelling)
        if len(labelled) == count:
            known = _in_own_columns(reference, features) if features else None
            return PublicRows(labelled.codes, known, [_PUBLIC] * (known is not None))
    elif label := getattr(committee, "label", None):
        if features is None:
            return PublicRows(np.asarray(label(reference)), None, [_UNCHECKED])
        known = checked_columns(reference, features, table.keep)
        return PublicRows(np.asarray(label(reference)), known, [_PUBLIC])
    raise InvalidInput(
        "reference_unlabelled",
        f"This study links its owners by {count:,} reference rows, which your members must label "
        "too. Contribute from features.",
        _OWN_LABELS,
    )


def _named(*tables: FeatureTable) -> bool:
    return all(table.names != positions(len(table.names)) for table in tables)


def _in_own_columns(reference: FeatureTable, own: FeatureTable) -> Floats | None:
    """By name if both have names, and else by place."""
    values = _dense(reference.values)
    if not _named(reference, own):
        return values if len(own.names) == len(reference.names) else None
    place = {name: at for at, name in enumerate(reference.names)}
    return values[:, [place[name] for name in own.names]] if place.keys() >= {*own.names} else None


def checked_columns(reference: FeatureTable, own: FeatureTable, keep: list[str]) -> Floats:
    """The reference rows in the owner's columns, unless those seem to mean something else."""
    public, named = _in_own_columns(reference, own), _named(reference, own)
    if public is None and named:
        extra = [name for name in own.names if name not in reference.names]
        cause = f"The reference set lacks your columns {listed(extra)}, and has "
        cure = Cure("To leave them out", "exclude", extra)
        raise InvalidInput("columns_differ", f"{cause}{listed(reference.names)}.", cure)
    if public is None:
        raise InvalidInput(
            "columns_differ",
            f"You have {len(own.names):,} columns, and the reference set {len(reference.names):,}. "
            "Without names on both, they must be the same ones in the same order.",
        )
    ours, theirs = _sample(own.values), _sample(public)
    if not named and out_of_order(ours, theirs):
        raise InvalidInput(
            "columns_differ",
            "Your columns and the reference set's are not both named, and taken in order they put "
            "your rows far from every reference row. Check their order and units, or name them.",
            _OWN_LABELS,
        )
    doubtful = [own.names[at] for at in np.flatnonzero(other_units(ours, theirs))]
    if doubtful := [name for name in doubtful if name not in keep]:
        raise units_differ(doubtful, "reference set")
    return public


def units_differ(columns: list[str], standard: str) -> InvalidInput:
    return InvalidInput(
        "units_differ",
        f"Your values of {listed(columns)} are on another scale than the {standard}'s. "
        "Convert them to its units.",
        Cure("If they are right", "keep", columns),
        column=columns[0],
    )


def out_of_order(ours: Floats, theirs: Floats) -> bool:
    """Our rows lie far from theirs, or would lie clearly nearer with two columns swapped.

    The measure is how far our rows are from their nearest, over how far those are from their own
    neighbours. In the right order it is about 1, even for an owner who holds one diffuse group.
    """
    from sklearn.neighbors import NearestNeighbors

    theirs, width = np.unique(theirs, axis=0), theirs.shape[1]
    if len(theirs) <= NEIGHBOURS:
        return False
    scale = np.where(np.ptp(theirs, axis=0) > 0, theirs.std(axis=0), np.inf)
    index = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(theirs / scale)
    usual = index.kneighbors()[0].mean(axis=1)

    def astray(rows: Floats) -> float:
        distances, nearest = index.kneighbors(rows / scale)
        return float(np.median(distances.mean(axis=1) / usual[nearest].mean(axis=1)))

    def swapped(one: int, other: int) -> Floats:
        rows = _sample(ours, SWAPPED_ROWS).copy()
        rows[:, [one, other]] = rows[:, [other, one]]
        return rows

    found = astray(ours)
    pairs = combinations(range(width if found > SUSPECT and width <= SWAPPED_COLUMNS else 0), 2)
    return found > ASTRAY or any(SUSPECT * astray(swapped(*pair)) < found for pair in pairs)


def other_units(ours: Floats, theirs: Floats) -> Mask:
    """For each column: most of our values are well outside their range, or far more bunched."""
    low, high = theirs.min(axis=0), theirs.max(axis=0)
    margin = (high - low) / 2
    outside = ((ours < low - margin) | (ours > high + margin)).mean(axis=0) > 0.5
    own_spread, spread = (
        np.ptp(np.quantile(x, [0.25, 0.75], axis=0), axis=0) for x in (ours, theirs)
    )
    bunched = (own_spread > 0) & (OTHER_SCALE * np.ptp(ours, axis=0) < spread)
    return np.asarray((outside & (high > low)) | bunched)


def _sample(values: Any, most: int = COMPARED_ROWS) -> Floats:
    count = values.shape[0]
    return _dense(values[np.linspace(0, count - 1, min(count, most)).astype(np.intp)])


def _dense(values: Any) -> Floats:
    return np.asarray(dense(values), np.float64)
