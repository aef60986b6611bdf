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


app = typer.Typer()
keys_app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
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
def revoke_key(key_id: Annotated[str, Argument(metavar="ID")], data_dir: DataDir = None) -> None:
    """Refuse the key from now on. Its jobs stay until they expire."""
    from comitia_service.settings import CannotStart
    from comitia_service.store import keys

    with _transaction(data_dir) as connection:
        if not keys.revoke(connection, key_id):
            raise CannotStart("No key has that id. `comitia-service keys list` shows the ids.")


@contextmanager
def _transaction(data_dir: Path | None) -> Iterator["Connection"]:
    from comitia_service.runtime.folder import keep_private
    from comitia_service.store.database import Database, upgrade

    settings = load_settings(**without_absent(data_dir=data_dir))
    if not settings.database_url:
        keep_private(settings.data_dir)
    with Database(settings).transaction() as connection:
        upgrade(connection)
        yield connection
