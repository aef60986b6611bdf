"""Microaggregation: groups of at least `min_cell` objects, as small and tight as is quick to find.

Groups that are larger than they must be cost a consensus much of its accuracy. That rules out
agglomerative clustering, whose groups come out about 50% larger.
"""

import numpy as np

from comitia.labelspace.arrays import Integers, Labels
from comitia.labelspace.compiled import kernel
from comitia.labelspace.kernels import Array
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import MOST_MIN_CELL

ROUNDS = 6


def tight_groups(distances: Array, sizes: Array, min_cell: int) -> Labels:
    """Each cell's group, numbered from 0. The cells must hold `min_cell` objects in all."""
    groups = np.empty(len(sizes), np.int32)
    loneliest_first = np.argsort(-distances.sum(axis=1), kind="stable").astype(np.int32)
    gather(distances, sizes, min_cell, loneliest_first, groups)
    groups = renumbered(groups)
    tighten(distances, sizes, min_cell, groups)
    return renumbered(groups)


def renumbered(groups: Integers) -> Labels:
    """The same groups, numbered from 0 with no number left out."""
    return np.unique(groups, return_inverse=True)[1].astype(np.int32)


@kernel("f32:2 f64:1 i64 i32:1 i32:1!")
def gather(distances: Array, sizes: Array, min_cell: int, seeds: Array, groups: Array) -> None:
    """Form the first groups. A cell of `min_cell` objects or more is large, and is a group already.

    Each small cell in `seeds` that is still free takes its nearest free cells until the group is
    large enough. If a large cell is nearer than those, or too few are left, the seed is set aside,
    and finally joins the group of its nearest neighbour.
    """
    n = len(sizes)
    for cell in range(n):
        groups[cell] = cell if sizes[cell] >= min_cell else -1
    for seed in seeds:
        if groups[seed] >= 0:
            continue
        groups[seed], total, away = seed, sizes[seed], distances[seed]
        while total < min_cell:
            nearest, least = -1, np.inf
            for cell in range(n):
                large = sizes[cell] >= min_cell
                if (groups[cell] < 0 and away[cell] < least) or (large and away[cell] <= least):
                    nearest, least = cell, away[cell]
            if nearest < 0 or sizes[nearest] >= min_cell:
                break
            groups[nearest] = seed
            total += sizes[nearest]
        if total < min_cell:
            for cell in range(n):
                if groups[cell] == seed:
                    groups[cell] = -1
            groups[seed] = n  # Set aside, to join a group once all are formed.
    for cell in range(n):
        if groups[cell] == n:
            least = np.inf
            for other in range(n):
                if groups[other] < n and other != cell and distances[cell, other] < least:
                    groups[cell], least = groups[other], distances[cell, other]


@kernel("f32:2 f64:1 i64 i32:1!")
def tighten(distances: Array, sizes: Array, min_cell: int, groups: Array) -> None:
    """Improve the groups by local search: move a cell, swap two cells, or disband a group.

    The cost of a group is the sum of the distances between its objects, divided by its size. A
    change is made if it lowers the total cost and leaves every group with `min_cell` objects.
    """
    n, n_groups = len(sizes), groups.max() + 1
    toward = np.zeros((n_groups, n))  # Each cell's distances to a group's objects, summed.
    totals, inside = np.zeros(n_groups), np.zeros(n_groups)

    def add(cell: int, group: int, size: float) -> None:
        inside[group] += size * toward[group, cell]
        totals[group] += size
        for other in range(n):
            toward[group, other] += size * distances[cell, other]

    def move(cell: int, group: int) -> None:
        add(cell, groups[cell], -sizes[cell])
        add(cell, group, sizes[cell])
        groups[cell] = group

    def cheapest_home(cell: int) -> tuple[float, int]:
        least, cheapest, size = np.inf, -1, sizes[cell]
        for group in range(n_groups):
            if group != groups[cell] and totals[group]:
                joined = (inside[group] + size * toward[group, cell]) / (totals[group] + size)
                if joined - inside[group] / totals[group] < least:
                    least, cheapest = joined - inside[group] / totals[group], group
        return least, cheapest

    def improve(cell: int) -> bool:
        home, size = groups[cell], sizes[cell]
        best, target, partner = -1e-9, -1, -1
        if totals[home] - size >= min_cell:
            cost, group = cheapest_home(cell)
            left = (inside[home] - size * toward[home, cell]) / (totals[home] - size)
            if cost + left - inside[home] / totals[home] < best:
                best, target = cost + left - inside[home] / totals[home], group
        for other in range(n):
            group = groups[other]
            if group != home and sizes[other] == size:
                between = size * distances[cell, other]
                here = (toward[home, other] - between - toward[home, cell]) / totals[home]
                there = (toward[group, cell] - between - toward[group, other]) / totals[group]
                if size * (here + there) < best:
                    best, target, partner = size * (here + there), group, other
        if target >= 0:
            move(cell, target)
        if partner >= 0:
            move(partner, home)
        return target >= 0

    for cell in range(n):
        add(cell, groups[cell], sizes[cell])
    for _ in range(ROUNDS):
        changes = 0
        for cell in range(n):
            if sizes[cell] < min_cell:
                changes += improve(cell)
        # The last cells to be gathered may have nothing in common, so a group is disbanded if its
        # cells cost less in other groups.
        for group in range(n_groups):
            cells = np.flatnonzero(groups == group)
            if len(cells) and sizes[cells].max() < min_cell:
                apart = 0.0
                for stray in cells:
                    apart += cheapest_home(int(stray))[0]
                if apart < inside[group] / totals[group]:
                    changes += 1
                    for stray in cells:
                        move(int(stray), cheapest_home(int(stray))[1])
        if not changes:
            break


def check_min_cell(min_cell: int) -> None:
    if not isinstance(min_cell, int | np.integer) or not 1 <= min_cell <= MOST_MIN_CELL:
        raise InvalidInput(
            "bad_options", f"min_cell must be an integer from 1 to {MOST_MIN_CELL:,}."
        )


def check_enough(objects: int, min_cell: int) -> None:
    check_min_cell(min_cell)
    if objects < min_cell:
        raise InvalidInput(
            "too_few_objects",
            f"Cells must hold at least {min_cell} objects (min_cell), so that no row singles one "
            f"out, and you have only {objects} to send. Contribute more objects.",
        )
