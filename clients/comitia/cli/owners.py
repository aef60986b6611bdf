"""An owner's commands: `comitia contribute`, `result` and `withdraw`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from comitia.cli.audit import DataFlags
from comitia.cli.options import CommitteeFlags, Output, TableFlags, with_flags
from comitia.cli.studies import PartyFile, PartyFlags, Yes, confirm, describe_terms


@with_flags
def contribute(
    invitation: PartyFile,
    data: DataFlags,
    table: TableFlags,
    committee: CommitteeFlags,
    connection: PartyFlags,
    secret_file: Annotated[
        Path | None, Option(metavar="FILE", help="A linking secret that the owners agreed on.")
    ] = None,
    reference_labels: Annotated[
        str | None, Option(metavar="FILE", help="With --labels: those of the reference rows.")
    ] = None,
    yes: Yes = False,
) -> None:
    """See what your labels disclose, and then send them to a study.

    Only pseudonyms and label codes leave. Contributing again replaces what you sent before. Keep
    the invitation, and the folder of receipts that appears beside it.

    \b
    Examples:
      comitia contribute study/a.json --features patients.csv --id-column id
      comitia contribute study/a.json --labels labels.csv --id-column id --min-cell 10 --yes
    """
    from comitia.cli import display
    from comitia.studies.owner import Owner

    secret = secret_file.read_bytes() if secret_file else None
    with connection.open(Owner, invitation) as owner:
        display.say(describe_terms(owner.status()))
        given = data.read(table, committee, owner.terms.min_cell, bool(owner.terms.reference))
        with display.working("Fusing cells and auditing"):
            draft = owner.prepare(
                **given, table=table.options(), secret=secret, reference_labels=reference_labels
            )
        display.say(f"\n{draft.disclosure}\n")
        confirm(f"Send this to {owner.url} as {owner.name}?", yes)
        sent = owner.contribute(draft)
    display.say(f"Contributed {display.count(sent.objects, 'object')}; digest {sent.digest}")


@with_flags
def result(
    invitation: PartyFile,
    connection: PartyFlags,
    run: Annotated[int | None, Option(metavar="N", min=1, help="Default: the latest.")] = None,
    output: Output = None,
) -> None:
    """Get a study's consensus for your own objects, with your ids put back.

    \b
    Example:
      comitia result study/a.json -o clusters.csv
    """
    from comitia.cli import display
    from comitia.studies.owner import Owner

    display.check_outputs(invitation, output)
    with connection.open(Owner, invitation) as owner, display.working("Waiting for the run"):
        own = owner.result(run)
    display.show_table(own.to_arrow(), output)
    display.say(f"Run {own.run}: {display.count(own.k, 'cluster')} from {', '.join(own.owners)}")
    display.say(f"  agreement with your own members: mean NMI {own.agreement:.2f}")
    display.show_notices(own.warnings)


@with_flags
def withdraw(invitation: PartyFile, connection: PartyFlags, yes: Yes = False) -> None:
    """Erase your contribution to a study, and everyone's results that were made from it."""
    from comitia.cli import display
    from comitia.studies.owner import Owner

    with connection.open(Owner, invitation) as owner:
        confirm(f"Erase what {owner.name} contributed, and the results made from it?", yes)
        owner.withdraw()
    display.say("Withdrawn")
