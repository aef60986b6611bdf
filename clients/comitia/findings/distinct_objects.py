"""A table in the form in which density can be judged: each object once, with no gaps or ties."""

from typing import NamedTuple

import numpy as np

from comitia.findings.dithering import dithered
from comitia.findings.replicates import independent_rows, one_of_each_replicate, replicates_notice
from comitia.findings.valleys import FEWEST_POINTS
from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.process_settings import single_threaded
from comitia.preparation.components import principal_axes
from comitia.preparation.prepared import PreparedSample
from comitia.protocol.messages import Notice

MOST_ROWS, COMPONENTS = 3_000, 10
"""These bound the time and the memory, whatever the size of the table."""


class DistinctObjects(NamedTuple):
    points: Floats
    """The objects' leading principal components, in random order."""
    positions: Positions
    """Each point's row in the table."""
    notices: list[Notice]


def distinct_objects(sample: PreparedSample, seed: int) -> DistinctObjects | None:
    """The sample's objects, or None if they are too few or too alike to show a valley.

    Duplicates and replicates count once (`replicates`), and gaps and ties are replaced by random
    draws (`dithering`).
    """
    rng = np.random.default_rng([seed, 1])
    with single_threaded():
        sample = sample.take(slice(MOST_ROWS))
        sample = sample.take(independent_rows(sample.values, rng))
        if len(sample.values) < 2 * FEWEST_POINTS or not sample.values.any():
            return None
        points = _components(dithered(sample, rng))
        kept = one_of_each_replicate(points)
        if kept is None:
            return DistinctObjects(points, sample.positions, [])
        notice = replicates_notice(len(points), len(kept))
        points = _components(points[kept])
        return DistinctObjects(points, sample.positions[kept], [notice])


def _components(values: Floats) -> Floats:
    """The leading principal components, in units of the first one's standard deviation."""
    centred = values - values.mean(axis=0)
    # With fewer than three rows for each dimension, all distances would be nearly equal.
    count = min(COMPONENTS, len(values) // 3, values.shape[1])
    points = centred @ principal_axes(centred, count)
    return np.asarray(points / points[:, 0].std(), np.float32)
