"""`comitia scores`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from comitia.cli.consensus import Labels
from comitia.cli.options import (
    ConnectionFlags,
    Json,
    Names,
    TableFlags,
    Weights,
    parse_weights,
    with_flags,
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
    labels: Labels,
    table: TableFlags,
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
    from comitia.tables.align import read_partition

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
    from comitia.cli.display import count, show_columns, show_line

    committee = answer.committee
    sampled = "" if committee.exact else " (on a sample)"
    show_line(
        f"{count(committee.objects, 'object')} in {count(committee.cells, 'cell')}; "
        f"diversity {_cell(committee.diversity)}{sampled}"
    )
    for title, columns, rows in (
        ("member", MEMBER_COLUMNS, committee.members),
        ("partition", PARTITION_COLUMNS, answer.partitions),
    ):
        if rows:
            show_line()
            cells = [
                [row.name, *(_cell(getattr(row, f)) for f in columns.values())] for row in rows
            ]
            show_columns([[title, *columns], *cells])


def _cell(value: float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
