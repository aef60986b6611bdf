"""`comitia audit`, and the options by which an owner names their data."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import BadParameter, Option

from comitia.cli.options import CommitteeFlags, Json, TableFlags, with_flags


@dataclass(frozen=True)
class DataFlags:
    features: Annotated[
        str | None, Option(metavar="FILE", help="Features, to be clustered on this machine.")
    ] = None
    labels: Annotated[
        str | None,
        Option(metavar="FILE", help="Clusterings that you made. Add --features to audit them."),
    ] = None
    min_cell: Annotated[
        int | None,
        Option(metavar="N", min=1, help="The fewest objects that may share a row of labels."),
    ] = None
    reference_labels: Annotated[
        str | None, Option(metavar="FILE", help="With --labels: those of the reference rows.")
    ] = None

    def read(
        self, table: TableFlags, committee: CommitteeFlags, usual_cell: int, reference: bool = False
    ) -> dict[str, Any]:
        """The arguments of `audit` and `Owner.prepare`. It says what it read."""
        from comitia.cli import display
        from comitia.studies.preparation import member_k

        if not (self.features or self.labels):
            raise BadParameter("give --features or --labels")
        if self.labels and committee != CommitteeFlags():
            raise BadParameter("options that make a committee do not go with --labels")
        features = table.features(self.features) if self.features else None
        min_cell = self.min_cell or usual_cell
        if features and not (committee.generator or committee.member_k):
            low, high = member_k(features, min_cell, reference)
            committee = replace(committee, member_k=f"{low}-{high}")
        labels = table.labels(self.labels) if self.labels else committee.make(features)
        display.show_notices(labels.notices)
        given = {"features": features, "labels": labels, "reference_labels": self.reference_labels}
        return given | {"min_cell": min_cell, "table": table.options()}


@with_flags
def audit(
    data: DataFlags,
    table: TableFlags,
    committee: CommitteeFlags,
    reference: Annotated[
        str | None, Option(metavar="FILE", help="The study's reference set, if it has one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what contributing to a study would disclose. Nothing is sent.

    \b
    Examples:
      comitia audit --features patients.csv --id-column id
      comitia audit --features patients.csv --members 10 --member-k 3-6 --min-cell 10
      comitia audit --labels labels.csv --features patients.csv --json
    """
    from comitia.cli.terminal import printable
    from comitia.protocol.studies import MIN_CELL
    from comitia.studies import preparation

    given = data.read(table, committee, MIN_CELL, reference is not None)
    disclosure = preparation.audit(**given, reference=reference)
    print(disclosure.model_dump_json() if as_json else printable(str(disclosure)))
