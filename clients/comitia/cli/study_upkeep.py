"""The `comitia study` commands that change who has access, or end things."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from comitia.cli.flags import Commands, with_flags
from comitia.cli.jobs import lasting_client
from comitia.cli.options import ConnectionFlags
from comitia.cli.study_options import PartyFile, PartyFlags, Yes, confirm

app = Commands()

OwnerName = Annotated[str, Argument(metavar="OWNER")]


@app.command()
@with_flags
def revoke(file: PartyFile, owner: OwnerName, connection: PartyFlags, yes: Yes = False) -> None:
    """End an owner's access, and erase their part. The others keep their results."""
    from comitia.studies.parties.coordinator import Coordinator

    with connection.open(Coordinator, file) as coordinator:
        confirm(f"Revoke {owner}, and erase what they contributed?", yes)
        coordinator.revoke(owner)


@app.command()
@with_flags
def invite(
    file: PartyFile,
    owner: OwnerName,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the invitation.")],
    connection: PartyFlags,
) -> None:
    """Write a new invitation for an owner who was revoked, or has not used theirs."""
    from comitia.studies.parties.coordinator import Coordinator

    with connection.open(Coordinator, file) as coordinator:
        coordinator.invite(owner, out)


@app.command()
@with_flags
def replace_token(file: PartyFile, connection: PartyFlags) -> None:
    """Take a new token, so that copies of your file stop working."""
    from comitia.studies.parties.party import Party

    with connection.open(Party, file) as party:
        party.replace_token()


@app.command()
@with_flags
def move(
    file: PartyFile, to: Annotated[str, Argument(metavar="URL")], connection: PartyFlags
) -> None:
    """Save the service's new address in your file, once the study is found there."""
    from comitia.studies.parties.party import Party

    with replace(connection, url=to).open(Party, file) as party:
        party.save_url()


@app.command()
@with_flags
def erase_run(
    file: PartyFile,
    number: Annotated[int, Argument(metavar="N")],
    connection: PartyFlags,
    yes: Yes = False,
) -> None:
    """Erase one run's results. If anyone has read them, it still counts as a run."""
    from comitia.studies.parties.coordinator import Coordinator

    with connection.open(Coordinator, file) as coordinator:
        confirm(f"Erase everyone's results of run {number}?", yes)
        coordinator.erase_run(number)


@app.command()
@with_flags
def resume(file: PartyFile, connection: ConnectionFlags) -> None:
    """After the service was restored from a backup, be the coordinator again. Needs the API key."""
    from comitia.cli import display
    from comitia.studies.parties.creation import resume_study

    with lasting_client(connection) as client, resume_study(client.connection, file):
        display.say("Resumed. Give each owner who is still in the study a new invitation.")


@app.command("list")
@with_flags
def list_studies(connection: ConnectionFlags) -> None:
    """List the studies that this API key created."""
    from comitia.cli import display
    from comitia.studies.parties.creation import created_studies

    with lasting_client(connection) as client:
        found = created_studies(client.connection)
    rows = [[study.id, f"{study.expires_at:%F}", study.terms.name] for study in found]
    display.show_columns([["id", "expires", "name"], *rows])


@app.command()
@with_flags
def delete(
    study: Annotated[
        str, Argument(metavar="FILE|ID", help="The coordinator's file; or, with the key, the id.")
    ],
    connection: PartyFlags,
    yes: Yes = False,
) -> None:
    """Erase a study: its contributions, results and audit trail."""
    from comitia.studies.parties.coordinator import Coordinator
    from comitia.studies.parties.creation import delete_study

    confirm("Erase the study and everyone's results?", yes)
    if study.isalnum() and not Path(study).exists():
        with lasting_client(connection) as client:
            delete_study(client.connection, study)
    else:
        with connection.open(Coordinator, Path(study)) as coordinator:
            coordinator.delete()
