"""The evidence for each number of clusters."""

import math

from comitia.protocol.answers import KChoice
from comitia.report.figures.drawing import ACCENT, FLAG, Chart, Figure


def k_evidence(choice: KChoice, k: int) -> Figure:
    scores = choice.scores
    highest = max(max(each.score, each.evidence) for each in scores)
    title, top = "The evidence for each number of clusters", max(1, math.ceil(highest))
    chart = Chart("choice-of-k", title, "Number of clusters, k", "Evidence and score", top)
    along = {each.k: (at + 0.5) / len(scores) for at, each in enumerate(scores)}
    width = min(max(0.7 * (chart.RIGHT - chart.LEFT) / len(scores), 1.5), 28.0)
    others = chart.add("g", fill=ACCENT, class_="accent", opacity=0.55)
    chosen = chart.add("g", fill=FLAG)
    for each in scores:
        if each.evidence > 0.001:
            x, y = chart.x(along[each.k]) - width / 2, chart.y(each.evidence)
            tip = f"k = {each.k}: evidence {each.evidence:.2f}, score {each.score:.2f}"
            group = chosen if each.k == k else others
            chart.add("rect", tip, group, x=x, y=y, width=width, height=chart.BOTTOM - y)
    points = {each.k: (chart.x(along[each.k]), chart.y(max(each.score, 0))) for each in scores}
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points.values())
    chart.add("polyline", points=path, fill="none", stroke="currentColor", stroke_width=1.3)
    if k in points:
        chart.add("circle", inside=chosen, cx=points[k][0], cy=points[k][1], r=4)
    step = 1 if len(scores) <= 15 else 5 * math.ceil(len(scores) / 50)
    marked = [k, scores[0].k, *(each for each in along if each % step == 0)]
    chart.ticks((along[each], each) for each in marked if each in along)

    chart.add("rect", inside=others, x=chart.LEFT, y=7, width=10, height=10)
    chart.text(chart.LEFT + 15, 12, "evidence", "start")
    chart.line(140, 12, 158, 12, 1)
    chart.text(163, 12, "score", "start")
    chart.add("circle", inside=chosen, cx=222, cy=12, r=4)
    chart.text(231, 12, f"chosen: {k}", "start")
    return chart.done()
