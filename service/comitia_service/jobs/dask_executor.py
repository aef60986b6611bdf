"""Jobs on Dask workers. Only a job's id and attempt number travel through Dask."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from distributed import Client, Security, Status, Worker, get_worker, wait

from comitia.protocol.keys import is_loopback
from comitia_service.jobs import leases
from comitia_service.jobs.leases import Attempt
from comitia_service.jobs.runner import Runner, while_leased
from comitia_service.runtime.logs import fields
from comitia_service.settings import Settings
from comitia_service.store.store import Store, open_store
from comitia_service.workers.dask_setup import NO_DASHBOARD, prepare, stop_signal
from comitia_service.workers.pool import Pool

log = logging.getLogger(__name__)

_RECONNECT_SECONDS = 0.5
_RUNNER = "comitia"


class DaskExecutor:
    """A replica's side. While there is no scheduler or no worker, jobs simply stay queued."""

    has_reserve = False

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._security = prepare(settings)
        self._client: Client | None = None
        self._threads = 0

    @property
    def capacity(self) -> int:
        return self._threads if self._client and self._client.status == "running" else 0

    async def __aenter__(self) -> Self:
        self._connecting = asyncio.create_task(self._stay_connected())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._connecting.cancel()
        await asyncio.wait([self._connecting])

    async def run(self, attempt: Attempt) -> None:
        await while_leased(
            self._submit(attempt),
            lambda: self._store.database.run(leases.renew, self._settings, attempt),
        )

    async def _submit(self, attempt: Attempt) -> None:
        assert self._client is not None
        key = f"job-{attempt.job_id}-{attempt.number}"
        with self._client.as_current():
            future = self._client.submit(_run_here, attempt.job_id, attempt.number, key=key)
            await wait(future)
        if future.status != "finished":
            await future  # To raise its error. A success has no value to fetch.

    async def _stay_connected(self) -> None:
        address = self._settings.dask_scheduler
        while True:
            self._client = client = Client(
                address, security=self._security, asynchronous=True, set_as_default=False
            )
            try:
                await client
                log.info("Connected to the Dask scheduler")
                while client.status == "running":
                    self._threads = sum((await client.nthreads()).values())
                    await asyncio.sleep(_RECONNECT_SECONDS)
            except Exception as error:
                log.warning("No Dask scheduler", extra=fields(cause=str(error)))
            finally:
                self._threads = 0
                await client.close()
            await asyncio.sleep(_RECONNECT_SECONDS)


async def _run_here(job_id: str, number: int) -> None:
    runner: Runner = get_worker().extensions[_RUNNER]
    attempt = Attempt(job_id, number)
    # Dask runs a task again when its worker leaves, and two runs must not share one number.
    if await runner.through_outage(lambda: runner.store.database.run(leases.begin, attempt)):
        await runner.run(attempt)


async def run_worker(settings: Settings, scratch: Path) -> None:
    """A worker machine's side. Its pool stays warm while the scheduler comes and goes."""
    security = prepare(settings)
    async with Pool(settings) as pool, open_store(settings, scratch) as store:
        runner = Runner(settings, store, pool, scratch)
        working = asyncio.create_task(_keep_working(runner, security))
        stopping = asyncio.create_task(stop_signal().wait())
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        working.cancel()
        with suppress(asyncio.CancelledError):
            await working


async def _keep_working(runner: Runner, security: Security) -> None:
    settings = runner.settings
    scheduler = urlsplit(settings.dask_scheduler or "")
    await runner.pool.warm()
    while True:
        worker = Worker(
            settings.dask_scheduler,
            host=scheduler.hostname if is_loopback(scheduler.hostname) else None,
            protocol=scheduler.scheme,
            security=security,
            nthreads=settings.workers,
            local_directory=str(runner.scratch),
            memory_limit=0,
            **NO_DASHBOARD,
        )
        worker.extensions[_RUNNER] = runner
        try:
            await worker
            log.info("Ready")
            await worker.finished()
        except (OSError, RuntimeError) as error:
            log.warning("No Dask scheduler", extra=fields(cause=str(error.__cause__ or error)))
        finally:
            await _retire(worker, settings.stop_seconds)
        await asyncio.sleep(_RECONNECT_SECONDS)


async def _retire(worker: Worker, seconds: float) -> None:
    if worker.status == Status.running:
        worker.status = Status.paused
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while worker.state.executing_count:
                    await asyncio.sleep(0.1)
    await worker.close()
