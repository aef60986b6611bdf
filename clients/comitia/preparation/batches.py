"""Removing the shift of each known batch, as limma's `removeBatchEffect` does without a design."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import means

FEWEST_ROWS = 3
"""A smaller batch is left as it is. Its mean would erase its rows, and put them in the model."""


@dataclass(frozen=True)
class BatchShifts:
    """Subtracts from each number the difference between its batch's mean and the overall mean.

    This assumes that every batch has about the same mixture of groups. A group that has a batch to
    itself is removed with that batch's shift.
    """

    names: NDArray[np.str_]
    shifts: Floats
    """Batches x features."""

    @classmethod
    def fit(cls, values: Floats, batches: NDArray[np.str_], is_number: Mask) -> Self:
        names, sizes = np.unique(batches[batches != ""], return_counts=True)
        names = names[sizes >= FEWEST_ROWS]
        deviations = values - means(values)
        shifts = np.zeros((len(names), len(is_number)))
        for shift, name in zip(shifts, names, strict=True):
            shift[:] = means(deviations[batches == name]) * is_number
        return cls(names, shifts)

    def apply(self, block: Block) -> None:
        if block.batches is not None:
            for name, shift in zip(self.names, self.shifts, strict=True):
                block.values[block.batches == name] -= shift
