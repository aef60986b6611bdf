"""Transforming skewed columns, so that noise is about as wide at high values as at low ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.batches import with_equal_batch_means
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import distinct_counts, quantiles
from comitia.preparation.mixtures import LEVELS, fit_mixtures

COFACTOR_LEVELS = (0.05, 0.25, 0.5, 0.75)
"""The quantiles of a column's magnitudes that are tried as its cofactor."""
COMPONENTS = 3
LEAST_GAIN = 0.15
"""The gain in log-likelihood, for each value, at which a column is transformed."""
CHANCE_GAIN = 3
"""The further gain, in total, that is asked for because the best of several cofactors is taken."""
FEWEST_VALUES = 20
"""A column with fewer distinct values is a scale or a code, and is left as it is."""
SAMPLED_VALUES = 10**6


@dataclass(frozen=True)
class Arcsinh:
    """Takes `arcsinh(x / cofactor)`, which is linear near 0 and logarithmic beyond the cofactor.

    Unlike the logarithm, it accepts zeros and negative values, and it does not depend on the unit.
    """

    columns: Mask
    cofactors: Floats
    """One for each column of the block. Those of the columns that are left alone are 1."""

    @classmethod
    def for_one_assay(cls, values: Floats, is_number: Mask) -> Self:
        """All the numbers get one cofactor, which is the median of their non-zero magnitudes."""
        magnitudes = np.abs(values[:: values.size // SAMPLED_VALUES + 1, is_number])
        magnitudes = magnitudes[magnitudes > 0]
        cofactor = np.median(magnitudes) if len(magnitudes) else 1.0
        return cls(is_number, np.where(is_number, cofactor, 1))

    @classmethod
    def for_skewed_columns(
        cls, values: Floats, is_number: Mask, batches: NDArray[np.str_] | None
    ) -> Self:
        """Transform each column that the transform makes much more like a mixture of Gaussians.

        This is Box and Cox's choice of a transformation by likelihood, with a mixture in place of
        one Gaussian, so that a column that is skewed only by its groups is left alone. Zeros are
        left out, since a spike at 0 would favour any transform that stretches its neighbourhood.
        Batches are centred on each scale that is tried, because their shifts are not skew.
        """
        nonzero = np.where(values == 0, np.nan, values)
        points = quantiles(nonzero, LEVELS)
        tried = is_number & (distinct_counts(points) >= FEWEST_VALUES)
        # A column that only describes the batches has nothing left to fit.
        tried &= np.ptp(quantiles(with_equal_batch_means(nonzero, batches), LEVELS), axis=0) > 0
        nonzero, points = nonzero[:, tried], points[:, tried]
        counts = np.count_nonzero(~np.isnan(nonzero), axis=0)
        candidates = quantiles(np.abs(points), COFACTOR_LEVELS)
        likelihoods = np.array(
            [
                _log_likelihood(np.arcsinh(nonzero / cofactors), batches)
                - np.log(np.hypot(points, cofactors)).mean(axis=0)  # The Jacobian.
                for cofactors in candidates
            ]
        )
        gains = likelihoods.max(axis=0) - _log_likelihood(nonzero, batches)
        is_skewed = gains > LEAST_GAIN + CHANCE_GAIN / counts

        columns, cofactors = tried.copy(), np.ones(len(tried))
        columns[tried] = is_skewed
        best = candidates[likelihoods.argmax(axis=0), np.arange(len(counts))]
        cofactors[columns] = best[is_skewed]
        return cls(columns, cofactors)

    def apply(self, block: Block) -> None:
        block.values /= self.cofactors
        np.arcsinh(block.values, out=block.values, where=self.columns)


@dataclass(frozen=True)
class Log1p:
    """Takes `log(1 + x)`, for a caller who asks for it. A negative value counts as 0."""

    columns: Mask

    def apply(self, block: Block) -> None:
        np.log1p(np.maximum(block.values, 0), out=block.values, where=self.columns)


def _log_likelihood(values: Floats, batches: NDArray[np.str_] | None) -> Floats:
    """The mean log-likelihood of each column, if its batches are shifted Gaussian mixtures."""
    points = quantiles(with_equal_batch_means(values, batches), LEVELS)
    return fit_mixtures(points, COMPONENTS).log_likelihood
