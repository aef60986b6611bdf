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
from numpy.random import Generator
from scipy import special

from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.committee import Committee
from comitia.labelspace.process_settings import single_threaded
from comitia_service.studies.linked_owners import LinkedOwners

Group = tuple[str, ...]

LEVEL = 0.001
"""How often one test passes owners who are at chance."""
TESTED_ROWS, FEWEST_ROWS = 1_000, 4
DIMENSIONS = 24
SHUFFLES, SHUFFLES_AT_ONCE = 2_000, 100
BEYOND_DOUBT = 50
"""Standard deviations above the shuffles, at which more of them would change nothing."""


def agreeing_groups(linkage: LinkedOwners) -> list[Group]:
    """The owners, gathered into groups that hang together by agreement. The largest is first.

    Testing each owner against all the rest would pass two pairs that agree only among themselves.
    A group is tested as a whole, so a weak owner has the benefit of all its members' labels.
    """

    @cache
    def agree(one: Group, other: Group) -> bool:
        # Any two owners could found a group by luck, so those tests share one level.
        chances = comb(len(linkage.owners), 2) if len(one + other) == 2 else 1
        return p_value(linkage, one, other) < LEVEL / chances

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


def p_value(linkage: LinkedOwners, one: Group, other: Group) -> float:
    """How often shuffled rows would agree as well as those that the two groups share.

    The statistic is the RV coefficient of the two co-association matrices, summed
    over strata with the weight n^2. Its tail is read from a Pearson III curve with the first three
    moments of the shuffles, as the level can be far below 1 / SHUFFLES.
    """
    rng = np.random.default_rng(0)
    shared = np.flatnonzero(linkage.held_by(one) & linkage.held_by(other))
    sample = np.sort(rng.choice(shared, min(len(shared), TESTED_ROWS), replace=False))
    strata = [
        (_coordinates(linkage, one, rows, rng).T, _coordinates(linkage, other, rows, rng))
        for rows in _strata(linkage, one, other, sample)
    ]
    observed = sum(float(np.square(left @ right).sum()) for left, right in strata)
    shuffled = np.empty(0)
    while len(shuffled) < SHUFFLES:
        more = np.zeros(SHUFFLES_AT_ONCE)
        for left, right in strata:
            orders = rng.permuted(np.tile(np.arange(len(right)), (len(more), 1)), axis=1)
            more += np.square(left @ right[orders]).sum(axis=(1, 2))
        shuffled = np.append(shuffled, more)
        if observed > shuffled.mean() + BEYOND_DOUBT * shuffled.std():
            break
    return _upper_tail(observed, shuffled)


def _strata(
    linkage: LinkedOwners, one: Group, other: Group, rows: Positions
) -> Iterator[Positions]:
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


def _coordinates(linkage: LinkedOwners, group: Group, rows: Positions, rng: Generator) -> Floats:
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
    # Subspace iteration. Each side draws its own start, or the two would lean the same way.
    basis = rng.standard_normal((len(rows), min(len(rows), DIMENSIONS)))
    for _ in range(3):
        basis = np.linalg.qr(kernel @ basis).Q
    values, vectors = np.linalg.eigh(basis.T @ kernel @ basis)
    values = values.clip(min=0) * len(rows) / max(float(np.linalg.norm(values)), 1e-12)
    return np.asarray(basis @ vectors * np.sqrt(values))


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
