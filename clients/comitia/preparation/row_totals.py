"""Normalising row totals, so that sequencing depth or loading does not count as a difference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import means
from comitia.preparation.kinds import FEWEST_COUNTS

WILD_SIZE = 1_000
"""A row whose total is this many times larger or smaller than the median total is wild."""


@dataclass(frozen=True)
class RowTotals:
    """Divides each row by its size factor, which is its weighted total over the median of those.

    In a plain total, a few abundant features would decide the size, and a change in them would seem
    to change all the others. So the most abundant 5% of the features are weighted down to the
    abundance of the 95th percentile. The total stays linear in the counts, and so is unbiased at
    any depth.
    """

    is_number: Mask
    weights: Floats
    """Each feature's weight in the total, from 0 to 1."""
    shares: Floats
    """Each feature's usual share of the total, which makes up for the gaps in a row."""
    median_total: float
    finds_wild: bool
    wild_size: float = WILD_SIZE
    """The size beyond which a row is wild. It is lower if a row is the sum of all the others."""

    @classmethod
    def fit(cls, values: Floats, is_number: Mask, *, finds_wild: bool) -> Self:
        proportions = np.abs(values)
        proportions[:, ~is_number] = 0
        proportions /= np.maximum(np.nansum(proportions, axis=1, keepdims=True), 1e-300)
        abundances = np.maximum(means(proportions), 1e-300)
        level = 0.95 if is_number.sum() >= FEWEST_COUNTS else 1
        ceiling = np.quantile(abundances[abundances > 1e-300], level)
        weights = np.minimum(ceiling / abundances, 1) * is_number
        shares = weights * abundances / (weights @ abundances)
        unscaled = cls(is_number, weights, shares, 1, finds_wild)
        totals = unscaled.size_factors(values)
        totals = totals[totals > 0]
        median, largest = float(np.median(totals)), totals.max()
        is_sum = np.isclose(largest, totals.sum() - largest, rtol=0.02)
        wild_size = np.clip(0.9 * largest / median, 5, WILD_SIZE) if is_sum else WILD_SIZE
        return replace(unscaled, median_total=median, wild_size=float(wild_size))

    def size_factors(self, values: Floats) -> Floats:
        """Each row's size, relative to the median row. A row without any values has NaN."""
        terms, gaps = np.abs(values), np.isnan(values)
        terms *= self.weights
        terms[gaps] = 0
        totals = terms.sum(axis=1)
        if self.is_number.sum() >= FEWEST_COUNTS:
            # The largest term counts only as the second largest, in case it was mistyped.
            terms.partition(-2, axis=1)
            second, largest = terms[:, -2], terms[:, -1]
            totals = np.where(second > 0, terms[:, :-1].sum(axis=1) + second, largest)
        observed = np.einsum("ij,j->i", ~gaps, self.shares)
        return np.asarray(totals / np.where(observed > 0, observed, np.nan) / self.median_total)

    def apply(self, block: Block) -> None:
        sizes = self.size_factors(block.values)
        if self.finds_wild:
            block.mark_wild((sizes > self.wild_size) | (sizes < 1 / WILD_SIZE))
        block.size_factors = np.where(sizes > 0, sizes, 1).astype(np.float64)
        np.divide(block.values, block.size_factors[:, None], block.values, where=self.is_number)
