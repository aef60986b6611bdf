"""The audit trail, which every party can read."""

import time

from sqlalchemy import Connection, insert, select

from comitia.protocol.studies import Action, Event, Trail
from comitia_service.store.study_tables import events


def record(
    connection: Connection,
    study_id: str,
    who: str,
    action: Action,
    detail: str = "",
    digest: str | None = None,
) -> None:
    """An event that only repeats the last one adds nothing, so retries cannot flood the trail."""
    event = {"study_id": study_id, "who": who, "action": action, "detail": detail, "digest": digest}
    latest = select(events).where(events.c.study_id == study_id).order_by(events.c.id.desc())
    last = connection.execute(latest.limit(1)).mappings().first()
    if last is None or any(last[name] != value for name, value in event.items()):
        connection.execute(insert(events).values(at=time.time(), **event))


def read(connection: Connection, study_id: str) -> Trail:
    query = select(events).where(events.c.study_id == study_id).order_by(events.c.id)
    return Trail(events=[Event.model_validate(row) for row in connection.execute(query).mappings()])
