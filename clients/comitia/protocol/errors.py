"""The whole error tree. The service raises these, and the client raises them again.

A `detail` names the row or column, the cause and the cure, but never a submitted value.
"""

from http import HTTPStatus
from typing import ClassVar, Self

from pydantic import BaseModel, Field


class ComitiaError(Exception):
    """Something that Comitia refused or could not do. `code` is stable; `detail` is for people."""

    status: ClassVar[int] = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidInput(ComitiaError, ValueError):
    """The labels, features or options cannot be used as they are."""

    status = 422


class LimitExceeded(InvalidInput):
    """The input is past a stated limit: of size, or of a worker's time or memory."""

    status = 413


class UnsupportedFormat(InvalidInput):
    """The body is of a media type that the route does not read."""

    status = 415


class Unauthorized(ComitiaError):
    """The key or token is missing, unknown or revoked."""

    status = 401


class Forbidden(ComitiaError):
    """The key or token is good, but does not allow this."""

    status = 403


class NotFound(ComitiaError):
    """It does not exist, has been erased, or belongs to someone else."""

    status = 404


class Conflict(ComitiaError):
    """The job or study is not in a state that allows this."""

    status = 409


class QuotaExceeded(ComitiaError):
    """The key already has as many queued jobs or stored bytes as it may."""

    status = 429


class Unavailable(ComitiaError):
    """The service cannot take this now. The same request may succeed later."""

    status = 503


class StorageFull(ComitiaError):
    """The service's disk is full. Nothing of the request was kept."""

    status = 507


_BY_STATUS: dict[int, type[ComitiaError]] = {
    kind.status: kind for kind in (*ComitiaError.__subclasses__(), *InvalidInput.__subclasses__())
}


class Problem(BaseModel):
    """An error as RFC 9457 `application/problem+json`."""

    title: str
    status: int
    code: str = Field(description="Stable: programs may branch on it.")
    detail: str = Field(description="The cause and the cure. It never repeats a submitted value.")

    @classmethod
    def of(cls, error: ComitiaError, status: int | None = None) -> Self:
        status = status or error.status
        title = HTTPStatus(status).phrase
        return cls(title=title, status=status, code=error.code, detail=error.detail)

    def to_error(self) -> ComitiaError:
        return _BY_STATUS.get(self.status, ComitiaError)(self.code, self.detail)
