"""Erasures that are owed. Each is written in the transaction that promises it, and stays until
the blobs are gone, so that neither a failure of the blob store nor a crash can lose it.
"""

import secrets
import time

from sqlalchemy import Connection, delete, func, insert, select

from comitia_service.store.tables import erasures

_BATCH = 100


def owe(connection: Connection, folder: str) -> None:
    row = {"id": secrets.token_hex(16), "folder": folder, "owed_at": time.time()}
    connection.execute(insert(erasures), row)


def settle(connection: Connection, folder: str, begun_at: float) -> None:
    """An erasure that began at that time does not answer for blobs that were given up later."""
    within = (erasures.c.folder == folder) | erasures.c.folder.startswith(f"{folder}/")
    connection.execute(delete(erasures).where(within, erasures.c.owed_at <= begun_at))


def some_owed(connection: Connection) -> set[str]:
    """Drawn at random, so that folders which keep failing cannot shut out the rest."""
    query = select(erasures.c.folder).order_by(func.random()).limit(_BATCH)
    return set(connection.scalars(query))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(erasures)).scalar_one()
