"""One annotation in each cluster: stacked bars for categories, and box plots for numbers."""

from comitia.protocol.descriptions import Association
from comitia.report.figures.drawing import (
    WIDTH,
    Drawing,
    Figure,
    colour,
    round_ticks,
    shortened,
    tick_words,
)
from comitia.report.figures.keys import category_colour, category_key, draw_key
from comitia.report.wording import p_value, share

LEFT, RIGHT, TOP, ROW = 72, WIDTH - 24, 24, 22
MOST_CLUSTERS = 24


def annotation(found: Association, number: int) -> Figure:
    """`number` names the file, since the annotation's own name may not suit one."""
    drawing = Drawing(f"annotation-{number}", f"{found.name} in each cluster", 0)
    drawing.text(0, 9, shortened(found.name, 36), "start", font_weight="bold")
    drawing.text(RIGHT, 9, f"adjusted p = {p_value(found.p_adjusted)}", "end")
    clusters = found.clusters[:MOST_CLUSTERS]
    for row, cluster in enumerate(clusters):
        drawing.text(LEFT - 8, _middle(row), f"Cluster {cluster}", "end")
    bottom = TOP + ROW * len(clusters)
    if found.categories and found.counts:
        _bars(drawing, found.categories, found.counts[:MOST_CLUSTERS])
        _axis(drawing, bottom, [(step / 4, f"{step / 4:.0%}") for step in range(5)])
        key = category_key(found.categories)
        drawing.set_height(draw_key(drawing, key, LEFT, WIDTH, bottom + 32) - 8)
    elif found.quartiles:
        _boxes(drawing, clusters, found.quartiles[:MOST_CLUSTERS], bottom)
        drawing.set_height(bottom + 24)
    return drawing.done()


def _middle(row: int) -> float:
    return TOP + ROW * (row + 0.5)


def _x(along: float) -> float:
    return LEFT + along * (RIGHT - LEFT)


def _axis(drawing: Drawing, y: float, ticks: list[tuple[float, str]]) -> None:
    drawing.line(LEFT, y, RIGHT, y, 0.6)
    for along, words in ticks:
        drawing.line(_x(along), y, _x(along), y + 4, 0.6)
        drawing.text(_x(along), y + 13, words)


def _bars(drawing: Drawing, categories: list[str], counts: list[list[int]]) -> None:
    for row, own in enumerate(counts):
        before, total = 0, sum(own)
        for position, count in enumerate(own):
            if count:
                drawing.add(
                    "rect",
                    f"{categories[position]}: {count:,} of {total:,} ({share(count / total)})",
                    x=_x(before / total),
                    y=_middle(row) - 8,
                    width=(RIGHT - LEFT) * count / total,
                    height=16,
                    fill=category_colour(position),
                )
            before += count


def _boxes(
    drawing: Drawing, clusters: list[int], quartiles: list[list[float]], bottom: float
) -> None:
    low, high = min(each[0] for each in quartiles), max(each[-1] for each in quartiles)
    span = (high - low) or 1
    for row, (cluster, own) in enumerate(zip(clusters, quartiles, strict=True)):
        least, first, median, third, greatest = (_x((value - low) / span) for value in own)
        y, tip = _middle(row), f"Median {own[2]:.4g}, quartiles {own[1]:.4g} and {own[3]:.4g}"
        drawing.line(least, y, greatest, y, 0.6)
        drawing.add(
            "rect", tip, x=first, y=y - 7, width=third - first, height=14, fill=colour(cluster)
        )
        drawing.add("path", d=f"M{median:.1f} {y - 8}v16", stroke="currentColor", stroke_width=2)
    ticks = [((value - low) / span, tick_words(value)) for value in round_ticks(low, high)]
    _axis(drawing, bottom, ticks)
