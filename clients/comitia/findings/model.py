"""A saved committee and consensus, which places new objects on the owner's machine."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from comitia.client.result import Labelled
from comitia.committees.fitted import FittedCommittee, Labeller
from comitia.committees.progress import in_parallel
from comitia.committees.rules import Nearest
from comitia.findings.model_file import ModelParts, read_model, refusing_damaged_model, write_model
from comitia.findings.novelty import Novelty
from comitia.labelspace.arrays import Floats, Integers, Labels, Mask
from comitia.labelspace.cells import find_cells, row_hashes
from comitia.labelspace.committee import Committee, code_labels
from comitia.labelspace.extension import regression_table, to_shares
from comitia.labelspace.placing import LabelModel, Placing
from comitia.labelspace.process_settings import single_threaded
from comitia.labelspace.shares import doubt_imputed_rows
from comitia.preparation.prepared import Wild
from comitia.protocol.keywords import TableChoices
from comitia.protocol.messages import Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.source import Source

FITTED_ROWS, EACH_CLUSTER = 10_000, 50
"""A model is fitted on this many random rows, and on at least this many of each cluster."""
HOLDS_ROWS = (
    "The model holds rows of the data, since its generator labels new rows by them. Guard it as "
    "you would the data, or use the default committee, which holds none."
)
NOVELTY_VALUES = 10**7


@dataclass(frozen=True, eq=False, repr=False)
class Assigned(Labelled):
    """New rows, placed in a model's clusters by `Model.assign`."""

    novel: Mask
    """Whether each row is unlike any that the model has seen. Its label then means little."""
    warnings: list[Notice]

    def to_arrow(self) -> pa.Table:
        """An Arrow table of `id`, `label`, `confidence`, `novel` and any memberships."""
        table = super().to_arrow().drop_columns(["n_labels", "runner_up"])
        return table.add_column(3, "novel", pa.array(self.novel))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Places new rows in the clusters that were found, with no service.

    `Findings.model`, `StudyResult.model` and `load_model` give one. It holds the preparation, the
    committee's members, and a table that turns the members' labels into clusters.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> X = load_wine().data
        >>> model = comitia.cluster(X, k=3).model
        >>> model.k, len(model.features)
        (3, 13)
    """

    labeller: Labeller
    placer: LabelModel
    novelty: Novelty

    @classmethod
    def fit(cls, table: FeatureTable, committee: FittedCommittee, found: Labelled) -> Self:
        """A model that gives the rows of `table` their labels and confidence in `found`.

        In a study, other owners may separate rows that these members put in one cell. Such a cell
        gets its commonest label, and its confidence is lowered by the share of rows that have
        another.
        """
        rows, labeller = fitted_rows(found.labels), committee.labeller
        # The rows are labelled again, because a member may have labelled only its own sample.
        coded, values = code_labels(labeller.label(table, rows)[0])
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
            seen = rows[: max(NOVELTY_VALUES // labeller.preparation.width(table), 500)]
            novelty = Novelty.fit(labeller.preparation.rescale(table, seen)[0])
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
        """Whether rows of the data can be read from the model, as with some named generators."""
        rules = [member.rule for member in self.labeller.members]
        return any(isinstance(rule, Nearest) and rule.points.are_rows for rule in rules)

    def assign(
        self,
        X: Source,
        *,
        table: TableChoices = None,
        memberships: bool = False,
        progress: bool = True,
    ) -> Assigned:
        """Place new rows in the model's clusters.

        Args:
            X: Rows with the model's features. Columns with names are matched by name, and any
                others are passed over.
            table: How to read `X`. See `TableOptions`.
            memberships: Also give each row's share in every cluster.
            progress: Show a progress bar when standard error is a terminal.

        Returns:
            `Assigned`, with each row's label and confidence, and whether the row is `novel`.

        Examples:
            >>> from sklearn.datasets import load_wine
            >>> X = load_wine().data
            >>> comitia.cluster(X, k=3).model.assign([X[0], 30 * X[0]]).novel.tolist()
            [False, True]
        """
        new, labeller = self.labeller.read(X, table), self.labeller

        def place(block: slice) -> tuple[Integers, Mask, Wild]:
            scaled, wild = labeller.preparation.rescale(new, block)
            return labeller.label_scaled(scaled), self.novelty.flags(scaled), wild

        parts = in_parallel(place, labeller.preparation.blocks(new), "Placing", progress=progress)
        codes, flags, wilds = zip(*parts, strict=True)
        novel, wild = np.concatenate(flags), Wild.joined(wilds)
        novel[wild.rows] = novel[wild.cells[:, 0]] = True
        objects = self.placer.assign(np.concatenate(codes), memberships=memberships)
        return Assigned(
            doubt_imputed_rows(objects, wild.observed_shares(new), self.k),
            new.ids,
            novel if new.unseen is None else novel | new.unseen,
            labeller.notices(new, wild),
            index=new.index,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `load_model` reads. Nothing in the file is pickled.

        Args:
            path: The file, which only its owner may read. A warning says if it holds rows of data.
        """
        write_model(ModelParts(self.labeller, self.placer, self.novelty), path)
        if self.holds_rows:
            warnings.warn(HOLDS_ROWS, stacklevel=2)

    def __repr__(self) -> str:
        rows = ", with rows of the data" if self.holds_rows else ""
        return f"<Model: {len(self.features):,} features, k={self.k}{rows}>"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a saved model. It needs no service.

    Args:
        path: A file that `Model.save` or the option `--model` wrote.

    Returns:
        The `Model`.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> comitia.cluster(load_wine().data, k=3).model.save("wine.model")
        >>> comitia.load_model("wine.model").k
        3
    """
    model = Model(*read_model(path))
    # Placing one row shows that the parts of the model fit each other.
    with refusing_damaged_model(path):
        names = [name for column in model.labeller.columns for name in column.names]
        model.assign(FeatureTable(np.zeros((1, len(names))), names), progress=False)
    return model


def fitted_rows(labels: Labels) -> NDArray[np.intp]:
    """The rows that a model is fitted on, in random order, with some from every cluster."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    by_cluster = np.argsort(labels[rows], kind="stable")
    ordered = labels[rows[by_cluster]]
    chosen = np.arange(len(rows)) < FITTED_ROWS
    chosen[by_cluster[np.arange(len(rows)) - ordered.searchsorted(ordered) < EACH_CLUSTER]] = True
    return rows[chosen]


def _shares(cells: Committee, labels: Labels, k: int, confidence: Floats) -> Floats:
    """Cells x k memberships. A cell's own cluster gets its confidence.

    The rest is shared among the other clusters, in proportion to how much the cell's labels favour
    each.
    """
    own = np.eye(k, dtype=np.float32)[labels]
    table = regression_table(cells, own)
    others = (to_shares(cells.look_up(table), table) + 1e-12) * (1 - own)
    others /= np.maximum(others.sum(axis=1, keepdims=True), 1e-30)
    return np.asarray(own * confidence[:, None] + others * (1 - confidence[:, None]), np.float32)
