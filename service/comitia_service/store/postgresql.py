"""PostgreSQL, with a deadline on both sides: either this process or the server may freeze."""

import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.engine import ExceptionContext

from comitia_service.settings import CannotStart
from comitia_service.store.failures import NO_ANSWER

_READ_ONLY = "25006"

# For the transaction alone: a pooler such as PgBouncer keeps no settings for a session.
_LIMITS = text(
    "SELECT set_config('statement_timeout', :whole, true),"
    " set_config('idle_in_transaction_session_timeout', :half, true),"
    " set_config('tcp_user_timeout', :half, true)"
)


def connect(url: str, seconds: float, deadline: Callable[[], float]) -> Engine:
    """`deadline` gives the monotonic time at which the current thread has to give up."""
    parameters = _parameters(url, seconds)
    engine = create_engine(
        URL.create("postgresql+psycopg", database=parameters.get("dbname")),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_timeout=seconds,
    )

    class Bounded(psycopg.Connection[Any]):
        """TCP's own timeouts never fire while the kernel of a frozen server acknowledges."""

        def wait(self, gen: PQGen[RV], *args: Any, **keywords: Any) -> RV:
            return super().wait(self._until_deadline(gen), *args, **keywords)

        def _until_deadline(self, steps: PQGen[RV]) -> PQGen[RV]:
            # psycopg resumes this ten times a second, whether or not the socket is ready.
            try:
                wanted = next(steps)
                while time.monotonic() < deadline():
                    wanted = steps.send((yield wanted))
            except StopIteration as end:
                value: RV = end.value
                return value
            self.pgconn.finish()
            raise psycopg.OperationalError(NO_ANSWER)

    @event.listens_for(engine, "do_connect")
    def open_bounded(_dialect: object, _record: object, _args: object, given: Any) -> Bounded:
        return Bounded.connect(**given | parameters)

    @event.listens_for(engine, "handle_error")
    def leave_a_demoted_primary(context: ExceptionContext) -> None:
        if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
            context.is_disconnect = True

    return engine


def limit_transaction(connection: Connection, seconds: float) -> None:
    """Should this process freeze, the server frees its locks while others still wait for them."""
    whole = round(1000 * seconds)
    connection.execute(_LIMITS, {"whole": str(whole), "half": str(whole // 2)})


def _parameters(url: str, seconds: float) -> dict[str, Any]:
    """libpq reads the URL, so that whatever psql accepts is accepted here."""
    # Unlike libpq, other tools allow a bare / in the password.
    url = re.sub(
        r"^[\w+]+://(?:([^:/@]*:)([^@]*)(?=@))?",
        lambda start: f"postgresql://{start[1] or ''}{quote(start[2] or '', safe='%')}",
        url,
    )
    try:
        given = conninfo_to_dict(url)
    except psycopg.Error:  # Its message may quote the password.
        raise CannotStart(
            "COMITIA_DATABASE_URL must look like postgresql://USER@HOST:PORT,HOST:PORT/DATABASE, "
            "with only libpq's parameters in its query."
        ) from None
    hosts = str(given.get("host", "")).count(",") + 1
    return {
        # It applies to each host, and a frozen one must leave time for the next.
        "connect_timeout": max(2, int(seconds / (hosts + 1))),
        **({"target_session_attrs": "read-write"} if hosts > 1 else {}),
        **given,
    }
