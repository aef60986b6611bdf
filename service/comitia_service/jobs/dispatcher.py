"""Claims queued jobs for as long as there is somewhere to run them."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Protocol

from comitia.protocol.errors import ComitiaError
from comitia_service.jobs import leases
from comitia_service.jobs.leases import Attempt
from comitia_service.jobs.runner import OUTAGE_PAUSE_SECONDS
from comitia_service.runtime.logs import fields
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.settings import Settings
from comitia_service.store.store import Store

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
"""How soon a change made by another replica is seen. One made here is seen at once."""


class Executor(Protocol):
    @property
    def has_reserve(self) -> bool:
        """It can take one small job beyond its capacity."""

    @property
    def capacity(self) -> int: ...

    async def run(self, attempt: Attempt) -> None:
        """Keep the lease and record the outcome. Raising means that the attempt was lost."""


class Dispatcher:
    def __init__(self, settings: Settings, store: Store, executor: Executor) -> None:
        self._settings = settings
        self._store = store
        self._executor = executor
        self._running: dict[Attempt, asyncio.Task[None]] = {}
        self.changed = asyncio.Event()
        """Set, and replaced, whenever a job is added or ends here."""
        self.stopping = False
        self._stop_by = 0.0
        self._was_away = False

    def notify(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()

    async def dispatch(self) -> None:
        """Run until `stop`, then let running jobs finish for a while and hand back the rest."""
        try:
            while not self.stopping:
                changed = self.changed
                try:
                    while await self._claim():
                        pass
                except ComitiaError:
                    await asyncio.sleep(OUTAGE_PAUSE_SECONDS)
                except Exception:
                    log.exception("Cannot claim a job")
                    await asyncio.sleep(OUTAGE_PAUSE_SECONDS)
                await poll_pause(changed)
            if self._running:
                await asyncio.wait(self._running.values(), timeout=self._stop_by - time.monotonic())
        finally:
            await uninterrupted(self.interrupt())

    def stop(self) -> None:
        self.stopping = True
        self._stop_by = time.monotonic() + self._settings.stop_seconds
        self.notify()

    async def interrupt(self, job_id: str | None = None, seconds: float | None = None) -> bool:
        """End what runs here of that job, or of all. True if its files are gone in that time."""
        tasks = [task for at, task in self._running.items() if job_id in (None, at.job_id)]
        for task in tasks:
            task.cancel()
        return not (tasks and (await asyncio.wait(tasks, timeout=seconds))[1])

    async def recover(self) -> None:
        """Nobody can renew a lease while the database is away, so all get time to afterwards."""
        database = self._store.database
        try:
            if self._was_away:
                await database.check()
                await asyncio.sleep(self._settings.lease_seconds)
            lapsed = await database.run(leases.recover, self._settings)
        except ComitiaError:
            self._was_away = True
            raise
        self._was_away = False
        for attempt, failed in lapsed:
            await self._note_loss(attempt, failed)
            self.notify()

    async def _claim(self) -> bool:
        free = self._executor.capacity - len(self._running)
        if self.stopping or free + self._executor.has_reserve <= 0:
            return False
        attempt = await self._store.database.run(leases.claim, self._settings, reserve=free <= 0)
        if attempt:
            task = self._running[attempt] = asyncio.create_task(self._run(attempt))
            task.add_done_callback(lambda _: self._forget(attempt))
        return attempt is not None

    def _forget(self, attempt: Attempt) -> None:
        del self._running[attempt]
        self.notify()

    async def _run(self, attempt: Attempt) -> None:
        database = self._store.database
        # Should the database fail as well, the lease runs out and has the same effect.
        with suppress(ComitiaError):
            try:
                await self._executor.run(attempt)
            except asyncio.CancelledError:
                await database.run(leases.hand_back, attempt)
            except Exception:
                log.exception("An attempt broke off")
                failed = await database.run(leases.retry, self._settings, attempt, leases.lost())
                await self._note_loss(attempt, failed)

    async def _note_loss(self, attempt: Attempt, failed: bool) -> None:
        message = "Job failed" if failed else "Attempt lost"
        log.warning(message, extra=fields(job=attempt.job_id, attempt=attempt.number))
        if failed:
            await self._store.erase(attempt.job_id)


async def poll_pause(changed: asyncio.Event, most: float = POLL_SECONDS) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(min(most, POLL_SECONDS)):
            await changed.wait()
