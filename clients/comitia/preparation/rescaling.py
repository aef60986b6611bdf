"""Putting a new cohort on the scale of the cohort that a model was fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.preparation.block import Block
from comitia.tables.feature_table import FeatureTable

LEVELS = np.linspace(0.05, 0.95, 10)


def quantiles(table: FeatureTable, rows: Positions, features: Positions | None) -> Floats:
    """`LEVELS` x features, on these rows and without their gaps. An empty feature has NaN."""
    ordered = np.sort(Block.of(table, rows, features).values, axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    # NumPy's own `nanquantile` takes the features one at a time.
    places = np.outer(LEVELS, last)
    below, above = (
        np.take_along_axis(ordered, rounded(places).astype(np.intp), axis=0)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray((below + above) / 2)


@dataclass(frozen=True)
class QuantileMap:
    """Maps each feature's quantiles in the new cohort onto those in the fitted cohort.

    This is feature-specific quantile normalisation (Franks, Cai and Whitfield 2018), with straight
    lines between ten quantiles. It undoes other units, and also a logarithm. It assumes that both
    cohorts have about the same mixture of groups.
    """

    new: Floats
    fitted: Floats
    is_mapped: Mask
    """Indicators of categories have no scale, and an absent feature has no quantiles."""
    slopes: Floats
    """The slopes below the first quantile and above the last, by which a wild value stays wild."""

    @classmethod
    def between(cls, new: Floats, fitted: Floats, is_number: Mask, *, is_linear: bool) -> Self:
        """With `is_linear`, only the mean and the standard deviation of the quantiles are matched.

        A linear map cannot undo a logarithm, but nor can it move a row across a gap between groups.
        """
        if is_linear:
            new, fitted = _two_points(new), _two_points(fitted)
        is_mapped = is_number & ~np.isnan(new + fitted).any(axis=0)
        new, fitted = new[:, is_mapped], fitted[:, is_mapped]
        # The outer slopes span a third of the quantiles, since two neighbours would be too noisy.
        reach = max(len(new) // 3, 1)
        slopes = [_slopes(new[[a, b]], fitted[[a, b]]) for a, b in ((0, reach), (-1 - reach, -1))]
        return cls(new, fitted, is_mapped, np.array(slopes))

    def mapped(self, rows: Floats) -> Floats:
        values, new = rows[:, self.is_mapped], self.new
        beyond = values - values.clip(new[0], new[-1])
        mapped = self.fitted[0] + np.where(beyond < 0, *self.slopes) * beyond
        for start, end, rise in zip(new, new[1:], np.diff(self.fitted, axis=0), strict=False):
            # Where two quantiles are tied, the tied value goes halfway up the rise.
            passed = np.heaviside(values - start, 0.5)
            np.divide(values - start, end - start, passed, where=end > start)
            mapped += rise * passed.clip(0, 1)
        rows = rows.copy()
        rows[:, self.is_mapped] = mapped
        return rows


@dataclass(frozen=True)
class Rescaling:
    """The step that maps each new batch by itself, and any other rows by one map for all."""

    usual: QuantileMap
    by_batch: dict[str, QuantileMap]
    fitted_batch: str | None
    """The batch whose quantiles the rows then have, so that its shift must be removed from them."""

    def apply(self, block: Block) -> None:
        values = self.usual.mapped(block.values)
        for name, own in self.by_batch.items():
            values[block.batches == name] = own.mapped(block.values[block.batches == name])
        block.values[:] = values
        if self.fitted_batch is not None:
            block.batches = np.full(len(values), self.fitted_batch)


def _slopes(new: Floats, fitted: Floats) -> Floats:
    """Each feature's slope between two quantiles.

    A rare gene is 0 at both, so it takes the median slope of the other features.
    """
    run, rise = new[1] - new[0], fitted[1] - fitted[0]
    has_slope = (run > 0) & (rise > 0)
    ratios = rise[has_slope] / run[has_slope]
    slopes = np.full(len(run), np.median(ratios) if len(ratios) else 1.0)
    slopes[has_slope] = ratios
    return slopes


def _two_points(quantiles: Floats) -> Floats:
    """Each feature's mean, less and plus its standard deviation. Two points fix a line."""
    mean, deviation = quantiles.mean(axis=0), quantiles.std(axis=0)
    return np.stack([mean - deviation, mean + deviation])
