"""Kaplan-Meier curves, with the numbers at risk beneath them."""

from bisect import bisect_left

from comitia.protocol.descriptions import Survival, SurvivalCurve
from comitia.report.figures.drawing import (
    Drawing,
    Figure,
    colour,
    round_ticks,
    shortened,
    tick_words,
)
from comitia.report.wording import p_value

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 560, 112, 536, 28, 268
ROW = 17
MOST_CURVES = 12
DASHES = ("none", "7 3", "2 2")
"""From the fifth curve on, dashes help to tell the colours apart."""


def survival_curves(found: Survival) -> Figure:
    """The curves of the largest clusters."""
    largest = sorted(found.curves, key=lambda curve: -curve.at_risk[0])[:MOST_CURVES]
    curves = sorted(largest, key=lambda curve: curve.cluster)
    longest = max(curve.times[-1] for curve in curves) or 1
    height = BOTTOM + 66 + ROW * len(curves)
    drawing = Drawing("survival", "Kaplan-Meier curves of the clusters", height, WIDTH)
    scale, ticks = (RIGHT - LEFT) / longest, round_ticks(0, longest, 8)

    for step in range(5):
        drawing.line(LEFT, _y(step / 4), RIGHT, _y(step / 4), 0.12 if step else 0.6)
        drawing.text(LEFT - 6, _y(step / 4), f"{step / 4:g}", "end")
    drawing.text(-(TOP + BOTTOM) / 2, LEFT - 52, "Share without the event", transform="rotate(-90)")
    for time in ticks:
        drawing.line(LEFT + scale * time, BOTTOM, LEFT + scale * time, BOTTOM + 4, 0.6)
        drawing.text(LEFT + scale * time, BOTTOM + 13, tick_words(time))
    drawing.text((LEFT + RIGHT) / 2, BOTTOM + 31, shortened(found.time, 60))
    drawing.text(LEFT, 10, f"Event: {shortened(found.event, 32)}", "start")
    if found.p_value is not None:
        drawing.text(RIGHT, 10, f"Log-rank p = {p_value(found.p_value)}", "end")

    drawing.text(2, BOTTOM + 52, "Number at risk", "start", font_weight="bold")
    for row, curve in enumerate(curves):
        y, paint = BOTTOM + 52 + ROW * (row + 1), colour(curve.cluster)
        steps, marks = _paths(curve, scale)
        # The last stroke of the path is the curve's sample in the key.
        drawing.add(
            "path",
            f"Cluster {curve.cluster}",
            d=f"{steps}M2 {y}h18",
            fill="none",
            stroke=paint,
            stroke_width=1.8,
            stroke_dasharray=DASHES[row // 4],
        )
        drawing.add("path", d=marks, stroke=paint)
        drawing.text(25, y, f"Cluster {curve.cluster}", "start")
        for time in ticks:
            at_risk = [*curve.at_risk, 0][bisect_left(curve.times, time)]
            drawing.text(LEFT + scale * time, y, f"{at_risk:,}")
    return drawing.done()


def _y(survival: float) -> float:
    return BOTTOM - survival * (BOTTOM - TOP)


def _paths(curve: SurvivalCurve, scale: float) -> tuple[str, str]:
    """The curve's steps, and a tick at each censored time.

    Points that fall on the same half of a pixel are drawn once, which bounds the figure's size.
    """
    steps: dict[float, float] = {}
    marks: dict[float, float] = {}
    for time, survival, censored in zip(curve.times, curve.survival, curve.censored, strict=True):
        x = round(2 * (LEFT + scale * time)) / 2
        steps[x] = _y(survival)
        if censored:
            marks[x] = _y(survival)
    return (
        f"M{LEFT} {TOP}" + "".join(f"H{x:g}V{y:.1f}" for x, y in steps.items()),
        "".join(f"M{x:g} {y - 3.5:.1f}v7" for x, y in marks.items()),
    )
