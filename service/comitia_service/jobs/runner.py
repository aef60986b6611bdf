"""One attempt at one job, on this machine's pool. A Dask worker runs the very same code."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comitia.protocol.errors import ComitiaError, Unavailable
from comitia.protocol.jobs import Progress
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
        return self.settings.reserve_worker

    @property
    def capacity(self) -> int:
        return self.settings.workers

    async def run(self, attempt: Attempt) -> None:
        logs.note(job=attempt.job_id, attempt=str(attempt.number))
        seen: dict[str, object] = {}
        await while_leased(
            self._attempt(attempt, lambda stage, share: seen.update(stage=stage, progress=share)),
            lambda: self.store.database.run(leases.renew, self.settings, attempt, **seen),
        )

    async def _attempt(self, attempt: Attempt, progress: Progress) -> None:
        job = await self.store.database.run(leases.details, attempt)
        if job is None:
            return
        try:
            async with temporary_folder(self.scratch) as folder:
                name = f"{leases.input_folder(attempt.job_id)}/body"
                path = await self.store.blobs.local(name, folder)
                body = Body(path, **job.request)
                out = folder / "out"
                out.mkdir()
                await self.pool.run(
                    Task(
                        "comitia_service.workers.tasks:job",
                        (body, self.settings.limits, out),
                        small=job.small,
                        caller=job.key_id,
                        job=True,
                        progress=progress,
                    )
                )
                await uninterrupted(self._publish(attempt, out))
        except ComitiaError as error:
            await uninterrupted(self._give_up(attempt, error))

    async def _publish(self, attempt: Attempt, out: Path) -> None:
        database, blobs = self.store.database, self.store.blobs
        files = {f"{attempt.folder}/{file.name}": file for file in out.iterdir()}
        size = sum(file.stat().st_size for file in files.values())
        try:
            await blobs.put(files)
        except BaseException:
            await self._discard(attempt)
            raise
        # If this raises, the commit may have happened all the same, so the blobs have to stay.
        if await database.run(leases.succeed, self.settings, attempt, size):
            log.info("Job succeeded")
            await blobs.erase(leases.input_folder(attempt.job_id))
        else:
            await self._discard(attempt)

    async def _discard(self, attempt: Attempt) -> None:
        exists = await self.store.database.run(leases.exists, attempt.job_id)
        await self.store.blobs.erase(attempt.folder if exists else attempt.job_id)

    async def _give_up(self, attempt: Attempt, error: ComitiaError) -> None:
        end = leases.retry if isinstance(error, WorkerCrashed | Unavailable) else leases.fail
        failed = await self.store.database.run(end, self.settings, attempt, error)
        log.warning("Job failed" if failed else "Attempt lost", extra=logs.fields(code=error.code))
        if failed:
            await self.store.blobs.erase(attempt.job_id)
