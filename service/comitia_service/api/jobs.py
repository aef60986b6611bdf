"""Jobs. A key sees only its own."""

import re
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import HTMLResponse

from comitia.protocol.errors import Unavailable
from comitia.protocol.jobs import MAX_WAIT_SECONDS, JobPage, JobStatus, State
from comitia.protocol.keys import token_digest
from comitia.protocol.requests import ARROW, NPY, ConsensusQuery, ConsensusRequest, JsonTable
from comitia.protocol.tables import TableOptions
from comitia_service.api.auth import KeyId
from comitia_service.api.computing import admitted, compute, task
from comitia_service.api.downloads import REPORT_POLICY, accepted, send_file
from comitia_service.api.schema import Consensus, Objects, gives, takes
from comitia_service.api.services import Scratch, Service
from comitia_service.api.uploads import declared_size, receive_labels
from comitia_service.jobs import records
from comitia_service.jobs.records import Submission
from comitia_service.store.ledger import FOLDER_PATTERN
from comitia_service.workers.body import SMALL_BYTES
from comitia_service.workers.worker import WorkerCrashed

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_CHECK_PATIENCE = 0.5
_CHECKED_BYTES = 2**20
_POSTPONED = "The job is gone, and its blobs follow as soon as their store answers."


async def _job_id(job_id: str, _: KeyId) -> str:
    if not re.fullmatch(FOLDER_PATTERN, job_id):
        raise records.no_such_job()
    return job_id


JobId = Annotated[str, Depends(_job_id)]


@router.post("", status_code=202, openapi_extra=takes(ConsensusRequest))
async def submit(
    request: Request,
    response: Response,
    services: Service,
    key: KeyId,
    scratch: Scratch,
    idempotency_key: Annotated[
        str | None,
        Header(min_length=1, max_length=255, description="A repeat with it makes no second job."),
    ] = None,
) -> JobStatus:
    """Store the input of `/v1/consensus`, to be computed whatever becomes of this connection."""
    settings, size = services.settings, declared_size(request)
    submission = Submission(key, key, idempotency_key and token_digest(idempotency_key))
    with admitted(services, key):
        if SMALL_BYTES < size <= settings.max_body_bytes:
            await services.store.database.run(records.admit, settings, submission, size)
        body = await receive_labels(request, scratch, settings.limits, ConsensusQuery)
        if body.media_type == NPY or body.path.stat().st_size <= _CHECKED_BYTES:
            # A courtesy where it is cheap. Without a free worker, the job itself will find out.
            with suppress(Unavailable, WorkerCrashed):
                check = task("check", body, settings.limits, caller=key)
                await services.pool.run(check, _CHECK_PATIENCE)
        job = await services.jobs.submit(body, submission)
    response.headers["Location"] = f"{settings.root_path}{router.prefix}/{job.id}"
    return job


@router.get("")
async def list_jobs(
    services: Service,
    key: KeyId,
    state: State | None = None,
    cursor: Annotated[str | None, Query(pattern=f"^{FOLDER_PATTERN}$")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> JobPage:
    """This key's jobs, a page at a time."""
    return await services.store.database.run(records.page, key, state, cursor, limit)


@router.get("/{job_id}")
async def get_job(
    services: Service,
    key: KeyId,
    job_id: JobId,
    wait: Annotated[
        float,
        Query(ge=0, description=f"Seconds to wait for the end; at most {MAX_WAIT_SECONDS} count."),
    ] = 0,
) -> JobStatus:
    """Its state and progress."""
    return await services.jobs.get(key, job_id, min(wait, MAX_WAIT_SECONDS))


@router.delete("/{job_id}", status_code=204, responses={202: {"description": _POSTPONED}})
async def erase(services: Service, key: KeyId, job_id: JobId) -> Response:
    """Stop the job if it runs, and erase everything of it."""
    return Response(status_code=204 if await services.jobs.erase(key, job_id) else 202)


@router.post("/{job_id}/cancel")
async def cancel(services: Service, key: KeyId, job_id: JobId) -> JobStatus:
    """Stop the job and erase its input, but keep it listed. A finished job stays as it is."""
    return await services.jobs.cancel(key, job_id)


@router.get("/{job_id}/result", responses=gives(Consensus))
async def result(
    request: Request, services: Service, key: KeyId, job_id: JobId, scratch: Scratch
) -> Response:
    """What `/v1/consensus` would have answered."""
    (stored,) = await services.jobs.outputs(key, job_id, ["result"], scratch)
    media_type, out = accepted(request), scratch / "answer"
    if media_type == ARROW:
        return send_file(stored, ARROW)
    with admitted(services, key):
        await compute(request, services, task("convert", stored, media_type, out, caller=key))
    return send_file(out, media_type)


@router.get("/{job_id}/report", response_class=HTMLResponse)
async def report(
    request: Request, services: Service, key: KeyId, job_id: JobId, scratch: Scratch
) -> Response:
    """The result as one page that needs nothing else."""
    stored = await services.jobs.outputs(key, job_id, ["summary", "result"], scratch)
    out = scratch / "report"
    with admitted(services, key):
        await compute(request, services, task("report", *stored, out, caller=key))
    response = send_file(out, "text/html")
    response.headers["Content-Security-Policy"] = REPORT_POLICY
    response.headers["Content-Disposition"] = f'attachment; filename="report-{job_id}.html"'
    return response


@router.post("/{job_id}/assign", openapi_extra=takes(JsonTable), responses=gives(Objects))
async def assign(
    request: Request, services: Service, key: KeyId, job_id: JobId, scratch: Scratch
) -> Response:
    """Place new rows, labelled by the same members, in the job's clusters."""
    stored = await services.jobs.outputs(key, job_id, ["model", "vocabulary"], scratch)
    limits, media_type, out = services.settings.limits, accepted(request), scratch / "answer"
    with admitted(services, key):
        body = await receive_labels(request, scratch, limits, TableOptions)
        work = task("assign", body, *stored, limits, media_type, out, caller=key, body=body)
        await compute(request, services, work)
    return send_file(out, media_type)
