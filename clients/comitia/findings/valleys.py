"""How deep the deepest valley is that cuts a cloud of points in two."""

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.labelspace.compiled import kernel

ROUNDS = 6
TUBE = 1.5
"""The squared radius of a tube, in mean squared distances from a point to its centre."""


def deepest_valley(points: Floats, k: int, draws: Floats) -> float:
    """The depth that must be crossed to walk between any two of k centres, found by k-means.

    Between two centres lies a tube, with a stretch at each end and one in the middle. With `a`
    points at the emptier end and `m` in the middle, the valley is `(a - m) / sqrt(a + m)` deep. One
    hill of any shape, skew or tail has paths with no valley, so the greatest depth on the minimum
    spanning tree stays small. `draws` are k uniform numbers. O(n k d + n k^2).
    """
    distances, centres = (
        np.empty((k, len(points)), np.float32),
        np.empty((k, points.shape[1]), "f4"),
    )
    _k_means(np.ascontiguousarray(points.T, np.float32), draws, centres, distances)
    return float(_bottleneck(centres, distances))


@kernel("f32:2 f64:1 f32:2! f32:2!")
def _k_means(columns: Floats, draws: Floats, centres: Floats, distances: Floats) -> None:
    """Seeded as k-means++. In hundreds of tiny runs, a library's set-up would dominate."""
    (width, n), k = columns.shape, len(centres)
    nearest, labels = np.full(n, np.inf, np.float32), np.zeros(n, np.int32)

    def measure(c: int) -> None:
        row = distances[c]
        row[:] = 0
        for j in range(width):
            column, centre = columns[j], centres[c, j]
            for i in range(n):
                row[i] += (column[i] - centre) * (column[i] - centre)
        for i in range(n):
            labels[i] = c if row[i] < nearest[i] else labels[i]
            nearest[i] = min(nearest[i], row[i])

    for c in range(k):
        mass = np.cumsum(nearest if c else np.ones(n, np.float32))
        centres[c] = columns[:, min(np.searchsorted(mass, draws[c] * mass[-1]), n - 1)]
        measure(c)
    for _ in range(ROUNDS):
        sums, counts = np.zeros((width, k)), np.zeros(k)
        for i in range(n):
            counts[labels[i]] += 1
            for j in range(width):
                sums[j, labels[i]] += columns[j, i]
        nearest[:] = np.inf
        for c in range(k):
            for j in range(width):
                centres[c, j] = sums[j, c] / counts[c] if counts[c] else centres[c, j]
            measure(c)


@kernel("f32:2 f32:2")
def _bottleneck(centres: Floats, distances: Floats) -> float:
    k, n = distances.shape
    spreads, counts = np.zeros(k), np.full(k, 1e-9)
    for i in range(n):
        c = distances[:, i].argmin()
        spreads[c] += distances[c, i]
        counts[c] += 1

    def depth(a: int, b: int) -> float:
        length = np.float32(((centres[a] - centres[b]) ** 2).sum() + 1e-30)
        radius = np.float32(TUBE * max(spreads[a] / counts[a], spreads[b] / counts[b]))
        from_a, from_b, half = distances[a], distances[b], np.float32(0.5)
        ends, middle, far = 0, 0, 0
        for i in range(n):
            along = (from_a[i] - from_b[i]) * (half / length) + half  # 0 at a, and 1 at b.
            inside = from_a[i] - along * along * length <= radius
            ends += inside & (abs(along) < 0.2)
            middle += inside & (abs(along - half) < 0.2)
            far += inside & (abs(along - 1) < 0.2)
        return float((min(ends, far) - middle) / np.sqrt(min(ends, far) + middle + 1))

    # Prim's algorithm. A centre of one or two points shows no valley, so it is no stepping stone.
    reach, waiting, deepest = np.full(k, np.inf), counts > 2.5, -np.inf
    current = counts.argmax()
    while True:
        waiting[current] = False
        if not waiting.any():
            return max(deepest, -3.0)
        for other in range(k):
            if waiting[other]:
                reach[other] = min(reach[other], depth(int(current), other))
        current = np.where(waiting, reach, np.inf).argmin()
        deepest = max(deepest, reach[current])
