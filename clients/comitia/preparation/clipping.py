"""Bounds that are known in advance, as a study's schema gives them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.preparation.block import Block


@dataclass(frozen=True)
class Clipping:
    """Fills each gap with its column's centre, and moves each value to within the bounds."""

    centre: Floats
    low: Floats
    high: Floats

    @classmethod
    def unbounded(cls, centre: Floats) -> Self:
        """A step that only fills the gaps."""
        return cls(centre, np.full(len(centre), -np.inf), np.full(len(centre), np.inf))

    def apply(self, block: Block) -> None:
        np.copyto(block.values, self.centre, where=np.isnan(block.values))
        np.clip(block.values, self.low, self.high, out=block.values)
