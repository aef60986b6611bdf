"""`comitia cluster` and `comitia assign`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from comitia.cli.flags import with_flags
from comitia.cli.options import (
    CommitteeFlags,
    ConnectionFlags,
    ConsensusFlags,
    FeatureTableFlags,
    Json,
    Output,
    Report,
)

if TYPE_CHECKING:
    from comitia.findings.model import Model
    from comitia.findings.profiles import Profile

Features = Annotated[
    str, Argument(metavar="FEATURES", help="One row for each object; - is standard input.")
]
ModelFile = Annotated[
    Path | None, Option("--model", metavar="FILE", help="Also save a model, for `comitia assign`.")
]

SHOWN_PROFILES, SHOWN_FEATURES = 12, 3


@with_flags
def cluster(
    features: Features,
    request: ConsensusFlags,
    recipe: CommitteeFlags,
    table: FeatureTableFlags,
    connection: ConnectionFlags,
    test: Annotated[bool, Option(help="Test whether there are groups at all.")] = True,
    output: Output = None,
    report: Report = None,
    model: ModelFile = None,
    as_json: Json = False,
) -> None:
    """Find the groups in a table of features, if it has any, and say what sets them apart.

    The features stay on this machine. With a URL, only the labels of many clusterings are sent.

    \b
    Examples:
      comitia cluster patients.csv --exclude diagnosis -o groups.csv --report report.html
      comitia cluster patients.csv --sweep 2-8 --model cohort.model -o groups.csv
    """
    from comitia.cli import display, outputs
    from comitia.findings.findings import find_groups

    outputs.check_outputs(features, output, report, model, prints=as_json or not output)
    parameters, keywords = request.parameters(diagnostics=False), recipe.keywords()
    data = table.features(features)
    with connection.client() as client:
        found = find_groups(client, data, committee=keywords, test=test, **parameters)
    display.say(" ".join(found.committee.decisions))
    tested = {"p_value": found.p_value}
    outputs.write_each(
        lambda: outputs.write_result(found, output, report, as_json, tested, [features]),
        lambda: show_profiles(found.profiles),
        (lambda: save_model(found.model, model)) if model else None,
    )


@with_flags
def assign(
    model: Annotated[Path, Argument(metavar="MODEL", help="What `--model` saved.")],
    features: Features,
    table: FeatureTableFlags,
    output: Output = None,
) -> None:
    """Place new objects in a model's clusters, and flag those unlike any that it has seen.

    It needs no service. Columns are matched by name, and others are passed over.

    \b
    Example:
      comitia assign cohort.model new-patients.csv -o placed.csv
    """
    from comitia.cli import display, outputs
    from comitia.findings.model import load_model

    outputs.check_outputs(features, output)
    outputs.check_outputs(model, output)
    placed = load_model(model).assign(features, table=table.options())
    outputs.show_table(placed.to_arrow(), output)
    display.say(
        f"Placed {display.count(len(placed.labels), 'object')}; {placed.novel.sum():,} novel."
    )
    display.show_notices(placed.warnings)


def show_profiles(profiles: list["Profile"]) -> None:
    from comitia.cli.display import say

    for profile in profiles[:SHOWN_PROFILES]:
        marks = [f"{m.feature} {m.mean:.4g} against {m.elsewhere:.4g}" for m in profile.markers]
        if marks:
            say(f"Cluster {profile.label}: {'; '.join(marks[:SHOWN_FEATURES])}")


def save_model(model: "Model", path: Path) -> None:
    import warnings

    from comitia.cli.display import say

    with warnings.catch_warnings(record=True, action="always") as caught:
        model.save(path)
    say(f"Wrote {path}")
    for warning in caught:
        say(f"Warning: {warning.message}", "yellow")
