"""Removing the trace that sequencing depth leaves in counts after normalisation.

Dividing by the size factor corrects a count's mean, but not the mean of its transform. A shallow
row has more zeros and more noise, and a concave transform turns noise into a lower mean. With low
counts, that bias is enough to make depth the first principal component.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import means

LEVELS = 32
"""The bias is computed at this many levels of abundance, and is interpolated between them."""
LARGEST_MEAN = 20
"""Above this expected count the bias is negligible."""
COUNTS = np.arange(48.0)
"""These counts hold all but a millionth of a Poisson distribution with the largest mean."""


@dataclass(frozen=True)
class DepthBias:
    """Subtracts `E[f(K / s)] - f(m)`, where `K ~ Poisson(s m)` and `f(x) = arcsinh(x / cofactor)`.

    Here `s` is the row's size factor and `m` is the feature's mean normalised count. The bias comes
    from the Poisson model and not from a regression on depth, which would also remove any real
    difference between groups that were sequenced to different depths.
    """

    abundances: Floats
    """Each feature's mean normalised count, or 0 for a feature that is not a count."""
    cofactor: float

    @classmethod
    def fit(cls, normalised: Floats, is_number: Mask, cofactor: float) -> Self:
        return cls(means(normalised).clip(min=0) * is_number, cofactor)

    def apply(self, block: Block) -> None:
        counted = self.abundances > 0
        logs = np.log(self.abundances[counted])
        levels = np.linspace(logs.min(), logs.max() + 1e-6, LEVELS)
        # Levels x features: the weights of linear interpolation between the two nearest levels.
        weights = np.zeros((LEVELS, len(counted)))
        distances = np.abs(logs - levels[:, None]) / (levels[1] - levels[0])
        weights[:, counted] = np.maximum(1 - distances, 0)
        biases = [self._bias(abundance, block.size_factors) for abundance in np.exp(levels)]
        block.values -= np.column_stack(biases) @ weights

    def _bias(self, abundance: float, sizes: Floats) -> Floats:
        """The bias at one abundance, for each size factor."""
        expected = abundance * sizes[:, None]
        chances = np.exp(COUNTS * np.log(expected) - expected - gammaln(COUNTS + 1))
        transformed = np.arcsinh(COUNTS / sizes[:, None] / self.cofactor)
        bias = (chances * transformed).sum(axis=1) - np.arcsinh(abundance / self.cofactor)
        return np.where(expected[:, 0] < LARGEST_MEAN, bias, 0)
