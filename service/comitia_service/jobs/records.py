"""A job's row as its principal sees it: adding, finding, listing and removing."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, or_, select

from comitia.protocol.errors import Conflict, NotFound, QuotaExceeded
from comitia.protocol.jobs import JobPage, JobStatus, State
from comitia_service.settings import Settings
from comitia_service.store import ledger
from comitia_service.store.tables import jobs


@dataclass(frozen=True)
class Submission:
    principal: str
    """Who may see the job: the key's own id, or a study."""
    key_id: str
    """Whose quotas and turns it uses."""
    idempotency_key: str | None = None
    expires_at: float | None = None
    """None: a while after it has finished."""


def admit(connection: Connection, settings: Settings, submission: Submission, size: int) -> None:
    """Refuse a job that is past its key's quotas. The repeat of an accepted one never is."""
    key = ledger.lock_key(connection, submission.key_id)
    if _earlier(connection, submission):
        return
    most = key.max_queued_jobs or settings.max_queued_jobs
    queued = select(func.count()).where(jobs.c.state == "queued", jobs.c.key_id == key.id)
    if connection.execute(queued).scalar_one() >= most:
        raise QuotaExceeded(
            "queue_quota",
            f"This key already has {most:,} queued jobs (max_queued_jobs). Wait for one to "
            "start, or cancel some.",
        )
    ledger.check_room(connection, settings, key.id, size)


def add(
    connection: Connection, /, settings: Settings, submission: Submission, size: int, **columns: Any
) -> JobStatus:
    """The new job, or the one that an earlier copy of this request made."""
    admit(connection, settings, submission, size)
    if earlier := _earlier(connection, submission):
        if earlier.request_digest != columns["request_digest"]:
            cause = "This Idempotency-Key came with another request before. Use a new one."
            raise Conflict("idempotency_key_reused", cause)
        return _job(earlier)
    ledger.charge(connection, settings, submission.key_id, columns["id"], size)
    values = asdict(submission) | columns | {"created_at": time.time()}
    connection.execute(insert(jobs), values)
    return _job(connection.execute(select(jobs).where(jobs.c.id == columns["id"])).one())


def find(connection: Connection, principal: str, job_id: str) -> JobStatus:
    query = select(jobs).where(jobs.c.id == job_id, _visible_to(principal))
    if row := connection.execute(query).first():
        return _job(row)
    raise no_such_job()


def page(
    connection: Connection, principal: str, state: State | None, cursor: str | None, limit: int
) -> JobPage:
    query = select(jobs).where(_visible_to(principal)).order_by(jobs.c.id.desc()).limit(limit + 1)
    if state:
        query = query.where(jobs.c.state == state)
    if cursor:
        query = query.where(jobs.c.id < cursor)
    found = [_job(row) for row in connection.execute(query)]
    return JobPage(jobs=found[:limit], next=found[limit - 1].id if len(found) > limit else None)


def remove(connection: Connection, principal: str, job_id: str) -> None:
    change = delete(jobs).where(jobs.c.id == job_id, jobs.c.principal == principal)
    if not connection.execute(change).rowcount:
        raise no_such_job()
    ledger.release(connection, job_id)


def remove_expired(connection: Connection) -> list[str]:
    query = select(jobs.c.id, jobs.c.principal).where(jobs.c.expires_at <= time.time())
    expired = connection.execute(query.with_for_update(skip_locked=True)).all()
    for job in expired:
        remove(connection, job.principal, job.id)
    return [job.id for job in expired]


def count_by_state(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state))
    return dict(rows.all())


def _earlier(connection: Connection, submission: Submission) -> Row[Any] | None:
    if submission.idempotency_key is None:
        return None
    query = select(jobs).where(
        jobs.c.principal == submission.principal,
        jobs.c.idempotency_key == submission.idempotency_key,
    )
    return connection.execute(query).first()


def _visible_to(principal: str) -> ColumnElement[bool]:
    current = or_(jobs.c.expires_at.is_(None), jobs.c.expires_at > time.time())
    return (jobs.c.principal == principal) & current


def _job(row: Row[Any]) -> JobStatus:
    return JobStatus.model_validate({**row._mapping, "attempts": row.attempt})


def no_such_job() -> NotFound:
    return NotFound("no_such_job", "This key has no such job. It may have expired or been erased.")
