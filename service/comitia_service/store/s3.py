"""Blobs in an S3 bucket."""

import asyncio
import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from comitia.protocol.errors import Unavailable
from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.runtime.logs import fields
from comitia_service.settings import Settings
from comitia_service.store.blobs import VERSION, erased

log = logging.getLogger(__name__)


class S3Blobs:
    def __init__(self, settings: Settings) -> None:
        secret = settings.s3_secret_access_key
        given: dict[str, Any] = {
            "endpoint": settings.s3_endpoint,
            "region": settings.s3_region,
            "access_key_id": settings.s3_access_key_id,
            "secret_access_key": secret and secret.get_secret_value(),
        }
        self._store = S3Store.from_url(
            settings.blob_url or "",
            client_options={
                "allow_http": (settings.s3_endpoint or "").startswith("http://"),
                # This covers a whole download, and the default of 30 s is short for 2 GiB.
                "timeout": timedelta(minutes=30),
            },
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=30)},
            **{name: value for name, value in given.items() if value},
        )

    async def put(self, files: Mapping[str, Path]) -> None:
        with _translated():
            for name, file in files.items():
                await self._store.put_async(f"{name}{VERSION}", file)

    async def local(self, name: str, scratch: Path) -> Path:
        path = scratch / secrets.token_hex(8)
        with _translated(), full_disk_as_error():
            response = await self._store.get_async(f"{name}{VERSION}")
            with path.open("wb") as file:
                async for chunk in response.stream():
                    await asyncio.to_thread(file.write, chunk)
        return path

    async def erase(self, folder: str) -> None:
        with _translated():
            async for batch in self._store.list(folder):
                await self._store.delete_async([blob["path"] for blob in batch])

    async def folders(self) -> set[str]:
        with _translated():
            return set((await self._store.list_with_delimiter_async())["common_prefixes"])


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise erased() from None
    except BaseError as error:
        log.error("S3 failed", extra=fields(cause=str(error).partition("\n")[0]))
        raise Unavailable("store_unavailable", "The blob store failed. Try again.") from None
