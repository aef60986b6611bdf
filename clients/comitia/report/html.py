"""Render the report. The page has no script and loads nothing, and all text in it is escaped."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from comitia.protocol.answers import Summary
from comitia.report import figures
from comitia.report.verdict import verdict

LISTED_CLUSTERS = 40
LISTED_MEMBERS = 30


class FromFeatures(NamedTuple):
    """What is known only where the features are."""

    p_value: float | None
    decisions: list[str]
    profiles: Sequence[Any]


def render_report(summary: Summary, ids: Any = None, local: FromFeatures | None = None) -> str:
    """Plots need `include=["diagnostics"]`. Without `ids`, objects go by their row, from 0."""
    diagnostics = summary.diagnostics
    uncertain = diagnostics.least_certain if diagnostics else []
    return _template().render(
        summary=summary,
        objects=sum(cluster.size for cluster in summary.clusters),
        verdict=verdict(summary, local.p_value if local else None),
        local=local,
        heat_map=figures.heat_map(diagnostics) if diagnostics else None,
        curve=figures.k_curve(summary.k_choice, summary.k) if summary.k_choice else None,
        clusters=summary.clusters[:LISTED_CLUSTERS],
        numbers=summary.numbers,
        histograms=diagnostics.confidence_histograms if diagnostics else [],
        members=sorted(summary.members, key=lambda member: member.nmi)[:LISTED_MEMBERS],
        uncertain=[
            (f"row {item.row}" if ids is None else str(ids[item.row]), item) for item in uncertain
        ],
        colour=figures.colour,
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("comitia.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, share="{:.0%}".format, fixed="{:.2f}".format)
    return environment.get_template("page.html")
