"""Where a cell lies, given only its row of labels and the committee that gave them."""

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace import blocks
from comitia.studies.by_schema.partitions import Coordinates, Partitions

STEPS = 40
"""These come within 0.03 spreads on each axis with 16 features, and within 0.13 with 64."""
MOMENTUM = 0.7
CELLS_AT_ONCE = 256


def locate(partitions: Partitions, rows: NDArray[np.int16]) -> Coordinates:
    """For each row of labels, a point to which the members give nearly all of those labels.

    Each label says that the point is nearer to one centre than to the member's others. The total by
    which a point breaks those inequalities is a convex function. Its gradient is the mean of the
    centres that are nearest now, less the mean of those that the row names, and the point follows
    that gradient down.
    """

    def locate_some(some: NDArray[np.int16]) -> Coordinates:
        named = partitions.mean_centre(some)
        points, velocity = named.copy(), np.zeros_like(named)
        for _ in range(STEPS):
            velocity = (
                MOMENTUM * velocity + named - partitions.mean_centre(partitions.label(points))
            )
            points += velocity
        return points

    return np.vstack(blocks.run(locate_some, np.array_split(rows, len(rows) // CELLS_AT_ONCE + 1)))
