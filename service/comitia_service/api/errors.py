"""The one place where an exception becomes an HTTP response."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from comitia.protocol.errors import ComitiaError, Problem
from comitia.protocol.validation import invalid_request
from comitia_service.api.uploads import cut_short
from comitia_service.runtime import logs
from comitia_service.workers.worker import internal_error

log = logging.getLogger(__name__)

PROBLEM = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "1"},
}


def handle_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return problem_response(error)

    for kind in (ComitiaError, ClientDisconnect, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)


def problem_response(error: Exception) -> Response:
    problem = noted_problem(error)
    headers = {**_HEADERS.get(problem.status, {}), **(getattr(error, "headers", None) or {})}
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM)


def noted_problem(error: Exception) -> Problem:
    """What the caller is told. The request's log line gets its code."""
    problem = _problem(error)
    logs.note(code=problem.code)
    return problem


def _problem(error: Exception) -> Problem:
    match error:
        case ComitiaError():
            return Problem.of(error)
        case ClientDisconnect():
            return Problem.of(cut_short(), HTTPStatus.BAD_REQUEST)
        case RequestValidationError():
            # FastAPI's own answer would echo the input.
            first = error.errors()[0]
            return Problem.of(invalid_request(tuple(first["loc"][1:]), first["msg"]))
        case HTTPException():
            status = HTTPStatus(error.status_code)
            detail = f"{status.description}. The routes are listed at /docs."
            return Problem.of(ComitiaError(status.name.lower(), detail), status)
    log.error("A request failed", exc_info=error)
    return Problem.of(internal_error())
