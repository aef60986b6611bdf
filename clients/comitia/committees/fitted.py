"""A committee that can label new rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.committees.member import FittedMember
from comitia.committees.progress import in_parallel
from comitia.committees.rules import Nearest
from comitia.labelspace.arrays import Integers, Rows, code_type
from comitia.preparation.scaling import Scaling, feature_blocks
from comitia.protocol.keywords import TableChoices
from comitia.protocol.tables import table_options
from comitia.tables.feature_table import FeatureColumn, FeatureTable, KnownFeatures
from comitia.tables.features.read import read_new_features
from comitia.tables.label_table import LabelTable
from comitia.tables.source import Source


@dataclass(frozen=True)
class Labeller:
    """Everything that is needed to label new rows as the members of a committee would."""

    columns: list[FeatureColumn]
    id_column: str | None
    scaling: Scaling
    members: list[FittedMember]

    def read(self, X: Source, table: TableChoices) -> FeatureTable:
        """New rows with the same features, which are matched by name if they have names."""
        return read_new_features(
            X, KnownFeatures(self.columns, self.id_column), table_options(table)
        )

    def blocks(self, rows: Rows) -> list[slice]:
        return feature_blocks(rows, stays_sparse=self.scaling.sparse)

    def label_scaled(self, scaled: Rows) -> Integers:
        """Rows x members: the labels of one block of scaled rows.

        Members that share their points also share one search for the nearest point.
        """
        reduced, searched = self.scaling.reduce(scaled), {}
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

    def label(self, rows: Rows, *, progress: bool = False) -> Integers:
        def label_block(block: slice) -> Integers:
            return self.label_scaled(self.scaling.rescale(rows[block]))

        return np.concatenate(
            in_parallel(label_block, self.blocks(rows), "Labelling", progress=progress)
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
        codes = self.labeller.label(new.values)
        return LabelTable(
            codes, self.members, new.ids, None, new.notices, new.id_column, index=new.index
        )

    def select(self, members: list[int]) -> Self:
        labeller = replace(self.labeller, members=[self.labeller.members[m] for m in members])
        return replace(super().select(members), labeller=labeller)
