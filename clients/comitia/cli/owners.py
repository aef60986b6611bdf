"""An owner's commands: `comitia join`, `contribute`, `result` and `withdraw`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from comitia.cli.audit import DataFlags, in_words
from comitia.cli.cluster import ModelFile, save_model
from comitia.cli.flags import with_flags
from comitia.cli.options import AnyTableFlags, CommitteeFlags, FeatureTableFlags, Output, Report
from comitia.cli.study_options import (
    PartyFile,
    PartyFlags,
    Yes,
    ask,
    confirm,
    describe_terms,
)


@with_flags
def join(
    invitation: PartyFile,
    connection: PartyFlags,
    accept: Annotated[
        list[str] | None, Option(metavar="OWNER", help="Accept this owner's changed key.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Take up an invitation, and see the codes of the owners' keys.

    Compare the codes with the other owners, by telephone for instance. Run it again to see who has
    joined since, and to let in an owner who came after the first contribution.

    \b
    Example:
      comitia join study/a.json
    """
    from comitia.cli import display
    from comitia.studies.parties.owner import Owner

    with connection.open(Owner, invitation) as owner:
        roster = owner.join(accept or ())
        display.say(describe_terms(owner.status()))
        display.show_line(str(roster))
        if owner.name in roster.waiting:
            display.say(f"Ask {' or '.join(roster.holders)} to join again, and let you in.")
        for name in roster.waiting if owner.name in roster.holders else []:
            question = f"Let {name} in? They should have read out {roster.codes[name]}."
            if ask(question, yes):
                owner.admit(name, roster=roster)
                display.say(f"Let {name} in")
            else:
                display.say(f"{name} was not let in. Answer y, or pass --yes.")


@with_flags
def contribute(
    invitation: PartyFile,
    data: DataFlags,
    table: AnyTableFlags,
    committee: CommitteeFlags,
    connection: PartyFlags,
    secret_file: Annotated[
        Path | None, Option(metavar="FILE", help="A linking secret agreed by other means.")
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
    from comitia.studies.parties.owner import Owner

    secret = secret_file.read_bytes() if secret_file else None
    with connection.open(Owner, invitation) as owner:
        display.say(describe_terms(owner.status()))
        if secret is None:
            owner.join().require_admitted()  # A refusal is better before the work than after it.
        draft = owner.prepare(**data.read(table, committee), secret=secret)
        display.say(f"\n{in_words(draft.disclosure)}\n")
        roster = owner.join() if secret is None else None
        if roster is not None:
            display.say(f"{roster}\n")
            if not roster.holders:
                display.say("As the first, you make the linking secret for those who have joined.")
        confirm(f"Send this to {owner.url} as {owner.name}?", yes)
        sent = owner.contribute(draft, roster)
    what = display.count(sent.objects, "object")
    if owner.terms.epsilon is not None:
        what = f"{display.count(sent.cells or 0, 'cell')}, whose noisy counts add up to {what}"
    display.say(f"Contributed {what}; digest {sent.digest}")
    if roster and roster.waiting:
        display.say(f"To let in {', '.join(roster.waiting)}: comitia join {invitation}")


@with_flags
def result(
    invitation: PartyFile,
    table: FeatureTableFlags,
    connection: PartyFlags,
    run: Annotated[int | None, Option(metavar="N", min=1, help="Default: the latest.")] = None,
    output: Output = None,
    report: Report = None,
    model: ModelFile = None,
    features: Annotated[
        str | None,
        Option(metavar="FILE", help="For a report or model. Default: the file contributed from."),
    ] = None,
) -> None:
    """Get a study's consensus for your own objects, with your ids put back.

    The report and the model are made on this machine, from your own features.

    \b
    Examples:
      comitia result study/a.json -o clusters.csv
      comitia result study/a.json -o clusters.csv --report report.html --model study.model
    """
    from comitia.cli import display, outputs
    from comitia.studies.parties.owner import Owner

    outputs.check_outputs(invitation, output, report, model, prints=not output)
    options = None if table == FeatureTableFlags() else table.options()
    with connection.open(Owner, invitation) as owner, display.working("Waiting for the run"):
        own = owner.result(run, features=features, table=options)
    if source := features or own.features_file:
        outputs.check_outputs(source, output, report, model)
    page, fitted = own.report() if report else "", own.model if model else None
    display.say(f"Run {own.run}: {display.count(own.k, 'cluster')} from {', '.join(own.owners)}")
    display.say(f"  agreement with your own members: mean NMI {own.agreement:.2f}")
    display.show_notices(own.warnings)
    outputs.write_each(
        lambda: outputs.show_table(own.to_arrow(), output),
        partial(outputs.write_page, page, report) if report else None,
        partial(save_model, fitted, model) if model and fitted else None,
    )


@with_flags
def withdraw(invitation: PartyFile, connection: PartyFlags, yes: Yes = False) -> None:
    """Erase your contribution to a study, and everyone's results that were made from it."""
    from comitia.cli import display
    from comitia.studies.parties.owner import Owner

    with connection.open(Owner, invitation) as owner:
        confirm(f"Erase what {owner.name} contributed, and the results made from it?", yes)
        owner.withdraw()
    display.say("Withdrawn")
