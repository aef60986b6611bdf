"""`comitia audit`, and the options by which an owner names their data."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from typer import BadParameter, Option

from comitia.cli.flags import with_flags
from comitia.cli.options import AnyTableFlags, CommitteeFlags, Json
from comitia.cli.study_options import SchemaFile, parse_epsilon

if TYPE_CHECKING:
    from comitia.studies.contributions.audit import Audit


@dataclass(frozen=True)
class DataFlags:
    title: ClassVar[str] = "Your data"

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
    epsilon: Annotated[
        str | None, Option(metavar="E", help="The differential privacy, if not the study's own.")
    ] = None
    reference_labels: Annotated[
        str | None, Option(metavar="FILE", help="With --labels: those of the reference rows.")
    ] = None

    def read(self, table: AnyTableFlags, committee: CommitteeFlags) -> dict[str, Any]:
        """The arguments of `audit` and `Owner.prepare`."""
        if not (self.features or self.labels):
            raise BadParameter("give --features or --labels")
        recipe = {} if committee == CommitteeFlags() else committee.keywords()
        if self.labels and recipe:
            raise BadParameter("options that make a committee do not go with --labels")
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if self.epsilon is not None:
            level = parse_epsilon(self.epsilon)
            given["epsilon"] = "none" if level is None else level
        return given | {"table": table.options(), "committee": recipe}


def in_words(disclosure: "Audit") -> str:
    """The audit as text, with the advice in its warnings spelled as flags."""
    from comitia.cli.terminal import as_flag

    reading = disclosure.reading
    reading.warnings = [notice.worded(as_flag) for notice in reading.warnings]
    return str(disclosure)


@with_flags
def audit(
    data: DataFlags,
    table: AnyTableFlags,
    committee: CommitteeFlags,
    reference: Annotated[
        str | None, Option(metavar="FILE", help="The study's reference set, if it has one.")
    ] = None,
    schema: SchemaFile = None,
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
    from comitia.studies.parties.audit import audit as disclosure_of

    disclosure = disclosure_of(**data.read(table, committee), reference=reference, schema=schema)
    print(disclosure.model_dump_json() if as_json else printable(in_words(disclosure)))
