"""A request's body, streamed to a file within the limits."""

import asyncio
from pathlib import Path

from fastapi import Request
from pydantic import BaseModel

from comitia.protocol.errors import InvalidInput, UnsupportedFormat
from comitia.protocol.limits import Limits
from comitia.protocol.requests import CSV, JSON, MATRIX_FORMATS, PARQUET, from_query
from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.workers.body import Body, is_document

_BATCH_BYTES = 4 * 2**20
_ALIASES = {
    "application/csv": CSV,
    "text/tab-separated-values": CSV,
    "application/parquet": PARQUET,
    "application/x-parquet": PARQUET,
}


# Once glibc has freed a block this large, it reuses freed memory rather than return it (see
# mallopt(3)). Faulting in new pages for every batch would more than double an upload's cost.
bytes(4 * _BATCH_BYTES)


async def receive_labels(
    request: Request, folder: Path, limits: Limits, query_model: type[BaseModel]
) -> Body:
    """Whatever the headers and the query show to be wrong is refused before the upload."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    media_type = _ALIASES.get(media_type, media_type)
    query = request.query_params.multi_items()
    if media_type in MATRIX_FORMATS:
        from_query(query_model, query)
    elif media_type != JSON:
        cause = f"Set Content-Type to one of {', '.join([JSON, *MATRIX_FORMATS])}."
        raise UnsupportedFormat("unsupported_media_type", cause)
    path = folder / "body"
    await spool(request, path, limits, as_json=media_type == JSON)
    body = Body(path, media_type, query)
    if query and is_document(body):
        cause = "With a JSON document, the options go in the body and not in the query."
        raise InvalidInput("invalid_request", cause)
    return body


def declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


async def spool(request: Request, path: Path, limits: Limits, as_json: bool = False) -> None:
    def check(size: int) -> None:
        limits.check("max_body_bytes", size, "bytes in a body")
        if as_json:
            limits.check_json(size)

    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise UnsupportedFormat(
            "unsupported_encoding", "A compressed body is not read. Send it plain, or as Parquet."
        )
    check(declared_size(request))
    chunks, stall_seconds = request.stream(), request.app.state.services.settings.stall_seconds
    batch: list[bytes] = []
    size = written = 0
    with full_disk_as_error(), path.open("wb") as file:
        while True:
            try:
                async with asyncio.timeout(stall_seconds):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                raise cut_short() from None
            if chunk is None:
                break
            size += len(chunk)
            check(size)
            batch.append(chunk)
            # A busy disk must not hold up the event loop, and a thread for each chunk is slow.
            if size - written >= _BATCH_BYTES:
                await uninterrupted(asyncio.to_thread(file.writelines, batch))
                batch, written = [], size
        file.writelines(batch)


def cut_short() -> InvalidInput:
    return InvalidInput(
        "connection_lost", "The request was cut short, and nothing of it was kept. Send it again."
    )
