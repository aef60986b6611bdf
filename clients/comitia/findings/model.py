"""A saved committee and consensus, which places new objects on the owner's machine."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from comitia.client.result import Labelled
from comitia.committees.joined import FittedTable, side_by_side, weights_of_members
from comitia.committees.rules import Nearest
from comitia.findings.doubts import Observed, trust
from comitia.findings.model_file import ModelParts, read_model, refusing_damaged_model, write_model
from comitia.findings.new_tables import read_new_tables
from comitia.findings.replication import replication
from comitia.findings.sampling import fitted_rows
from comitia.findings.table_model import TableModel
from comitia.findings.table_votes import TableVotes
from comitia.labelspace.arrays import Floats, Integers, Labels, Mask, Positions
from comitia.labelspace.cells import find_cells, row_hashes
from comitia.labelspace.committee import Committee, code_labels
from comitia.labelspace.extension import regression_table, to_shares
from comitia.labelspace.placing import LabelModel, Placing
from comitia.labelspace.process_settings import single_threaded
from comitia.labelspace.shares import doubted
from comitia.protocol.descriptions import Replication
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableChoices
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import table_options
from comitia.tables.arrangement.overlap import in_table, naming
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.several import qualified
from comitia.tables.grid import quoted
from comitia.tables.source import Source

FEWEST_REFUSED = 10
"""Among fewer rows, a majority of novel ones may be a few odd objects, and not another scale."""
RESCALED = (
    "Each feature was put on the scale that it had in the fitted cohort. If these rows are "
    "another mixture of groups, such as one subtype alone, that puts some in the wrong cluster."
)
HOLDS_ROWS = (
    "The model holds rows of the data, since its generator labels new rows by them. Guard it as "
    "you would the data, or use the default committee, which holds none."
)


@dataclass(frozen=True, eq=False, repr=False)
class Assigned(Labelled):
    """New rows, placed in a model's clusters by `Model.assign`.

    Attributes:
        labels, confidence, ids: As for any result.
        novel: Whether each row is unlike any that the model has seen. Its confidence is then 1 / k.
        warnings: What you should know before you trust the labels.
        replication: For each cluster, whether it is found again among these rows.
    """

    novel: Mask
    warnings: list[Notice]
    _replicate: Callable[[], list[Replication]] = field(default=list, kw_only=True)

    @cached_property
    def replication(self) -> list[Replication]:
        """It is empty for fewer than 20 rows, and for a model of one cluster."""
        return self._replicate()

    def to_arrow(self) -> pa.Table:
        """An Arrow table of `id`, `label`, `confidence`, `novel` and any memberships."""
        table = super().to_arrow().drop_columns(["n_labels", "runner_up"])
        return table.add_column(3, "novel", pa.array(self.novel))


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelParts):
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

    @classmethod
    def fit(cls, tables: list[FittedTable], found: Labelled) -> Self:
        """A model that gives the objects of these tables their labels and confidence in `found`.

        In a study, other owners may separate rows that these members put in one cell. Such a cell
        gets its commonest label, and its confidence is lowered by the share of rows that have
        another.
        """
        objects, parts, codes = fitted_rows(found.labels), {}, []
        for table in tables:
            (has, rows), labeller = table.locate(objects), table.committee.labeller
            # The rows are labelled again, because a member may have labelled only its own sample.
            codes.append((labeller.label(table.features, rows)[0], has))
            with single_threaded():
                parts[table.name] = TableModel.fit(table.features, labeller, rows)
        coded, values = code_labels(side_by_side(codes, len(objects)))
        cells = find_cells(coded)
        numbers, of_row = np.unique(found.labels[objects], return_inverse=True)
        counts = csr_array((np.ones(len(objects)), (cells.of_row, of_row)))
        labels, k = counts.argmax(axis=1).ravel().astype(np.int32), len(numbers)
        coded = coded.take(cells.rows, cells.sizes.astype(np.float64))
        coded = coded.weighted(np.array(weights_of_members(tables)))
        with single_threaded():
            shares = None
            if found.confidence is not None:
                agreeing = found.confidence[objects] * (of_row == labels[cells.of_row])
                shares = _shares(
                    coded, labels, k, np.bincount(cells.of_row, agreeing) / cells.sizes
                )
            placing = replace(Placing.fit(coded, labels, k, shares), numbers=numbers)
        voting = np.ones(coded.n_members, np.bool_)
        sizes = np.bincount(found.labels[found.labels >= 0])[numbers]
        return cls(
            parts,
            LabelModel(values, voting, row_hashes(coded), placing),
            sizes / sizes.sum(),
            TableVotes.fit(tables, found.labels) if len(tables) > 1 else None,
        )

    @property
    def features(self) -> list[str]:
        """The names of the columns. With several tables, each is named `table:column`."""
        return [
            qualified(name, column.name)
            for name, part in self.tables.items()
            for column in part.labeller.columns
        ]

    @property
    def k(self) -> int:
        return self.placer.placing.k

    @property
    def holds_rows(self) -> bool:
        """Whether rows of the data can be read from the model, as with some named generators."""
        rules = [member.rule for part in self.tables.values() for member in part.labeller.members]
        return any(isinstance(rule, Nearest) and rule.points.are_rows for rule in rules)

    def assign(
        self,
        X: Source,
        *,
        table: TableChoices = None,
        rescale: bool = False,
        allow_novel: bool = False,
        memberships: bool = False,
        progress: bool = True,
    ) -> Assigned:
        """Place new rows in the model's clusters.

        Args:
            X: Rows with the model's features. Columns with names are matched by name, and any
                others are passed over. For a model of several tables, give any of those tables,
                as a dict or a list if there are more than one.
            table: How to read `X`. See `TableOptions`.
            rescale: First put each feature on the scale that it had in the fitted cohort. Use
                it for a cohort from another platform that has about the same mixture of groups.
            allow_novel: Place the rows even if most of them are novel, which is otherwise refused
                among ten rows or more.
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
        labellers = {name: part.labeller for name, part in self.tables.items()}
        new = read_new_tables(X, labellers, table_options(table))
        novel, notices = np.zeros(len(new), np.bool_), list(new.notices)
        codes: list[tuple[Integers, Positions | Mask]] = []
        observed: list[Observed | None] = []
        for name, part in self.tables.items():
            if name not in new.tables:
                codes.append((np.empty((0, len(part.labeller.members)), np.int8), np.arange(0)))
                observed.append(None)
                continue
            features, rows = new.tables[name], new.rows[name]
            with naming(name and quoted(name)):
                scaled = part.rescaling(features) if rescale else part
                labelled = scaled.label(features, progress=progress)
                if not allow_novel:
                    _check_mostly_known(labelled.novel, is_rescaled=rescale)
            novel[rows] |= labelled.novel
            codes.append((labelled.codes, rows))
            observed.append(Observed(rows, labelled.wild.observed_shares(features)))
            own = part.labeller.notices(features, labelled.wild)
            # Rescaling has removed the shift of any batch, known or not.
            own = [each for each in own if not (rescale and each.code == "uncorrected_batches")]
            notices += in_table(name, own)

        objects = self.placer.assign(side_by_side(codes, len(new)), memberships=memberships)
        kept = trust(objects, observed, self.votes, self.k) * ~novel
        return Assigned(
            doubted(objects, kept, self.k),
            new.ids,
            novel,
            [*notices, Notice.of("rescaled", RESCALED)] if rescale else notices,
            index=new.index,
            _replicate=partial(replication, self, new, objects.labels, novel, rescale=rescale),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `load_model` reads. Nothing in the file is pickled.

        Args:
            path: The file, which only its owner may read. A warning says if it holds rows of data.
        """
        write_model(self, path)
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
    model = Model(**vars(read_model(path)))
    # Placing one row shows that the parts of the model fit each other.
    with refusing_damaged_model(path):
        for table, part in model.tables.items():
            names = [name for column in part.labeller.columns for name in column.names]
            model.assign({table: FeatureTable(np.zeros((1, len(names))), names)}, progress=False)
    return model


def _check_mostly_known(novel: Mask, *, is_rescaled: bool) -> None:
    """A cohort on another scale lies wholly to one side, and would be put in one cluster."""
    if len(novel) < FEWEST_REFUSED or novel.mean() <= 0.5:
        return
    cause = (
        f"{novel.sum():,} of the {len(novel):,} rows are unlike any that the model was fitted on"
        f"{', even after rescaling' if is_rescaled else ''}, so their clusters would mean nothing."
    )
    rescaling = Cure("If they were measured on another scale or platform", "rescale", True)
    anyway = Cure("To place them all the same", "allow_novel", True)
    raise InvalidInput("mostly_novel", cause, *([] if is_rescaled else [rescaling]), anyway)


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
