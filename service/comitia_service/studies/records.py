"""A study's rows. Each function is one transaction.

One that erases returns the folders that it released: their work and blobs are yet to be cleared.
"""

import hmac
import time

from sqlalchemy import Connection, delete, insert, select

from comitia.protocol.errors import Conflict, NotFound, QuotaExceeded
from comitia.protocol.keys import token_digest
from comitia.protocol.studies import (
    COORDINATOR,
    Action,
    Contribution,
    Created,
    FixedTerms,
    OwnerStatus,
    Study,
)
from comitia.protocol.upgrades import upgrade_terms
from comitia_service.settings import Settings
from comitia_service.store import ledger
from comitia_service.store.keys import new_token
from comitia_service.store.study_tables import parties, studies
from comitia_service.studies import keyring, run_records, trail
from comitia_service.studies.access import Access, change, contributions, everyone, find

MOST_STUDIES = 1_000
DAY_SECONDS = 86_400


def create(
    connection: Connection, key_id: str, terms: FixedTerms, seed: str, request: str | None
) -> Created:
    """The token and the codes follow from the secret `seed`, so a repeat gets the same answer."""
    ledger.lock_key(connection, key_id)
    held = connection.execute(select(studies).where(studies.c.key_id == key_id)).all()
    earlier = next((study for study in held if request and study.request == request), None)
    study_id = earlier.id if earlier else ledger.new_folder()
    token = _derived("cmt", seed, study_id, COORDINATOR)
    codes = {owner: _derived("cmi", seed, study_id, owner) for owner in terms.owners}
    if earlier is None:
        if len(held) >= MOST_STUDIES:
            cause = f"A key may have {MOST_STUDIES:,} studies. Delete some."
            raise QuotaExceeded("study_quota", cause)
        now = time.time()
        times = {"created_at": now, "expires_at": now + terms.days * DAY_SECONDS}
        row = {"id": study_id, "key_id": key_id, "terms": terms.model_dump(), "request": request}
        connection.execute(insert(studies).values(row | times))
        for name, secret in {COORDINATOR: token, **codes}.items():
            state = "invited" if name in codes else "joined"
            party = {"name": name, "state": state, "digest": token_digest(secret)}
            connection.execute(insert(parties).values(study_id=study_id, **party))
        trail.record(connection, study_id, COORDINATOR, "created")
    elif FixedTerms.model_validate(upgrade_terms(earlier.terms)) != terms:
        raise run_records.key_reused()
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
            uploads=party.uploads,
        )
        for party in map(known.__getitem__, study.terms["owners"])
    ]
    numbers = [run.number for run in run_records.of_study(connection, study_id)]
    described = {"terms": upgrade_terms(study.terms), "owners": owners, "runs": numbers}
    return Study.model_validate({**study._mapping, **described})


def created_by(connection: Connection, key_id: str) -> list[Study]:
    own = select(studies.c.id).where(studies.c.key_id == key_id).order_by(studies.c.id.desc())
    return [describe(connection, study_id) for study_id in connection.scalars(own).all()]


def lock_own(connection: Connection, study_id: str, key_id: str) -> None:
    own = select(studies.c.id).where(studies.c.id == study_id, studies.c.key_id == key_id)
    if not connection.scalar(own.with_for_update()):
        raise _no_such_study()


def remove(connection: Connection, study_id: str, key_id: str) -> list[str]:
    lock_own(connection, study_id, key_id)
    released = [party.folder for party in everyone(connection, study_id) if party.folder]
    for folder in released:
        ledger.release(connection, folder)
    for run in run_records.of_study(connection, study_id):
        released += run_records.remove(connection, run)
    connection.execute(delete(studies).where(studies.c.id == study_id))
    return released


def remove_expired(connection: Connection) -> list[str]:
    expired = select(studies.c.id, studies.c.key_id).where(studies.c.expires_at <= time.time())
    rows = connection.execute(expired.with_for_update(skip_locked=True)).all()
    return [folder for row in rows for folder in remove(connection, *row)]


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
    uploads = find(connection, owner.study_id, owner.name).uploads + 1
    if (most := owner.terms.max_uploads) and uploads > most:
        raise Conflict(
            "uploads_used",
            f"You have used every upload that the study's terms allow (max_uploads is {most}), "
            "so this one was not kept. More would need a new study.",
        )
    if earlier:
        ledger.release(connection, earlier[1])
    ledger.charge(connection, settings, owner.key_id, folder, size)
    kept = {"folder": folder, "contribution": sent.model_dump(), "uploads": uploads}
    change(connection, owner.study_id, owner.name, **kept)
    shape = f"{sent.objects:,} objects x {sent.members:,} members"
    action: Action = "replaced" if earlier else "contributed"
    trail.record(connection, owner.study_id, owner.name, action, shape, sent.digest)
    return [earlier[1]] if earlier else []


def withdraw(connection: Connection, owner: Access) -> list[str]:
    """With the contribution go the runs made from it, or from any that it replaced."""
    owner.renew(connection)
    released = _remove_contribution(connection, owner.study_id, owner.name)
    for run in run_records.of_study(connection, owner.study_id):
        if owner.name in run.inputs.owners:
            released += run_records.remove(connection, run)
    if released:
        trail.record(connection, owner.study_id, owner.name, "withdrew")
    return released


def revoke(connection: Connection, coordinator: Access, owner: str) -> tuple[list[str], list[str]]:
    """Erase one owner's part, and leave the others their results.

    Returns the folders released, and the blobs of finished runs that are to be emptied.
    """
    _state_of(connection, coordinator, owner)
    study_id = coordinator.study_id
    trail.record(connection, study_id, COORDINATOR, "revoked", owner)
    released, traces = run_records.part_with(connection, study_id, owner)
    if coordinator.terms.epsilon is not None:
        # Private cells are part of the model that the other owners keep.
        traces = []
    return released + shut_out(connection, study_id, owner), traces


def shut_out(connection: Connection, study_id: str, party: str) -> list[str]:
    """A party without a token could not withdraw, so what they sent goes with it."""
    change(connection, study_id, party, state="revoked", digest=None)
    keyring.forget(connection, study_id, party)
    return _remove_contribution(connection, study_id, party)


def invite(connection: Connection, coordinator: Access, owner: str) -> str:
    """Never while an owner has access: whoever holds the new code must inherit no result."""
    coordinator.terms.require_open()
    if _state_of(connection, coordinator, owner) == "joined":
        raise Conflict("not_revoked", "This owner still has access. Revoke it first.")
    code, study_id = new_token("cmi"), coordinator.study_id
    change(connection, study_id, owner, state="invited", digest=token_digest(code), spent=[])
    trail.record(connection, study_id, COORDINATOR, "invited", owner)
    return code


def _derived(prefix: str, seed: str, study_id: str, party: str) -> str:
    return f"{prefix}_{hmac.digest(seed.encode(), f'{study_id}:{party}'.encode(), 'sha256').hex()}"


def _state_of(connection: Connection, coordinator: Access, owner: str) -> str:
    coordinator.renew(connection)
    if owner not in coordinator.terms.owners:
        raise NotFound("unknown_owner", "The study has no owner of that name.")
    return str(find(connection, coordinator.study_id, owner).state)


def _remove_contribution(connection: Connection, study_id: str, owner: str) -> list[str]:
    if not (folder := find(connection, study_id, owner).folder):
        return []
    ledger.release(connection, folder)
    change(connection, study_id, owner, folder=None, contribution=None)
    return [folder]


def _no_such_study() -> NotFound:
    return NotFound("no_such_study", "This key has no such study. It may have expired.")
