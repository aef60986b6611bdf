"""Everything that a principal can do with jobs."""

import asyncio
import hashlib
import json
import logging
import time
from dataclasses import dataclass
from pathlib import Path

from comitia.protocol.errors import ComitiaError, Conflict, Unavailable
from comitia.protocol.jobs import JobStatus
from comitia_service.jobs import leases, records
from comitia_service.jobs.dispatcher import Dispatcher, poll_pause
from comitia_service.jobs.records import Submission
from comitia_service.runtime.logs import fields
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.settings import Settings
from comitia_service.store import ledger
from comitia_service.store.store import Store
from comitia_service.workers.body import Body

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobService:
    settings: Settings
    store: Store
    dispatcher: Dispatcher

    async def submit(self, body: Body, submission: Submission) -> JobStatus:
        """Once this returns, the job survives a crash. The body's file may be moved away."""
        job = await uninterrupted(self._keep(body, submission))
        self.dispatcher.notify()
        return job

    async def get(self, principal: str, job_id: str, wait: float = 0) -> JobStatus:
        """The job, once it has finished or `wait` seconds have passed."""
        deadline = time.monotonic() + wait
        while True:
            changed = self.dispatcher.changed
            job = await self.store.database.run(records.find, principal, job_id)
            left = deadline - time.monotonic()
            if job.finished or left <= 0 or self.dispatcher.stopping:
                return job
            await poll_pause(changed, left)

    async def outputs(
        self, principal: str, job_id: str, names: list[str], scratch: Path
    ) -> list[Path]:
        """Files that `workers.tasks.job` wrote. They may be copies in `scratch`."""
        job = await self.get(principal, job_id)
        if job.error:
            raise Conflict("job_failed", f"The job failed, and has no result. {job.error.detail}")
        if job.state == "cancelled":
            raise Conflict("job_cancelled", "The job was cancelled, and has no result.")
        if not job.finished:
            raise Conflict("job_unfinished", f"The job is still {job.state}. Wait for it to end.")
        folder = leases.Attempt(job.id, job.attempts).folder
        return [await self.store.blobs.local(f"{folder}/{name}", scratch) for name in names]

    async def cancel(self, principal: str, job_id: str) -> JobStatus:
        """Stop the job and erase its input, but keep its row. A finished job is left alone."""
        await self.get(principal, job_id)
        if await self.store.database.run(leases.cancel, self.settings, job_id):
            await self.clear(job_id)
        return await self.get(principal, job_id)

    async def erase(self, principal: str, job_id: str) -> bool:
        await self.store.database.run(records.remove, principal, job_id)
        return await self.clear(job_id)

    async def expire(self) -> None:
        for job_id in await self.store.database.run(records.remove_expired):
            await self.clear(job_id)

    async def clear(self, job_id: str) -> bool:
        """Stop the work and erase the blobs of a job whose row is gone or cancelled.

        False if the blob store fails. The erasure then stays owed until it has been done.
        """
        # Work that is stuck in a stalled put owes the erasure of its own blobs when it ends.
        ended = await self.dispatcher.interrupt(job_id, self.settings.store_seconds)
        erased = ended and await self.store.erase(job_id)
        self.dispatcher.notify()
        log.info("Job data erased" if erased else "Erasure postponed", extra=fields(job=job_id))
        return erased

    async def _keep(self, body: Body, submission: Submission) -> JobStatus:
        job_id, size, small = ledger.new_folder(), body.path.stat().st_size, body.brief
        digest = await asyncio.to_thread(_digest, body) if submission.idempotency_key else None
        request = {"media_type": body.media_type, "query": body.query}
        try:
            await self.store.blobs.put({f"{leases.input_folder(job_id)}/body": body.path})
            job = await self.store.database.run(
                records.add,
                self.settings,
                submission,
                size,
                id=job_id,
                small=small,
                request=request,
                request_digest=digest,
            )
        except ComitiaError as error:
            # A commit whose answer was lost may have happened. If not, it goes as an orphan.
            if not isinstance(error, Unavailable):
                await self.store.erase(job_id)
            raise
        if job.id == job_id:
            log.info("Job accepted", extra=fields(job=job_id))
        else:
            await self.store.erase(job_id)
        return job


def _digest(body: Body) -> str:
    start = json.dumps([body.media_type, body.query]).encode()
    with body.path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(start)).hexdigest()
