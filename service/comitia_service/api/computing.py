"""Running a task while its caller waits."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect

from comitia.protocol.errors import Unavailable
from comitia_service.api.services import Services
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.workers.body import Body
from comitia_service.workers.worker import Task

_LAST_CHANCE_SECONDS = 0.5
"""Work that nobody waits for may still finish within this, which is cheaper than a new worker."""


@contextmanager
def admitted(services: Services, caller: str) -> Iterator[None]:
    """A place in the caller's own queue, so that one caller's flood does not shut out another."""
    settings = services.settings
    places = settings.workers + settings.reserve_worker + settings.max_waiting_requests
    if services.in_flight[caller] >= places:
        raise Unavailable(
            "busy",
            f"{places} of your requests are already under way (max_waiting_requests). Try again "
            "shortly, or submit jobs.",
        )
    services.in_flight[caller] += 1
    try:
        yield
    finally:
        services.in_flight -= Counter([caller])


async def compute(request: Request, services: Services, task: Task) -> Any:
    """The task's value, unless the caller hangs up. The body must have been read already."""
    work = asyncio.create_task(services.pool.run(task))
    hang_up = asyncio.create_task(_disconnection(request))
    try:
        await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        hang_up.cancel()
        if work.cancel():
            await uninterrupted(asyncio.wait([work]))


def task(name: str, *args: object, caller: str, body: Body | None = None) -> Task:
    """`body` is the labels to compute on, if there are any."""
    small, work = (body.brief, body.work) if body else (True, 0)
    return Task(f"comitia_service.workers.tasks:{name}", args, small, caller, work=work)


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    await asyncio.sleep(_LAST_CHANCE_SECONDS)
