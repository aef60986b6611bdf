"""`comitia cluster` and `comitia assign`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from comitia.cli.flags import with_flags
from comitia.cli.options import (
    AnnotationFlags,
    CommitteeFlags,
    ConnectionFlags,
    ConsensusFlags,
    FeatureTableFlags,
    Json,
    Output,
    Report,
    one_or_several,
)

if TYPE_CHECKING:
    from comitia.findings.model import Model
    from comitia.findings.profiles import Profile
    from comitia.protocol.descriptions import Replication

Features = Annotated[
    str, Argument(metavar="FEATURES", help="One row for each object; - is standard input.")
]
FeatureFiles = Annotated[
    list[str],
    Argument(
        metavar="FEATURES...",
        help="One row for each object; - is standard input. Several tables are joined by id.",
    ),
]
MarkersFile = Annotated[
    Path | None,
    Option(
        "--markers", metavar="FILE", help="Also write every feature's contrast in each cluster."
    ),
]
ModelFile = Annotated[
    Path | None, Option("--model", metavar="FILE", help="Also save a model, for `comitia assign`.")
]

SHOWN_PROFILES, SHOWN_FEATURES = 12, 3


@with_flags
def cluster(
    features: FeatureFiles,
    request: ConsensusFlags,
    recipe: CommitteeFlags,
    table: FeatureTableFlags,
    compared: AnnotationFlags,
    connection: ConnectionFlags,
    test: Annotated[bool, Option(help="Test whether there are groups at all.")] = True,
    output: Output = None,
    report: Report = None,
    model: ModelFile = None,
    markers: MarkersFile = None,
    as_json: Json = False,
) -> None:
    """Find the groups in tables of features, if there are any, and say what sets them apart.

    The features and annotations stay on this machine. With a URL, only the labels of many
    clusterings are sent.

    \b
    Examples:
      comitia cluster patients.csv --annotate diagnosis -o groups.csv --report report.html
      comitia cluster patients.csv --sweep 2-8 --model cohort.model -o groups.csv
      comitia cluster rna.csv protein.csv --annotations clinical.csv --survival days,died
    """
    from comitia.cli import display, outputs
    from comitia.findings.annotating import read_annotated_features
    from comitia.findings.find_groups import find_groups

    inputs, prints = features + compared.files, as_json or not output
    outputs.check_outputs(inputs, output, report, model, markers=markers, prints=prints)
    parameters, keywords = request.parameters(diagnostics=False), recipe.keywords()
    data, annotations = read_annotated_features(
        one_or_several(features), table.options(), None, **vars(compared)
    )
    for name, each in data.tables.items():
        display.described(each, name)
    with connection.client() as client:
        found = find_groups(client, data, annotations, committee=keywords, test=test, **parameters)
    display.say(("\n" if found.support else " ").join(found.committee.decisions))
    described = {
        "p_value": found.p_value,
        "decisions": found.committee.decisions,
        "profiles": found.profiles,
        "support": found.support,
    }
    outputs.write_each(
        lambda: outputs.write_result(found, output, report, as_json, described, features),
        lambda: show_profiles(found.profiles),
        (lambda: outputs.show_table(found.markers, markers)) if markers else None,
        (lambda: save_model(found.model, model)) if model else None,
    )


@with_flags
def assign(
    model: Annotated[Path, Argument(metavar="MODEL", help="What `--model` saved.")],
    features: FeatureFiles,
    table: FeatureTableFlags,
    rescale: Annotated[
        bool, Option("--rescale", help="Put a cohort from another platform on the model's scale.")
    ] = False,
    allow_novel: Annotated[
        bool, Option("--allow-novel", help="Place the rows even if most of them are novel.")
    ] = False,
    output: Output = None,
) -> None:
    """Place new objects in a model's clusters, and say whether each cluster is found again.

    It needs no service. Columns are matched by name, and others are passed over. Objects that are
    unlike any that the model has seen are flagged as novel.

    \b
    Examples:
      comitia assign cohort.model new-patients.csv -o placed.csv
      comitia assign cohort.model other-platform.csv --rescale -o placed.csv
    """
    from comitia.cli import display, outputs
    from comitia.findings.model import load_model

    outputs.check_outputs([*features, str(model)], output)
    placed = load_model(model).assign(
        one_or_several(features), table=table.options(), rescale=rescale, allow_novel=allow_novel
    )
    outputs.show_table(placed.to_arrow(), output)
    display.say(
        f"Placed {display.count(len(placed.labels), 'object')}; {placed.novel.sum():,} novel."
    )
    for each in placed.replication:
        display.say(_replication_line(each))
    display.show_notices(placed.warnings)


def _replication_line(found: "Replication") -> str:
    from comitia.report.wording import count, p_value, share

    line = f"Cluster {found.cluster}: {found.verdict}. It has {count(found.objects, 'object')}"
    line += f" ({share(found.share)}"
    line += ")" if found.fitted_share is None else f", against {share(found.fitted_share)} before)"
    if found.in_group is None or found.p_value is None:
        return f"{line}."
    neighbours = f"{share(found.in_group)} of their nearest neighbours"
    return f"{line}, and {neighbours} (p = {p_value(found.p_value)})."


def show_profiles(profiles: list["Profile"]) -> None:
    from comitia.cli.display import say

    for profile in profiles[:SHOWN_PROFILES]:
        if profile.markers:
            say(f"Cluster {profile.label}:")
        for marker in profile.markers[:SHOWN_FEATURES]:
            say(f"  {marker.words}")


def save_model(model: "Model", path: Path) -> None:
    import warnings

    from comitia.cli.display import say

    with warnings.catch_warnings(record=True, action="always") as caught:
        model.save(path)
    say(f"Wrote {path}")
    for warning in caught:
        say(f"Warning: {warning.message}", "yellow")
