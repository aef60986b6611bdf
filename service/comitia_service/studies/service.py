"""The steps of a study that take more than one transaction: workers, blobs and jobs."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from comitia.protocol.errors import (
    ComitiaError,
    Conflict,
    Forbidden,
    InvalidInput,
    NotFound,
    Problem,
    Unavailable,
)
from comitia.protocol.jobs import JobStatus, State
from comitia.protocol.messages import Cure
from comitia.protocol.requests import NPY, to_query
from comitia.protocol.studies import (
    CODE_BYTES,
    COORDINATOR,
    Action,
    Contribution,
    Overlaps,
    Run,
    RunParameters,
    Upload,
    contribution_digest,
)
from comitia.protocol.tables import TableOptions
from comitia_service.jobs.records import Submission
from comitia_service.jobs.service import JobService
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.store import ledger
from comitia_service.studies import records, trail
from comitia_service.studies.access import Access
from comitia_service.studies.run_inputs import RunInputs, Stored, changed
from comitia_service.workers.body import SMALL_BYTES, Body
from comitia_service.workers.pool import Pool
from comitia_service.workers.worker import Task

ADOPTION_SECONDS = 600
"""A run's job expires this soon unless the run's row is written, so a crash leaves none behind."""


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
        checked = (body, upload.members, owner.terms, settings.limits)
        objects = await self._work(owner, "contribution:check_contribution", checked, size)
        digest = await asyncio.to_thread(_digest, owner.token, body)
        sent = Contribution(digest=digest, objects=objects, **upload.model_dump())

        async def keep() -> list[str]:
            async with self._new_blob("contribution", body) as folder:
                database = self.jobs.store.database
                return await database.run(records.contribute, settings, owner, sent, folder, size)

        await self.erase(keep())
        return sent

    async def overlaps(self, party: Access, scratch: Path) -> Overlaps:
        """An owner is not told with whom they overlap: that would say who holds a guessed id."""
        stored = await self._stored(party, scratch)
        if not stored:
            return Overlaps(overlaps=[])
        found: Overlaps = await self._work(
            party, "joining:overlaps", (stored, party.terms), _size(stored)
        )
        if party.name == COORDINATOR:
            return found
        own = [each for each in found.overlaps if each.owner == party.name]
        return Overlaps(overlaps=[each.model_copy(update={"pairs": None}) for each in own])

    async def start(self, coordinator: Access, asked: RunParameters, scratch: Path) -> Run:
        stored = await self._stored(coordinator, scratch)
        arguments = (stored, coordinator.terms, asked, self.jobs.settings.limits, scratch)
        try:
            inputs, parameters = await self._work(
                coordinator, "joining:join", arguments, _size(stored)
            )
        except (InvalidInput, Conflict) as refusal:
            await self._note(coordinator, "run_refused", refusal.code)
            raise
        as_coded = TableOptions(missing=[-1], transpose=False)
        matrix = Body(scratch / "matrix", NPY, to_query(parameters, as_coded))
        number = await uninterrupted(self._submit(coordinator, inputs, matrix, scratch / "rows"))
        return _run(number, inputs, "queued", 0)

    async def run(self, coordinator: Access, number: int, wait: float, scratch: Path) -> Run:
        row = await self.jobs.store.database.run(records.find_run, coordinator.study_id, number)
        inputs, job = (
            RunInputs.model_validate(row.plan),
            await self._job(coordinator, row.job_id, wait),
        )
        run = _run(number, inputs, job.state, job.progress)
        run.error = job.error
        if job.state == "succeeded":
            result = await self._result(coordinator, job, scratch)
            try:
                arguments = (result, inputs, coordinator.terms)
                run.aggregates = await self._work(coordinator, "disclosure:aggregates", arguments)
            except InvalidInput as refusal:
                run.state, run.error = "failed", Problem.of(refusal)
        return run

    async def own_result(
        self, owner: Access, number: int | None, wait: float, scratch: Path
    ) -> Path:
        """A file of JSON: the owner's part of that run, or of the latest."""
        store = self.jobs.store
        rows = await store.database.run(records.runs_of, owner.study_id)
        row = next((row for row in reversed(rows) if number in (None, row.number)), None)
        if row is None:
            raise records.no_such_run()
        inputs = RunInputs.model_validate(row.plan)
        if owner.name not in inputs.owners:
            why = (
                "were constant or no better than chance" if owner.name in inputs.left_out else None
            )
            raise Forbidden(
                "not_in_run",
                f"You are not in run {row.number}: your labels {why or 'had not arrived'}. "
                "Contribute, and ask for another run.",
                Cure("For an earlier one", "run"),
            )
        job = await self._job(owner, row.job_id, wait)
        if job.error:
            raise Conflict("run_failed", f"Run {row.number} failed. {job.error.detail}")
        if not job.finished:
            raise Conflict("run_unfinished", f"Run {row.number} is still {job.state}. Ask again.")
        result, out = await self._result(owner, job, scratch), scratch / "answer"
        places = await store.blobs.local(f"{row.folder}/rows", scratch)
        arguments = (result, places, inputs, row.number, owner.name, out)
        await self._work(owner, "disclosure:own_result", arguments)
        await self._note(owner, "read_result", f"run {row.number}")
        return out

    async def _submit(
        self, coordinator: Access, inputs: RunInputs, matrix: Body, rows: Path
    ) -> int:
        principal, soon = records.principal(coordinator.study_id), time.time() + ADOPTION_SECONDS
        job = await self.jobs.submit(matrix, Submission(principal, coordinator.key_id, None, soon))
        size = rows.stat().st_size
        try:
            async with self._new_blob("rows", rows) as folder:
                return await self.jobs.store.database.run(
                    records.add_run, self.jobs.settings, coordinator, inputs, job.id, folder, size
                )
        except ComitiaError as error:
            if not isinstance(error, Unavailable):
                await self.jobs.erase(principal, job.id)
            raise

    @asynccontextmanager
    async def _new_blob(self, name: str, file: Path) -> AsyncIterator[str]:
        """Its folder, which is erased again if the row that should name it is refused."""
        blobs, folder = self.jobs.store.blobs, ledger.new_folder()
        try:
            await blobs.put({f"{folder}/{name}": file})
            yield folder
        except ComitiaError as error:
            # After Unavailable the row may exist. If it does not, the sweep erases the blob.
            if not isinstance(error, Unavailable):
                await blobs.erase(folder)
            raise

    async def _stored(self, party: Access, scratch: Path) -> dict[str, Stored]:
        store = self.jobs.store
        sent = await store.database.run(records.contributions, party.study_id)
        try:
            return {
                name: Stored(each, await store.blobs.local(f"{folder}/contribution", scratch))
                for name, (each, folder) in sent.items()
            }
        except NotFound:
            raise changed() from None

    async def _job(self, party: Access, job_id: str, wait: float) -> JobStatus:
        try:
            job = await self.jobs.get(records.principal(party.study_id), job_id, wait)
        except NotFound:
            raise records.no_such_run() from None
        if job.error and job.error.status == InvalidInput.status:
            # The job's own words would name rows and members of other owners.
            code = job.error.code
            job.error = Problem.of(InvalidInput(code, f"The joined labels were refused ({code})."))
        return job

    async def _result(self, party: Access, job: JobStatus, scratch: Path) -> Path:
        principal = records.principal(party.study_id)
        return (await self.jobs.outputs(principal, job.id, ["result"], scratch))[0]

    async def _note(self, party: Access, action: Action, detail: str) -> None:
        def note(connection: Connection) -> None:
            party.renew(connection)
            trail.record(connection, party.study_id, party.name, action, detail)

        await self.jobs.store.database.run(note)

    async def _work(
        self, party: Access, function: str, arguments: tuple[object, ...], size: int = 0
    ) -> Any:
        """`size` is how many bytes it will read."""
        name = f"{__package__}.{function}"
        return await self.pool.run(Task(name, arguments, size <= SMALL_BYTES, party.key_id))


def _run(number: int, inputs: RunInputs, state: State, progress: float) -> Run:
    return Run(
        number=number,
        state=state,
        progress=progress,
        parameters=inputs.parameters,
        owners=list(inputs.owners),
        left_out=inputs.left_out,
    )


def _size(stored: dict[str, Stored]) -> int:
    return sum(sent.objects * sent.members * CODE_BYTES for sent, _ in stored.values())


def _digest(token: str, body: Path) -> str:
    with body.open("rb") as file:
        return contribution_digest(token, iter(partial(file.read, 2**20), b""))
