"""Recovering counts that were normalised, and perhaps logged, before Comitia saw them.

Counts per million still differ by sequencing depth, because a shallow row has more zeros and more
noise. That bias can be removed only from the counts themselves.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.kinds import FEWEST_COUNTS, JUDGED_ROWS

BASES = (0, np.e, 2, 10)
"""The bases of `log(1 + x)` that are tried. 0 stands for no logarithm."""
LARGEST_LOGARITHM = 40
SMALL_COUNT, TOLERANCE = 8.5, 0.1
"""Small counts must be this near to whole numbers. Rounding in a file blurs the larger ones."""
FEWEST_MULTIPLES = 5


@dataclass(frozen=True)
class RecoveredCounts:
    """Undoes any logarithm, and divides each row by its least positive value, which is one read."""

    is_number: Mask
    base: float

    @classmethod
    def find(cls, values: Floats, is_number: Mask) -> Self | None:
        """The step under which most rows consist of whole numbers, if they did not before."""
        rows = values[:JUDGED_ROWS, is_number]
        if rows.shape[1] < FEWEST_COUNTS or (rows < 0).any() or not (rows % 1 > 0).any():
            return None
        for base in BASES if np.nanmax(rows) < LARGEST_LOGARITHM else BASES[:1]:
            counts = _in_reads(rows, base)
            is_multiple = (counts > 1 + TOLERANCE) & (counts < SMALL_COUNT)
            is_off = is_multiple & (np.abs(counts - counts.round()) > TOLERANCE)
            are_whole = (is_multiple.sum(axis=1) >= FEWEST_MULTIPLES) & ~is_off.any(axis=1)
            if are_whole.mean() > 0.5:
                return cls(is_number, base)
        return None

    def apply(self, block: Block) -> None:
        block.values[:, self.is_number] = _in_reads(block.values[:, self.is_number], self.base)


def _in_reads(rows: Floats, base: float) -> Floats:
    linear = np.expm1(np.minimum(rows, LARGEST_LOGARITHM) * np.log(base)) if base else rows
    one_read = linear.min(axis=1, where=linear > 0, initial=np.inf, keepdims=True)
    return np.asarray(linear / one_read)
