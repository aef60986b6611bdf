"""A study's runs: starting one, following it, and handing out what it found."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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
from comitia.protocol.studies import Action, Run, RunParameters
from comitia.protocol.tables import TableOptions
from comitia_service.jobs.records import Submission
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.store.database import Database
from comitia_service.studies import run_records, tasks, trail
from comitia_service.studies.access import Access
from comitia_service.studies.run_inputs import RunFiles, RunInputs
from comitia_service.studies.run_records import RunRecord, principal
from comitia_service.studies.service import StudyService, size_of
from comitia_service.workers.body import Body

ADOPTION_SECONDS = 600
"""A run's job expires this soon unless the run's row is written, so a crash leaves none behind."""


@dataclass(frozen=True)
class RunService:
    """One party's request, with a folder for its files."""

    studies: StudyService
    party: Access
    scratch: Path

    async def start(self, asked: RunParameters, request: str | None) -> Run:
        self.party.terms.require_open()
        if earlier := await self._database.run(run_records.admit, self.party, asked, request):
            job = await self._job(earlier)
            return _run(earlier, job.state, job.progress)
        stored = await self.studies.stored(self.party, self.scratch)
        limits = self.studies.jobs.settings.limits
        arguments = (stored, self.party.terms, asked, limits, self.scratch)
        try:
            inputs, parameters = await self.studies.work(
                self.party, size_of(stored), tasks.join, *arguments
            )
        except (InvalidInput, Conflict):
            # Every owner reads the trail, and the reason would tell them of their overlap.
            await self._note("run_refused", "")
            raise
        as_coded = TableOptions(missing=[-1], transpose=False)
        matrix = Body(self.scratch / "matrix", NPY, to_query(parameters, as_coded))
        return _run(await uninterrupted(self._submit(inputs, request, matrix)), "queued", 0)

    async def state(self, number: int, wait: float) -> Run:
        record = await self._database.run(run_records.find, self.party.study_id, number)
        job = await self._job(record, wait)
        run = _run(record, job.state, job.progress)
        run.error = job.error
        if job.state == "succeeded":
            try:
                files = await self._numbered(record)
                run.aggregates = await self.studies.work(
                    self.party, 0, tasks.aggregates, files, self.party.terms
                )
            except InvalidInput as refusal:
                run.state, run.error = "failed", Problem.of(refusal)
        return run

    async def own_result(self, number: int | None, wait: float) -> Path:
        """A file of JSON: the owner's part of that run, or of the latest."""
        owner = self.party
        run = await self._database.run(run_records.find, owner.study_id, number)
        _require_part(run, owner.name)
        job = await self._job(run, wait)
        if job.error:
            raise Conflict("run_failed", f"Run {run.number} failed. {job.error.detail}")
        if not job.finished:
            raise Conflict("run_unfinished", f"Run {run.number} is still {job.state}. Ask again.")
        out = self.scratch / "answer"
        arguments = (await self._numbered(run), owner.terms, run.number, owner.name, out)
        await self.studies.work(owner, 0, tasks.own_result, *arguments)
        await self._note("read_result", f"run {run.number}")
        return out

    @property
    def _database(self) -> Database:
        return self.studies.jobs.store.database

    async def _submit(self, inputs: RunInputs, request: str | None, matrix: Body) -> RunRecord:
        jobs, whose = self.studies.jobs, principal(self.party.study_id)
        soon = time.time() + ADOPTION_SECONDS
        job = await jobs.submit(matrix, Submission(whose, self.party.key_id, None, soon))
        names = ["rows", *map(inputs.names_blob, inputs.owners)]
        size = sum((self.scratch / name).stat().st_size for name in names)
        try:
            async with self.studies.new_blobs({n: self.scratch / n for n in names}) as folder:
                run = await self._database.run(
                    run_records.add,
                    jobs.settings,
                    self.party,
                    inputs,
                    request,
                    job.id,
                    folder,
                    size,
                )
        except ComitiaError as error:
            if not isinstance(error, Unavailable):
                await jobs.erase(whose, job.id)
            raise
        if run.job_id != job.id:  # Another copy of this request got there first.
            await jobs.erase(whose, job.id)
            await jobs.store.erase(folder)
        return run

    async def _numbered(self, run: RunRecord) -> RunFiles:
        """The files of a run that has succeeded. The first to ask settles its clusters' numbers."""
        if not run.inputs.is_numbered:
            last = None
            for earlier in await self._database.run(run_records.of_study, run.study_id):
                if earlier.number < run.number:
                    with suppress(NotFound, Conflict, InvalidInput):  # It went, or was refused.
                        if (await self._job(earlier)).state == "succeeded":
                            last = await self._number(earlier, last)
            run = await self._number(run, last)
        return await self._files(run, names=run.inputs.counted)

    async def _number(self, run: RunRecord, after: RunRecord | None) -> RunRecord:
        if run.inputs.is_numbered:
            return run
        earlier = await self._files(after, names=True) if after else None
        files = await self._files(run, names=bool(after))
        numbers = await self.studies.work(self.party, 0, tasks.number_clusters, files, earlier)
        return await self._database.run(run_records.settle_numbers, self.party, run.number, numbers)

    async def _files(self, run: RunRecord, *, names: bool) -> RunFiles:
        jobs, inputs = self.studies.jobs, run.inputs

        async def blob(name: str) -> Path:
            return await jobs.store.blobs.local(f"{run.folder}/{name}", self.scratch)

        named: dict[str, Path] = {}
        if names and inputs.has_names:
            named = {owner: await blob(inputs.names_blob(owner)) for owner in inputs.owners}
        (result,) = await jobs.outputs(
            principal(run.study_id), run.job_id, ["result"], self.scratch
        )
        return RunFiles(inputs, result, await blob("rows"), named)

    async def _job(self, run: RunRecord, wait: float = 0) -> JobStatus:
        try:
            job = await self.studies.jobs.get(principal(run.study_id), run.job_id, wait)
        except NotFound:
            raise run_records.no_such_run() from None
        if job.state == "cancelled":
            job.error = Problem.of(Conflict("run_cancelled", "The study's API key was revoked."))
        elif job.error and job.error.status == InvalidInput.status:
            # The job's own words would name rows and members of other owners.
            code = job.error.code
            job.error = Problem.of(InvalidInput(code, f"The joined labels were refused ({code})."))
        return job

    async def _note(self, action: Action, detail: str) -> None:
        def note(connection: Connection) -> None:
            self.party.renew(connection)
            trail.record(connection, self.party.study_id, self.party.name, action, detail)

        await self._database.run(note)


def _require_part(run: RunRecord, owner: str) -> None:
    again = "Contribute, and ask for another run."
    if owner in run.inputs.departed:
        cause = f"Your part of run {run.number} was erased with your earlier invitation. {again}"
        raise NotFound("no_such_run", cause)
    if owner not in run.inputs.owners:
        why = "had not arrived."
        if owner in run.inputs.left_out:
            why = (
                "agree with the other owners' no more than chance. Check that your ids and "
                "columns mean what theirs do."
            )
        cause = f"You are not in run {run.number}: your labels {why} {again}"
        raise Forbidden("not_in_run", cause, Cure("For an earlier one", "run"))


def _run(run: RunRecord, state: State, progress: float) -> Run:
    return Run(
        number=run.number,
        state=state,
        progress=progress,
        parameters=run.inputs.parameters,
        owners=list(run.inputs.owners),
        left_out=run.inputs.left_out,
    )
