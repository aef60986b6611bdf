"""The map of the objects."""

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats
from comitia.labelspace.tallies import SHOWN_CLUSTERS
from comitia.protocol.answers import ObjectMap
from comitia.report.figures.drawing import WIDTH, Drawing, Figure, colour
from comitia.report.verdict import UNSURE

MARGIN, LEGEND = 26, 26
AREA, LARGEST = 4_500, 18
"""The sum of the points' squared radii, and the greatest radius."""
NUDGES, REACH = 40, 30
SMALL = 16
"""A cluster within this radius has its number above it, which would otherwise hide it."""


def object_map(found: ObjectMap) -> Figure:
    sizes, labels = np.array(found.sizes, float), np.array(found.labels)
    radii = np.sqrt(sizes * min(AREA / sizes.sum(), LARGEST**2 / sizes.max())).clip(min=1.6)
    points = _nudged((WIDTH - 2 * MARGIN) * np.column_stack([found.x, found.y]), radii)
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    points = points / max(1, points.max() / (WIDTH / 2 - MARGIN)) + WIDTH / 2
    unsure = np.array(found.confidence or [1] * len(sizes)) < UNSURE

    drawing = Drawing("map", "A map of the objects, coloured by cluster", WIDTH + LEGEND)
    for at in np.argsort(-sizes, kind="stable"):
        paint, (x, y) = colour(labels[at]), points[at].round(1)
        style = {"fill": "none", "stroke": paint} if unsure[at] else {"fill": paint, "opacity": 0.8}
        drawing.add("circle", "", None, cx=x, cy=y, r=radii[at].round(1), **style)
    if 1 < len(set(found.labels)) <= SHOWN_CLUSTERS:
        _number(drawing, points, radii, labels)
    if unsure.any():
        y = WIDTH + LEGEND / 2
        drawing.add("circle", cx=50, cy=y, r=4, fill="currentColor", opacity=0.6)
        drawing.text(60, y, f"confidence {UNSURE} or more", "start")
        drawing.add("circle", cx=250, cy=y, r=4, fill="none", stroke="currentColor")
        drawing.text(260, y, f"confidence below {UNSURE}", "start")
    return drawing.done()


def _nudged(points: Floats, radii: Floats) -> Floats:
    """Overlapping discs pushed apart, since t-SNE piles up the rows that are nearly the same."""
    # A little turn of its own for each point parts those that coincide.
    at = points @ [1, 1j] + 0.3 * np.exp(2.4j * np.arange(len(points)))
    a, b = np.nonzero(np.abs(at[:, None] - at) < radii[:, None] + radii + REACH)
    a, b = a[a != b], b[a != b]
    wanted, yielding = 0.85 * (radii[a] + radii[b]), radii[b] ** 2 / (radii[a] ** 2 + radii[b] ** 2)
    for _ in range(NUDGES):
        apart = at[a] - at[b]
        distances = np.abs(apart) + 1e-9
        push = apart * (yielding * np.maximum(wanted / distances - 1, 0))
        moves = np.bincount(a, push.real, len(at)) + 1j * np.bincount(a, push.imag, len(at))
        at += moves / np.maximum(np.abs(moves), 1)
    return np.column_stack([at.real, at.imag])


def _number(drawing: Drawing, points: Floats, radii: Floats, labels: NDArray[np.int_]) -> None:
    """The largest clusters first. A number that would touch an earlier one is left out."""
    numbers, places = np.unique(labels, return_inverse=True)
    taken = np.empty((0, 2))
    for place in np.argsort(-np.bincount(places, radii**2), kind="stable"):
        own, reach = points[places == place], radii[places == place]
        distances = np.linalg.norm(own[:, None] - own, axis=2)
        # The most central point, since a cluster in two pieces has nothing at its mean.
        middle = (distances @ reach**2).argmin()
        spot, extent = own[middle].copy(), (distances[middle] + reach).max()
        spot[1] -= (extent + 6) * (extent < SMALL)
        if (np.abs(spot - taken) > [8 * len(str(numbers[place])), 11]).any(axis=1).all():
            drawing.tag(spot[0], spot[1], numbers[place], 13 if len(numbers) <= 20 else 10)
            taken = np.vstack([taken, spot])
