"""The test of whether a table has groups at all, against simulated tables that have none.

Stability cannot answer that question, because members cut one long cloud in the same places every
time.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from comitia.committees.progress import in_parallel
from comitia.findings.bottlenecks import bottlenecks
from comitia.findings.dithering import dithered
from comitia.findings.null_cloud import NullCloud
from comitia.findings.replicates import independent_rows, one_of_each_replicate, replicates_notice
from comitia.findings.valleys import FEWEST_POINTS, valley_depths
from comitia.labelspace.arrays import Floats
from comitia.labelspace.process_settings import single_threaded
from comitia.preparation.components import principal_axes
from comitia.preparation.prepared import PreparedSample
from comitia.protocol.messages import Notice

SIGNIFICANCE_LEVEL = 0.05
"""A table has groups if its p-value is at most this."""
NULL_TABLES = 99
MOST_ROWS, COMPONENTS, ANCHORS = 3_000, 10, 100
"""These three bound the time and the memory, whatever the size of the table."""
VALLEY_WEIGHT = 1.5
"""Valleys count for more than bottlenecks, because skew can imitate only a bottleneck."""
LEAST_DEVIATION = 0.01
"""Added to each standard deviation, so that a measure that hardly varies cannot dominate."""


class Evidence(NamedTuple):
    """The outcome of the structure test."""

    p_value: float
    notices: list[Notice]


def look_for_groups(sample: PreparedSample, seed: int, *, progress: bool) -> Evidence:
    """Test the null hypothesis that the rows come from one cloud, which may be long or bent.

    The table is first given the form that null tables have: each object appears once
    (`replicates`), and gaps and ties are replaced by random draws (`dithering`). A `NullCloud` is
    fitted to the leading principal components, and 99 null tables are drawn from the cloud.

    Two kinds of measure are taken on all 100 tables, each at several scales: the depths of valleys
    in density (`valleys`) and the bottlenecks of a neighbour graph (`bottlenecks`). With `z_j` the
    z-score of measure j among the 100 tables, the statistic is

        T = 1.5 (the greatest z_j of the valleys) + (the greatest z_j of the bottlenecks).

    Each maximum finds groups at whichever scale they show, like the max-T statistic of Westfall and
    Young (1993), and the sum lets two kinds of weak evidence add up. The p-value is the share of
    the 100 tables whose T is at least the table's own, as in any Monte Carlo test (Hope 1968).
    """
    rng = np.random.default_rng([seed, 1])
    notices = []
    with single_threaded():
        sample = sample.take(slice(MOST_ROWS))
        sample = sample.take(independent_rows(sample.values, rng))
        if len(sample.values) < 2 * FEWEST_POINTS or not sample.values.any():
            return Evidence(1.0, [])
        points = _components(dithered(sample, rng))
        cloud = NullCloud.fit(points)
        kept = one_of_each_replicate(points, cloud, rng)
        if kept is not None:
            notices.append(replicates_notice(len(points), len(kept)))
            points = _components(points[kept])
            cloud = NullCloud.fit(points)

    def measure(generator: Generator | None) -> tuple[Floats, Floats]:
        flat, tailed = (points, points) if generator is None else cloud.draw(len(points), generator)
        return valley_depths(flat, ANCHORS), bottlenecks(tailed, ANCHORS)

    tasks = [None, *rng.spawn(NULL_TABLES)]
    measures = in_parallel(measure, tasks, "Testing for structure", progress=progress)
    valleys, graphs = (np.array(kind) for kind in zip(*measures, strict=True))
    statistics = VALLEY_WEIGHT * _z_scores(valleys).max(axis=1) + _z_scores(graphs).max(axis=1)
    return Evidence(float(np.mean(statistics >= statistics[0])), notices)


def _components(values: Floats) -> Floats:
    """The leading principal components, in units of the first one's standard deviation."""
    centred = values - values.mean(axis=0)
    # With fewer than three rows for each dimension, all distances would be nearly equal.
    count = min(COMPONENTS, len(values) // 3, values.shape[1])
    points = centred @ principal_axes(centred, count)
    return np.asarray(points / points[:, 0].std(), np.float32)


def _z_scores(measures: Floats) -> Floats:
    return np.asarray((measures - measures.mean(axis=0)) / (measures.std(axis=0) + LEAST_DEVIATION))
