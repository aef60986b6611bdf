"""`comitia study`: the coordinator's commands, and those that every party has."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from comitia.cli import study_upkeep
from comitia.cli.cluster import Features
from comitia.cli.flags import Commands, with_flags
from comitia.cli.jobs import lasting_client, progress_bar
from comitia.cli.options import (
    ConnectionFlags,
    FeatureTableFlags,
    Json,
    Output,
    Report,
    parse_sweep,
)
from comitia.cli.study_options import (
    PartyFile,
    PartyFlags,
    SchemaFile,
    describe_terms,
    parse_epsilon,
)

app = Commands(no_args_is_help=True, help="Several data owners' joint consensus.")
app.add_typer(study_upkeep.app)


@app.command("schema")
@with_flags
def write_schema(features: Features, table: FeatureTableFlags, output: Output = None) -> None:
    """Describe a table's features, for a study among owners who have different objects.

    It writes each feature's rounded mean and standard deviation, or its categories. The
    coordinator and every owner will see them, and a study's epsilon does not cover them.

    \b
    Example:
      comitia study schema patients.csv --id-column id -o schema.csv
    """
    from comitia.cli import outputs
    from comitia.studies.agreed.schema_file import make_schema, schema_table

    outputs.check_outputs(features, output)
    outputs.show_table(schema_table(make_schema(table.features(features))), output)


@app.command()
@with_flags
def create(
    name: Annotated[str, Argument(metavar="NAME")],
    owners: Annotated[str, Option(metavar="A,B,...", help="The owners' names.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write each party's file.")],
    connection: ConnectionFlags,
    table: FeatureTableFlags,
    min_cell: Annotated[int, Option(help="The fewest objects that may share a row.")] = 5,
    min_owners: Annotated[int, Option(help="The fewest owners that a run may join.")] = 2,
    k_max: Annotated[int, Option(help="The most clusters that a run may have.")] = 20,
    epsilon: Annotated[
        str | None,
        Option(
            metavar="E|none", help="Each upload's differential privacy. Default: 8, unless by ids."
        ),
    ] = None,
    max_uploads: Annotated[
        int | None,
        Option(help="The most contributions from one owner. Default: 3, or 1 with --epsilon none."),
    ] = None,
    max_runs: Annotated[int, Option(help="The most runs.")] = 3,
    days: Annotated[float, Option(help="Everything is erased after this long.")] = 30,
    keep_id_case: Annotated[bool, Option("--keep-id-case", help="a1 and A1 differ.")] = False,
    schema: SchemaFile = None,
    reference: Annotated[
        str | None,
        Option(metavar="FILE", help="Public features, for owners with no object in common."),
    ] = None,
) -> None:
    """Create a study, with terms that never change, and write each owner's invitation.

    The table options are for the reference file.

    \b
    Examples:
      comitia study create subtypes --owners a,b,c --out study
      comitia study create subtypes --owners a,b,c --out study --schema schema.csv
    """
    from comitia.cli import display
    from comitia.protocol.keywords import TermsKeywords
    from comitia.studies.parties.creation import create_study

    public = table.features(reference) if reference else None
    names = [owner.strip() for owner in owners.split(",")]
    terms = TermsKeywords(min_cell=min_cell, min_owners=min_owners, k_max=k_max, days=days)
    terms |= {"max_runs": max_runs, "fold_case": not keep_id_case}
    if max_uploads is not None:
        terms["max_uploads"] = max_uploads
    if epsilon is not None:
        terms["epsilon"] = parse_epsilon(epsilon)
    with (
        lasting_client(connection) as client,
        create_study(
            client.connection, name, names, out, schema=schema, reference=public, **terms
        ) as coordinator,
    ):
        study = coordinator.status()
    print(study.id)
    display.say(describe_terms(study))
    display.say(f"Keep {out / 'coordinator.json'}. Pass each owner their own file, privately:")
    display.say("\n".join(f"  {out / owner}.json" for owner in names))
    display.say(
        "Every owner should run `comitia join FILE` before anyone contributes. They then agree a "
        "linking secret that you and the service never hold."
    )
    if study.terms.epsilon is None:
        display.say(
            "That does not protect them from an owner who also runs the service, and so could test "
            "ids and read everyone's labels."
        )


@app.command()
@with_flags
def status(file: PartyFile, connection: PartyFlags, as_json: Json = False) -> None:
    """Show who has contributed, and roughly how far the owners overlap."""
    from pydantic_core import to_json

    from comitia.cli import display
    from comitia.studies.parties.party import Party

    with connection.open(Party, file) as party:
        study, overlaps = party.status(), party.overlaps()
    if as_json:
        print(to_json(dict(study) | {"overlaps": overlaps}).decode())
        return

    def about(count: int | None) -> str:
        return f"{count}+" if count else f"<{study.terms.overlap_step()}"

    shared = {
        each.owner: [
            about(each.shared),
            ", ".join(f"{other} {about(n)}" for other, n in (each.pairs or {}).items()),
        ]
        for each in overlaps
    }
    rows = [["owner", "state", "uploads", "objects", "members", "secret", "shared", "with"]]
    for owner in study.owners:
        sent = owner.contribution
        sizes = [str(sent.objects), str(sent.members), sent.fingerprint[:8]] if sent else [""] * 3
        overlap = shared.get(owner.name, ["", ""])
        rows.append([owner.name, owner.state, str(owner.uploads), *sizes, *overlap])
    runs = f"{', '.join(map(str, study.runs)) or 'none'} ({study.runs_used} used)"
    display.say(f"{describe_terms(study)}\n  runs: {runs}")
    display.show_columns(rows)


@app.command()
@with_flags
def run(
    file: PartyFile,
    connection: PartyFlags,
    k: Annotated[int | None, Option("-k", "--k", help="Clusters. Default: chosen.")] = None,
    k_min: Annotated[int | None, Option(help="The least k to try.")] = None,
    k_max: Annotated[int | None, Option(help="The greatest k to try.")] = None,
    sweep: Annotated[
        str | None, Option(metavar="2-8", help="Also give these k, in the same run.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="Any method that takes a k.")] = "auto",
    weight: Annotated[
        list[str] | None, Option(metavar="OWNER=W", help="From 1 (default) to 4; repeatable.")
    ] = None,
    seed: int = 0,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Find the consensus of the contributions, and wait for it. Ctrl-C cancels the run.

    You get aggregates. Each owner then gets their own labels with `comitia result`.
    """
    from comitia.cli import display, outputs
    from comitia.studies.parties.coordinator import Coordinator

    outputs.check_outputs(file, report=report, prints=as_json)
    try:
        weights = {name: float(value) for name, value in (w.split("=") for w in weight or [])}
    except ValueError:
        raise BadParameter("write it as OWNER=NUMBER", param_hint="--weight") from None
    with connection.open(Coordinator, file) as coordinator, progress_bar() as progress:
        done = coordinator.run(
            progress,
            k=k,
            k_min=k_min,
            k_max=k_max,
            sweep=parse_sweep(sweep),
            method=method,
            weights=weights,
            seed=seed,
        )
        page = coordinator.report(done.number) if report else ""
    if report:
        outputs.write_page(page, report)
    if as_json:
        print(done.model_dump_json())
    found = done.aggregates
    assert found is not None
    display.say(f"Run {done.number}: {display.count(found.k, 'cluster')}; ANMI {found.anmi:.4f}")

    def listed(sizes: list[int | None]) -> str:
        return " / ".join(f"{size:,}" if size else "withheld" for size in sizes)

    display.say(f"  clusters: {' / '.join(map(str, found.clusters))}")
    display.say(f"  sizes: {listed(found.sizes)}")
    agreement = ", ".join(f"{owner} {nmi:.2f}" for owner, nmi in found.agreement.items())
    display.say(f"  agreement with each owner's members (mean NMI): {agreement}")
    for step in found.sweep:
        scores = f"ANMI {step.anmi:.3f}, stability {step.stability:.2f}"
        display.say(f"  k = {step.k}: {scores}; sizes {listed(step.sizes)}")
    display.show_notices(found.warnings)


@app.command("report")
@with_flags
def write_report(
    file: PartyFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An HTML file.")],
    connection: PartyFlags,
    run: Annotated[int | None, Option(metavar="N", min=1, help="Default: the latest.")] = None,
) -> None:
    """Write the coordinator's report of a run's aggregates. It spends no run."""
    from comitia.cli import outputs
    from comitia.studies.parties.coordinator import Coordinator

    outputs.check_outputs(file, report=output)
    with connection.open(Coordinator, file) as coordinator:
        outputs.write_page(coordinator.report(run), output)


@app.command()
@with_flags
def trail(file: PartyFile, connection: PartyFlags, as_json: Json = False) -> None:
    """Show the audit trail: who did what, and when."""
    from comitia.cli import display
    from comitia.studies.parties.party import Party

    with connection.open(Party, file) as party:
        events = party.trail()
    if as_json:
        print(*(event.model_dump_json() for event in events), sep="\n")
        return
    rows = [[f"{e.at:%F %T}", e.who, e.action, (e.digest or "")[:12], e.detail] for e in events]
    display.show_columns([["time (UTC)", "who", "action", "digest", ""], *rows])
