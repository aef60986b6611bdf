"""Finding wild values: typing errors, failed measurements and rows of totals.

A value is wild if a wide gap separates it from the rest, as in Dixon's test. Distance alone would
not do, because the tail of a skewed column and a distinct group are both far from the median.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import quantiles

CELL_GAP, ROW_GAP = 4, 3
"""A wild cell or row is at least this many times as far from the median as any ordinary one."""
MOST_WILD = 0.2
"""The greatest share of a column's values that can be wild."""
FEWEST_ORDINARY = 5
"""It takes this many values, apart from those at the median, to show what is ordinary."""
SMALL_GROUP = 5
"""This many distant values are a group if they lie close together."""
LARGE_GROUP, LARGE_SHARE = 10, 0.02
"""This many distant values, if they are also this share of the rows, are always a group."""
ASSAY_REACH = 10
"""In one assay, no cell is wild within this many units of the assay's more variable features.

Among thousands of genes, some are switched on in only a few samples, and those are no errors.
"""


@dataclass(frozen=True)
class WildValues:
    """Turns wild cells into gaps, and all the cells of a wild row."""

    medians: Floats
    cell_limits: Floats
    """For each feature, the distance from its median beyond which a cell is wild."""
    row_limits: Floats
    """A row is wild if more than half of its numbers are beyond these distances."""

    @classmethod
    def fit(cls, values: Floats, is_number: Mask, *, is_one_assay: bool) -> Self:
        (medians,) = quantiles(values, [0.5])
        distances = np.abs(values - medians)
        # A feature's unit is the upper quartile of its distances, among those that are not 0.
        (units,) = quantiles(np.where(distances > 0, distances, np.nan), [0.75])
        judged = is_number & (np.count_nonzero(distances > 0, axis=0) >= FEWEST_ORDINARY)
        cell_limits, row_limits = np.full((2, len(medians)), np.inf)
        if not judged.any():
            return cls(medians, cell_limits, row_limits)

        # A row's score is the median of its distances. Of two middle values the lower is taken, so
        # that one wild cell among two cannot make the row wild.
        (row_scores,) = quantiles((distances[:, judged] / units[judged]).T, [0.5 - 1e-9])
        row_limit = _limit(np.maximum(row_scores, 1), ROW_GAP)
        row_limits[judged] = row_limit * units[judged]

        distances[row_scores > row_limit] = np.nan
        least = ASSAY_REACH * np.quantile(units[judged], 0.9) if is_one_assay else 0
        furthest = np.fmax.reduce(distances)
        cell_limits[judged] = np.fmax(_rounded(CELL_GAP * furthest[judged]), least)
        for at in np.flatnonzero(judged & (furthest > least)):
            cell_limits[at] = max(_limit(distances[:, at], CELL_GAP), least)
        return cls(medians, cell_limits, row_limits)

    def apply(self, block: Block) -> None:
        distances = block.values - self.medians
        np.abs(distances, out=distances)
        far = np.count_nonzero(distances > self.row_limits, axis=1)
        is_wild = distances > self.cell_limits
        if far.any():
            judged = np.count_nonzero(~np.isnan(distances) & np.isfinite(self.row_limits), axis=1)
            block.mark_wild(2 * far > judged)
        block.set_cells_aside(is_wild)


def _limit(distances: Floats, least_gap: float) -> float:
    """The distance from the median beyond which a value is wild.

    With the non-zero distances in rising order, those after `d[i]` are wild if `d[i + 1] / d[i]`
    exceeds both `least_gap` and `d[i] / q`, where q is the upper quartile of the distances up to
    `d[i]`. The second condition asks for a wider gap after a longer tail. If the column has no such
    gap, the limit lies that far beyond its last value, and so only new rows can pass it.
    """
    ordered = np.sort(distances[distances > 0])
    if len(ordered) < FEWEST_ORDINARY:
        return np.inf
    most_wild = int(MOST_WILD * np.count_nonzero(distances >= 0))
    lasts = np.arange(max(len(ordered) - most_wild, FEWEST_ORDINARY) - 1, len(ordered))
    limits = ordered[lasts] * np.maximum(least_gap, ordered[lasts] / ordered[3 * lasts // 4])
    for at in np.flatnonzero(ordered[lasts[:-1] + 1] > limits[:-1]):
        if not _is_group(ordered[lasts[at] + 1 :], ordered[lasts[at]], len(distances)):
            return float(_rounded(limits[at]))
    return float(_rounded(limits[-1]))


def _is_group(far: Floats, ordinary_reach: float, rows: int) -> bool:
    """Whether distant values are a group: many, or a few that spread no wider than the rest.

    One value that is repeated is a code, however many cells hold it.
    """
    if len(far) < SMALL_GROUP or far.min() == far.max():
        return False
    lower, upper = np.quantile(far, [0.25, 0.75])
    are_many = len(far) >= max(LARGE_GROUP, LARGE_SHARE * rows)
    return bool(are_many or upper - lower < 2 * ordinary_reach)


def _rounded(limits: Floats) -> Floats:
    """Limits rounded down to a quarter of an octave, so that they give away no object's value."""
    with np.errstate(divide="ignore"):
        return np.asarray(2 ** (np.floor(4 * np.log2(limits)) / 4))
