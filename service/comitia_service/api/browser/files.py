"""The front page's routes. The browser holds the files and sends them anew, so nothing is kept."""

from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import APIRouter, Depends, Request, Response

from comitia_service.api.auth import Caller, from_own_page
from comitia_service.api.browser.progress import WithProgress
from comitia_service.api.computing import admitted, task
from comitia_service.api.services import Scratch, Service
from comitia_service.api.uploads import spool
from comitia_service.workers.body import Body


async def _admit(services: Service, caller: Caller) -> AsyncIterator[None]:
    """The work is done while the response is sent, so the place is held until after that."""
    with admitted(services, caller):
        yield


router = APIRouter(
    prefix="/page", include_in_schema=False, dependencies=[Depends(from_own_page), Depends(_admit)]
)


@router.post("/columns")
async def columns(request: Request, services: Service, caller: Caller, at: Scratch) -> Response:
    return await _run("survey_files", request, services, caller, at)


@router.post("/consensus")
async def consensus(request: Request, services: Service, caller: Caller, at: Scratch) -> Response:
    return await _run("combine_files", request, services, caller, at)


async def _run(name: str, request: Request, services: Service, caller: str, at: Path) -> Response:
    limits, out = services.settings.limits, at / "answer"
    body = Body(at / "body", "application/octet-stream", [])
    await spool(request, body.path, limits)
    work = task(name, body, limits, out, caller=caller, body=body)
    return WithProgress(request, services, work, out)
