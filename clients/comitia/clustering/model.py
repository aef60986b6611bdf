"""A saved committee and consensus, which places new objects on the owner's machine."""

import os
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from comitia.client.result import Labelled
from comitia.clustering.novelty import Novelty
from comitia.committees.fitted import FittedCommittee, Labeller
from comitia.committees.progress import spread
from comitia.committees.rules import Nearest
from comitia.labelspace.blocks import single_threaded
from comitia.labelspace.cells import find_cells, row_hashes
from comitia.labelspace.committee import Committee, Floats, Labels, code_labels
from comitia.labelspace.extension import regression_table, to_shares
from comitia.labelspace.placing import LabelModel, Placing
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_table import FeatureTable
from comitia.tables.labels import Codes
from comitia.tables.sources import Source

FITTED_ROWS, EACH_CLUSTER = 10_000, 50
NOVELTY_VALUES = 10**7


@dataclass(frozen=True, eq=False, repr=False)
class Assigned(Labelled):
    novel: NDArray[np.bool_]
    """The row is unlike any that the model has seen, so its label and confidence mean little."""
    warnings: list[Notice]

    def to_arrow(self) -> pa.Table:
        table = super().to_arrow().select(["id", "label", "confidence"])
        return table.append_column("novel", pa.array(self.novel))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    labeller: Labeller
    placer: LabelModel
    novelty: Novelty

    @classmethod
    def fit(cls, table: FeatureTable, committee: FittedCommittee, found: Labelled) -> Self:
        """It gives the rows of `table` the labels and confidence that they have in `found`.

        In a study, other owners may part rows that these members cannot. Such a cell gets its
        commonest label, and the confidence of only the rows that have it.
        """
        rows, labeller = fitted_rows(found.labels), committee.labeller
        # Labelled again, since a member may have been made to label only its own sample.
        coded, values = code_labels(labeller.label(table.values[rows]))
        cells = find_cells(coded)
        numbers, of_row = np.unique(found.labels[rows], return_inverse=True)
        labels = csr_array((np.ones(len(rows)), (cells.of_row, of_row))).argmax(axis=1).ravel()
        coded, k = coded.take(cells.rows, cells.sizes.astype(np.float64)), len(numbers)
        confidence = None
        if found.confidence is not None:
            agreeing = found.confidence[rows] * (of_row == labels[cells.of_row])
            confidence = np.bincount(cells.of_row, agreeing) / cells.sizes
        with single_threaded():
            shares = (
                None
                if confidence is None
                else _shares(coded, labels.astype(np.int32), k, confidence)
            )
            placing = replace(
                Placing.fit(coded, labels.astype(np.int32), k, shares), numbers=numbers
            )
            seen = rows[: max(NOVELTY_VALUES // len(table.names), 500)]
            novelty = Novelty.fit(labeller.scaling.rescale(table.values[seen]))
        voting = np.ones(coded.n_members, np.bool_)
        return cls(labeller, LabelModel(values, voting, row_hashes(coded), placing), novelty)

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.labeller.columns]

    @property
    def k(self) -> int:
        return self.placer.placing.k

    @property
    def holds_rows(self) -> bool:
        """Whether rows of the data can be read from it. Only a named generator makes it so."""
        rules = [member.rule for member in self.labeller.members]
        return any(isinstance(rule, Nearest) and rule.points.are_rows for rule in rules)

    def assign(
        self,
        X: Source,
        *,
        table: TableOptions | None = None,
        memberships: bool = False,
        progress: bool = True,
    ) -> Assigned:
        """Place rows that have the model's features, matched by name if they are named."""
        new, labeller = self.labeller.read(X, table), self.labeller

        def place(block: slice) -> tuple[Codes, NDArray[np.bool_]]:
            scaled = labeller.scaling.rescale(new.values[block])
            return labeller.label_scaled(scaled), self.novelty.flags(scaled)

        parts = spread(place, labeller.blocks(new.values), "Placing", progress=progress)
        codes, novel = (np.concatenate(part) for part in zip(*parts, strict=True))
        objects = new.doubted(self.placer.assign(codes, memberships=memberships), self.k)
        return Assigned(
            objects,
            new.ids,
            novel if new.unseen is None else novel | new.unseen,
            new.notices,
            index=new.index,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """One file that `comitia.load_model` reads. It warns if that holds rows of the data."""
        from comitia.clustering.model_file import save_model

        save_model(self, path)

    def __repr__(self) -> str:
        rows = ", with rows of the data" * self.holds_rows
        return f"<Model: {len(self.features):,} features, k={self.k}{rows}>"


def fitted_rows(labels: Labels) -> NDArray[np.intp]:
    """In random order, and with some of every cluster, however small."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    by_cluster = np.argsort(labels[rows], kind="stable")
    ordered = labels[rows[by_cluster]]
    chosen = np.arange(len(rows)) < FITTED_ROWS
    chosen[by_cluster[np.arange(len(rows)) - ordered.searchsorted(ordered) < EACH_CLUSTER]] = True
    return rows[chosen]


def _shares(cells: Committee, labels: Labels, k: int, confidence: Floats) -> Floats:
    """Cells x k: the confidence for a cell's cluster, and the rest as its labels favour others."""
    own = np.eye(k, dtype=np.float32)[labels]
    table = regression_table(cells, own)
    others = (to_shares(cells.look_up(table), table) + 1e-12) * (1 - own)
    others /= np.maximum(others.sum(axis=1, keepdims=True), 1e-30)
    return np.asarray(own * confidence[:, None] + others * (1 - confidence[:, None]), np.float32)
