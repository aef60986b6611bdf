"""The outlines that a run gives under terms of version 2, which its owners' results rest on.

An outline is a row of labels for a cluster in which the owner has few cells. Later terms give none.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from comitia.labelspace.arrays import Labels, Mask
from comitia.labelspace.lloyd import group_means
from comitia.studies.by_schema.partitions import Coordinates, Partitions

STRETCHES = np.geomspace(0.5, 32, 49)


def outline_places(partitions: Partitions, rows: NDArray[np.int16]) -> Coordinates:
    """Roughly where each outline lies. -1 is "no label".

    The mean of the centres that a row names points the right way, but in many dimensions it is too
    near the origin. So the mean is multiplied by whichever of `STRETCHES` ranks those centres
    nearest to it.
    """
    means = partitions.mean_centre(rows)
    nearer = np.zeros((len(STRETCHES), len(rows)))
    for centres, labels in zip(partitions.centres, rows.T, strict=True):
        closeness = STRETCHES[:, None, None] * (means @ centres.T) - (centres**2).sum(1) / 2
        named = closeness[:, np.arange(len(rows)), labels]
        nearer += np.log1p((closeness > named[:, :, None]).sum(axis=2)) * (labels >= 0)
    return np.asarray(means * STRETCHES[nearer.argmin(axis=0), None], np.float32)


def are_astray(
    outlines: tuple[Coordinates, Labels], points: Coordinates, cells: Labels, labels: Labels
) -> Mask:
    """Which outlines lie within one of the owner's cells that has another label.

    An outline marks the middle of a cluster, which for a ring lies outside the cluster.
    """
    means = group_means(points, cells)
    reach = np.bincount(cells, np.linalg.norm(points - means[cells], axis=1)) / np.bincount(cells)
    is_inside = cdist(outlines[0], means) < reach
    return np.asarray((is_inside & (outlines[1][:, None] != labels[: len(means)])).any(axis=1))
