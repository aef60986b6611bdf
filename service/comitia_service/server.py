"""The service's life: start its parts, keep them going, and stop them in order."""

import asyncio
import logging
import signal
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext
from pathlib import Path

import uvicorn

from comitia.protocol.errors import ComitiaError
from comitia.protocol.keys import KEY_FILE
from comitia_service.api.app import create_app
from comitia_service.api.connections import watchful_protocol
from comitia_service.api.services import Services
from comitia_service.jobs.dispatcher import Dispatcher, Executor
from comitia_service.jobs.runner import Runner
from comitia_service.jobs.service import JobService
from comitia_service.runtime.logs import fields
from comitia_service.settings import Settings
from comitia_service.store import keys
from comitia_service.store.store import Store, open_store
from comitia_service.workers.launch import Child
from comitia_service.workers.pool import Pool

log = logging.getLogger(__name__)

CHORE_SECONDS = 1
ORPHAN_SECONDS = 300
_IO_THREADS = 32


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """They are handled here, since jobs have to stop as well."""
        return nullcontext()


async def serve(
    settings: Settings, sockets: list[socket.socket], scratch: Path, first: Child | None
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_IO_THREADS))
    async with AsyncExitStack() as stack:
        pool = await stack.enter_async_context(Pool(settings, first))
        store = await stack.enter_async_context(open_store(settings, scratch))
        await _provide_first_key(settings, store)
        executor: Executor = Runner(settings, store, pool, scratch)
        if settings.dask_scheduler:
            from comitia_service.jobs.dask_executor import DaskExecutor  # Dask is an extra.

            executor = await stack.enter_async_context(DaskExecutor(settings, store))
        dispatcher = Dispatcher(settings, store, executor)
        services = Services(settings, pool, store, JobService(settings, store, dispatcher), scratch)
        for seconds, chore in [
            (CHORE_SECONDS, dispatcher.recover),
            (CHORE_SECONDS, services.jobs.expire),
            (CHORE_SECONDS, store.erase_owed),
            (CHORE_SECONDS, store.database.keep_reserve),
            (CHORE_SECONDS, services.studies.expire),
            (ORPHAN_SECONDS, lambda: store.erase_orphans(ORPHAN_SECONDS)),
        ]:
            stack.callback(asyncio.create_task(_repeat(seconds, chore)).cancel)
        await _run_until_stopped(services, sockets)
    log.info("Stopped")


async def _run_until_stopped(services: Services, sockets: list[socket.socket]) -> None:
    """A first signal lets running work finish. A second does not."""
    server, dispatcher = _Server(_config(services)), services.jobs.dispatcher
    running = [
        asyncio.create_task(server.serve(sockets)),
        asyncio.create_task(dispatcher.dispatch()),
        asyncio.create_task(_announce(services.pool)),
    ]

    def stop() -> None:
        log.info("Stopping")
        at_once = dispatcher.stopping or not services.settings.stop_seconds
        server.should_exit = True
        dispatcher.stop()
        for task in running if at_once else running[-1:]:
            task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_EXCEPTION)
    for task in done:
        if not task.cancelled():
            task.result()


async def _announce(pool: Pool) -> None:
    await pool.warm()
    log.info("Ready")


def _config(services: Services) -> uvicorn.Config:
    settings = services.settings
    return uvicorn.Config(
        create_app(services),
        http=watchful_protocol(settings.stall_seconds),
        root_path=settings.root_path,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        timeout_graceful_shutdown=settings.stop_seconds,
        # Longer than clients keep an idle connection, so that none is closed under a request.
        timeout_keep_alive=75,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
    )


async def _provide_first_key(settings: Settings, store: Store) -> None:
    path = settings.data_dir / KEY_FILE
    if settings.api_key:
        await store.database.run(keys.set_first, settings.api_key.get_secret_value())
    else:
        await store.database.run(keys.make_first, path)
    if not path.exists():
        return
    owner = await store.database.run(keys.identify, path.read_text().strip())
    if owner:
        log.info("The first API key is in a file", extra=fields(path=path))
    else:
        path.unlink()  # It has been replaced or revoked.


async def _repeat(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except ComitiaError:
            pass  # The store has logged the cause.
        except Exception:
            log.exception("A chore failed")
        await asyncio.sleep(seconds)
