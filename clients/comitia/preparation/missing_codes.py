"""Finding codes for "no value", such as -999 or 98, among the numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.kinds import MANY_FEATURES

_LONG_CODES = [
    code
    for digits in range(2, 8)
    for code in (*range(10**digits - 3, 10**digits), int("7" * digits), int("8" * digits))
]
CODES = np.array([9, -7, -8, -9, -(2**31), *_LONG_CODES, *(-code for code in _LONG_CODES)], float)
"""The codes that surveys and instruments use by convention, and R's integer NA."""
LEAST_GAP = 0.75
"""Codes lie at least this share of the other values' range beyond that range."""
MOST_NINES = 0.2
"""If a greater share of a column is 9, that may be a group's rating on a scale up to 9 or 10."""


@dataclass(frozen=True)
class MissingCodes:
    """Turns conventional codes into gaps, where they lie well outside all the other values.

    The search for wild values would miss a code that fills much of a column, or that stands among
    counts, whose tails are long. It would also come too late to recognise such counts.
    """

    lowest: Floats
    highest: Floats
    """For each feature, the bounds beyond which one of `CODES` is a code and not a value."""

    @classmethod
    def fit(cls, values: Floats, is_number: Mask) -> Self:
        lowest, highest = np.full(len(is_number), -np.inf), np.full(len(is_number), np.inf)
        numbers = np.flatnonzero(is_number)
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        # One assay is judged as a whole, since any one gene may have a lone count of 99.
        for features in [numbers] if len(numbers) > MANY_FEATURES else numbers[:, None]:
            extremes = np.fmin.reduce(least[features]), np.fmax.reduce(most[features])
            if np.isin(extremes, CODES).any():
                lowest[features], highest[features] = _bounds(values[:, features])
        return cls(lowest, highest)

    @property
    def finds_any(self) -> bool:
        return bool(np.isfinite(self.lowest).any() or np.isfinite(self.highest).any())

    def apply(self, block: Block) -> None:
        is_code = (block.values < self.lowest) | (block.values > self.highest)
        is_code[is_code] = np.isin(block.values[is_code], CODES)
        block.set_cells_aside(is_code)


def _bounds(values: Floats) -> tuple[float, float]:
    """Bounds just inside the codes below and above the other values, or else infinities."""
    values = values[~np.isnan(values)]
    is_code = np.isin(values, CODES)
    others, suspects = values[~is_code], values[is_code]
    if not len(others) or others.min() == others.max():
        return -np.inf, np.inf
    low, high = others.min(), others.max()
    gap = LEAST_GAP * (high - low)
    below, above = suspects[suspects < low], suspects[suspects > high]
    # Where nothing else is negative, a negative code needs no gap to stand out.
    below = below[(below < low - gap) | ((below < 0) & (low >= 0))]
    above = above[above > high + gap]
    if not 1 < np.count_nonzero(above == 9) <= MOST_NINES * len(values):
        above = above[above != 9]
    return below.max(initial=-np.inf) + 0.5, above.min(initial=np.inf) - 0.5
