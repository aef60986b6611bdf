"""The consensus matrix, between bands of objects."""

from collections import defaultdict

import numpy as np

from comitia.protocol.answers import Diagnostics
from comitia.report.figures.drawing import ACCENT, WIDTH, Drawing, Figure, colour, runs

START, SIDE = 34, WIDTH - 40
SHADES = 25
OUTLINED = 10
"""An outline would hide a smaller square."""
GRID = 2_000
"""Bands start on whole numbers of this, which keeps the paths short."""


def matrix(found: Diagnostics) -> Figure:
    drawing = Drawing("consensus-matrix", "The consensus matrix, ordered by cluster", WIDTH + 26)
    edges = np.rint(GRID * np.cumsum([0, *found.band_shares])).astype(int).tolist()
    paths = defaultdict(list)
    for row, values in enumerate(
        np.rint(SHADES * np.array(found.coassociation)).astype(int).tolist()
    ):
        height = edges[row + 1] - edges[row]
        for shade, first, last in runs(values):
            width = edges[last] - edges[first]
            paths[shade].append(f"M{edges[first]} {edges[row]}h{width}v{height}h-{width}z")
    heat = drawing.add(
        "g",
        fill=ACCENT,
        class_="accent",
        shape_rendering="crispEdges",
        transform=f"translate({START} {START}) scale({SIDE / GRID})",
    )
    for shade in sorted(paths.keys() - {0}):
        drawing.add("path", inside=heat, d="".join(paths[shade]), opacity=shade / SHADES)
    drawing.add(
        "rect",
        x=START,
        y=START,
        width=SIDE,
        height=SIDE,
        fill="none",
        stroke="currentColor",
        opacity=0.2,
    )

    free = 0.0
    for cluster, first, last in runs(found.band_clusters):
        start, length = (
            START + edges[first] * SIDE / GRID,
            (edges[last] - edges[first]) * SIDE / GRID,
        )
        paint, tip = colour(cluster), f"Cluster {cluster}" if cluster >= 0 else "Other clusters"
        drawing.add("rect", tip, x=start, y=START - 9, width=length, height=7, fill=paint)
        drawing.add("rect", tip, x=START - 9, y=start, width=7, height=length, fill=paint)
        if length > OUTLINED:
            drawing.add(
                "rect", x=start, y=start, width=length, height=length, fill="none", stroke=paint
            )
        middle, half = start + length / 2, 3 + 3.6 * len(str(cluster))
        if cluster >= 0 and middle - half >= free:
            drawing.text(middle, START - 18, cluster)
            if cluster < 1_000:
                drawing.text(START - 12, middle, cluster, "end")
            free = middle + half

    y, scale = (
        WIDTH + 13,
        drawing.add("g", fill=ACCENT, class_="accent", shape_rendering="crispEdges"),
    )
    drawing.text(START, y, "Share of members that join a pair", "start")
    for shade in range(1, SHADES + 1):
        drawing.add(
            "rect",
            inside=scale,
            x=280 + 5 * shade,
            y=y - 5,
            width=5,
            height=10,
            opacity=shade / SHADES,
        )
    drawing.text(274, y, 0)
    drawing.text(294 + 5 * SHADES, y, 1)
    return drawing.done()
