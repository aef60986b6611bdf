"""Choosing a result's format, and sending the file that holds it."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from comitia.protocol.requests import ARROW, CSV, JSON

REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

_CHUNK_BYTES = 2**20
_OFFERED = {JSON: JSON, CSV: CSV, ARROW: ARROW, "text/*": CSV, "application/*": JSON, "*/*": JSON}


def accepted(request: Request) -> str:
    """The format that `Accept` likes best, or JSON if it names none of ours."""
    choices = []
    for entry in request.headers.get("accept", "").lower().replace(" ", "").split(","):
        name, _, parameters = entry.partition(";")
        try:
            quality = float(parameters.partition("q=")[2].partition(";")[0])
        except ValueError:
            quality = 1
        if name in _OFFERED and quality > 0:
            choices.append(((quality, "*" not in name), _OFFERED[name]))
    return max(choices, key=lambda choice: choice[0])[1] if choices else JSON


def send_file(path: Path, media_type: str) -> Response:
    """The file is opened at once, so erasing it later does not break the download."""
    file = path.open("rb")
    size = os.fstat(file.fileno()).st_size
    if size <= _CHUNK_BYTES:
        with file:
            return Response(file.read(), media_type=media_type)
    return _Download(file, size, media_type)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")


class _Download(StreamingResponse):
    """It closes its file however the download ends. Until then, erasing the file frees nothing."""

    def __init__(self, file: IO[bytes], size: int, media_type: str) -> None:
        super().__init__(chunks_of(file), 200, {"Content-Length": str(size)}, media_type)
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)
