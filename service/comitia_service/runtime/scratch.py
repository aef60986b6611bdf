"""Temporary folders and clean-up that a cancellation cannot cut short."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from comitia_service.runtime.folder import full_disk_as_error

Value = TypeVar("Value")


async def uninterrupted(work: Awaitable[Value]) -> Value:
    """Await `work` to its end. A cancellation that arrives meanwhile is raised afterwards."""
    future = asyncio.ensure_future(work)
    cancelled = False
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError:
            cancelled = True
    if cancelled:
        future.exception()
        raise asyncio.CancelledError
    return future.result()


@asynccontextmanager
async def temporary_folder(scratch: Path) -> AsyncIterator[Path]:
    with full_disk_as_error():
        folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            yield folder
        finally:
            # Freeing a large file takes long enough to hold up other requests.
            await uninterrupted(asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True))
