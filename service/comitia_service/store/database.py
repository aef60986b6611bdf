"""The SQL database: SQLite in the data folder, or PostgreSQL."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from comitia.protocol.errors import Unavailable
from comitia_service.runtime.folder import storage_full
from comitia_service.runtime.logs import fields
from comitia_service.settings import CannotStart, Settings

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

SQLITE_FILE = "comitia.sqlite"
_SETUP_LOCK = int.from_bytes(b"comitia")


class Database:
    def __init__(self, settings: Settings) -> None:
        if settings.database_url:
            self.engine = _postgresql(settings.database_url.get_secret_value())
        else:
            self.engine = _sqlite(settings.data_dir / SQLITE_FILE)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Never open one inside another: SQLite has a single connection."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            log.error("The database failed", extra=fields(cause=str(cause)))
            code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
            if code in ("SQLITE_FULL", "53100"):
                raise storage_full() from None
            raise Unavailable("store_unavailable", "The database failed. Try again.") from None

    async def run(
        self,
        work: Callable[Concatenate[Connection, Arguments], Value],
        /,
        *args: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        """`work(connection, ...)` as one transaction, off the event loop."""

        def transact() -> Value:
            with self.transaction() as connection:
                return work(connection, *args, **keywords)

        return await asyncio.to_thread(transact)


def take_setup_lock(connection: Connection) -> None:
    """Replicas may start together. SQLite's transactions already run one at a time."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))


def upgrade(connection: Connection) -> None:
    """Bring the schema to this release's revision, or refuse one that is ahead of it."""
    take_setup_lock(connection)
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in known:
        raise CannotStart(
            f"A newer Comitia wrote this store (schema {found}; this release knows up to "
            f"{known[0]}). Upgrade Comitia, or use another data folder or database."
        )
    if found != known[0]:
        command.upgrade(config, "head")


def _postgresql(url: str) -> Engine:
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        connect_args={"connect_timeout": 10},
    )


def _sqlite(path: Path) -> Engine:
    # Threads queue for one connection, which is quicker than SQLite's sleeping on its lock.
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        hide_parameters=True,
        pool_size=1,
        max_overflow=0,
        connect_args={"timeout": 30, "isolation_level": None},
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
