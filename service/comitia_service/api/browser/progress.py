"""A response that tells of a task's stages while it runs, so that no job has to be stored."""

import asyncio
from dataclasses import replace
from pathlib import Path

from fastapi import Request, Response
from pydantic_core import to_json
from starlette.concurrency import iterate_in_threadpool
from starlette.types import Receive, Scope, Send

from comitia_service.api.computing import compute
from comitia_service.api.downloads import chunks_of
from comitia_service.api.errors import noted_problem
from comitia_service.api.services import Services
from comitia_service.workers.worker import Task


class WithProgress(Response):
    """A line of JSON for each stage. Then the file `out`, or a line with the `problem`."""

    def __init__(self, request: Request, services: Services, task: Task, out: Path) -> None:
        super().__init__(media_type="application/octet-stream")
        del self.headers["Content-Length"]
        self._request, self._services, self._task, self._out = request, services, task, out

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": True})

        async def write_line(**fields: object) -> None:
            await write(to_json(fields) + b"\n")

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        async with asyncio.TaskGroup() as writes:

            def tell(stage: str, done: float) -> None:
                writes.create_task(write_line(stage=stage, done=done))

            problem = None
            try:
                await compute(self._request, self._services, replace(self._task, progress=tell))
            except Exception as error:
                problem = noted_problem(error)
        if problem:
            await write_line(problem=problem)
        else:
            with self._out.open("rb") as file:
                async for chunk in iterate_in_threadpool(chunks_of(file)):
                    await write(chunk)
        await send({"type": "http.response.body"})
