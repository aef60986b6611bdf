"""Blobs in an S3 bucket."""

import asyncio
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.settings import Settings
from comitia_service.store.blobs import MARKER, VERSION, erased
from comitia_service.store.failures import Failures

_PARTS_AT_ONCE = 4
"""Each part of 5 MiB has to arrive within the deadline, so more would need a faster link."""

_RIVALS = {
    "bucket": ("AWS_BUCKET",),
    "endpoint": ("AWS_ENDPOINT",),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "access_key_id": (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_TOKEN",
        "AWS_SKIP_SIGNATURE",
    ),
}
"""For each setting, how the variables begin that obstore would prefer to it or mix with it."""


class S3Blobs:
    def __init__(self, settings: Settings, failures: Failures) -> None:
        self._failures = failures
        self._put_failed = False
        secret = settings.s3_secret_access_key
        config = {
            "endpoint": settings.s3_endpoint,
            "region": settings.s3_region,
            "access_key_id": settings.s3_access_key_id,
            "secret_access_key": secret and secret.get_secret_value(),
        }
        given: dict[str, Any] = {name: value for name, value in config.items() if value}
        deadline = timedelta(seconds=settings.store_seconds)
        with self._translated(), _without_rivals(["bucket", *given]):
            self._store = S3Store.from_url(
                settings.blob_url or "",
                client_options={
                    "allow_http": (settings.s3_endpoint or "").startswith("http://"),
                    "connect_timeout": deadline / 2,
                    "read_timeout": deadline,
                    # This covers a whole download, and the default of 30 s is short for 2 GiB.
                    "timeout": timedelta(minutes=30),
                },
                # Shorter than the deadline, so that a quick failure is repeated and a stall is not.
                retry_config={"max_retries": 4, "retry_timeout": deadline / 2},
                **given,
            )

    async def put(self, files: Mapping[str, Path]) -> None:
        for name, file in files.items():
            await self._put(name, file)

    async def local(self, name: str, scratch: Path) -> Path:
        path = scratch / secrets.token_hex(8)
        with self._translated(), full_disk_as_error():
            try:
                response = await self._store.get_async(f"{name}{VERSION}")
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                raise erased() from None
            with path.open("wb") as file:
                async for chunk in response.stream():
                    await asyncio.to_thread(file.write, chunk)
        return path

    async def erase(self, folder: str) -> None:
        with self._translated():
            async for batch in self._store.list(folder):
                await self._store.delete_async([blob["path"] for blob in batch])

    async def folders(self) -> set[str]:
        with self._translated():
            return set((await self._store.list_with_delimiter_async())["common_prefixes"])

    async def check(self) -> None:
        """A write costs money and may leave a version, so it is tried only after one has failed."""
        if self._put_failed:
            await self._put("identity/probe", b"")
        with self._translated():
            await self._store.head_async(f"{MARKER}{VERSION}")

    async def _put(self, name: str, content: Path | bytes) -> None:
        with self._translated():
            try:
                await self._store.put_async(
                    f"{name}{VERSION}", content, max_concurrency=_PARTS_AT_ONCE
                )
            except BaseError:
                self._put_failed = True
                raise
        self._put_failed = False

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            cause = str(error).partition("\n\nDebug source")[0].replace("\n", " ")
            raise self._failures.of(
                "blob store",
                "there is no such bucket" if "NoSuchBucket" in cause else cause,
                "Check COMITIA_BLOB_URL and the COMITIA_S3_* settings.",
            ) from None


@contextmanager
def _without_rivals(settings: list[str]) -> Iterator[None]:
    """obstore reads the environment when a store is made, and cannot be told not to."""
    starts = tuple(start for setting in settings for start in _RIVALS.get(setting, ()))
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(starts)}
    try:
        yield
    finally:
        os.environ.update(hidden)
