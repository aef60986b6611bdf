"""The SQL database: SQLite in the data folder, or PostgreSQL."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc, false, func, select, update

from comitia.protocol.errors import ComitiaError, StorageFull
from comitia_service.runtime.folder import storage_full
from comitia_service.runtime.room import Reserve
from comitia_service.runtime.threads import Threads
from comitia_service.settings import CannotStart, Settings
from comitia_service.store import sqlite
from comitia_service.store.failures import NO_ANSWER, Failures
from comitia_service.store.tables import identity

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

SQLITE_FILE = "comitia.sqlite"
_SETUP_LOCK = int.from_bytes(b"comitia")
_OPENING_DEADLINES = 12
"""A start may have to migrate, or wait for a replica that does."""
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_NO_PRIVILEGE = "42501"

_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))
_threads = Threads(15)  # As many as SQLAlchemy's pool has connections.


class Database:
    """A transaction ends within `store_seconds`. One that fails may yet have been committed."""

    def __init__(self, settings: Settings) -> None:
        self.failures = Failures()
        self._store_seconds = seconds = settings.store_seconds
        self._reserve: Reserve | None = None
        self._limit: Callable[[Connection, float], None] | None = None
        if settings.database_url:
            from comitia_service.store import postgresql  # psycopg is an extra.

            url = settings.database_url.get_secret_value()
            self.engine = postgresql.connect(url, seconds, _deadline.get)
            self._limit = postgresql.limit_transaction
        else:
            self.engine = sqlite.connect(settings.data_dir / SQLITE_FILE, seconds)
            self._reserve = Reserve(settings.data_dir)

    @contextmanager
    def transaction(self, deadline: float | None = None) -> Iterator[Connection]:
        """Never open one inside another: SQLite has a single connection."""
        before = _deadline.set(deadline or time.monotonic() + self._seconds)
        try:
            with self.engine.begin() as connection:
                if self._limit:
                    self._limit(connection, self._seconds)
                yield connection
                # The caller has been told of a failure by now, so roll back.
                if time.monotonic() > _deadline.get():
                    raise exc.TimeoutError(NO_ANSWER)
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if not (isinstance(error, _OUTAGES) or self.failures.opening):
                raise
            raise self._failure(getattr(error, "orig", error)) from None
        finally:
            _deadline.reset(before)

    async def run(
        self,
        work: Callable[Concatenate[Connection, Arguments], Value],
        /,
        *args: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Value:
        """`work(connection, ...)` as one transaction, off the event loop."""
        deadline = time.monotonic() + self._seconds

        def transact() -> Value:
            with self.transaction(deadline) as connection:
                return work(connection, *args, **keywords)

        def transact_with_room() -> Value:
            try:
                return transact()
            except StorageFull:
                if self._reserve is None:
                    raise
                with self._reserve.lent():
                    return transact()

        try:
            return await _threads.run(transact_with_room, self._seconds)
        except TimeoutError:
            raise self._failure(NO_ANSWER) from None

    async def check(self) -> None:
        """Raise what a write would raise."""
        nothing = update(identity).where(false()).values(marked=True)
        await self.run(lambda connection: connection.execute(nothing).rowcount)

    async def keep_reserve(self) -> None:
        if self._reserve:
            with suppress(TimeoutError):
                await _threads.run(self._reserve.fill, self._seconds)

    @property
    def _seconds(self) -> float:
        return self._store_seconds * (_OPENING_DEADLINES if self.failures.opening else 1)

    def _failure(self, cause: object) -> ComitiaError:
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        if self._reserve:
            cure = f"Check {self.engine.url.database} and its disk."
        elif code == _NO_PRIVILEGE:
            cure = "A first start or an upgrade needs a role that may CREATE in the schema."
        else:
            cure = "Check COMITIA_DATABASE_URL, and that the server is running."
        error = self.failures.of("database", cause, cure)
        return storage_full() if code in ("SQLITE_FULL", "53100") else error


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
