"""Which key pays for each folder of blobs. A folder that is not listed here is an orphan.

Put the blobs first, and charge for them in the transaction that writes the row that names them.
To erase, release the folder along with that row, and call `Store.erase` afterwards.
"""

import secrets
import time
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from comitia.protocol.errors import QuotaExceeded
from comitia_service.settings import Settings
from comitia_service.store import erasures
from comitia_service.store.tables import holdings, keys

FOLDER_PATTERN = "[0-9a-f]{32}"


def new_folder() -> str:
    """A name that sorts by time, and that nobody can guess."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def lock_key(connection: Connection, key_id: str) -> Row[Any]:
    """Make the key's other transactions wait, so that two cannot both fit a quota once."""
    query = select(keys).where(keys.c.id == key_id).with_for_update(key_share=True)
    return connection.execute(query).one()


def stored_bytes(connection: Connection, key_id: str | None = None) -> int:
    query = select(func.sum(holdings.c.bytes))
    if key_id is not None:
        query = query.where(holdings.c.key_id == key_id)
    return int(connection.scalar(query) or 0)


def check_room(connection: Connection, settings: Settings, key_id: str, size: int) -> None:
    most = lock_key(connection, key_id).max_stored_bytes or settings.max_stored_bytes
    if stored_bytes(connection, key_id) + size > most:
        raise QuotaExceeded(
            "storage_quota",
            f"This key may store {most:,} bytes (max_stored_bytes), and this would pass that. "
            "Delete finished jobs or studies, or ask the operator for more.",
        )


def charge(connection: Connection, settings: Settings, key_id: str, folder: str, size: int) -> None:
    check_room(connection, settings, key_id, size)
    connection.execute(insert(holdings).values(folder=folder, key_id=key_id, bytes=size))


def resize(connection: Connection, folder: str, size: int) -> None:
    connection.execute(update(holdings).where(holdings.c.folder == folder).values(bytes=size))


def release(connection: Connection, folder: str) -> None:
    connection.execute(delete(holdings).where(holdings.c.folder == folder))
    erasures.owe(connection, folder)


def folders(connection: Connection) -> set[str]:
    return set(connection.scalars(select(holdings.c.folder)))
