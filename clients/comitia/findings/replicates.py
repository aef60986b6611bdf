"""Finding duplicated rows and noisy replicates, which the structure test counts once.

The rows of a null table are independent. Copies of a row make every chance clump look several
times as significant as it is.
"""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from comitia.findings.null_cloud import NullCloud
from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.protocol.messages import Notice

FEWEST_OBJECTS = 10
"""Fewer sets of copies than this are taken for groups, and not for objects measured again."""
MOST_REPLICATES = 6
"""A tight set of more rows than this is taken for a group."""
CHANCE = 0.1
"""The share of a null table's rows that pass for replicates. A table needs three times as many."""
LEAST_JUMP = 1.75
"""A smaller jump shows only that real neighbourhoods are less even than a null table's."""
PROBED_ROWS = 300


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


def one_of_each_replicate(points: Floats, cloud: NullCloud, rng: Generator) -> Positions | None:
    """One row from each set of replicates, or None if few rows have replicates.

    A row has j replicates if the distance jumps from its j-th nearest neighbour to the next, by a
    greater ratio than for all but `CHANCE` of the rows drawn from `cloud`, which has none.
    """
    if len(points) < 2 * FEWEST_OBJECTS:
        return None
    null = cloud.draw(PROBED_ROWS, rng).flat
    least_jump = max(np.quantile(_jumps(null, PROBED_ROWS)[1].max(axis=1), 1 - CHANCE), LEAST_JUMP)
    if np.mean(_jumps(points, PROBED_ROWS)[1].max(axis=1) > least_jump) < 3 * CHANCE:
        return None

    neighbours, jumps = _jumps(points, len(points))
    replicates = np.where(jumps.max(axis=1) > least_jump, jumps.argmax(axis=1) + 1, 0)
    rows, ranks = np.nonzero(np.arange(neighbours.shape[1]) < replicates[:, None])
    links = csr_array((np.ones(len(rows)), (rows, neighbours[rows, ranks])), (len(points),) * 2)
    _, sets = connected_components(links, directed=False)
    firsts = np.sort(np.unique(sets, return_index=True)[1])
    return firsts if len(firsts) >= FEWEST_OBJECTS else None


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


def _jumps(points: Floats, count: int) -> tuple[Positions, Floats]:
    """For the first `count` rows, the nearest neighbours and the ratios of successive distances."""
    distances, neighbours = KDTree(points).query(points[:count], range(2, MOST_REPLICATES + 2))
    distances += 1e-9
    return neighbours, distances[:, 1:] / distances[:, :-1]
