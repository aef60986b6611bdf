"""The whole error tree. The service raises these, and the client raises them again.

A `detail` names the row or column, the cause and the cure, but never a submitted value.
"""

from typing import ClassVar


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
    """The input is past a stated limit."""

    status = 413
