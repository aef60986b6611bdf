"""Each member's agreement with the consensus, against its own number of clusters."""

import math

from comitia.protocol.answers import Member
from comitia.report.figures.drawing import ACCENT, FLAG, Chart, Figure

MOST = 2_000
NAME = 60


def members(found: list[Member], k: int) -> Figure:
    """Members without a number of clusters are left out."""
    ks = sorted({member.k for member in found if member.k})
    low, high = math.log(min([k, *ks])) - 0.2, math.log(max([k, *ks])) + 0.2
    title = "Each member's agreement with the consensus"
    chart = Chart("members", title, "Clusters in the member (log scale)", "Agreement (NMI)")

    def along(clusters: int) -> float:
        return (math.log(clusters) - low) / (high - low)

    x = chart.x(along(k))
    chart.add(
        "path",
        d=f"M{x:.1f} {chart.TOP}V{chart.BOTTOM}",
        stroke="currentColor",
        stroke_dasharray="3 3",
        opacity=0.6,
    )
    chart.add(
        "path", d=f"M{chart.LEFT} 12h18", stroke="currentColor", stroke_dasharray="3 3", opacity=0.6
    )
    chart.text(chart.LEFT + 23, 12, f"the consensus: {k:,}", "start")
    usual = chart.add("g", fill=ACCENT, class_="accent", fill_opacity=0.6)
    flagged = chart.add("g", fill="none", stroke=FLAG, stroke_width=1.5)
    radius = 4 if len(found) <= 60 else 2.5
    for member in found[:MOST]:
        if member.k:
            x, y = chart.x(along(member.k)), chart.y(member.nmi)
            group = flagged if member.chance else usual
            chart.add("circle", member.name[:NAME], group, cx=x, cy=y, r=radius)
    if any(member.chance for member in found):
        chart.add("circle", inside=flagged, cx=240, cy=12, r=4)
        chart.text(250, 12, "no better than chance", "start")
    chart.ticks((along(each), each) for each in [k, *ks[-1:], *ks])
    return chart.done()
