"""The valleys in density between the parts of a cloud of points."""

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import pdist

from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.compiled import kernel
from comitia.labelspace.lloyd import nearest_centres

CENTRES = (2, 3, 4, 6, 8, 12)
POINTS_PER_CENTRE = 5
"""A number of centres is tried only if the table has this many points for each."""
WINDOW = 0.3
"""The half-width of a counting window, as a share of the distance between two centres."""
FEWEST_POINTS = 3
"""A centre with fewer points than this shows no valley, so no path may step on it."""


def valley_depths(points: Floats, anchor_count: int) -> Floats:
    """The deepest valley for each number of `CENTRES`, in all components and in the first two.

    The points must be principal components, in random order. Ward's method groups the first
    `anchor_count` points, and every other point joins the group of its nearest anchor. The groups'
    means are the centres, and `deepest_valley` defines the depth.
    """
    counts = np.array([k for k in CENTRES if k <= max(len(points) / POINTS_PER_CENTRE, 2)])
    # The later components may be noise, which would hide groups that the first two show clearly.
    views = [points, points[:, :2]] if points.shape[1] > 2 else [points]
    depths = np.empty((len(views), len(counts)))
    for view, view_depths in zip(views, depths, strict=True):
        anchors = view[:anchor_count]
        cells = nearest_centres(view, anchors)
        merges = ward(pdist(anchors))[:, :2].astype(np.intp)
        columns = np.ascontiguousarray(view.T, np.float32)
        _depths_along_tree(columns, cells, merges, counts, view_depths)
    return depths.ravel()


@kernel("f32:2 f32:2")
def deepest_valley(columns: Floats, centres: Floats) -> float:
    """The depth to be crossed on a walk between any two centres. `columns` is features x points.

    The points nearest to either of two centres are projected on the line between the two, and are
    counted in Epanechnikov windows at each centre and midway. With `a` points at the emptier centre
    and `m` midway, the valley is `(a - m) / sqrt(a + m + 1)` deep, which is about a z-score for two
    Poisson counts. One hill of any skew or tail has paths with no valley, so the result is the
    greatest depth on the minimum spanning tree of the centres, or 0 if only one centre has points.
    """
    (width, n), k = columns.shape, len(centres)
    distances, lengths = np.zeros((k, n), np.float32), np.full((k, k), 1e-30)
    for a in range(k):
        for j in range(width):
            for i in range(n):
                distances[a, i] += (columns[j, i] - centres[a, j]) ** 2
            for b in range(k):
                lengths[a, b] += (centres[a, j] - centres[b, j]) ** 2

    sizes, at_centre, midway = np.zeros(k), np.zeros((k, k)), np.zeros((k, k))
    for i in range(n):
        a = 0
        for b in range(k):
            if distances[b, i] < distances[a, i]:
                a = b
        sizes[a] += 1
        for b in range(k):
            # The point's position on the line, from 0 at its own centre a to 1 at centre b.
            along = (distances[a, i] - distances[b, i]) / (2 * lengths[a, b]) + 0.5
            at_centre[a, b] += max(1 - (along / WINDOW) ** 2, 0)
            midway[a, b] += max(1 - ((along - 0.5) / WINDOW) ** 2, 0)

    # Prim's algorithm. `reach` is the shallowest valley between each centre and the tree so far.
    reach, waiting, deepest = np.full(k, np.inf), sizes >= FEWEST_POINTS, -np.inf
    a = int(sizes.argmax())
    waiting[a] = False
    while waiting.any():
        for b in range(k):
            end, middle = min(at_centre[a, b], at_centre[b, a]), midway[a, b] + midway[b, a]
            reach[b] = min(reach[b], (end - middle) / np.sqrt(end + middle + 1))
        a = int(np.where(waiting, reach, np.inf).argmin())
        waiting[a] = False
        deepest = max(deepest, reach[a])
    return deepest if deepest > -np.inf else 0.0


@kernel("f32:2 i64:1 i64:2 i64:1 f64:1!")
def _depths_along_tree(
    columns: Floats, cells: Positions, merges: Positions, counts: Positions, depths: Floats
) -> None:
    """Replay the merges, and measure the valley wherever one of `counts` groups remain.

    SciPy's own way to cut a tree takes longer than the measurement, which runs a thousand times.
    """
    (width, n), leaves = columns.shape, len(merges) + 1
    sums, sizes = np.zeros((2 * leaves, width)), np.zeros(2 * leaves)
    for i in range(n):
        sizes[cells[i]] += 1
        for j in range(width):
            sums[cells[i], j] += columns[j, i]
    for step in range(len(merges)):
        for child in merges[step]:
            sizes[leaves + step] += sizes[child]
            sizes[child] = 0
            for j in range(width):
                sums[leaves + step, j] += sums[child, j]
        for position in range(len(counts)):
            if counts[position] == leaves - step - 1:
                groups = np.flatnonzero(sizes)
                centres = sums[groups] / sizes[groups].reshape(-1, 1)
                depths[position] = deepest_valley(columns, centres.astype(np.float32))
