"""Routes for those who operate the service."""

import asyncio
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel

from comitia.protocol.errors import ComitiaError, Unavailable
from comitia.protocol.jobs import State
from comitia.version import VERSION
from comitia_service.api.auth import KeyId
from comitia_service.api.services import Service, Services
from comitia_service.jobs import records
from comitia_service.runtime.room import try_writing
from comitia_service.store import erasures, ledger
from comitia_service.workers.pool import not_ready

router = APIRouter(tags=["operations"])

_PROBE_SECONDS = 4
"""Health checks commonly give up after five."""


class Health(BaseModel):
    status: str = "ok"
    version: str = VERSION


class _Fixed(Collector):
    """A count that is kept elsewhere. A new `Counter` would claim to have just been reset."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def collect(self) -> list[Metric]:
        return [self._metric]


@router.get("/healthz")
async def alive() -> Health:
    """Answers at once, however busy the workers are."""
    return Health()


@router.get("/readyz")
async def ready(services: Service) -> Health:
    """200 while there are warm workers, and the database, the blobs and the disk take writes."""
    if not services.pool.ready:
        raise not_ready()
    if services.probe is None or services.probe.done():
        services.probe = asyncio.create_task(_storage_fault(services))
    answered, _ = await asyncio.wait([services.probe], timeout=_PROBE_SECONDS)
    if not answered:
        raise Unavailable("store_unavailable", "The database or the blob store does not answer.")
    if fault := answered.pop().result():
        raise Unavailable(fault.code, fault.detail)
    return Health()


async def _storage_fault(services: Services) -> ComitiaError | None:
    try:
        await services.store.check()
        await asyncio.to_thread(try_writing, services.scratch)
    except ComitiaError as error:
        return error
    except OSError as error:
        return Unavailable("store_unavailable", f"The data folder failed: {error.strerror}.")
    return None


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request, services: Service, _: KeyId) -> Response:
    """For Prometheus. Requests and workers are this replica's; jobs and bytes are the store's."""
    now = CollectorRegistry()
    pool, database = services.pool, services.store.database
    counts = await database.run(records.count_by_state)
    jobs = Gauge("comitia_jobs", "Stored jobs.", ["state"], registry=now)
    for state in get_args(State):
        jobs.labels(state).set(counts.get(state, 0))
    workers = Gauge("comitia_workers", "Worker processes.", ["state"], registry=now)
    for state, count in pool.load().items():
        workers.labels(state).set(count)
    for name, meaning, value in [
        ("comitia_waiting_tasks", "Tasks without a worker.", pool.waiting),
        ("comitia_owed_erasures", "Folders yet to be erased.", await database.run(erasures.count)),
        ("comitia_stored_bytes", "The size of all blobs.", await database.run(ledger.stored_bytes)),
    ]:
        Gauge(name, meaning, registry=now).set(value)
    replaced = CounterMetricFamily("comitia_replaced_workers", "Ended workers.", pool.replaced)
    now.register(_Fixed(replaced))
    text = generate_latest(request.app.state.registry) + generate_latest(now)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
