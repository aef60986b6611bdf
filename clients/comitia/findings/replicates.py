"""Finding duplicated rows and noisy replicates, which the structure test counts once.

The rows of a null table are independent. Copies of a row make every chance clump look several
times as significant as it is.
"""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.protocol.messages import Notice

FEWEST_OBJECTS = 10
"""Fewer sets of copies than this are taken for groups, and not for objects measured again."""
MOST_REPLICATES = 6
"""A tight set of more rows than this is taken for a group."""
GREATEST_JUMP = 8
"""Jumps count only up to this, so that a few rows with a twin do not speak for the table."""
LEAST_EXCESS, STANDARD_ERRORS = 0.25, 3
"""The mean jump must exceed 1 by the first, plus the second number of standard errors."""


def independent_rows(values: Floats, rng: Generator) -> Positions:
    """The rows that remain when duplicates are thinned to the number that chance would give.

    A few discrete features give many equal rows by chance, and those rows are all evidence. The
    number to keep is therefore the number of duplicates after each feature is shuffled by itself.
    """
    repeats = _repeats(values)
    if not repeats.any() or np.sum(~repeats) < FEWEST_OBJECTS:
        return np.arange(len(values))
    by_chance = _repeats(rng.permuted(values, axis=0)).sum()
    kept = ~repeats | (rng.random(len(values)) < by_chance / repeats.sum())
    # First occurrences gather at the top, and later steps take the top rows for a random sample.
    return rng.permutation(np.flatnonzero(kept))


def one_of_each_replicate(points: Floats) -> Positions | None:
    """One row from each set of replicates, or None if the rows show no such sets.

    Let `d_j` be the distance to a row's j-th nearest neighbour. Among independent rows, the jumps
    `j log(d_(j+1) / d_j)` have the same exponential distribution for every j (Levina and Bickel
    2004). So the jumps are divided by their usual mean at larger j, and a mean far above 1 at some
    small j shows that rows have j replicates.
    """
    if len(points) < 2 * FEWEST_OBJECTS:
        return None
    tree, ranks = KDTree(points), np.arange(1, 2 * MOST_REPLICATES)
    distances = tree.query(points, range(2, 2 * MOST_REPLICATES + 2))[0] + 1e-9
    jumps = ranks * np.diff(np.log(distances), axis=1)
    # Rows that are evenly spaced on a curve have neighbours in pairs, and so jump at every second
    # j. The higher of the two middle values keeps those jumps from passing for replicates.
    usual = np.quantile(jumps[:, MOST_REPLICATES - 1 :].mean(axis=0), 0.5, method="higher") + 1e-9
    if np.median(jumps, axis=0).argmax() >= MOST_REPLICATES - 1:
        return None  # The sets are too large for replicates.
    jumps = np.minimum(jumps[:, : MOST_REPLICATES - 1] / usual, GREATEST_JUMP)
    # The j + 1 rows of a set all make the same jump, so they are one observation.
    errors = np.sqrt((ranks[: MOST_REPLICATES - 1] + 1) / len(points))
    excess = jumps.mean(axis=0) - 1 - LEAST_EXCESS - STANDARD_ERRORS * errors
    if excess.max() < 0:
        return None

    # Rows are thinned to a least distance: midway between a row's last replicate and the next row.
    rank = int(excess.argmax())
    clearest = jumps[:, rank] >= np.quantile(jumps[:, rank], 0.75)
    radius = np.median(distances[clearest, rank : rank + 2].mean(axis=1))
    is_kept = np.ones(len(points), np.bool_)
    for row in range(len(points)):
        if is_kept[row]:
            is_kept[tree.query_ball_point(points[row], radius)] = False
            is_kept[row] = True
    return np.flatnonzero(is_kept) if is_kept.sum() >= FEWEST_OBJECTS else None


def replicates_notice(rows: int, objects: int) -> Notice:
    cause = (
        f"The rows look like replicates: the {rows:,} rows that were tested fall into {objects:,} "
        "tight sets of a few rows. The test for structure counted each set once, but the clusters "
        "may follow the sets. If they are replicates, average them first."
    )
    return Notice.of("replicates", cause)


def _repeats(values: Floats) -> Mask:
    """Which rows are equal to an earlier row."""
    first_seen: dict[bytes, int] = {}
    return np.array([first_seen.setdefault(row.tobytes(), i) != i for i, row in enumerate(values)])
