"""`comitia consensus`."""

from typing import Annotated

from typer import Argument

from comitia.cli.options import (
    ConnectionFlags,
    ConsensusFlags,
    Json,
    Output,
    Report,
    TableFlags,
    with_flags,
)

Labels = Annotated[
    list[str],
    Argument(
        metavar="LABELS...",
        help="CSV, TSV, .gz, .xlsx, Parquet, .h5ad or .npy; - is standard input. Several files are "
        "joined by id.",
    ),
]


@with_flags
def consensus(
    labels: Labels,
    request: ConsensusFlags,
    table: TableFlags,
    connection: ConnectionFlags,
    output: Output = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Turn many clusterings into one, with a confidence for each object.

    LABELS has one row an object and one column a clustering. Only integer codes are sent. Without
    a URL, a private service runs on this machine for as long as the command does.

    \b
    Examples:
      comitia consensus labels.csv
      comitia consensus labels.csv -k 7 --exclude truth -o result.csv --report report.html
      comitia consensus clustering/*/clusters.csv
      comitia consensus cells.h5ad --columns 'leiden*'
      comitia committee features.csv | comitia consensus - --json
    """
    from comitia.cli import display

    display.check_outputs(labels, output, report)
    parameters = request.parameters(diagnostics=bool(report))
    committee = table.labels(labels)
    with connection.client() as client, display.working("Finding the consensus"):
        result = client.consensus(committee, **parameters)
    display.show_result(result, output, report, as_json, sources=labels)
