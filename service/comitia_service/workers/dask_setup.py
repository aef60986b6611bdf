"""Dask, set up to do one thing: pick the machine on whose pool a job runs."""

import asyncio
import logging
import signal
import ssl
from typing import Any
from urllib.parse import urlsplit

import dask.config
from distributed import Scheduler, Security

from comitia_service.runtime.logs import fields
from comitia_service.settings import CannotStart, Settings

log = logging.getLogger(__name__)

NO_DASHBOARD: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
"""Dask always opens an HTTP port, by default on every interface. This one has no routes."""

_CONFIG = {
    # Only the job table retries, since only it can fence the earlier attempt.
    "distributed.scheduler.allowed-failures": 0,
    "distributed.scheduler.worker-ttl": "20s",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.comm.timeouts.connect": "15s",
    "distributed.comm.timeouts.tcp": "20s",
}


def prepare(settings: Settings) -> Security:
    """Configure Dask in this process, and give its credentials."""
    dask.config.set(_CONFIG)
    theirs = logging.getLogger("distributed")
    theirs.handlers, theirs.propagate = [], True
    theirs.setLevel(logging.WARNING)
    if settings.dask_tls_dir is None:
        return Security(require_encryption=False)
    identity = str(settings.dask_tls_dir / "dask.pem")
    security = Security(
        require_encryption=True,
        tls_ca_file=str(settings.dask_tls_dir / "dask-ca.pem"),
        tls_min_version=ssl.TLSVersion.TLSv1_3,
        **{f"tls_{role}_cert": identity for role in ("client", "scheduler", "worker")},
    )
    try:
        security.get_connection_args("client")
    except OSError:
        raise CannotStart(
            f"{settings.dask_tls_dir} needs a readable dask.pem and dask-ca.pem, as "
            "`comitia-service certificates` writes them."
        ) from None
    return security


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def run_scheduler(settings: Settings) -> None:
    address = urlsplit(settings.dask_scheduler or "")
    stop = stop_signal()
    scheduler = Scheduler(
        protocol=address.scheme,
        host=address.hostname,
        port=address.port or 0,
        security=prepare(settings),
        **NO_DASHBOARD,
    )
    try:
        await scheduler
    except RuntimeError as error:
        raise CannotStart(f"The scheduler cannot listen: {error.__cause__}.") from None
    log.info("Listening", extra=fields(url=settings.dask_scheduler))
    await stop.wait()
    await scheduler.close()
