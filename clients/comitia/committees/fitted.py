"""A committee that can label new rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.committees.member import FittedMember
from comitia.committees.progress import in_parallel
from comitia.committees.rules import Nearest
from comitia.labelspace.arrays import Integers, Positions, Rows, code_type
from comitia.preparation.notices import batch_notices, reading_notices, wild_notices
from comitia.preparation.prepared import Preparation, Wild
from comitia.protocol.keywords import TableChoices
from comitia.protocol.messages import Notice
from comitia.protocol.tables import table_options
from comitia.tables.feature_table import FeatureColumn, FeatureTable, KnownFeatures
from comitia.tables.features.read import read_new_features
from comitia.tables.label_table import LabelTable
from comitia.tables.source import Source

MOST_ABSENT = 0.2
"""New rows may lack this share of the columns, whose values are then imputed."""


@dataclass(frozen=True)
class Labeller:
    """Everything that is needed to label new rows as the members of a committee would."""

    columns: list[FeatureColumn]
    id_column: str | None
    preparation: Preparation
    members: list[FittedMember]
    batch_column: str | None = None

    def read(self, X: Source, table: TableChoices) -> FeatureTable:
        """New rows with the same features, which are matched by name if they have names."""
        known = KnownFeatures(
            self.columns, self.id_column, batch_column=self.batch_column, most_absent=MOST_ABSENT
        )
        return read_new_features(X, known, table_options(table))

    def notices(self, new: FeatureTable, wild: Wild) -> list[Notice]:
        """The warnings about new rows that have been read and prepared."""
        return [
            *reading_notices(new, self.preparation),
            *wild_notices(new, wild, are_new=True),
            *batch_notices(new, self.preparation),
        ]

    def label_scaled(self, scaled: Rows) -> Integers:
        """Rows x members: the labels of one block of scaled rows.

        Members that share their points also share one search for the nearest point.
        """
        reduced, searched = self.preparation.scaling.reduce(scaled), {}
        columns = []
        for member in self.members:
            if isinstance(rule := member.rule, Nearest):
                if id(rule.points) not in searched:
                    searched[id(rule.points)] = rule.points.nearest(member.view.of(reduced))
                columns.append(rule.of(searched[id(rule.points)]))
            else:
                columns.append(rule.predict(member.view.of(reduced)))
        codes = np.stack(columns).clip(min=-1)
        return codes.T.astype(code_type(int(codes.max()) + 1), order="C")

    def label(
        self, table: FeatureTable, rows: Positions | None = None, *, progress: bool = False
    ) -> tuple[Integers, Wild]:
        """The labels of these rows, or of all, and the wild values among them.

        A wild row is labelled as if all of its values were gaps.
        """

        def label_block(block: slice) -> tuple[Integers, Wild]:
            scaled, wild = self.preparation.rescale(table, block if rows is None else rows[block])
            return self.label_scaled(scaled), wild

        blocks = self.preparation.blocks(table)
        if rows is not None:
            blocks = [block for block in blocks if block.start < len(rows)]
        parts = in_parallel(label_block, blocks, "Labelling", progress=progress)
        return np.concatenate([codes for codes, _ in parts]), Wild.joined(
            [wild for _, wild in parts]
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedCommittee(LabelTable):
    """The labels of many clusterings, with the fitted members. `make_committee` returns one.

    The members hold centres or rows of the data. They are never sent anywhere.

    Attributes:
        codes: Objects x members, with -1 for no label.
        members: The members' names.
        features: The names of the columns that were read.
        decisions: How the features were prepared, in words.
    """

    labeller: Labeller
    decisions: list[str]
    """How the features were prepared, in words."""
    wild: Wild
    """Where the fitted table has wild values. No member labels a wild row."""

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.labeller.columns]

    def label(self, X: Source, table: TableChoices = None) -> LabelTable:
        """Label new rows with the same members.

        Args:
            X: Rows with the same features, which are matched by name if they have names.
            table: How to read `X`.

        Returns:
            A `LabelTable` of the new rows, which `Job.assign` takes.

        Examples:
            >>> from sklearn.datasets import load_wine
            >>> X = load_wine().data
            >>> comitia.make_committee(X, members=10).label(X[:5]).shape
            (5, 10)
        """
        new = self.labeller.read(X, table)
        codes, wild = self.labeller.label(new)
        codes[wild.rows] = -1
        notices = self.labeller.notices(new, wild)
        return LabelTable(
            codes, self.members, new.ids, None, notices, new.id_column, index=new.index
        )

    def select(self, members: list[int]) -> Self:
        labeller = replace(self.labeller, members=[self.labeller.members[m] for m in members])
        return replace(super().select(members), labeller=labeller)
