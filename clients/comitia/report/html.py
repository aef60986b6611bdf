"""Render the report. The page has no script and loads nothing."""

from collections.abc import Sequence
from typing import Any

from comitia.labelspace.tallies import BANDED_CELLS, BINS, SMALLEST_FLOW, shown_clusters, tally
from comitia.protocol.answers import Assignment, Diagnostics, Summary
from comitia.protocol.descriptions import Association, Survival
from comitia.report.comparisons import by_evidence, differs, drawn_annotations, survival_sentence
from comitia.report.context import FromFeatures, FromStudy
from comitia.report.figures.annotation import annotation
from comitia.report.figures.drawing import Figure
from comitia.report.figures.heat_map import heat_map
from comitia.report.figures.k_evidence import k_evidence
from comitia.report.figures.matrix import matrix
from comitia.report.figures.members import MOST, members
from comitia.report.figures.object_map import object_map
from comitia.report.figures.splits import splits
from comitia.report.figures.survival import MOST_CURVES, survival_curves
from comitia.report.k_reason import Basis
from comitia.report.method import method_paragraph
from comitia.report.templates import templates
from comitia.report.verdict import UNSTABLE, UNSURE, Verdict


def render_report(
    summary: Summary,
    ids: Any = None,
    local: FromFeatures | None = None,
    *,
    objects: Assignment | None = None,
    source: str | None = None,
    study: FromStudy | None = None,
    annotations: Sequence[Association] = (),
    survival: Survival | None = None,
) -> str:
    """The map and the matrix need `include=["diagnostics"]`; `objects` can stand in for the rest.

    Without `ids`, objects go by their row, from 0, as in the result. `source` names the data.
    """
    found = summary.diagnostics or (tally(objects, summary) if objects else None)
    verdict, numbers = Verdict(summary, local, study), summary.numbers
    undivided = verdict.basis is Basis.UNDIVIDED
    # One cluster leaves nothing to be unsure of.
    measured = found if verdict.confidence is not None else None
    histograms = measured.confidence_histograms if measured else []
    clusters = [
        (numbers[at], summary.clusters[at], histograms[at] if at < len(histograms) else None)
        for at in shown_clusters(summary)
    ]
    uncertain = measured.least_certain if measured else []
    listed = {number for number, _, _ in clusters}
    figures = _figures(summary, found, undivided)
    if local and local.heat_map:
        figures["heat map"] = heat_map(local.heat_map)
    if survival and survival.curves:
        figures["survival"] = survival_curves(survival)
    return (
        templates()
        .get_template("page.html")
        .render(
            summary=summary,
            source=source,
            study=study,
            verdict=verdict,
            method=method_paragraph(verdict, annotations, survival),
            found=found,
            figures=figures,
            support=local.support if local and summary.k > 1 else [],
            heat_map=local and local.heat_map,
            annotations=[(each, differs(each)) for each in by_evidence(annotations)],
            annotation_figures=[
                annotation(each, number)
                for number, each in enumerate(drawn_annotations(annotations), 1)
            ],
            survival=survival,
            survival_sentence=survival and survival_sentence(survival),
            MOST_CURVES=MOST_CURVES,
            undivided=undivided,
            clusters=clusters,
            members=sorted(summary.members, key=lambda member: member.nmi),
            plotted_members=MOST,
            BANDED_CELLS=BANDED_CELLS,
            profiles=[each for each in local.profiles if each.label in listed] if local else [],
            histograms=histograms,
            unsure=sum(sum(bins[: round(UNSURE * BINS)]) for bins in histograms),
            uncertain=[
                (each.row if ids is None else str(ids[each.row]), each)
                for each in uncertain
                if each.confidence < UNSURE
            ],
            has_ids=ids is not None,
            UNSURE=UNSURE,
            UNSTABLE=UNSTABLE,
            SMALLEST_FLOW=SMALLEST_FLOW,
        )
    )


def _figures(summary: Summary, found: Diagnostics | None, undivided: bool) -> dict[str, Figure]:
    figures, choice = {}, summary.k_choice
    if found and found.map and not undivided:
        figures["map"] = object_map(found.map)
    if found and found.coassociation and not undivided:
        figures["matrix"] = matrix(found)
    if found and found.splits:
        figures["splits"] = splits(found.splits, summary.k)
    if choice and len(choice.scores) > 1:
        figures["k"] = k_evidence(choice, summary.k)
    if summary.k > 1 and len({member.k for member in summary.members if member.k}) > 1:
        figures["members"] = members(summary.members, summary.k)
    return figures
