"""The heat map of markers, under bars for cluster, confidence and annotations."""

from collections import defaultdict
from typing import Any

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.report.context import HeatMap
from comitia.report.figures.drawing import (
    ACCENT,
    Drawing,
    Figure,
    colour,
    runs,
    shortened,
    text_width,
    tick_words,
)
from comitia.report.figures.keys import LINE, category_colour, category_key, draw_key
from comitia.tables.annotations.variables import Variable

WIDTH, LEFT, TOP = 860, 14, 20
ROW, BAR, GAP = 12, 14, 4
NAME, NAME_SIZE = 30, 10.5
BOLD = 1.2
"""Bold text is this much wider."""
LOW, HIGH = "#2b7bd0", "#d6402f"
SHADES, STRONGEST = 10, 2.5
"""A z-score has this many shades on each side of 0, and the last is reached at this value."""
NO_VALUE = -99


def heat_map(found: HeatMap) -> Figure:
    names = [shortened(name, NAME) for name in (*found.features, *(bar.name for bar in found.bars))]
    right = WIDTH - 10 - max(BOLD * text_width(name, NAME_SIZE) for name in ["Confidence", *names])
    plot = _Plot(found.labels, right)
    for cluster, first, last in runs(found.labels):
        plot.text((plot.starts[first] + plot.starts[last - 1] + plot.step) / 2, 9, cluster)

    y = plot.bar("Cluster", TOP, [colour(cluster) for cluster in found.labels])
    if found.confidence is not None:
        y = plot.columns("Confidence", y, found.confidence)
    for bar in found.bars:
        if bar.categories:
            paints = [category_colour(int(at)) if at >= 0 else "none" for at in bar.values]
            y = plot.bar(bar.name, y, paints)
        else:
            y = plot.columns(bar.name, y, _heights(bar.values))
    y += GAP
    for cluster, first, last in runs(found.marks):
        y = plot.markers(cluster, found.features[first:last], found.scores[first:last], y) + GAP

    y = plot.scale(y + 12)
    for bar in found.bars:
        y = _bar_key(plot, bar, y)
    plot.set_height(y - 4)
    return plot.done()


class _Plot(Drawing):
    """A drawing with one column for each object, and a gap between clusters."""

    def __init__(self, labels: list[int], right: float) -> None:
        super().__init__("heat-map", "The heat map of the clusters' markers", 0, WIDTH)
        gaps = np.cumsum(np.diff(labels, prepend=labels[0]) != 0) * GAP
        self.right, self.step = right, (right - LEFT - gaps[-1]) / len(labels)
        self.starts = (LEFT + gaps + self.step * np.arange(len(labels))).tolist()

    def cell(self, column: int, y: float, height: float) -> str:
        """The path of one rectangle. Its edges are rounded as its neighbours' are."""
        start, end = round(self.starts[column], 1), round(self.starts[column] + self.step, 1)
        return f"M{start:g} {y:.4g}H{end:g}v{height:.3g}H{start:g}z"

    def fill(self, cells: list[str], paint: str, **given: Any) -> None:
        self.add("path", d="".join(cells), fill=paint, shape_rendering="crispEdges", **given)

    def name(self, words: str, y: float, **given: object) -> None:
        self.text(self.right + 6, y, shortened(words, NAME), "start", font_size=NAME_SIZE, **given)

    def bar(self, name: str, y: float, paints: list[str]) -> float:
        cells = defaultdict(list)
        for column, paint in enumerate(paints):
            cells[paint].append(self.cell(column, y, BAR))
        for paint, own in cells.items():
            self.fill(own, paint)
        self.name(name, y + BAR / 2, font_weight="bold")
        return y + BAR + 3

    def columns(self, name: str, y: float, heights: list[float]) -> float:
        """A bar chart, for values from 0 to 1. NaN leaves its column empty."""
        full = 1.4 * BAR
        cells = [
            self.cell(column, y + full * (1 - height), full * height)
            for column, height in enumerate(heights)
            if height > 0
        ]
        self.fill(cells, ACCENT, class_="accent", opacity=0.7)
        self.name(name, y + full / 2, font_weight="bold")
        return y + full + 3

    def markers(self, cluster: int, features: list[str], scores: Floats, y: float) -> float:
        """The lines of one cluster's markers, with a stripe of that cluster's colour."""
        height, tip = ROW * len(features), f"Markers of cluster {cluster}"
        self.add("rect", tip, x=LEFT - 10, y=y, width=6, height=height, fill=colour(cluster))
        shades = np.rint(scores.clip(-STRONGEST, STRONGEST) * SHADES / STRONGEST)
        cells = defaultdict(list)
        for line, values in enumerate(np.nan_to_num(shades, nan=NO_VALUE).astype(int).tolist()):
            self.name(features[line], y + ROW * (line + 0.5))
            for column, shade in enumerate(values):
                cells[shade].append(self.cell(column, y + ROW * line, ROW))
        for shade in sorted(cells.keys() - {0}):
            self.shade(cells[shade], shade)
        return y + height

    def shade(self, cells: list[str], shade: int) -> None:
        # Colours fade into the paper, whether that is light or dark.
        if shade == NO_VALUE:
            self.fill(cells, "#888888", opacity=0.45)
        else:
            self.fill(cells, HIGH if shade > 0 else LOW, opacity=abs(shade) / SHADES)

    def scale(self, y: float) -> float:
        self.text(LEFT, y, "z-score", "start", font_weight="bold")
        middle = LEFT + 150
        for shade in range(-SHADES, SHADES + 1):
            self.shade([f"M{middle + 6 * shade - 3} {y - 5:.4g}h6v10h-6z"], shade)
        self.text(middle - 6 * SHADES - 8, y, f"\N{MINUS SIGN}{STRONGEST}", "end")
        self.text(middle + 6 * SHADES + 8, y, f"+{STRONGEST}", "start")
        self.shade([f"M{middle + 120} {y - 5:.4g}h10v10h-10z"], NO_VALUE)
        self.text(middle + 134, y, "no value", "start")
        return y + LINE


def _heights(values: Floats) -> list[float]:
    """The values from just above 0 to 1, so that the least can be told from a gap."""
    if np.isnan(values).all():
        return list(values)
    low, high = np.nanmin(values), np.nanmax(values)
    return list(0.08 + 0.92 * (values - low) / ((high - low) or 1))


def _bar_key(plot: _Plot, bar: Variable, y: float) -> float:
    name = shortened(bar.name, NAME)
    plot.text(LEFT, y, name, "start", font_weight="bold")
    left = LEFT + BOLD * text_width(name) + 10
    if bar.categories:
        return draw_key(plot, category_key(bar.categories), left, WIDTH, y)
    if len(known := bar.values[~np.isnan(bar.values)]):
        low, high = (tick_words(float(f"{each:.4g}")) for each in (known.min(), known.max()))
        plot.text(left, y, f"bars from {low} to {high}", "start")
    return y + LINE
