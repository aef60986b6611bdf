"""A database and its blob store, opened as a pair."""

import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select, update

from comitia.protocol.errors import NotFound
from comitia_service.runtime.logs import fields
from comitia_service.runtime.scratch import temporary_folder
from comitia_service.settings import CannotStart, Settings
from comitia_service.store import ledger
from comitia_service.store.blobs import Blobs, FileBlobs
from comitia_service.store.database import Database, upgrade
from comitia_service.store.tables import identity

log = logging.getLogger(__name__)

_MARKER = "identity/id"


@dataclass
class Store:
    database: Database
    blobs: Blobs
    _unowned_since: dict[str, float] = field(default_factory=dict)

    async def sweep_orphans(self, grace: float) -> None:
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
    store = Store(Database(settings), _blobs(settings))
    try:
        await store.database.run(upgrade)
        try:
            async with temporary_folder(scratch) as folder:
                await _check_pair(store, folder)
        except OSError as error:
            raise CannotStart(f"Cannot use the blob store: {error}.") from None
        if not settings.database_url:
            # Nobody else uses this store, so no row is on the way.
            await store.sweep_orphans(grace=0)
        yield store
    finally:
        store.database.engine.dispose()


def _blobs(settings: Settings) -> Blobs:
    if settings.uses_s3:
        from comitia_service.store.s3 import S3Blobs  # obstore is an extra.

        return S3Blobs(settings)
    return FileBlobs(Path(settings.blob_url or settings.data_dir / "blobs"))


async def _check_pair(store: Store, scratch: Path) -> None:
    """With the wrong blobs, jobs would lose their input and the sweep would erase another's."""
    ours, marked = await store.database.run(lambda c: c.execute(select(identity)).one())
    try:
        theirs = (await store.blobs.local(_MARKER, scratch)).read_text()
    except NotFound:
        theirs = None
    if theirs is None and not marked:
        (scratch / "id").write_text(ours)
        await store.blobs.put({_MARKER: scratch / "id"})
    elif theirs != ours:
        raise CannotStart(
            "The database and the blob store do not belong together. Every replica and worker "
            "needs the same COMITIA_DATABASE_URL and COMITIA_BLOB_URL, with any shared folder "
            "mounted; a new database needs an empty blob store."
        )
    if not marked:
        await store.database.run(lambda c: c.execute(update(identity).values(marked=True)))
