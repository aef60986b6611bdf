"""`comitia scores`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from comitia.cli.consensus import LabelFiles
from comitia.cli.flags import with_flags
from comitia.cli.options import (
    ConnectionFlags,
    Json,
    LabelTableFlags,
    Names,
    Weights,
    parse_weights,
)

if TYPE_CHECKING:
    from comitia.protocol.scores import Scores

PARTITION_COLUMNS = {
    "k": "k",
    "ANMI": "anmi",
    "entropy": "entropy",
    "mean MI": "mean_mutual_information",
    "f": "lagrangian_f",
    "g": "lagrangian_g",
    "Jb/Jw": "hamming_ratio",
    "error rate": "error_rate",
}
MEMBER_COLUMNS = {
    "k": "k",
    "entropy": "entropy",
    "coverage": "coverage",
    "mean NMI": "mean_nmi",
    "at chance": "chance",
}


@with_flags
def scores(
    labels: LabelFiles,
    table: LabelTableFlags,
    connection: ConnectionFlags,
    partition: Annotated[
        Names, Option(metavar="COLUMN", help="A column to score; it is then not a member.")
    ] = None,
    result: Annotated[
        Names, Option(metavar="FILE", help="Score the labels that `comitia consensus` wrote.")
    ] = None,
    truth: Annotated[
        str | None, Option(metavar="COLUMN", help="Known classes, for the error rate.")
    ] = None,
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Describe a committee, and score partitions against it.

    \b
    Examples:
      comitia scores labels.csv
      comitia scores labels.csv --partition seurat_clusters
      comitia scores labels.csv --result result.csv --truth diagnosis --json
    """
    from comitia.cli import display
    from comitia.tables.labels.partitions import read_partition

    committee = table.labels(labels)
    partitions: dict[str, object] = {name: name for name in partition or []}
    partitions |= {path: read_partition(path, committee) for path in result or []}
    with connection.client() as client, display.working("Scoring"):
        answer = client.scores(committee, partitions, truth=truth, weights=parse_weights(weights))
    if as_json:
        display.show_line(answer.model_dump_json())
    else:
        _show(answer)
    display.show_notices(answer.warnings)


def _show(answer: "Scores") -> None:
    from comitia.cli.display import show_columns, show_line
    from comitia.report.wording import count

    committee = answer.committee
    sampled = "" if committee.exact else " (on a sample)"
    show_line(
        f"{count(committee.objects, 'object')} in {count(committee.cells, 'cell')}; "
        f"diversity {_shown(committee.diversity)}{sampled}"
    )
    for title, columns, rows in (
        ("member", MEMBER_COLUMNS, committee.members),
        ("partition", PARTITION_COLUMNS, answer.partitions),
    ):
        if rows:
            show_line()
            lines = [
                [row.name, *(_shown(getattr(row, f)) for f in columns.values())] for row in rows
            ]
            show_columns([[title, *columns], *lines])


def _shown(value: float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
