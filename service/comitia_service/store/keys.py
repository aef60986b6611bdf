"""API keys. Only a hash of each is stored."""

import hmac
import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from comitia.protocol.keys import token_digest
from comitia_service.store.database import take_setup_lock
from comitia_service.store.tables import keys

FIRST = "first"


def new_token(prefix: str = "cmk") -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def create(
    connection: Connection,
    name: str,
    max_queued_jobs: int | None = None,
    max_stored_bytes: int | None = None,
) -> tuple[str, str]:
    """The new key's id, and the key, which cannot be shown again."""
    key_id, token = secrets.token_hex(4), new_token()
    connection.execute(
        insert(keys).values(
            id=key_id,
            name=name,
            max_queued_jobs=max_queued_jobs,
            max_stored_bytes=max_stored_bytes,
            **_stored(token),
        )
    )
    return key_id, token


def make_first(connection: Connection, path: Path) -> None:
    """Make a first key if there is none, and write it to `path` before it can be lost."""
    if not _has_first(connection):
        token = new_token()
        write(token, path)
        set_first(connection, token)


def write(token: str, path: Path) -> None:
    path.touch(0o600)
    path.chmod(0o600)
    path.write_text(f"{token}\n")


def set_first(connection: Connection, token: str) -> None:
    """A new value retires the old one and inherits its jobs. A revoked value stays revoked."""
    exists = _has_first(connection)
    if _find(connection, token):
        return
    if exists:
        connection.execute(update(keys).where(keys.c.id == FIRST).values(_stored(token)))
    else:
        connection.execute(insert(keys).values(id=FIRST, name=FIRST, **_stored(token)))


def identify(connection: Connection, token: str) -> str | None:
    """The id of the key, unless it is unknown or revoked."""
    key = _find(connection, token)
    return key.id if key and key.revoked_at is None else None


def listing(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(keys).order_by(keys.c.created_at)).all()


def revoke(connection: Connection, key_id: str) -> bool:
    change = update(keys).where(keys.c.id == key_id).values(revoked_at=time.time())
    return connection.execute(change).rowcount > 0


def revoke_all(connection: Connection) -> None:
    active = update(keys).where(keys.c.revoked_at.is_(None))
    connection.execute(active.values(revoked_at=time.time()))


def renew(connection: Connection, key_id: str) -> str | None:
    """A new value for the key, revoked or not, which inherits its jobs and studies."""
    token = new_token()
    change = update(keys).where(keys.c.id == key_id).values(_stored(token))
    return token if connection.execute(change).rowcount else None


def is_active(connection: Connection, key_id: str) -> bool:
    return connection.scalar(select(keys.c.revoked_at).where(keys.c.id == key_id)) is None


def _has_first(connection: Connection) -> bool:
    take_setup_lock(connection)
    return connection.scalar(select(keys.c.id).where(keys.c.id == FIRST)) is not None


def _stored(token: str) -> dict[str, object]:
    hashed = token_digest(token)
    return {"hint": hashed[:8], "digest": hashed, "created_at": time.time(), "revoked_at": None}


def _find(connection: Connection, token: str) -> Row[Any] | None:
    """The index sees only the start of the hash; the whole is compared in constant time."""
    hashed = token_digest(token)
    rows = connection.execute(select(keys).where(keys.c.hint == hashed[:8])).all()
    return next((row for row in rows if hmac.compare_digest(row.digest, hashed)), None)
