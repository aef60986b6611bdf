"""The steps of a study that take more than one transaction: workers, blobs and jobs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from comitia.protocol.errors import ComitiaError, NotFound, Unavailable
from comitia.protocol.studies import (
    CODE_BYTES,
    COORDINATOR,
    Contribution,
    Overlap,
    Overlaps,
    Upload,
    contribution_digest,
)
from comitia_service.jobs.service import JobService
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.store import ledger
from comitia_service.studies import access, records, run_records, tasks
from comitia_service.studies.access import Access
from comitia_service.studies.run_inputs import Stored, changed
from comitia_service.workers.body import SMALL_BYTES
from comitia_service.workers.pool import Pool
from comitia_service.workers.worker import Task

Arguments = TypeVarTuple("Arguments")
Value = TypeVar("Value")


@dataclass(frozen=True)
class StudyService:
    jobs: JobService
    pool: Pool

    async def erase(self, released: Awaitable[list[str]]) -> None:
        """Await a transaction, and clear the folders that it released, come what may."""

        async def clear() -> None:
            for folder in await released:
                await self.jobs.clear(folder)

        await uninterrupted(clear())

    async def expire(self) -> None:
        await self.erase(self.jobs.store.database.run(records.remove_expired))

    async def contribute(self, owner: Access, upload: Upload, body: Path) -> Contribution:
        settings, size = self.jobs.settings, body.stat().st_size
        sizes = await self.work(
            owner, size, tasks.check, body, upload, owner.terms, settings.limits
        )
        digest = await asyncio.to_thread(_digest, owner.token, body)
        sent = Contribution(digest=digest, **sizes, **upload.model_dump())

        async def store_upload() -> list[str]:
            async with self.new_blobs({"contribution": body}) as folder:
                database = self.jobs.store.database
                return await database.run(records.contribute, settings, owner, sent, folder, size)

        await self.erase(store_upload())
        return sent

    async def revoke(self, coordinator: Access, owner: str, scratch: Path) -> None:
        async def part() -> list[str]:
            store = self.jobs.store
            released, traces = await store.database.run(records.revoke, coordinator, owner)
            # The blob store erases only whole folders, and the others' results share these.
            for name in traces:
                (scratch / "nothing").touch()
                await store.blobs.put({name: scratch / "nothing"})
            return released

        await self.erase(part())

    async def overlaps(self, party: Access, scratch: Path) -> Overlaps:
        """An owner's count is frozen with a run: a live one would answer "is this id held?"."""
        if party.name != COORDINATOR:
            runs = await self.jobs.store.database.run(run_records.of_study, party.study_id)
            told = [
                Overlap(owner=party.name, shared=run.inputs.shared[party.name], pairs=None)
                for run in runs
                if run.inputs.serves(party.name) and party.name in run.inputs.shared
            ]
            return Overlaps(overlaps=told[-1:])
        if not (stored := await self.stored(party, scratch)):
            return Overlaps(overlaps=[])
        return await self.work(party, size_of(stored), tasks.overlaps, stored, party.terms)

    @asynccontextmanager
    async def new_blobs(self, files: Mapping[str, Path]) -> AsyncIterator[str]:
        """Their folder, which is erased again if the row that should name it is refused."""
        blobs, folder = self.jobs.store.blobs, ledger.new_folder()
        try:
            await blobs.put({f"{folder}/{name}": file for name, file in files.items()})
            yield folder
        except ComitiaError as error:
            # After Unavailable the row may exist. If it does not, the blob goes as an orphan.
            if not isinstance(error, Unavailable):
                await self.jobs.store.erase(folder)
            raise

    async def stored(self, party: Access, scratch: Path) -> dict[str, Stored]:
        store = self.jobs.store
        sent = await store.database.run(access.contributions, party.study_id)
        try:
            return {
                name: Stored(each, await store.blobs.local(f"{folder}/contribution", scratch))
                for name, (each, folder) in sent.items()
            }
        except NotFound:
            raise changed() from None

    async def work(
        self,
        party: Access,
        size: int,
        task: Callable[[*Arguments], Value],
        *arguments: *Arguments,
    ) -> Value:
        """Run one of `tasks` in a worker. `size` is how many bytes the task will read."""
        name = f"{task.__module__}:{task.__name__}"
        found: Value = await self.pool.run(Task(name, arguments, size <= SMALL_BYTES, party.key_id))
        return found


def size_of(stored: dict[str, Stored]) -> int:
    return sum(
        (sent.cells or sent.objects) * sent.members * CODE_BYTES for sent, _ in stored.values()
    )


def _digest(token: str, body: Path) -> str:
    with body.open("rb") as file:
        return contribution_digest(token, iter(partial(file.read, 2**20), b""))
