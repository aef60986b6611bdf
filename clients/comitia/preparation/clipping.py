"""Bounds that are known in advance, as a study's schema gives them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.preparation.block import Block

WILD = 2.5
"""A value is wild if it is this many times as far from the centre as its bound is."""


@dataclass(frozen=True)
class Clipping:
    """Fills each gap with its column's centre, and moves each value to within the bounds.

    A row with a value far beyond the bounds is marked as wild, since clipping would hide that.
    """

    centre: Floats
    low: Floats
    high: Floats

    @classmethod
    def unbounded(cls, centre: Floats) -> Self:
        """A step that only fills the gaps."""
        return cls(centre, np.full(len(centre), -np.inf), np.full(len(centre), np.inf))

    def apply(self, block: Block) -> None:
        np.copyto(block.values, self.centre, where=np.isnan(block.values))
        offsets = (block.values - self.centre) / WILD
        is_far = (offsets < self.low - self.centre) | (offsets > self.high - self.centre)
        block.wild_rows |= is_far.any(axis=1)
        np.clip(block.values, self.low, self.high, out=block.values)
