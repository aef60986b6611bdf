"""Transforming skewed columns, so that noise is about as wide at high values as at low ones."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Integers, Mask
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
SHARED_GAIN, MANY_COLUMNS = 0.05, 8
"""The median gain at which a table of at least this many columns is skewed as a whole."""
JUDGED_COLUMNS = 50
LINEAR_WIDTH = 3
"""The least cofactor, as a multiple of the depth to which a column's values fall below 0."""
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
        """Transform the columns that gain much by it, or all that gain if most columns do."""
        fits = _Fits.of(values, is_number, batches)
        least = 0 if fits.most_gain else LEAST_GAIN + CHANCE_GAIN / fits.counts
        columns, cofactors = fits.tried.copy(), np.ones(len(is_number))
        columns[fits.tried] = fits.gains > least
        cofactors[columns] = fits.cofactors[fits.gains > least]
        # Negative amounts show the width of the noise around 0. Stretching that noise would split
        # it into a negative and a positive group, so the transform stays linear across it.
        noise = -quantiles(values[:, columns], [0.01])[0]
        cofactors[columns] = np.maximum(cofactors[columns], LINEAR_WIDTH * noise)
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


def is_skewed_assay(values: Floats, is_number: Mask, batches: NDArray[np.str_] | None) -> bool:
    """Whether most features of a wide table gain by the transform, judged on some of them."""
    judged = np.flatnonzero(is_number)[:: is_number.sum() // JUDGED_COLUMNS + 1]
    return _Fits.of(values[:, judged], is_number[judged], batches).most_gain


class _Fits(NamedTuple):
    """How much more like a mixture of Gaussians the transform makes each column that is tried.

    This is Box and Cox's choice of a transformation by likelihood, with a mixture in place of one
    Gaussian, so that a column that is skewed only by its groups is left alone. Zeros are left out,
    since a spike at 0 would favour any transform that stretches its neighbourhood. Batches are
    centred on each scale that is tried, because their shifts are not skew.
    """

    tried: Mask
    gains: Floats
    """The gain in log-likelihood, for each value, at the best cofactor."""
    cofactors: Floats
    counts: Integers

    @classmethod
    def of(cls, values: Floats, is_number: Mask, batches: NDArray[np.str_] | None) -> "_Fits":
        nonzero = np.where(values == 0, np.nan, values)
        points = quantiles(nonzero, LEVELS)
        tried = is_number & (distinct_counts(points) >= FEWEST_VALUES)
        # A column that only describes the batches has nothing left to fit.
        tried &= np.ptp(quantiles(with_equal_batch_means(nonzero, batches), LEVELS), axis=0) > 0
        nonzero, points = nonzero[:, tried], points[:, tried]
        candidates = quantiles(np.abs(points), COFACTOR_LEVELS)
        likelihoods = np.array(
            [
                _log_likelihood(np.arcsinh(nonzero / cofactors), batches)
                - np.log(np.hypot(points, cofactors)).mean(axis=0)  # The Jacobian.
                for cofactors in candidates
            ]
        )
        return cls(
            tried,
            gains=likelihoods.max(axis=0) - _log_likelihood(nonzero, batches),
            cofactors=candidates[likelihoods.argmax(axis=0), np.arange(tried.sum())],
            counts=np.count_nonzero(~np.isnan(nonzero), axis=0),
        )

    @property
    def most_gain(self) -> bool:
        """Whether the table is skewed as a whole. Many small gains are evidence as one large is."""
        return len(self.gains) >= MANY_COLUMNS and bool(np.median(self.gains) > SHARED_GAIN)


def _log_likelihood(values: Floats, batches: NDArray[np.str_] | None) -> Floats:
    """The mean log-likelihood of each column, if its batches are shifted Gaussian mixtures."""
    points = quantiles(with_equal_batch_means(values, batches), LEVELS)
    return fit_mixtures(points, COMPONENTS).log_likelihood
