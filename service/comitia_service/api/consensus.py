"""The routes that compute, answer and keep nothing."""

from fastapi import APIRouter, Request, Response

from comitia.protocol.answers import Methods
from comitia.protocol.requests import (
    JSON,
    ConsensusQuery,
    ConsensusRequest,
    ScoresQuery,
    ScoresRequest,
)
from comitia.protocol.scores import Scores
from comitia_service.api.auth import Caller
from comitia_service.api.computing import admitted, compute, task
from comitia_service.api.downloads import accepted, send_file
from comitia_service.api.schema import Consensus, gives, takes
from comitia_service.api.services import Scratch, Service
from comitia_service.api.uploads import receive_labels

router = APIRouter(prefix="/v1", tags=["consensus"])


@router.post("/consensus", openapi_extra=takes(ConsensusRequest), responses=gives(Consensus))
async def consensus(
    request: Request, services: Service, caller: Caller, scratch: Scratch
) -> Response:
    """One partition from many, with a confidence for each object."""
    limits, media_type, out = services.settings.limits, accepted(request), scratch / "answer"
    with admitted(services, caller):
        body = await receive_labels(request, scratch, limits, ConsensusQuery)
        work = task("consensus", body, limits, media_type, out, caller=caller, body=body)
        await compute(request, services, work)
    return send_file(out, media_type)


@router.post("/scores", openapi_extra=takes(ScoresRequest), response_model=Scores)
async def scores(request: Request, services: Service, caller: Caller, scratch: Scratch) -> Response:
    """Score partitions against a committee, and describe the committee."""
    limits, out = services.settings.limits, scratch / "answer"
    with admitted(services, caller):
        body = await receive_labels(request, scratch, limits, ScoresQuery)
        work = task("scores", body, limits, out, caller=caller, body=body)
        await compute(request, services, work)
    return send_file(out, JSON)


@router.get("/methods", response_model=Methods)
async def methods(services: Service, caller: Caller) -> Response:
    """Each method's options, cost, exactness and paper."""
    if services.methods is None:
        services.methods = await services.pool.run(task("methods", caller=caller))
    return Response(services.methods, media_type=JSON)
