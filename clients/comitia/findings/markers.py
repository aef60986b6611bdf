"""How each feature differs between one cluster and all the other objects.

Markers describe the clusters. They have no p-values, because the clusters were found from the same
features, and any test would find differences even in data without groups.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse

from comitia.committees.joined import FittedTable
from comitia.findings.sampling import fitted_rows
from comitia.labelspace.arrays import Floats, Labels, Mask, Positions, Rows, dense
from comitia.preparation.block import Block
from comitia.preparation.prepared import Wild
from comitia.preparation.recovered_counts import RecoveredCounts
from comitia.preparation.row_totals import RowTotals
from comitia.preparation.scaling import feature_blocks
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.several import qualified

RANKED_VALUES = 2**21
"""Features are ranked in blocks of about this many values, which bounds the memory."""


@dataclass(frozen=True)
class Contrasts:
    """One table's features in each cluster and elsewhere. The arrays are clusters x features.

    Gaps and wild cells are left out. A cluster without any value of a feature has NaN.
    """

    table: FittedTable
    places: Labels
    """Each of the table's rows' cluster, as a position among the clusters, or -1."""
    depths: Floats | None
    """Each row's total relative to the median row, if the preparation divided by that."""
    means: Floats
    elsewhere: Floats
    effects: Floats
    """The difference between those means, in standard deviations of the whole table.

    With `depths`, it is that of the divided rows. Otherwise every gene would mark a cluster that
    was sequenced deeply.
    """
    corrected: "Contrasts | None" = None
    """If the table has batches: the same for its selected features after the preparation.

    The effects are then taken from these, or a batch's artefact could mark a cluster.
    """

    @classmethod
    def of(cls, table: FittedTable, labels: Labels, numbers: Labels) -> Self:
        own, k = labels[table.rows], len(numbers)
        places = np.where(own >= 0, numbers.searchsorted(own), -1)
        if table.features.batches is None:
            return cls._measured(table, places, k, _depths(table))
        rows = np.sort(fitted_rows(places))
        values = table.prepared_values(rows, table.selected)
        features = FeatureTable(np.nan_to_num(values), [], gaps=np.isnan(values))
        committee = replace(table.committee, wild=Wild.joined([]))
        corrected = cls._measured(FittedTable.only(features, committee), places[rows], k, None)
        raw = cls._measured(table, places, k, None)
        return replace(raw, effects=raw._widened(corrected.effects), corrected=corrected)

    @classmethod
    def _measured(cls, table: FittedTable, places: Labels, k: int, depths: Floats | None) -> Self:
        means, elsewhere, deviations = _moments(table, places, k, None)
        differences = means - elsewhere
        if depths is not None:
            inside, outside, deviations = _moments(table, places, k, depths)
            differences = inside - outside
        effects = differences / np.where(deviations > 0, deviations, np.inf)
        return cls(table, places, depths, means, elsewhere, effects)

    def _widened(self, of_selected: Floats) -> Floats:
        """Values of the selected features among all, with NaN for the others."""
        values = np.full(self.means.shape, np.nan)
        values[:, self.table.selected] = of_selected
        return values

    def areas(self) -> Floats:
        """The area under the ROC curve: the chance that an object of the cluster has a greater
        value than an object elsewhere. Ties count as a half."""
        from scipy.stats import rankdata  # It is slow to import, and profiles do not need it.

        if self.corrected:
            return self._widened(self.corrected.areas())
        rows, (k, width) = np.sort(fitted_rows(self.places)), self.means.shape
        members = np.eye(k)[self.places[rows]].T
        features, areas = self.table.features, np.empty((k, width))
        sampled, step = features.values[rows], RANKED_VALUES // len(rows) + 1
        sampled = sampled.tocsc() if issparse(sampled) else sampled
        for start in range(0, width, step):
            columns = slice(start, start + step)
            values = dense(sampled[:, columns]).astype(np.float64)
            if self.depths is not None:
                values /= np.where(features.is_number[columns], self.depths[rows, None], 1)
            is_gap = _gaps(self.table, rows, columns)
            # Gaps rank above every value, and so leave the values' ranks as they are.
            ranks = rankdata(np.where(is_gap, np.inf, values), axis=0) * ~is_gap
            inside = members @ ~is_gap
            pairs = inside * (inside.sum(axis=0) - inside)
            wins = members @ ranks - inside * (inside + 1) / 2
            areas[:, columns] = wins / np.where(pairs > 0, pairs, np.nan)
        return areas


def marker_table(contrasts: list[Contrasts], numbers: Labels) -> pa.Table:
    """One row for each cluster and feature. Within a cluster, the greatest effect comes first."""
    names = [
        qualified(each.table.name, name) for each in contrasts for name in each.table.features.names
    ]
    columns = {
        "mean": np.hstack([each.means for each in contrasts]),
        "mean_elsewhere": np.hstack([each.elsewhere for each in contrasts]),
        "effect": np.hstack([each.effects for each in contrasts]),
        "auc": np.hstack([each.areas() for each in contrasts]),
    }
    order = np.argsort(-columns["effect"], axis=1, kind="stable")
    return pa.table(
        {"cluster": numbers.repeat(len(names)), "feature": pa.array(names).take(order.ravel())}
        | {
            name: pa.array(np.take_along_axis(values, order, axis=1).ravel(), from_pandas=True)
            for name, values in columns.items()
        }
    )


def _depths(table: FittedTable) -> Floats | None:
    preparation, features = table.committee.labeller.preparation, table.features
    totals = next((step for step in preparation.steps if isinstance(step, RowTotals)), None)
    # If the preparation had to recover the counts, the table itself is normalised already.
    if totals is None or any(isinstance(step, RecoveredCounts) for step in preparation.steps):
        return None
    sizes = np.concatenate(
        [
            totals.size_factors(Block.of(features, block, preparation.features).values)
            for block in preparation.blocks(features)
        ]
    )
    return np.where(sizes > 0, sizes, 1)


def _gaps(table: FittedTable, rows: Positions, columns: slice) -> Mask:
    """Which of these cells are gaps or are wild. The rows must be in rising order."""
    features, (wild_rows, wild_columns) = table.features, table.committee.wild.cells.T
    start, stop, _ = columns.indices(features.shape[1])
    gaps = np.zeros((len(rows), stop - start), np.bool_)
    if features.gaps is not None:
        gaps |= features.gaps[rows, columns]
    inside = np.isin(wild_rows, rows) & (start <= wild_columns) & (wild_columns < stop)
    gaps[rows.searchsorted(wild_rows[inside]), wild_columns[inside] - start] = True
    return gaps


def _moments(
    table: FittedTable, places: Labels, k: int, depths: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Each cluster's means, the means elsewhere, and the standard deviations of all rows.

    A sparse table stays sparse.
    """
    features, width = table.features, table.features.shape[1]
    # Sums are taken about a typical row, so that a large offset does not use up their digits.
    origin = np.zeros(width)
    if depths is None and not issparse(features.values):
        origin = np.median(features.values[:: len(places) // 9 + 1], axis=0).astype(np.float64)
    counts, sums, squares = np.zeros((3, k, width))
    has_gaps = features.gaps is not None or len(table.committee.wild.cells)
    for block in feature_blocks(features.values):
        rows = np.arange(len(places))[block]
        labelled = np.flatnonzero(places[rows] >= 0)
        members = csr_array(
            (np.ones(len(labelled)), (places[rows][labelled], labelled)), (k, len(rows))
        )
        values: Rows = features.values[block].astype(np.float64)
        values = csr_array(values) if issparse(values) else values - origin
        if depths is not None:
            is_divided = True if issparse(values) else features.is_number
            values = values * np.where(is_divided, 1 / depths[rows, None], 1)
        counts += members.sum(axis=1)[:, None]
        if has_gaps:
            gaps = _gaps(table, rows, slice(None))
            values = values * ~gaps
            counts -= members @ gaps
        sums += dense(members @ values)
        squares += dense(members @ (values * values))
    count, total = counts.sum(axis=0), sums.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = squares.sum(axis=0) / count - (total / count) ** 2
        means, elsewhere = sums / counts, (total - sums) / (count - counts)
    means[counts == 0], elsewhere[counts == count] = np.nan, np.nan
    return means + origin, elsewhere + origin, np.sqrt(variances.clip(min=0))
