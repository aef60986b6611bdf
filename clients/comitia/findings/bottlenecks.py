"""The bottlenecks of a neighbour graph, which separate curved and thin groups."""

import numpy as np

from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.compiled import kernel
from comitia.labelspace.spectral import anchor_graph

LINKS = (4, 8)
"""How many anchors each point is linked to: few for thin groups, and more for diffuse ones."""
EIGENVALUES = 6
REGULARISATION = 0.01
"""The weight added between all anchors, as a share of the mean weight."""


def bottlenecks(points: Floats, anchor_count: int) -> Floats:
    """Minus the logarithms of the smallest non-trivial Laplacian eigenvalues, for each of `LINKS`.

    Two anchors are joined as strongly as they share points. With g groups, g - 1 eigenvalues of the
    normalised Laplacian are near their lower bound. A few points in a long tail would have the same
    effect, so the graph is regularised (Zhang and Rohe 2018).
    """
    anchor_count = min(anchor_count, len(points))
    # In a tiny table, more links would join every point to every group.
    link_counts = [min(links, max(anchor_count // 3, 2)) for links in LINKS]
    nearest = np.zeros((len(points), max(link_counts)), np.intp)
    link_to_spread_anchors(np.ascontiguousarray(points.T, np.float32), anchor_count, nearest)

    eigenvalues = []
    for links in link_counts:
        graph = anchor_graph(nearest[:, :links], anchor_count)
        graph += REGULARISATION * graph.mean()
        scale = graph.sum(axis=1) ** -0.5
        spectrum = 1 - np.linalg.eigvalsh(graph * np.outer(scale, scale))[::-1]
        eigenvalues.append(spectrum[1 : 1 + EIGENVALUES])
    return np.asarray(-np.log(np.concatenate(eigenvalues)))


@kernel("f32:2 i64 i64:2!")
def link_to_spread_anchors(columns: Floats, anchor_count: int, nearest: Positions) -> None:
    """Choose anchors, and fill each row of `nearest` with a point's nearest anchors, in order.

    `columns` is features x points. The first anchor is the first point, and each further anchor is
    the point farthest from the anchors so far (Gonzalez 1985). Random anchors would crowd in some
    places and leave false bottlenecks in others.
    """
    (width, n), links = columns.shape, nearest.shape[1]
    shortest, distances = np.full((links, n), np.inf, np.float32), np.empty(n, np.float32)
    for anchor in range(anchor_count):
        farthest = shortest[0].argmax()
        distances[:] = 0
        for j in range(width):
            column, centre = columns[j], columns[j, farthest]
            for i in range(n):
                distances[i] += (column[i] - centre) * (column[i] - centre)
        for i in range(n):
            # One step of insertion sort, which drops the longest of the point's links.
            rank = links
            while rank > 0 and distances[i] < shortest[rank - 1, i]:
                rank -= 1
                if rank + 1 < links:
                    shortest[rank + 1, i] = shortest[rank, i]
                    nearest[i, rank + 1] = nearest[i, rank]
                shortest[rank, i], nearest[i, rank] = distances[i], anchor
