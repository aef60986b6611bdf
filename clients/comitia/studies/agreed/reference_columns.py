"""Checking that an owner's columns mean the same as those of a reference set."""

from itertools import combinations
from typing import Any

import numpy as np

from comitia.labelspace.arrays import Floats, dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.studies.agreed.units import Expected, check_units
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed
from comitia.tables.label_table import positions

COMPARED_ROWS = 1_000
NEIGHBOURS = 3
SUSPECT, ASTRAY = 1.15, 1.5
SWAPPED_COLUMNS, SWAPPED_ROWS = 32, 200

GIVE_REFERENCE_LABELS = Cure(
    "To give the labels of exactly those rows, in order", "reference_labels"
)


def _named(*tables: FeatureTable) -> bool:
    return all(table.names != positions(len(table.names)) for table in tables)


def in_own_columns(reference: FeatureTable, own: FeatureTable) -> Floats | None:
    """The reference rows in the owner's columns, or None if the reference set lacks some of those.

    Columns are matched by name if both tables have names, and otherwise by position.
    """
    values = _dense(reference.values)
    if not _named(reference, own):
        return values if len(own.names) == len(reference.names) else None
    place = {name: at for at, name in enumerate(reference.names)}
    return values[:, [place[name] for name in own.names]] if place.keys() >= {*own.names} else None


def checked_columns(reference: FeatureTable, own: FeatureTable, keep: list[str]) -> Floats:
    """The reference rows in the owner's columns, unless those seem to mean something else."""
    public, named = in_own_columns(reference, own), _named(reference, own)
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
            GIVE_REFERENCE_LABELS,
        )
    check_units(own.values, _expected(theirs, own.names), keep, "reference set")
    return public


def out_of_order(ours: Floats, theirs: Floats) -> bool:
    """Whether our columns seem to be in another order than theirs.

    The statistic is the median distance from our rows to their nearest rows, relative to the
    distance from those rows to their own neighbours. In the right order it is about 1, even for an
    owner who holds one diffuse group. The order is refused if the statistic is above `ASTRAY`, or
    if swapping two columns lowers it by a factor of `SUSPECT`.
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


def _expected(public: Floats, names: list[str]) -> list[Expected]:
    """The columns that have units. A column of two values, such as an indicator, has none."""
    return [
        Expected(position, name, float(values.mean()), float(values.std()))
        for position, (name, values) in enumerate(zip(names, public.T, strict=True))
        if len(np.unique(values)) > 2
    ]


def _sample(values: Any, most: int = COMPARED_ROWS) -> Floats:
    count = values.shape[0]
    return _dense(values[np.linspace(0, count - 1, min(count, most)).astype(np.intp)])


def _dense(values: Any) -> Floats:
    return np.asarray(dense(values), np.float64)
