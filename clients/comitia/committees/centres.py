"""k-means members for the default committee, whose centres are never rows of the data."""

import numpy as np

from comitia.committees.generator import Random
from comitia.committees.kmeans import k_means
from comitia.committees.rules import Nearest, Points
from comitia.labelspace.arrays import Floats, Positions

FITTED_ROWS = 6_000
ROUNDS = 10
ATTEMPTS = 5
COMMON_ROW = 5
"""A centre that equals more objects than this singles nobody out."""


def k_means_member(rows: Floats, k: int, rng: Random) -> list[Nearest]:
    """One run of k-means on a bootstrap sample."""
    size = min(len(rows), max(FITTED_ROWS, 20 * k))
    return [Nearest(mean_points(rows, rng.integers(len(rows), size=size), k, ROUNDS, rng))]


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
    # Only a table of a few rows has nothing to average.
    return Points(centres, are_rows=True)
