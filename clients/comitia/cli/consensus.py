"""`comitia consensus`."""

from typing import Annotated

from typer import Argument

from comitia.cli.flags import with_flags
from comitia.cli.options import (
    AnnotationFlags,
    ConnectionFlags,
    ConsensusFlags,
    Json,
    LabelTableFlags,
    Output,
    Report,
    one_or_several,
)

LabelFiles = Annotated[
    list[str],
    Argument(
        metavar="LABELS...",
        help="CSV, TSV, .gz, .xlsx, Parquet, .h5ad or .npy; - is standard input. Several files are "
        "joined by id.",
    ),
]


@with_flags
def consensus(
    labels: LabelFiles,
    request: ConsensusFlags,
    table: LabelTableFlags,
    compared: AnnotationFlags,
    connection: ConnectionFlags,
    output: Output = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Turn many clusterings into one, with a confidence for each object.

    LABELS has one row for each object and one column for each clustering. Without a URL, the
    command computes the consensus itself. With a URL, only integer codes are sent.

    \b
    Examples:
      comitia consensus labels.csv
      comitia consensus labels.csv -k 7 --exclude truth -o result.csv --report report.html
      comitia consensus clustering/*/clusters.csv
      comitia consensus cells.h5ad --columns 'leiden*'
      comitia committee features.csv | comitia consensus - --json
    """
    from comitia.cli import display, outputs
    from comitia.findings.annotating import read_annotated_labels, with_annotations

    outputs.check_outputs(labels + compared.files, output, report, prints=as_json or not output)
    parameters = request.parameters(diagnostics=bool(report))
    committee, annotations = read_annotated_labels(
        one_or_several(labels), table.options(), **vars(compared)
    )
    display.described(committee)
    with connection.client() as client, display.working("Finding the consensus"):
        result = with_annotations(client.consensus(committee, **parameters), annotations)
    outputs.write_result(result, output, report, as_json, sources=labels)
