"""The test of whether a table has groups at all, against simulated tables that have none.

Stability cannot answer that question, because members cut one long cloud in the same places every
time.
"""

import numpy as np
from numpy.random import Generator

from comitia.committees.progress import in_parallel
from comitia.findings.bottlenecks import bottlenecks
from comitia.findings.distinct_objects import DistinctObjects
from comitia.findings.null_cloud import NullCloud
from comitia.findings.valleys import valley_depths
from comitia.labelspace.arrays import Floats
from comitia.labelspace.process_settings import single_threaded
from comitia.protocol.descriptions import SIGNIFICANCE_LEVEL

NULL_TABLES = 99
ANCHORS = 100
"""The measures' trees and graphs have this many nodes, and every row counts towards a near one."""
VALLEY_WEIGHT = 1.5
"""Valleys count for more, because a long thin tail makes a false bottleneck but no false valley."""
LEAST_DEVIATION = 0.01
"""Added to each standard deviation, so that a measure that hardly varies cannot dominate."""


def p_value_of_any(p_values: list[float]) -> float:
    """The p-value for "none of these tables has groups", by Simes's method (1986).

    Tables of the same objects are not independent, which this method allows for.
    """
    ranks = np.arange(1, len(p_values) + 1)
    return float(np.min(np.sort(p_values) * len(p_values) / ranks))


def p_value(
    objects: DistinctObjects | None, seed: int, *, progress: bool, tables: int = 1
) -> float:
    """Test the null hypothesis that the objects come from one cloud, which may be long or bent.

    99 null tables are drawn from the `NullCloud` that was fitted to the objects. Two kinds of
    measure are taken on all 100 tables, each at several scales: the depths of valleys in density
    (`valleys`) and the bottlenecks of a neighbour graph (`bottlenecks`). With `z_j` the z-score of
    measure j among the 100 tables, the statistic is

        T = 1.5 (the greatest z_j of the valleys) + (the greatest z_j of the bottlenecks).

    Each maximum finds groups at whichever scale they show, and the sum lets two kinds of weak
    evidence add up. The p-value is the share of the 100 tables whose T is at least the table's own,
    as in any Monte Carlo test. If this is one of five or more `tables`, more null tables are drawn,
    so that one table's p-value can be small enough for `p_value_of_any`.
    """
    if objects is None:
        return 1.0
    points = objects.points
    with single_threaded():
        cloud = NullCloud.fit(points)

    def measure(generator: Generator | None) -> tuple[Floats, Floats]:
        flat, tailed = (points, points) if generator is None else cloud.draw(len(points), generator)
        return valley_depths(flat, ANCHORS), bottlenecks(tailed, ANCHORS)

    count = max(NULL_TABLES, round(tables / SIGNIFICANCE_LEVEL))
    tasks = [None, *np.random.default_rng([seed, 1]).spawn(count)]
    measures = in_parallel(measure, tasks, "Testing for structure", progress=progress)
    valleys, graphs = (np.array(kind) for kind in zip(*measures, strict=True))
    statistics = VALLEY_WEIGHT * _z_scores(valleys).max(axis=1) + _z_scores(graphs).max(axis=1)
    return float(np.mean(statistics >= statistics[0]))


def _z_scores(measures: Floats) -> Floats:
    return np.asarray((measures - measures.mean(axis=0)) / (measures.std(axis=0) + LEAST_DEVIATION))
