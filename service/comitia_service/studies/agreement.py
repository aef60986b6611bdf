"""Do the owners' labels agree on the rows that link them? This runs in a worker.

Linked rows that are not the same objects, and invented features, both leave one owner's labels
independent of the others'. So each test asks whether the rows agree better as they are linked than
when shuffled. A shuffle keeps whatever structure an owner's own members have, fused cells
included, so an owner cannot pass by agreeing with themselves.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from math import comb

import numpy as np
from scipy import linalg, special

from comitia.labelspace.blocks import single_threaded
from comitia.labelspace.committee import Committee, Floats
from comitia_service.studies.linkage import Linkage, Rows

Group = tuple[str, ...]

LEVEL = 0.002
"""About the most often that a run lets in any owner who is at chance."""
TESTED_ROWS = 1_000
DIMENSIONS = 8
SHUFFLES, SHUFFLES_AT_ONCE = 2_000, 100
FEWEST_ROWS = 4


def agreeing_groups(linkage: Linkage) -> list[Group]:
    """The owners, gathered into groups that hang together by agreement. The largest is first.

    Testing each owner against all the rest would pass two pairs that agree only among themselves.
    A group is tested as a whole, so a weak owner has the benefit of all its members' labels.
    """
    level = LEVEL / comb(len(linkage.owners), 2)
    agree = cache(lambda one, other: p_value(linkage, one, other) < level)
    waiting: list[Group] = [(name,) for name in linkage.owners]
    settled: list[Group] = []
    with single_threaded():
        while waiting:
            group = waiting.pop(0)
            while joining := [
                other for other in waiting + settled if agree(*sorted([group, other]))
            ]:
                group = tuple(sorted(sum(joining, group)))
                waiting = [other for other in waiting if other not in joining]
                settled = [other for other in settled if other not in joining]
            settled.append(group)
    return sorted(settled, key=len, reverse=True)


def p_value(linkage: Linkage, one: Group, other: Group) -> float:
    """How often shuffled rows would agree as well as those that the two groups share.

    The statistic is the RV coefficient of the two co-association matrices (Escoufier 1973), summed
    over strata with the weight n^2. Its tail is read from a Pearson III curve with the first three
    moments of the shuffles, as the level can be far below 1 / SHUFFLES.
    """
    rng = np.random.default_rng(0)
    shared = np.flatnonzero(linkage.held_by(one) & linkage.held_by(other))
    sample = np.sort(rng.choice(shared, min(len(shared), TESTED_ROWS), replace=False))
    observed, shuffled = 0.0, np.zeros(SHUFFLES)
    for rows in _strata(linkage, one, other, sample):
        left, right = (_coordinates(linkage, group, rows) for group in (one, other))
        observed += float(np.square(left.T @ right).sum())
        for part in shuffled.reshape(-1, SHUFFLES_AT_ONCE):
            orders = rng.permuted(np.tile(np.arange(len(rows)), (len(part), 1)), axis=1)
            part += np.square(left.T @ right[orders]).sum(axis=(1, 2))
    return _upper_tail(observed, shuffled)


def _strata(linkage: Linkage, one: Group, other: Group, rows: Rows) -> Iterator[Rows]:
    """Disjoint sets of rows, each held whole by an owner on either side.

    Shuffling across them would count it as agreement that labels follow who holds a row, which
    anyone can arrange where ids are given out in ranges.
    """
    held = {name: linkage.held_by([name], rows) for name in one + other}
    pairs = np.array([held[a] & held[b] for a, b in product(one, other)])
    while (counts := pairs.sum(axis=1)).max() >= FEWEST_ROWS:
        largest = pairs[counts.argmax()].copy()
        yield rows[largest]
        pairs[:, largest] = False


def _coordinates(linkage: Linkage, group: Group, rows: Rows) -> Floats:
    """The rows on the leading axes of the centred co-association K, scaled so that |K| = n.

    Each owner who holds all of the rows counts the same, however many members they have.
    """
    kernel = np.zeros((len(rows), len(rows)))
    for name in group:
        if linkage.held_by([name], rows).all():
            committee = Committee.from_labels(linkage.labels(name, rows))
            own = committee.agreement(np.ones(len(committee.member_of))).astype(np.float64)
            own -= own.mean(axis=0)
            own -= own.mean(axis=1, keepdims=True)
            if (norm := np.linalg.norm(own)) > 1e-6:
                kernel += own / norm
    leading = max(0, len(rows) - DIMENSIONS), len(rows) - 1
    values, vectors = linalg.eigh(kernel, subset_by_index=leading)
    values = values.clip(min=0) * len(rows) / max(float(np.linalg.norm(values)), 1e-12)
    return np.asarray(vectors * np.sqrt(values))


def _upper_tail(observed: float, shuffled: Floats) -> float:
    mean, deviation = shuffled.mean(), shuffled.std()
    if deviation <= 1e-9 * mean:  # Constant labels, or no rows: a shuffle changes nothing.
        return 1.0
    skew = max(float((((shuffled - mean) / deviation) ** 3).mean()), 0.1)
    shape = 4 / skew**2
    fitted = special.gammaincc(shape, max(shape + (observed - mean) / deviation * shape**0.5, 0))
    # Few rows, or coarse labels, give a lumpy distribution that no curve follows.
    counted = np.count_nonzero(shuffled >= observed * (1 - 1e-9)) / len(shuffled)
    return max(float(fitted), counted)
