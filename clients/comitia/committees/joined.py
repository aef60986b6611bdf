"""The committees of several tables on the same objects, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comitia.committees.fitted import FittedCommittee
from comitia.labelspace.arrays import Floats, Integers, Mask, Positions, dense, places_among
from comitia.labelspace.source_weights import LabelledRows, member_weights, source_weights
from comitia.tables.arrangement.overlap import in_table
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.several import ONLY, FeatureTables, qualified
from comitia.tables.grid import quoted
from comitia.tables.label_table import LabelTable


@dataclass(frozen=True, eq=False)
class FittedTable:
    """One table of features with its own committee."""

    name: str
    """Blank for a table that is the only one."""
    features: FeatureTable
    committee: FittedCommittee
    rows: Positions
    """The positions of the table's rows among all the objects."""
    weight: float = 1
    """The table's share of the vote."""

    @classmethod
    def only(cls, features: FeatureTable, committee: FittedCommittee) -> "FittedTable":
        return cls(ONLY, features, committee, np.arange(len(features)))

    @property
    def selected(self) -> Positions:
        """The features that the preparation uses."""
        selected = self.committee.labeller.preparation.features
        return np.arange(self.features.shape[1]) if selected is None else selected

    def prepared_values(self, rows: Positions, features: Positions) -> Floats:
        """Some rows of some selected features, as prepared but not projected. A gap is NaN."""
        data, prepared = self.features, self.committee.labeller.preparation.rescale
        values = dense(prepared(data, rows)[0][:, places_among(self.selected, features)])
        # Categories stay indicators, although the preparation turns ordered words into one number.
        values = np.where(data.is_number[features], values, dense(data.values[rows][:, features]))
        if data.gaps is not None:
            values[data.gaps[np.ix_(rows, features)]] = np.nan
        return values

    def locate(self, objects: Positions) -> tuple[Mask, Positions]:
        """Which of these objects the table has, and its rows for those."""
        places = places_among(self.rows, objects)
        return places >= 0, places[places >= 0]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JoinedCommittee(LabelTable):
    """The clusterings of several tables. A member has no label for an object that its table lacks.

    Attributes:
        codes, members: As for any committee. Each member is named `table:member`.
        weights: Each member's weight in the consensus.
        decisions: How the features of each table were prepared, in words.
        tables: Each table's own `FittedCommittee`, by name.
    """

    weights: list[float]
    decisions: list[str]
    tables: dict[str, FittedCommittee]


def fitted_tables(
    data: FeatureTables,
    committees: list[FittedCommittee],
    has_groups: list[bool],
    weights: Sequence[float] | None,
) -> list[FittedTable]:
    """Each table with its committee and its weight. Without `weights`, the labels decide them.

    `has_groups` is each table's outcome in the structure test. It counts only if some table passed.
    """
    shares: Floats = np.ones(1)
    if len(committees) > 1 and weights:
        shares = np.divide(weights, sum(weights))
    elif len(committees) > 1:
        sources = zip(committees, data.rows.values(), has_groups, strict=True)
        shares = source_weights(
            [
                LabelledRows(each.codes, rows, own or not any(has_groups))
                for each, rows, own in sources
            ]
        )
    return [
        FittedTable(name, features, committee, data.rows[name], share)
        for (name, features), committee, share in zip(
            data.tables.items(), committees, shares.tolist(), strict=True
        )
    ]


def join_committees(data: FeatureTables, tables: list[FittedTable]) -> JoinedCommittee:
    notices = [notice for each in tables for notice in in_table(each.name, each.committee.notices)]
    return JoinedCommittee(
        side_by_side([(each.committee.codes, each.rows) for each in tables], len(data)),
        [qualified(each.name, member) for each in tables for member in each.committee.members],
        data.ids,
        notices=data.notices + notices,
        index=data.index,
        weights=weights_of_members(tables),
        decisions=[
            f"In {quoted(each.name)}: {decision}"
            for each in tables
            for decision in each.committee.decisions
        ],
        tables={each.name: each.committee for each in tables},
    )


def weights_of_members(tables: list[FittedTable]) -> list[float]:
    counts = [len(each.committee.members) for each in tables]
    return member_weights([each.weight for each in tables], counts)


def side_by_side(parts: Sequence[tuple[Integers, Positions | Mask]], objects: int) -> Integers:
    """Objects x all members, from each table's codes and the objects that those belong to."""
    ends = np.cumsum([codes.shape[1] for codes, _ in parts])
    joined = np.full((objects, ends[-1]), -1, np.result_type(*(codes for codes, _ in parts)))
    for (codes, rows), end in zip(parts, ends, strict=True):
        joined[rows, end - codes.shape[1] : end] = codes
    return joined
