"""Blobs, named `folder/name`, and the store that keeps them as files.

Each is stored under its name and a format version, which changes only with a schema revision.
"""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from comitia.protocol.errors import NotFound
from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.runtime.room import try_writing
from comitia_service.runtime.threads import Threads
from comitia_service.store.failures import NO_ANSWER, Failures

Value = TypeVar("Value")

VERSION = ".v1"
MARKER = "identity/id"
"""It holds the id of the database that these blobs belong to."""

_STEP_BYTES = 16 * 2**20
_BYTES_A_DEADLINE = 2**30
"""A linked file is written out in one call, which gets longer for each of these."""
_threads = Threads(8)


class Blobs(Protocol):
    """Each call raises Unavailable once the store has made no progress for `store_seconds`."""

    async def put(self, files: Mapping[str, Path]) -> None:
        """Keep each file under its name, durably. The files may be gone once this has succeeded."""

    async def local(self, name: str, scratch: Path) -> Path:
        """A file to read, which may be a copy in the folder `scratch`. Raises NotFound."""

    async def erase(self, folder: str) -> None:
        """Remove every blob below `folder`, if there is any."""

    async def folders(self) -> set[str]:
        """The top-level folders."""

    async def check(self) -> None:
        """Raise what a `put` would raise."""


def erased() -> NotFound:
    return NotFound("erased", "The stored data is gone: it has been erased.")


class FileBlobs:
    def __init__(self, root: Path, seconds: float, failures: Failures) -> None:
        self._root = root.absolute()
        self._seconds = seconds
        self._failures = failures

    async def put(self, files: Mapping[str, Path]) -> None:
        for name, file in files.items():
            await self._in_steps(self._put(file, Path(f"{name}{VERSION}")))
        for file in files.values():
            file.unlink()  # It may be the blob itself, by another name.

    async def local(self, name: str, scratch: Path) -> Path:
        path = self._root / f"{name}{VERSION}"
        try:
            if (await self._do(path.stat)).st_dev == scratch.stat().st_dev:
                return path
            # Whoever reads it has no deadline, and a shared folder may stall.
            copy = scratch / secrets.token_hex(8)
            await self._in_steps(_copy(path, copy, durably=False))
            return copy
        except FileNotFoundError:
            raise erased() from None

    async def erase(self, folder: str) -> None:
        # Another replica may be erasing the same files.
        await self._do(partial(shutil.rmtree, self._root / folder, ignore_errors=True))
        with suppress(FileNotFoundError):
            await self._do(partial(shutil.rmtree, self._root / folder))

    async def folders(self) -> set[str]:
        return set(await self._do(partial(os.listdir, self._root)))

    async def check(self) -> None:
        await self._do(partial(try_writing, self._root))

    def _put(self, file: Path, name: Path) -> Iterator[int]:
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # A step that has been given up may still run, and must not spoil a later try's blob.
        draft = path.with_name(secrets.token_hex(8))
        try:
            draft.hardlink_to(file)
        except OSError:
            yield from _copy(file, draft, durably=True)
        else:
            yield file.stat().st_size
        draft.replace(path)
        draft.unlink(missing_ok=True)  # Renaming does nothing if both names are one file.
        for each in (name, *name.parents):
            descriptor = os.open(self._root / each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    async def _in_steps(self, steps: Iterator[int]) -> None:
        """Each step has its own deadline, and yields how many bytes the next has to write out."""
        size: int | None = 0
        while size is not None:
            size = await self._do(lambda: next(steps, None), 1 + size // _BYTES_A_DEADLINE)

    async def _do(self, call: Callable[[], Value], deadlines: int = 1) -> Value:
        def mounted_call() -> Value:
            # In an unmounted folder every blob would seem erased, and every erasure done.
            if not self._failures.opening:
                try:
                    (self._root / f"{MARKER}{VERSION}").read_bytes()
                except FileNotFoundError:
                    raise OSError(f"{self._root} is not mounted, or has been emptied") from None
            return call()

        try:
            with full_disk_as_error():
                return await _threads.run(mounted_call, deadlines * self._seconds)
        except FileNotFoundError:
            raise
        except OSError as error:
            cure = "Check COMITIA_BLOB_URL, and that this user may write there."
            raise self._failures.of("blob store", str(error) or NO_ANSWER, cure) from None


def _copy(source: Path, target: Path, durably: bool) -> Iterator[int]:
    with source.open("rb") as reading, target.open("wb") as writing:
        while piece := reading.read(_STEP_BYTES):
            writing.write(piece)
            writing.flush()
            if durably:
                os.fsync(writing)
            yield _STEP_BYTES
