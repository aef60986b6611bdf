"""A job's row as those who run it see it: claimed under a lease, and ended exactly once.

Every write after the claim names its attempt, so one that has been given up changes nothing.
"""

import time
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, func, select, update

from comitia.protocol.errors import ComitiaError, Problem
from comitia.protocol.jobs import State
from comitia_service.settings import Settings
from comitia_service.store import erasures, ledger
from comitia_service.store.tables import jobs, keys


class Attempt(NamedTuple):
    job_id: str
    number: int

    @property
    def folder(self) -> str:
        """Where its output goes. Each attempt has its own, so a late one overwrites nothing."""
        return f"{self.job_id}/{self.number}"


def input_folder(job_id: str) -> str:
    return f"{job_id}/input"


def lost() -> ComitiaError:
    return ComitiaError("worker_lost", "The machine or process that ran the job stopped answering.")


_others = jobs.alias()
_RUNNING = (
    select(func.count())
    .where(_others.c.state == "running", _others.c.key_id == jobs.c.key_id)
    .scalar_subquery()
)
_NEXT = (
    select(jobs.c.id, jobs.c.attempt, jobs.c.key_id)
    .join(keys)
    .where(jobs.c.state == "queued")
    .order_by(_RUNNING, keys.c.served_at, jobs.c.id)
    .limit(1)
    .with_for_update(of=jobs, skip_locked=True)
)
_NEXT_FOR_RESERVE = _NEXT.where(jobs.c.small, _RUNNING == 0)


def claim(connection: Connection, settings: Settings, reserve: bool) -> Attempt | None:
    """Keys take turns. The reserve worker is only for a small job of a key with none running."""
    row = connection.execute(_NEXT_FOR_RESERVE if reserve else _NEXT).first()
    if row is None:
        return None
    now = time.time()
    attempt = Attempt(row.id, row.attempt + 1)
    lease = {"started_at": now, "lease_until": now + settings.lease_seconds}
    connection.execute(
        update(jobs).where(jobs.c.id == row.id),
        {"state": "running", "stage": "waiting", "attempt": attempt.number, **lease},
    )
    connection.execute(update(keys).where(keys.c.id == row.key_id), {"served_at": now})
    return attempt


def begin(connection: Connection, attempt: Attempt) -> bool:
    """True the first time. An attempt that is begun again is given up, for a new one."""
    change = update(jobs).where(_holds(attempt), jobs.c.stage == "waiting")
    if connection.execute(change, {"stage": "starting"}).rowcount:
        return True
    hand_back(connection, attempt)
    return False


def details(connection: Connection, attempt: Attempt) -> Row[Any] | None:
    query = select(jobs).where(_holds(attempt))
    return connection.execute(query).first()


def renew(
    connection: Connection, /, settings: Settings, attempt: Attempt, **progress: object
) -> bool:
    """False if the job has been cancelled, erased or given to another."""
    values = {"lease_until": time.time() + settings.lease_seconds, **progress}
    return connection.execute(update(jobs).where(_holds(attempt)), values).rowcount > 0


def succeed(connection: Connection, settings: Settings, attempt: Attempt, size: int) -> bool:
    """True if the attempt's output is the job's result. A repeat gives the same answer."""
    _end(connection, settings, attempt.job_id, _holds(attempt), "succeeded", size, progress=1)
    return not disown(connection, attempt)


def disown(connection: Connection, attempt: Attempt) -> bool:
    """Owe the erasure of the attempt's output, unless that is the job's result."""
    query = select(jobs.c.state, jobs.c.attempt).where(jobs.c.id == attempt.job_id)
    job = connection.execute(query.with_for_update()).first()
    if job and tuple(job) == ("succeeded", attempt.number):
        return False
    erasures.owe(connection, attempt.folder if job else attempt.job_id)
    return True


def fail(connection: Connection, settings: Settings, attempt: Attempt, error: ComitiaError) -> bool:
    problem = Problem.of(error).model_dump()
    return _end(connection, settings, attempt.job_id, _holds(attempt), "failed", 0, error=problem)


def cancel(connection: Connection, settings: Settings, job_id: str) -> bool:
    unfinished = (jobs.c.id == job_id) & jobs.c.state.in_(["queued", "running"])
    return _end(connection, settings, job_id, unfinished, "cancelled", 0)


def hand_back(connection: Connection, attempt: Attempt, losses: int = 0) -> None:
    """Queue the job again, in its old place."""
    change = update(jobs).where(_holds(attempt))
    queued = change.values(state="queued", stage=None, progress=0, losses=jobs.c.losses + losses)
    if connection.execute(queued).rowcount:
        erasures.owe(connection, attempt.folder)


def retry(connection: Connection, settings: Settings, attempt: Attempt, why: ComitiaError) -> bool:
    """Queue the job again, unless it has been lost too often. True if it has now failed."""
    losses = connection.scalar(select(jobs.c.losses).where(_holds(attempt)).with_for_update())
    if losses is None or losses + 1 < settings.max_attempts:
        hand_back(connection, attempt, losses=1)
        return False
    detail = f"Given up after {losses + 1} attempts. {why.detail}"
    return fail(connection, settings, attempt, type(why)(why.code, detail))


def recover(connection: Connection, settings: Settings) -> list[tuple[Attempt, bool]]:
    """Retry each job whose lease has run out, and say whether that has failed it."""
    lapsed = (
        select(jobs.c.id, jobs.c.attempt)
        .where(jobs.c.state == "running", jobs.c.lease_until < time.time())
        .with_for_update(skip_locked=True)
    )
    attempts = [Attempt(*row) for row in connection.execute(lapsed)]
    return [(attempt, retry(connection, settings, attempt, lost())) for attempt in attempts]


def _holds(attempt: Attempt) -> ColumnElement[bool]:
    same = (jobs.c.id == attempt.job_id) & (jobs.c.attempt == attempt.number)
    return same & (jobs.c.state == "running")


def _end(
    connection: Connection,
    settings: Settings,
    job_id: str,
    which: ColumnElement[bool],
    state: State,
    size: int,
    **values: object,
) -> bool:
    now = time.time()
    expires_at = func.coalesce(jobs.c.expires_at, now + settings.job_ttl_seconds)
    ended = {"state": state, "stage": None, "request": None, "finished_at": now}
    change = update(jobs).where(which).values(expires_at=expires_at, **ended, **values)
    if not connection.execute(change).rowcount:
        return False
    ledger.resize(connection, job_id, size)
    erasures.owe(connection, input_folder(job_id) if state == "succeeded" else job_id)
    return True
