"""Blobs, named `folder/name`, and the store that keeps them as files.

Each is stored under its name and a format version, which changes only with a schema revision.
"""

import asyncio
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from comitia.protocol.errors import NotFound
from comitia_service.runtime.folder import full_disk_as_error

VERSION = ".v1"


class Blobs(Protocol):
    async def put(self, files: Mapping[str, Path]) -> None:
        """Keep each file under its name, durably. The files themselves may be gone afterwards."""

    async def local(self, name: str, scratch: Path) -> Path:
        """A file to read, which may be a copy in the folder `scratch`. Raises NotFound."""

    async def erase(self, folder: str) -> None:
        """Remove every blob below `folder`, if there is any."""

    async def folders(self) -> set[str]:
        """The top-level folders."""


def erased() -> NotFound:
    return NotFound("erased", "The stored data is gone: it has been erased.")


class FileBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    async def put(self, files: Mapping[str, Path]) -> None:
        with full_disk_as_error():
            await asyncio.to_thread(self._put, files)

    async def local(self, name: str, scratch: Path) -> Path:
        path = self._root / f"{name}{VERSION}"
        if not await asyncio.to_thread(path.exists):
            raise erased()
        return path

    async def erase(self, folder: str) -> None:
        await asyncio.to_thread(self._erase, self._root / folder)

    async def folders(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(await asyncio.to_thread(os.listdir, self._root))
        return set()

    def _put(self, files: Mapping[str, Path]) -> None:
        for name, file in files.items():
            path = self._root / f"{name}{VERSION}"
            path.parent.mkdir(parents=True, exist_ok=True)
            # No row names a blob until it is whole, so it needs no temporary name.
            shutil.move(file, path)
        changed = {Path(f"{name}{VERSION}") for name in files}
        for path in changed.union(*(path.parents for path in changed)):
            descriptor = os.open(self._root / path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @staticmethod
    def _erase(path: Path) -> None:
        # Another replica may be erasing the same files.
        shutil.rmtree(path, ignore_errors=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(path)
