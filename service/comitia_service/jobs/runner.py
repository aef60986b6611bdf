"""One attempt at one job, on this machine's pool. A Dask worker runs the very same code."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from comitia.protocol.errors import ComitiaError, Unavailable
from comitia.protocol.jobs import Progress
from comitia.protocol.upgrades import upgrade_job_request
from comitia_service.jobs import leases
from comitia_service.jobs.leases import Attempt
from comitia_service.runtime import logs
from comitia_service.runtime.scratch import temporary_folder, uninterrupted
from comitia_service.settings import Settings
from comitia_service.store.store import Store
from comitia_service.workers.body import Body
from comitia_service.workers.pool import Pool
from comitia_service.workers.worker import Task, WorkerCrashed

log = logging.getLogger(__name__)

Value = TypeVar("Value")

OUTAGE_PAUSE_SECONDS = 1
OUTAGE_DEADLINES = 30
"""After so many times `store_seconds`, a job is handed back: another machine may fare better."""
HEARTBEAT_SECONDS = 0.4
"""Also how long a cancellation on another replica may go unnoticed."""


async def while_leased(
    work: Coroutine[Any, Any, None], renew: Callable[[], Coroutine[Any, Any, bool]]
) -> None:
    """Do `work`, and stop it as soon as its lease turns out to be gone."""
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=HEARTBEAT_SECONDS))[0]:
            # If the database stays away, the lease lapses and a later renewal says so.
            with suppress(ComitiaError):
                if not await renew():
                    return
        task.result()
    finally:
        task.cancel()
        if not task.done():
            await uninterrupted(asyncio.wait([task]))


@dataclass(frozen=True)
class Runner:
    settings: Settings
    store: Store
    pool: Pool
    scratch: Path

    @property
    def has_reserve(self) -> bool:
        return self.settings.reserve_worker and not self.pool.broken

    @property
    def capacity(self) -> int:
        return 0 if self.pool.broken else self.settings.workers

    async def run(self, attempt: Attempt) -> None:
        logs.note(job=attempt.job_id, attempt=str(attempt.number))
        seen: dict[str, object] = {}
        await while_leased(
            self._attempt(attempt, lambda stage, share: seen.update(stage=stage, progress=share)),
            lambda: self.store.database.run(leases.renew, self.settings, attempt, **seen),
        )

    async def _attempt(self, attempt: Attempt, progress: Progress) -> None:
        job = await self.through_outage(lambda: self.store.database.run(leases.details, attempt))
        if job is None:
            return
        try:
            async with temporary_folder(self.scratch) as folder:
                name = f"{leases.input_folder(attempt.job_id)}/body"
                path = await self.through_outage(lambda: self.store.blobs.local(name, folder))
                body = Body(path, **upgrade_job_request(job.request))
                out = folder / "out"
                out.mkdir()
                task = "job" if job.principal == job.key_id else "study_job"
                await self.pool.run(
                    Task(
                        f"comitia_service.workers.tasks:{task}",
                        (body, self.settings.limits, out),
                        small=job.small,
                        caller=job.key_id,
                        job=True,
                        progress=progress,
                        work=body.work,
                    )
                )
                await self._publish(attempt, out)
        except ComitiaError as error:
            await self._give_up(attempt, error)

    async def _publish(self, attempt: Attempt, out: Path) -> None:
        files = {f"{attempt.folder}/{file.name}": file for file in out.iterdir()}
        size = sum(file.stat().st_size for file in files.values())
        try:
            # Once a put is under way it has to end, or its blobs could outlast their erasure.
            await self.through_outage(lambda: uninterrupted(self.store.blobs.put(files)))
            await self.through_outage(lambda: uninterrupted(self._succeed(attempt, size)))
        except BaseException:
            with suppress(ComitiaError):
                await uninterrupted(self.store.database.run(leases.disown, attempt))
            raise

    async def _succeed(self, attempt: Attempt, size: int) -> None:
        if await self.store.database.run(leases.succeed, self.settings, attempt, size):
            log.info("Job succeeded")
            await self.store.erase(leases.input_folder(attempt.job_id))

    async def _give_up(self, attempt: Attempt, error: ComitiaError) -> None:
        if isinstance(error, Unavailable):  # It is not the job's fault, so it costs no attempt.
            await asyncio.sleep(OUTAGE_PAUSE_SECONDS)
            await self.through_outage(lambda: self.store.database.run(leases.hand_back, attempt))
            return
        end = leases.retry if isinstance(error, WorkerCrashed) else leases.fail

        async def record() -> None:
            failed = await self.store.database.run(end, self.settings, attempt, error)
            message = "Job failed" if failed else "Attempt lost"
            log.warning(message, extra=logs.fields(code=error.code))
            if failed:
                await self.store.erase(attempt.job_id)

        await self.through_outage(lambda: uninterrupted(record()))

    async def through_outage(self, step: Callable[[], Awaitable[Value]]) -> Value:
        """Repeat a step while the store is away, rather than lose the work done so far."""
        deadline = time.monotonic() + OUTAGE_DEADLINES * self.settings.store_seconds
        while time.monotonic() < deadline:
            with suppress(Unavailable):
                return await step()
            await asyncio.sleep(OUTAGE_PAUSE_SECONDS)
        return await step()
