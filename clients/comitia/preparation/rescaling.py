"""Putting a new cohort on the scale of the cohort that a model was fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.preparation.block import Block
from comitia.tables.feature_table import FeatureTable

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)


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
    lines between a few quantiles. It undoes other units exactly, and a logarithm nearly so. It
    assumes that both cohorts have about the same mixture of groups.
    """

    new: Floats
    fitted: Floats
    is_mapped: Mask
    """Indicators of categories have no scale, and an absent feature has no quantiles."""
    slopes: Floats
    """The slope beyond the outer quantiles, by which a wild value stays wild."""

    @classmethod
    def between(cls, new: Floats, fitted: Floats, is_number: Mask) -> Self:
        is_mapped = is_number & ~np.isnan(new + fitted).any(axis=0)
        new, fitted = new[:, is_mapped], fitted[:, is_mapped]
        spans = np.ptp(new, axis=0), np.ptp(fitted, axis=0)
        has_span = (spans[0] > 0) & (spans[1] > 0)
        # A rare gene is 0 at every quantile, so it takes the usual slope of the other features.
        ratios = spans[1][has_span] / spans[0][has_span]
        slopes = np.full(len(has_span), np.median(ratios) if len(ratios) else 1)
        slopes[has_span] = ratios
        return cls(new, fitted, is_mapped, slopes)

    def apply(self, block: Block) -> None:
        values, new = block.values[:, self.is_mapped], self.new
        mapped = self.fitted[0] + self.slopes * (values - values.clip(new[0], new[-1]))
        for start, end, rise in zip(new, new[1:], np.diff(self.fitted, axis=0), strict=False):
            # Where two quantiles are tied, the tied value goes halfway up the rise.
            passed = np.heaviside(values - start, 0.5)
            np.divide(values - start, end - start, passed, where=end > start)
            mapped += rise * passed.clip(0, 1)
        block.values[:, self.is_mapped] = mapped
