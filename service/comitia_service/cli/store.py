"""The commands that work on the store, whether or not a service runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from comitia_service.cli.options import DataDir, load_settings, without_absent

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from comitia_service.settings import Settings

KeyId = Annotated[str, Argument(metavar="ID")]

app = typer.Typer()
keys_app = typer.Typer(help="Create, list, renew and revoke API keys.", no_args_is_help=True)
app.add_typer(keys_app, name="keys")


@keys_app.command("create")
def create_key(
    name: Annotated[str, Argument(help="Whose it is.")],
    max_queued_jobs: Annotated[int | None, Option(min=1, max=2**31 - 1)] = None,
    max_stored_bytes: Annotated[int | None, Option(min=1, max=2**63 - 1)] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    from comitia_service.store import keys

    with _transaction(data_dir) as connection:
        key_id, token = keys.create(connection, name, max_queued_jobs, max_stored_bytes)
        print(f"The key's id is {key_id}, in {connection.engine.url.database}.", file=sys.stderr)
    print(token)


@keys_app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Show each key's id, limits and use."""
    from rich.console import Console
    from rich.table import Table

    from comitia_service.store import keys, ledger

    table = Table("id", "name", "created", "state", "max jobs", "max bytes", "bytes", box=None)
    with _transaction(data_dir) as connection:
        for key in keys.listing(connection):
            table.add_row(
                key.id,
                key.name,
                datetime.fromtimestamp(key.created_at, UTC).date().isoformat(),
                "revoked" if key.revoked_at else "active",
                str(key.max_queued_jobs or "default"),
                str(key.max_stored_bytes or "default"),
                str(ledger.stored_bytes(connection, key.id)),
            )
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 500).print(table)


@keys_app.command("revoke")
def revoke_key(key_id: KeyId, data_dir: DataDir = None) -> None:
    """Refuse the key from now on, and stop its studies. Its data stays until it expires."""
    from comitia_service.store import keys
    from comitia_service.studies import run_records

    with _transaction(data_dir) as connection:
        if not keys.revoke(connection, key_id):
            raise _no_such_key()
        run_records.cancel_for_key(connection, _settings(data_dir), key_id)


@keys_app.command("renew")
def renew_key(key_id: KeyId, data_dir: DataDir = None) -> None:
    """Print a new value for a key, revoked or not. It inherits the key's jobs and studies."""
    from comitia.protocol.keys import KEY_FILE
    from comitia_service.store import keys

    with _transaction(data_dir) as connection:
        token = keys.renew(connection, key_id)
        if token is None:
            raise _no_such_key()
        settings = _settings(data_dir)
        if key_id == keys.FIRST and settings.api_key:
            print("Set COMITIA_API_KEY to it before the service starts again.", file=sys.stderr)
        elif key_id == keys.FIRST and settings.data_dir.is_dir():
            keys.write(token, settings.data_dir / KEY_FILE)
    print(token)


@app.command()
def after_restore(
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Make a restored backup safe to serve. Run it before the service starts.

    A backup knows nothing of what was withdrawn or revoked after it. So this ends every API key,
    token and invitation, and erases the studies' contributions and runs.
    """
    from comitia_service.store import keys
    from comitia_service.studies import restore

    if not yes:
        typer.confirm("End every key and token, and erase the studies' labels?", abort=True)
    with _transaction(data_dir) as connection:
        keys.revoke_all(connection)
        count = restore.reset_studies(connection)
    print(
        f"Ended every key and token. Studies reset: {count:,}. Give each key that should work a "
        "new value with `comitia-service keys renew ID`.",
        file=sys.stderr,
    )


def _no_such_key() -> Exception:
    from comitia_service.settings import CannotStart

    return CannotStart("No key has that id. `comitia-service keys list` shows the ids.")


def _settings(data_dir: Path | None) -> "Settings":
    return load_settings(**without_absent(data_dir=data_dir))


@contextmanager
def _transaction(data_dir: Path | None) -> Iterator["Connection"]:
    from comitia_service.runtime.folder import keep_private
    from comitia_service.store.database import Database, upgrade

    settings = _settings(data_dir)
    if not settings.database_url:
        keep_private(settings.data_dir)
    with Database(settings).transaction() as connection:
        upgrade(connection)
        yield connection
