"""Using the features to choose among the numbers of clusters that the labels find plausible.

Labels cannot show whether a boundary runs through empty space or through the middle of a group,
because members may cut a group in the same place every time. The features can. So the number of
clusters is the largest plausible k at which every two clusters are apart.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from comitia.findings.valleys import FEWEST_POINTS, deepest_valley
from comitia.labelspace.arrays import Floats, Labels, Mask, Positions
from comitia.protocol.answers import KChoice

PLAUSIBLE, MOST_CANDIDATES = 1e-3, 7
"""A k is a candidate if it is among the likeliest few, with this share of the best's evidence."""
DEEP = 2.0
"""A valley counts if its count of points is this many standard errors below that of both sides."""
NEIGHBOURS = 5


def candidates(choice: KChoice) -> list[int]:
    """The plausible values of k, the largest first."""
    likeliest = sorted(choice.scores, key=lambda each: -each.evidence)[:MOST_CANDIDATES]
    least = PLAUSIBLE * likeliest[0].evidence
    return sorted((each.k for each in likeliest if each.evidence >= least), reverse=True)


def largest_k_apart(
    tables: Sequence[tuple[Floats, Positions]], partitions: Mapping[int, Labels]
) -> int | None:
    """The largest k whose partition has all of its clusters apart, if there is one.

    Each table gives its points, and their positions in the partitions. Two clusters are apart if
    any table shows them to be.
    """
    neighbours = [
        KDTree(points).query(points, min(NEIGHBOURS + 1, len(points)))[1] for points, _ in tables
    ]

    def are_apart_somewhere(one: Mask, other: Mask) -> bool:
        return any(
            one[rows].any()
            and other[rows].any()
            and are_apart(points, near, one[rows], other[rows])
            for (points, rows), near in zip(tables, neighbours, strict=True)
        )

    for k in sorted(partitions, reverse=True):
        labels = partitions[k]
        clusters = [labels == cluster for cluster in np.unique(labels[labels >= 0])]
        if all(are_apart_somewhere(*pair) for pair in combinations(clusters, 2)):
            return k
    return None


def are_apart(points: Floats, neighbours: Positions, one: Mask, other: Mask) -> bool:
    """Whether there is a valley in density between two clusters, or else a gap.

    The valley is looked for on the line between the clusters' means, which suits compact clusters.
    Rings and spirals have no such valley, but none of their points has a near neighbour in the
    other cluster. That is evidence only if both clusters are much larger than a neighbourhood.
    Clusters with too few points for either test are apart if balls around them would not touch,
    even at twice their radius.
    """
    is_touching = other[neighbours[one]].any() or one[neighbours[other]].any()
    if not is_touching and min(one.sum(), other.sum()) > 2 * NEIGHBOURS:
        return True
    means = np.stack([points[one].mean(axis=0), points[other].mean(axis=0)])
    radii = [
        np.linalg.norm(points[each] - mean, axis=1).max()
        for each, mean in zip((one, other), means, strict=True)
    ]
    is_distant = np.linalg.norm(means[0] - means[1]) > 2 * sum(radii)
    if is_distant and min(one.sum(), other.sum()) >= FEWEST_POINTS:
        return True
    return bool(deepest_valley(np.ascontiguousarray(points[one | other].T), means) > DEEP)
