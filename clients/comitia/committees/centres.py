"""k-means members for the default committee, whose centres are never rows of the data."""

import math

import numpy as np

from comitia.committees.generator import Random
from comitia.committees.kmeans import k_means
from comitia.committees.rules import Nearest, Points
from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.lloyd import group_means

FITTED_ROWS = 6_000
SAMPLED_SHARE = 0.8
ROUNDS = 10
ATTEMPTS = 5
COMMON_ROW = 5
"""A centre that equals more objects than this singles nobody out."""


def k_means_member(rows: Floats, k: int, rng: Random) -> list[Nearest]:
    """One run of k-means on a subsample.

    A bootstrap sample would lack a third of the rows, and those holes break up thin shapes.
    """
    size = min(math.ceil(SAMPLED_SHARE * len(rows)), max(FITTED_ROWS, 20 * k))
    drawn = rng.choice(len(rows), size, replace=False)
    return [Nearest(mean_points(rows, drawn, k, ROUNDS, rng))]


def mean_points(rows: Floats, drawn: Positions, k: int, rounds: int, rng: Random) -> Points:
    """The k-means centres of the `drawn` rows, without those that stand for a single row.

    Such a centre is an outlier's own values, which a saved model must not hold. If outliers take
    all the centres but one, k-means runs again without them.
    """
    for _ in range(ATTEMPTS):
        centres, alone = k_means(rows[drawn], min(int(k), len(drawn)), rounds, rng)
        kept = ~alone
        if kept.all():
            return Points(centres)
        # Where rows repeat, as in a table of categories, many objects can equal a centre.
        nearest = Points(centres).nearest(rows)
        same = (np.abs(rows - centres[nearest]) < 1e-4).all(axis=1)
        kept |= np.bincount(nearest[same], minlength=len(centres)) > COMMON_ROW
        if kept.sum() > 1:
            return Points(centres[kept])
        drawn = drawn[kept[nearest[drawn]]]
        if len(drawn) < 2 * k:
            break
    # The rows keep falling apart one at a time, so they are simply cut in half.
    halves = np.argsort(rows[:, 0], kind="stable").argsort() * 2 // len(rows)
    return Points(group_means(rows, halves), are_rows=len(rows) < 4)
