"""`comitia study`: the coordinator's commands, and those that every party has."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, BadParameter, Option

from comitia.cli.jobs import lasting_client, progress_bar
from comitia.cli.options import ConnectionFlags, Json, TableFlags, with_flags

if TYPE_CHECKING:
    from comitia.protocol.studies import Study
    from comitia.studies.party import Party

Role = TypeVar("Role", bound="Party")

app = typer.Typer(no_args_is_help=True, help="Several data owners' joint consensus.")

PartyFile = Annotated[
    Path, Argument(metavar="FILE", help="Your own file from `comitia study create`.")
]
OwnerName = Annotated[str, Argument(metavar="OWNER")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


@dataclass(frozen=True)
class PartyFlags(ConnectionFlags):
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Only if the service has moved.")
    ] = None

    def open(self, role: type[Role], path: Path) -> Role:
        return role(path, self.url, ca_file=self.ca_file, allow_http=self.allow_http)


def confirm(question: str, yes: bool) -> None:
    from comitia.cli import display

    if yes:
        return
    try:
        answer = display.console.input(f"{question} [y/N] ", markup=False, emoji=False)
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        display.say("Nothing was sent. Answer y, or pass --yes.")
        raise typer.Exit(1)


def describe_terms(study: "Study") -> str:
    terms = study.terms
    case = "ignoring" if terms.fold_case else "respecting"
    link = f"{terms.reference.rows:,} reference rows" if terms.reference else f"id, {case} case"
    return (
        f"Study {terms.name!r} of {', '.join(terms.owners)}; erased on {study.expires_at:%F}\n"
        f"  min_cell {terms.min_cell}, min_owners {terms.min_owners}, k_max {terms.k_max}; "
        f"owners are linked by {link}"
    )


@app.command()
@with_flags
def create(
    name: Annotated[str, Argument(metavar="NAME")],
    owners: Annotated[str, Option(metavar="A,B,...", help="The owners' names.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write each party's file.")],
    connection: ConnectionFlags,
    table: TableFlags,
    min_cell: Annotated[int, Option(help="The fewest objects that may share a row.")] = 5,
    min_owners: Annotated[int, Option(help="The fewest owners that a run may join.")] = 2,
    k_max: Annotated[int, Option(help="The most clusters that a run may have.")] = 20,
    days: Annotated[float, Option(help="Everything is erased after this long.")] = 30,
    keep_id_case: Annotated[bool, Option("--keep-id-case", help="a1 and A1 differ.")] = False,
    reference: Annotated[
        str | None,
        Option(metavar="FILE", help="Public features, for owners with no object in common."),
    ] = None,
) -> None:
    """Create a study, with terms that never change, and write each owner's invitation.

    The table options are for the reference file.

    \b
    Example:
      comitia study create subtypes --owners a,b,c --out study
    """
    from comitia.cli import display
    from comitia.protocol.keywords import TermsKeywords

    public = table.features(reference) if reference else None
    names = [owner.strip() for owner in owners.split(",")]
    terms = TermsKeywords(min_cell=min_cell, min_owners=min_owners, k_max=k_max, days=days)
    terms["fold_case"] = not keep_id_case
    with (
        lasting_client(connection) as client,
        client.create_study(name, names, out, reference=public, **terms) as coordinator,
    ):
        study = coordinator.status()
    print(study.id)
    display.say(describe_terms(study))
    display.say(f"Keep {out / 'coordinator.json'}. Pass each owner their own file, privately:")
    display.say("\n".join(f"  {out / owner}.json" for owner in names))


@app.command()
@with_flags
def status(file: PartyFile, connection: PartyFlags, as_json: Json = False) -> None:
    """Show who has contributed, and how far the owners overlap."""
    from pydantic_core import to_json

    from comitia.cli import display
    from comitia.studies.party import Party

    with connection.open(Party, file) as party:
        study, overlaps = party.status(), party.overlaps()
    if as_json:
        print(to_json(dict(study) | {"overlaps": overlaps}).decode())
        return
    few = f"<{study.terms.min_cell}"
    shared = {
        each.owner: [
            str(each.shared or few),
            ", ".join(f"{other} {n or few}" for other, n in (each.pairs or {}).items()),
        ]
        for each in overlaps
    }
    rows = [["owner", "state", "objects", "members", "secret", "shared", "with"]]
    for owner in study.owners:
        sent = owner.contribution
        sizes = [str(sent.objects), str(sent.members), sent.fingerprint[:8]] if sent else [""] * 3
        rows.append([owner.name, owner.state, *sizes, *shared.get(owner.name, ["", ""])])
    display.say(f"{describe_terms(study)}\n  runs: {', '.join(map(str, study.runs)) or 'none'}")
    display.show_columns(rows)


@app.command()
@with_flags
def run(
    file: PartyFile,
    connection: PartyFlags,
    k: Annotated[int | None, Option("-k", "--k", help="Clusters. Default: chosen.")] = None,
    k_min: Annotated[int | None, Option(help="The least k to try.")] = None,
    k_max: Annotated[int | None, Option(help="The greatest k to try.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="Any method that takes a k.")] = "auto",
    weight: Annotated[
        list[str] | None, Option(metavar="OWNER=W", help="From 1 (default) to 4; repeatable.")
    ] = None,
    seed: int = 0,
    as_json: Json = False,
) -> None:
    """Find the consensus of the contributions, and wait for it. Ctrl-C cancels the run.

    You get aggregates. Each owner then gets their own labels with `comitia result`.
    """
    from comitia.cli import display
    from comitia.studies.coordinator import Coordinator

    try:
        weights = {name: float(value) for name, value in (w.split("=") for w in weight or [])}
    except ValueError:
        raise BadParameter("write it as OWNER=NUMBER", param_hint="--weight") from None
    with connection.open(Coordinator, file) as coordinator, progress_bar() as progress:
        done = coordinator.run(
            progress, k=k, k_min=k_min, k_max=k_max, method=method, weights=weights, seed=seed
        )
    if as_json:
        print(done.model_dump_json())
    found = done.aggregates
    assert found is not None
    display.say(f"Run {done.number}: {display.count(found.k, 'cluster')}; ANMI {found.anmi:.4f}")
    display.say(f"  sizes: {' / '.join(f'{n:,}' if n else 'withheld' for n in found.sizes)}")
    agreement = ", ".join(f"{owner} {nmi:.2f}" for owner, nmi in found.agreement.items())
    display.say(f"  agreement with each owner's members (mean NMI): {agreement}")
    display.show_notices(found.warnings)


@app.command()
@with_flags
def trail(file: PartyFile, connection: PartyFlags, as_json: Json = False) -> None:
    """Show the audit trail: who did what, and when."""
    from comitia.cli import display
    from comitia.studies.party import Party

    with connection.open(Party, file) as party:
        events = party.trail()
    if as_json:
        print(*(event.model_dump_json() for event in events), sep="\n")
        return
    rows = [[f"{e.at:%F %T}", e.who, e.action, (e.digest or "")[:12], e.detail] for e in events]
    display.show_columns([["time (UTC)", "who", "action", "digest", ""], *rows])


@app.command()
@with_flags
def revoke(file: PartyFile, owner: OwnerName, connection: PartyFlags, yes: Yes = False) -> None:
    """End an owner's access, and erase their contribution and the results made from it."""
    from comitia.studies.coordinator import Coordinator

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
    """Write a new invitation for an owner whose access was revoked."""
    from comitia.studies.coordinator import Coordinator

    with connection.open(Coordinator, file) as coordinator:
        coordinator.invite(owner, out)


@app.command()
@with_flags
def replace_token(file: PartyFile, connection: PartyFlags) -> None:
    """Take a new token, so that copies of your file stop working."""
    from comitia.studies.party import Party

    with connection.open(Party, file) as party:
        party.replace_token()


@app.command("list")
@with_flags
def list_studies(connection: ConnectionFlags) -> None:
    """List the studies that this API key created."""
    from comitia.cli import display

    with lasting_client(connection) as client:
        rows = [[s.id, f"{s.expires_at:%F}", s.terms.name] for s in client.studies()]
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
    from comitia.studies.coordinator import Coordinator

    confirm("Erase the study and everyone's results?", yes)
    if study.isalnum() and not Path(study).exists():
        with lasting_client(connection) as client:
            client.delete_study(study)
    else:
        with connection.open(Coordinator, Path(study)) as coordinator:
            coordinator.delete()
