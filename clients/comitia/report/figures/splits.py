"""How clusters split across a sweep, in the manner of clustree (Zappia and Oshlack 2018)."""

import math

from comitia.protocol.answers import SweepLevel
from comitia.report.figures.drawing import PAPER, WIDTH, Drawing, Figure, colour

LEFT, ROW, SLOT = 56, 54, 24
SMALLEST, LARGEST = 3.0, 17.0


def splits(levels: list[SweepLevel], k: int) -> Figure:
    widest = max(len(level.clusters) for level in levels)
    width = max(WIDTH, LEFT + SLOT * widest)
    drawing = Drawing("sweep", "How the clusters split as k grows", ROW * len(levels), width)
    ys = [ROW * (row + 0.5) for row in range(len(levels))]
    xs = [
        {
            cluster: LEFT + (width - LEFT) * (at + 0.5) / len(order)
            for at, cluster in enumerate(order)
        }
        for order in _orders(levels)
    ]
    objects = sum(levels[0].sizes)
    for row, level in enumerate(levels):
        own = level.k == k
        if own:
            drawing.add(
                "rect",
                y=ys[row] - 21,
                width=width,
                height=42,
                rx=6,
                fill="currentColor",
                opacity=0.07,
            )
        drawing.text(6, ys[row], f"k = {level.k}", "start", font_weight="bold" if own else "normal")
        sizes = dict(zip(level.clusters, level.sizes, strict=True))
        for before, cluster, shared in level.flows:
            x1, x2, middle = xs[row - 1][before], xs[row][cluster], ys[row] - ROW / 2
            bends = f"{x1:.0f} {middle:.0f} {x2:.0f} {middle:.0f}"
            drawing.add(
                "path",
                f"{shared:,} from cluster {before} to cluster {cluster}",
                d=f"M{x1:.0f} {ys[row - 1]:.0f}C{bends} {x2:.0f} {ys[row]:.0f}",
                fill="none",
                stroke="currentColor",
                stroke_width=max(0.8, 16 * shared / objects),
                opacity=0.12 + 0.45 * shared / sizes[cluster],
            )

    # One scale for every level, at which the largest of each still fits its place.
    scale = min(
        min(LARGEST, (width - LEFT) / len(level.sizes) * 0.55) / math.sqrt(max(level.sizes))
        for level in levels
    )
    for level, places, y in zip(levels, xs, ys, strict=True):
        for cluster, size in zip(level.clusters, level.sizes, strict=True):
            radius, x = max(SMALLEST, scale * math.sqrt(size)), places[cluster]
            paint = colour(cluster) if level.k == k else "#a9b4c2"
            tip = f"k = {level.k}, cluster {cluster}: {size:,}"
            drawing.add("circle", tip, cx=x, cy=y, r=radius, fill=paint, stroke=PAPER, class_="rim")
            if radius >= 8:
                drawing.text(x, y - 0.5, cluster, font_size=10, font_weight="bold", fill="#10151c")
            else:
                drawing.tag(x, y + radius + 6, cluster, 10)
    return drawing.done()


def _orders(levels: list[SweepLevel]) -> list[list[int]]:
    """Each level's clusters by the mean place of their objects in the level above."""
    orders = [levels[0].clusters]
    for level in levels[1:]:
        places = {cluster: at for at, cluster in enumerate(orders[-1])}
        moments, totals = dict.fromkeys(level.clusters, 0), dict.fromkeys(level.clusters, 0)
        for before, cluster, shared in level.flows:
            moments[cluster] += shared * places[before]
            totals[cluster] += shared
        means = {cluster: moments[cluster] / max(totals[cluster], 1) for cluster in level.clusters}
        orders.append(sorted(means, key=means.__getitem__))
    return orders
