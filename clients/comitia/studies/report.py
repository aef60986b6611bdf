"""The coordinator's report. It has no script and loads nothing, and all text in it is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from comitia.protocol.studies import Run, Study
from comitia.report.figures import colour


def render_study_report(study: Study, run: Run) -> str:
    assert run.aggregates is not None
    loader = PackageLoader("comitia.studies", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters.update(count="{:,}".format, fixed="{:.2f}".format)
    found = run.aggregates
    return environment.get_template("report.html").render(
        study=study,
        terms=study.terms,
        run=run,
        found=found,
        clusters=list(zip(found.clusters, found.sizes, strict=True)),
        largest=max(size or 1 for size in found.sizes),
        absent=[name for name in study.terms.owners if name not in run.owners + run.left_out],
        colour=colour,
    )
