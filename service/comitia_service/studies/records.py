"""A study's rows. Each function is one transaction.

One that erases returns the folders that it released: their work and blobs are yet to be cleared.
"""

import time
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from comitia.protocol.errors import Conflict, NotFound, QuotaExceeded
from comitia.protocol.keys import token_digest
from comitia.protocol.studies import (
    COORDINATOR,
    Action,
    Contribution,
    Created,
    OwnerStatus,
    Study,
    Terms,
)
from comitia_service.jobs import records as job_records
from comitia_service.settings import Settings
from comitia_service.store import ledger
from comitia_service.store.keys import new_token
from comitia_service.store.study_tables import parties, runs, studies
from comitia_service.store.tables import jobs
from comitia_service.studies import trail
from comitia_service.studies.access import Access, change, everyone
from comitia_service.studies.run_inputs import RunInputs, changed

MOST_STUDIES = 1_000
DAY_SECONDS = 86_400


def principal(study_id: str) -> str:
    """Whose a run's job is. No key has this name, so none reaches the job under /v1/jobs."""
    return f"study:{study_id}"


def create(connection: Connection, key_id: str, terms: Terms) -> Created:
    held = select(func.count()).where(studies.c.key_id == key_id)
    if connection.execute(held).scalar_one() >= MOST_STUDIES:
        raise QuotaExceeded("study_quota", f"A key may have {MOST_STUDIES:,} studies. Delete some.")
    study_id, now = ledger.new_folder(), time.time()
    row = {"terms": terms.model_dump(), "expires_at": now + terms.days * DAY_SECONDS}
    connection.execute(insert(studies).values(id=study_id, key_id=key_id, created_at=now, **row))
    token, codes = new_token("cmt"), {owner: new_token("cmi") for owner in terms.owners}
    for name, secret in {COORDINATOR: token, **codes}.items():
        party = {"state": "invited" if name in codes else "joined", "digest": token_digest(secret)}
        connection.execute(insert(parties).values(study_id=study_id, name=name, **party))
    trail.record(connection, study_id, COORDINATOR, "created")
    return Created(study=describe(connection, study_id), token=token, codes=codes)


def describe(connection: Connection, study_id: str) -> Study:
    study = connection.execute(select(studies).where(studies.c.id == study_id)).first()
    if study is None:
        raise _no_such_study()
    known = {party.name: party for party in everyone(connection, study_id)}
    owners = [
        OwnerStatus(
            name=party.name,
            state="contributed" if party.folder else party.state,
            contribution=party.contribution,
        )
        for party in map(known.__getitem__, study.terms["owners"])
    ]
    numbers = [run.number for run in runs_of(connection, study_id)]
    return Study.model_validate({**study._mapping, "owners": owners, "runs": numbers})


def created_by(connection: Connection, key_id: str) -> list[Study]:
    own = select(studies.c.id).where(studies.c.key_id == key_id).order_by(studies.c.id.desc())
    return [describe(connection, study_id) for study_id in connection.scalars(own).all()]


def remove(connection: Connection, study_id: str, key_id: str) -> list[str]:
    own = select(studies.c.id).where(studies.c.id == study_id, studies.c.key_id == key_id)
    if not connection.scalar(own.with_for_update()):
        raise _no_such_study()
    released = [party.folder for party in everyone(connection, study_id) if party.folder]
    for folder in released:
        ledger.release(connection, folder)
    for run in runs_of(connection, study_id):
        released += _remove_run(connection, run)
    connection.execute(delete(studies).where(studies.c.id == study_id))
    return released


def remove_expired(connection: Connection) -> list[str]:
    expired = select(studies.c.id, studies.c.key_id).where(studies.c.expires_at <= time.time())
    rows = connection.execute(expired.with_for_update(skip_locked=True)).all()
    return [folder for row in rows for folder in remove(connection, *row)]


def contributions(connection: Connection, study_id: str) -> dict[str, tuple[Contribution, str]]:
    """Each owner's contribution and its folder, in the order of their names."""
    return {
        party.name: (Contribution.model_validate(party.contribution), party.folder)
        for party in sorted(everyone(connection, study_id), key=lambda party: party.name)
        if party.folder
    }


def contribute(
    connection: Connection,
    settings: Settings,
    owner: Access,
    sent: Contribution,
    folder: str,
    size: int,
) -> list[str]:
    owner.renew(connection)
    earlier = contributions(connection, owner.study_id).get(owner.name)
    if earlier and earlier[0] == sent:
        return [folder]
    if earlier:
        ledger.release(connection, earlier[1])
    ledger.charge(connection, settings, owner.key_id, folder, size)
    change(connection, owner.study_id, owner.name, folder=folder, contribution=sent.model_dump())
    shape = f"{sent.objects:,} objects x {sent.members:,} members"
    action: Action = "replaced" if earlier else "contributed"
    trail.record(connection, owner.study_id, owner.name, action, shape, sent.digest)
    return [earlier[1]] if earlier else []


def withdraw(connection: Connection, owner: Access) -> list[str]:
    owner.renew(connection)
    if released := _remove_contribution(connection, owner.study_id, owner.name):
        trail.record(connection, owner.study_id, owner.name, "withdrew")
    return released


def revoke(connection: Connection, coordinator: Access, owner: str) -> list[str]:
    """An owner without a token could not withdraw, so what they sent goes with it."""
    _state_of(connection, coordinator, owner)
    change(connection, coordinator.study_id, owner, state="revoked", digest=None)
    trail.record(connection, coordinator.study_id, COORDINATOR, "revoked", owner)
    return _remove_contribution(connection, coordinator.study_id, owner)


def invite(connection: Connection, coordinator: Access, owner: str) -> str:
    """Only after a revocation: whoever holds the new code must inherit no result."""
    if _state_of(connection, coordinator, owner) != "revoked":
        raise Conflict("not_revoked", "This owner still has access. Revoke it first.")
    code, study_id = new_token("cmi"), coordinator.study_id
    change(connection, study_id, owner, state="invited", digest=token_digest(code), spent=[])
    trail.record(connection, study_id, COORDINATOR, "invited", owner)
    return code


def runs_of(connection: Connection, study_id: str) -> list[Row[Any]]:
    query = select(runs).where(runs.c.study_id == study_id).order_by(runs.c.number)
    return list(connection.execute(query))


def add_run(
    connection: Connection,
    settings: Settings,
    coordinator: Access,
    inputs: RunInputs,
    job_id: str,
    folder: str,
    size: int,
) -> int:
    """Adopt a job, unless a contribution that it was made from has gone in the meantime."""
    coordinator.renew(connection)
    study_id = coordinator.study_id
    current = {name: sent for name, (sent, _) in contributions(connection, study_id).items()}
    if any(current.get(name) != sent for name, sent in inputs.owners.items()):
        raise changed()
    connection.execute(
        update(jobs).where(jobs.c.id == job_id), {"expires_at": coordinator.expires_at}
    )
    ledger.charge(connection, settings, coordinator.key_id, folder, size)
    count = update(studies).where(studies.c.id == study_id).returning(studies.c.runs_made)
    number: int = connection.execute(count.values(runs_made=studies.c.runs_made + 1)).scalar_one()
    row = {"job_id": job_id, "folder": folder, "plan": inputs.model_dump()}
    connection.execute(insert(runs).values(study_id=study_id, number=number, **row))
    digests = ", ".join(f"{name} {sent.digest[:12]}" for name, sent in inputs.owners.items())
    asked = inputs.parameters.model_dump_json(exclude_defaults=True)
    trail.record(connection, study_id, COORDINATOR, "ran", f"run {number} {asked} on {digests}")
    return number


def erase_run(connection: Connection, coordinator: Access, number: int) -> list[str]:
    coordinator.renew(connection)
    run = find_run(connection, coordinator.study_id, number)
    trail.record(connection, coordinator.study_id, COORDINATOR, "run_erased", f"run {number}")
    return _remove_run(connection, run)


def find_run(connection: Connection, study_id: str, number: int) -> Row[Any]:
    for run in runs_of(connection, study_id):
        if run.number == number:
            return run
    raise no_such_run()


def no_such_run() -> NotFound:
    return NotFound(
        "no_such_run",
        "There is no such run. A run is erased when one of its owners withdraws; the coordinator "
        "can start another.",
    )


def _state_of(connection: Connection, coordinator: Access, owner: str) -> str:
    coordinator.renew(connection)
    if owner not in coordinator.terms.owners:
        raise NotFound("unknown_owner", "The study has no owner of that name.")
    return next(str(p.state) for p in everyone(connection, coordinator.study_id) if p.name == owner)


def _remove_contribution(connection: Connection, study_id: str, owner: str) -> list[str]:
    """With it go the runs made from it, or from any that it replaced."""
    released = []
    if earlier := contributions(connection, study_id).get(owner):
        released.append(earlier[1])
        ledger.release(connection, earlier[1])
        change(connection, study_id, owner, folder=None, contribution=None)
    for run in runs_of(connection, study_id):
        if owner in run.plan["owners"]:
            released += _remove_run(connection, run)
    return released


def _remove_run(connection: Connection, run: Row[Any]) -> list[str]:
    with suppress(NotFound):  # It expires at the same moment as its study.
        job_records.remove(connection, principal(run.study_id), run.job_id)
    ledger.release(connection, run.folder)
    this = (runs.c.study_id == run.study_id) & (runs.c.number == run.number)
    connection.execute(delete(runs).where(this))
    return [run.job_id, run.folder]


def _no_such_study() -> NotFound:
    return NotFound("no_such_study", "This key has no such study. It may have expired.")
