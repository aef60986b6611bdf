"""SQLite in the data folder."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event


def connect(path: Path, seconds: float) -> Engine:
    # Threads queue for one connection, which is quicker than SQLite's sleeping on its lock.
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        hide_parameters=True,
        pool_size=1,
        max_overflow=0,
        pool_timeout=seconds,
        connect_args={"timeout": seconds, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Not WAL: it keeps erased rows on disk, and races between connections up to 3.51.2.
        for pragma in ("journal_mode = TRUNCATE", "secure_delete = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine
