"""The whole error tree. The service raises these, and the client raises them again.

A `detail` names the row or column, the cause and the cure, but never a submitted value.
"""

from http import HTTPStatus
from typing import Any, ClassVar, Self

from pydantic import Field

from comitia.protocol.messages import Cure, Message, for_http, for_python

_BY_STATUS: dict[int, type["ComitiaError"]] = {}


class ComitiaError(Exception):
    """Something that Comitia refused or could not do. `code` is stable; `detail` is for people."""

    status: ClassVar[int] = 500

    def __init_subclass__(cls, status: int | None = None) -> None:
        if status:
            cls.status, _BY_STATUS[status] = status, cls

    def __init__(self, code: str, cause: str, *cures: Cure, **fields: Any) -> None:
        super().__init__(code, cause)
        self.message = said = Message(code=code, cause=cause, **{"cures": cures} | fields)
        self.code, self.row, self.column, self.option = code, said.row, said.column, said.option

    @property
    def detail(self) -> str:
        return self.message.words(for_python)

    def __str__(self) -> str:
        return self.detail


class InvalidInput(ComitiaError, ValueError, status=422):
    """The labels, features or options cannot be used as they are."""


class LimitExceeded(InvalidInput, status=413):
    """The input is past a stated limit: of size, or of a worker's time or memory."""


class UnsupportedFormat(InvalidInput, status=415):
    """The body is of a media type that the route does not read."""


class Unauthorized(ComitiaError, status=401):
    """The key or token is missing, unknown or revoked."""


class Forbidden(ComitiaError, status=403):
    """The key or token is good, but does not allow this."""


class NotFound(ComitiaError, status=404):
    """It does not exist, has been erased, or belongs to someone else."""


class Conflict(ComitiaError, status=409):
    """The job or study is not in a state that allows this."""


class QuotaExceeded(ComitiaError, status=429):
    """The key already has as many queued jobs or stored bytes as it may."""


class Unavailable(ComitiaError, status=503):
    """The service cannot take this now. The same request may succeed later."""


class StorageFull(ComitiaError, status=507):
    """The service's disk is full. Nothing of the request was kept."""


class Problem(Message):
    """An error as RFC 9457 `application/problem+json`."""

    title: str
    status: int
    detail: str = Field(description="The cause and the cure. It never repeats a submitted value.")

    @classmethod
    def of(cls, error: ComitiaError, status: int | None = None) -> Self:
        status = status or error.status
        title, detail = HTTPStatus(status).phrase, error.message.words(for_http)
        return cls(title=title, status=status, detail=detail, **dict(error.message))

    def to_error(self) -> ComitiaError:
        fields = self.model_dump(include=set(Message.model_fields))
        return _BY_STATUS.get(self.status, ComitiaError)(**{"cause": self.detail} | fields)
