"""A database and its blob store, opened as a pair."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select, update

from comitia.protocol.errors import ComitiaError, NotFound
from comitia_service.runtime.logs import fields
from comitia_service.runtime.scratch import temporary_folder
from comitia_service.settings import CannotStart, Settings
from comitia_service.store import erasures, ledger
from comitia_service.store.blobs import MARKER, Blobs, FileBlobs
from comitia_service.store.database import Database, upgrade
from comitia_service.store.failures import Failures
from comitia_service.store.tables import identity

log = logging.getLogger(__name__)


@dataclass
class Store:
    database: Database
    blobs: Blobs
    _unowned_since: dict[str, float] = field(default_factory=dict)
    _behind: bool = False

    async def erase(self, folder: str) -> bool:
        """Erase blobs whose erasure is owed. False if that has to be left to `erase_owed`.

        After one failure nothing is tried here, so that no caller waits out a stall per folder.
        """
        return not self._behind and await self._try_erasing(folder)

    async def erase_owed(self) -> None:
        self._behind &= bool(owed := await self.database.run(erasures.some_owed))
        for folder in owed:
            await self._try_erasing(folder)

    async def check(self) -> None:
        """Raise what a submission would raise."""
        await asyncio.gather(self.database.check(), self.blobs.check())

    async def _try_erasing(self, folder: str) -> bool:
        begun_at = time.time()
        try:
            await self.blobs.erase(folder)
            await self.database.run(erasures.settle, folder, begun_at)
        except ComitiaError:
            self._behind = True
            return False
        self._behind = False
        return True

    async def erase_orphans(self, grace: float) -> None:
        """Erase what a crash left between a blob and its row.

        A folder has to stay unowned for `grace` seconds, since its row may be on the way.
        """
        found = await self.blobs.folders()
        unowned = found - await self.database.run(ledger.folders)
        now = time.monotonic()
        self._unowned_since = {
            folder: self._unowned_since.get(folder, now)
            for folder in unowned
            if re.fullmatch(ledger.FOLDER_PATTERN, folder)
        }
        for folder, since in self._unowned_since.items():
            if now - since >= grace:
                await self.blobs.erase(folder)
                log.info("Erased orphaned blobs", extra=fields(folder=folder))


@asynccontextmanager
async def open_store(settings: Settings, scratch: Path) -> AsyncIterator[Store]:
    database = Database(settings)
    try:
        store = Store(database, _blobs(settings, database.failures))
        await database.run(upgrade)
        await _check_pair(store, scratch)
        database.failures.opening = False
        if not settings.database_url:
            # Nobody else uses this store, so no row is on the way.
            with suppress(ComitiaError):
                await store.erase_orphans(grace=0)
        yield store
    finally:
        database.engine.dispose()


def _blobs(settings: Settings, failures: Failures) -> Blobs:
    if settings.uses_s3:
        from comitia_service.store.s3 import S3Blobs  # obstore is an extra.

        return S3Blobs(settings, failures)
    root = Path(settings.blob_url or settings.data_dir / "blobs")
    return FileBlobs(root, settings.store_seconds, failures)


async def _check_pair(store: Store, scratch: Path) -> None:
    """With the wrong blobs, jobs would lose their input, and another's would go as orphans."""
    ours, marked = await store.database.run(lambda c: c.execute(select(identity)).one())
    async with temporary_folder(scratch) as folder:
        try:
            theirs = (await store.blobs.local(MARKER, folder)).read_text()
        except NotFound:
            theirs = None
        if theirs is None and not marked:
            (folder / "id").write_text(theirs := ours)
            await store.blobs.put({MARKER: folder / "id"})
    if theirs != ours:
        raise CannotStart(
            "The database and the blob store do not belong together. Every replica and worker "
            "needs the same COMITIA_DATABASE_URL and COMITIA_BLOB_URL, with any shared folder "
            "mounted; a new database needs an empty blob store."
        )
    if not marked:
        await store.database.run(lambda c: c.execute(update(identity).values(marked=True)))
