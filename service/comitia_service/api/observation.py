"""What is recorded of each request: an id, one log line, and its counts. Never its URL or body."""

import asyncio
import logging
import secrets
import time
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from comitia.protocol.errors import Unavailable
from comitia_service.api.errors import problem_response
from comitia_service.runtime import logs

log = logging.getLogger(__name__)

_SECONDS = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, 600)
_PROBES = {"/healthz", "/readyz", "/metrics"}
_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


class Observer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._count = Counter(
            "comitia_requests", "Requests.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "comitia_request_seconds", "Their time.", ["route"], buckets=_SECONDS, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id, start, status = secrets.token_hex(8), time.monotonic(), 0
        logs.note(request_id=request_id)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own_id = (b"x-request-id", request_id.encode())
                message["headers"] = [*message["headers"], *_HEADERS, own_id]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await problem_response(error)(scope, receive, send_with_id)
        except asyncio.CancelledError:
            # Only a stop cancels a request, and uvicorn would answer 500 in plain text.
            if not status:
                stopping = Unavailable("stopping", "The service is stopping. Try again.")
                await problem_response(stopping)(scope, receive, send_with_id)
        finally:
            self._record(scope, status, time.monotonic() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._count.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)
        log.log(
            logging.DEBUG if route in _PROBES else logging.INFO,
            "Request",
            extra=logs.fields(method=method, route=route, status=status, ms=round(1000 * seconds)),
        )
