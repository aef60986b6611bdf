"""What becomes of studies when the store is put back from a backup."""

import hmac

from sqlalchemy import Connection, select

from comitia.protocol.errors import Conflict
from comitia.protocol.studies import COORDINATOR
from comitia_service.store.study_tables import studies
from comitia_service.studies import records, run_records, trail
from comitia_service.studies.access import change, everyone, find

OPERATOR = "(operator)"
"""On the trail. No owner can have this name."""


def reset_studies(connection: Connection) -> int:
    """Keep only terms and trails: any token may have been revoked since, and any label withdrawn.

    The budgets give back what it takes to get a result again. The service erases the blobs
    once it starts.
    """
    found = connection.scalars(select(studies.c.id).with_for_update()).all()
    for study_id in found:
        for party in everyone(connection, study_id):
            if records.shut_out(connection, study_id, party.name):
                change(connection, study_id, party.name, uploads=party.uploads - 1)
        runs = run_records.of_study(connection, study_id)
        for run in runs:
            run_records.remove(connection, run)
        if any(run.inputs.is_numbered for run in runs):
            run_records.give_back(connection, study_id)
        trail.record(connection, study_id, OPERATOR, "restored", "tokens ended, labels erased")
    return len(found)


def resume(connection: Connection, study_id: str, key_id: str, digest: str) -> None:
    """Only a study without a coordinator, or the key could take over any that it created."""
    records.lock_own(connection, study_id, key_id)
    coordinator = find(connection, study_id, COORDINATOR)
    if coordinator.state == "revoked":
        change(connection, study_id, COORDINATOR, state="joined", digest=digest, spent=[])
        trail.record(connection, study_id, COORDINATOR, "joined", "after the restore")
    elif not hmac.compare_digest(digest, coordinator.digest):
        raise Conflict("not_restored", "The study has a coordinator, whose token still works.")
