"""`comitia committee`."""

import json
from typing import Annotated

from typer import Argument, BadParameter

from comitia.cli.flags import with_flags
from comitia.cli.options import CommitteeFlags, FeatureTableFlags, Json, Output


@with_flags
def committee(
    features: Annotated[
        str,
        Argument(metavar="FEATURES", help="CSV, TSV, .gz, Parquet or .npy; - is standard input."),
    ],
    recipe: CommitteeFlags,
    table: FeatureTableFlags,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Cluster a table of features many times, on this machine.

    FEATURES has one row for each object, and numbers or categories in its columns. The labels that
    come out are the input of `comitia consensus`.

    \b
    Examples:
      comitia committee features.csv -o labels.csv
      comitia committee patients.csv --id-column mrn --exclude diagnosis -o labels.csv
      comitia committee features.csv --generator kmeans,fukunaga --member-k 2-10 -o labels.csv
    """
    from comitia.cli import display, outputs
    from comitia.tables.output.write import committee_table

    if as_json and output is None:
        raise BadParameter("it prints a summary, so give -o for the labels", param_hint="--json")
    outputs.check_outputs(features, output)
    data = table.features(features)
    made = recipe.make(data)
    display.show_notices(made.notices)
    outputs.show_table(committee_table(made), output)
    if as_json:
        summary = {
            "objects": len(made),
            "id_column": made.id_column,
            "features": made.features,
            "members": made.members,
            "decisions": made.decisions,
            "warnings": [notice.model_dump() for notice in made.notices],
        }
        print(json.dumps(summary))
