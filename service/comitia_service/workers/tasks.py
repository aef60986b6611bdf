"""What the workers do. Large inputs and outputs are files, so only their paths are sent."""

import json
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from comitia.labelspace.placing import LabelModel
from comitia.protocol.encoding import Payload, read_arrow, read_summary, write_arrow, write_json
from comitia.protocol.jobs import Progress
from comitia.protocol.limits import Limits
from comitia.protocol.messages import for_http
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.requests import ARROW, CSV, part
from comitia.protocol.tables import TableOptions
from comitia.report.wording import series
from comitia.tables.labels.read import read_labels
from comitia.tables.labels.survey import survey
from comitia.tables.output.write import assignment_table, write_table
from comitia_service.consensus.methods.registry import describe
from comitia_service.consensus.pipeline import check_request, find_consensus
from comitia_service.consensus.scores.scoring import score
from comitia_service.workers.body import Body
from comitia_service.workers.dropped import dropped_files
from comitia_service.workers.inputs import (
    ConsensusInput,
    assign_input,
    consensus_input,
    npy_outline,
    scores_input,
)


def warm_up() -> None:
    """Importing the pipeline loaded or compiled every kernel; one run loads what is left."""
    labels = np.array([[0, 0, 0], [0, 0, 1], [1, 1, 1], [1, 1, -1], [2, 1, 2]])
    find_consensus(labels, ConsensusParameters())


def methods() -> bytes:
    return describe().model_dump_json().encode()


def consensus(body: Body, limits: Limits, media_type: str, out: Path) -> None:
    result, _ = _compute(consensus_input(body, limits), limits, out.parent)
    _write(result, media_type, out)


def scores(body: Body, limits: Limits, out: Path) -> None:
    given = scores_input(body, limits)
    found, committee = score(given, limits, out.parent), given.committee
    found.warnings = [each.worded(for_http) for each in committee.notices + found.warnings]
    out.write_bytes(found.model_dump_json().encode())


def check(body: Body, limits: Limits) -> None:
    """Refuse what `job` would refuse before computing. The body is small, or else `.npy`."""
    if body.small:
        table, parameters, _ = consensus_input(body, limits)
        objects, members = table.shape
    else:
        (objects, members), parameters = npy_outline(body, limits)
    check_request(parameters, objects, members, limits)


def job(body: Body, limits: Limits, out: Path, progress: Progress) -> None:
    """Fill the folder `out` with the result, and with what its report and `assign` need."""
    progress("reading", 0)
    table, parameters, earlier = consensus_input(body, limits)
    fuller = parameters.model_copy(update={"include": [*parameters.include, "diagnostics"]})
    given = ConsensusInput(table, fuller, earlier)
    result, model = _compute(given, limits, out, progress, with_model=True)
    summary = result.answer.summary
    (out / "summary").write_bytes(summary.model_dump_json().encode())
    if "diagnostics" not in parameters.include:
        summary.diagnostics = None
    _write(result, ARROW, out / "result")
    assert model is not None
    with (out / "model").open("wb") as file:
        model.save(file)
    (out / "vocabulary").write_text(json.dumps([table.members, table.vocabulary]))


def study_job(body: Body, limits: Limits, out: Path, progress: Progress) -> None:
    """Only the result: a study has no use for a model, which would hold every owner's labels."""
    progress("reading", 0)
    result, _ = _compute(consensus_input(body, limits), limits, out, progress)
    _write(result, ARROW, out / "result")


def convert(result: Path, media_type: str, out: Path) -> None:
    _write(read_arrow(result), media_type, out)


def report(summary: Path, result: Path, out: Path) -> None:
    from comitia.report.html import render_report  # Not worth delaying every worker's start.

    page = render_report(read_summary(summary.read_bytes()), read_arrow(result).ids)
    out.write_bytes(page.encode())


def assign(
    body: Body, model: Path, vocabulary: Path, limits: Limits, media_type: str, out: Path
) -> None:
    members, known = json.loads(vocabulary.read_bytes())
    table = assign_input(body, members, known, limits)
    with model.open("rb") as file:
        objects = LabelModel.load(file).assign(table.codes)
    _write(Payload(objects, ids=table.ids), media_type, out)


def survey_files(body: Body, limits: Limits, out: Path, progress: Progress) -> None:
    """One line of JSON, which says how the front page's files are read."""
    progress("reading", 0)
    source, request = dropped_files(body, limits)
    found = survey(source, part(request, TableOptions), limits)
    out.write_bytes(found.model_dump_json().encode() + b"\n")


def combine_files(body: Body, limits: Limits, out: Path, progress: Progress) -> None:
    """One line of JSON with the report and the warnings, and then the result as CSV."""
    from comitia.report.html import render_report

    progress("reading", 0)
    source, request = dropped_files(body, limits)
    table = read_labels(source, part(request, TableOptions), limits)
    parameters = part(request, ConsensusParameters).model_copy(update={"include": ["diagnostics"]})
    result, _ = _compute(ConsensusInput(table, parameters, None), limits, out.parent, progress)
    progress("writing", 0.95)
    summary = result.answer.summary
    warnings = summary.warnings
    # The page offers each cure as a control, so the report must not spell it as a query.
    summary.warnings = [each.model_copy(update={"cures": []}).worded(for_http) for each in warnings]
    page = render_report(
        summary, result.ids, source=series([each.name for each in request.files], 3)
    )
    head = {"k": summary.k, "warnings": warnings, "report": page}
    with out.open("wb") as file:
        file.write(to_json(head) + b"\n")
        write_table(assignment_table(result.objects, result.ids), file)


def _compute(
    given: ConsensusInput,
    limits: Limits,
    scratch: Path,
    progress: Progress | None = None,
    *,
    with_model: bool = False,
) -> tuple[Payload, LabelModel | None]:
    table, parameters, earlier = given
    outcome = find_consensus(
        table.codes,
        parameters,
        names=table.members,
        limits=limits,
        scratch=scratch,
        progress=progress,
        with_model=with_model,
        earlier=earlier,
    )
    summary = outcome.answer.summary
    summary.warnings = [each.worded(for_http) for each in table.notices + summary.warnings]
    return Payload(outcome.answer.objects, summary, table.ids), outcome.model


def _write(result: Payload, media_type: str, out: Path) -> None:
    with out.open("wb") as file:
        if media_type == CSV:
            write_table(assignment_table(result.objects, result.ids), file)
        elif media_type == ARROW:
            write_arrow(result, file)
        else:
            write_json(result, file)
