"""Routes for those who operate the service."""

from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel
from sqlalchemy import select

from comitia.protocol.errors import Unavailable
from comitia.protocol.jobs import State
from comitia.version import VERSION
from comitia_service.api.auth import KeyId
from comitia_service.api.services import Service
from comitia_service.jobs import records
from comitia_service.store import ledger

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: str = "ok"
    version: str = VERSION


@router.get("/healthz")
async def alive() -> Health:
    """Answers at once, however busy the workers are."""
    return Health()


@router.get("/readyz")
async def ready(services: Service) -> Health:
    """200 once the workers are warm, and while the database answers."""
    if not services.pool.ready:
        raise Unavailable("starting", "The workers are warming up. Try again shortly.")
    await services.store.database.run(lambda connection: connection.scalar(select(1)))
    return Health()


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
        ("comitia_replaced_workers", "Workers that ended since the start.", pool.replaced),
        ("comitia_stored_bytes", "The size of all blobs.", await database.run(ledger.stored_bytes)),
    ]:
        Gauge(name, meaning, registry=now).set(value)
    text = generate_latest(request.app.state.registry) + generate_latest(now)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
