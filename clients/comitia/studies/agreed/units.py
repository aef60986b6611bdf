"""Telling whether an owner's columns are in the units that the study agreed on.

An owner who holds other groups of objects can also have unusual values. So a column that is merely
unusual gets a warning, and only a column that no choice of objects would explain is refused.
"""

from typing import NamedTuple

import numpy as np

from comitia.labelspace.arrays import Floats, Rows, dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import listed

COMPARED_ROWS = 2_000
FAR, BUNCHED = 5, 10
"""A column is unusual if its median is `FAR` standard deviations from the agreed centre, or if its
own standard deviation is `BUNCHED` times smaller than the agreed one."""
VERY_FAR, NEAR, FEW = 20, 2, 0.02
EXCUSED = 0.01
"""Among many columns, this share may be markers of groups that the agreed values did not cover."""


class Expected(NamedTuple):
    """The agreed mean and standard deviation of the column at `position`."""

    position: int
    name: str
    centre: float
    spread: float


def check_units(rows: Rows, columns: list[Expected], keep: list[str], standard: str) -> list[str]:
    """Refuse columns that are in other units, and return the names of the merely unusual ones.

    Columns in `keep` are not checked. `standard` is what the refusal calls the agreed values.
    """
    sample = dense(rows[:: rows.shape[0] // COMPARED_ROWS + 1])
    unusual = [
        column
        for column in columns
        if column.name not in keep and _is_unusual(sample[:, column.position], column)
    ]
    wrong = [each.name for each in unusual if _has_other_units(sample[:, each.position], each)]
    if len(wrong) > EXCUSED * len(columns):
        raise InvalidInput(
            "units_differ",
            f"Your values of {listed(wrong)} are on another scale than the {standard}'s. "
            "Convert them to its units.",
            Cure("If they are right", "keep", wrong),
            column=wrong[0],
        )
    return [column.name for column in unusual]


def _is_unusual(values: Floats, column: Expected) -> bool:
    # Gaps were imputed with the centre, and would hide the other values.
    observed = values[values != column.centre]
    if not column.spread or not len(observed):
        return False
    low, median, high = np.quantile(observed, [0.25, 0.5, 0.75])
    is_far = abs(median - column.centre) > FAR * column.spread
    is_bunched = high > low and len(observed) >= 20 and BUNCHED * observed.std() < column.spread
    return bool(is_far or is_bunched)


def _has_other_units(values: Floats, column: Expected) -> bool:
    """Whether an unusual column is so unusual that only another unit explains it.

    That is so if its median is `VERY_FAR` standard deviations from the centre, if fewer than a
    share `FEW` of its values are within `NEAR`, or if every value is under a third of the centre.
    """
    # Zero is the same in any unit.
    informative = values[(values != column.centre) & (values != 0)]
    if not len(informative):
        return False
    distances = np.abs(informative - column.centre) / column.spread
    is_shrunk = 3 * np.abs(informative).max() < abs(column.centre)
    return bool(is_shrunk or np.median(distances) > VERY_FAR or np.mean(distances < NEAR) < FEW)
