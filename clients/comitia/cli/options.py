"""The options that commands share, and what each group turns into."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from typer import BadParameter, Option

from comitia.tables.without_pandas import spare_pandas

if TYPE_CHECKING:
    from comitia.client.label_client import LabelClient
    from comitia.committees.fitted import FittedCommittee
    from comitia.protocol.tables import TableOptions
    from comitia.tables.feature_table import FeatureTable
    from comitia.tables.label_table import LabelTable
    from comitia.tables.source import Source

Names = list[str] | None


def _flag(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


Output = Annotated[
    Path | None,
    _flag(
        "FILE", "A .csv, .tsv, .xlsx or .parquet file. Default: standard output.", "--output", "-o"
    ),
]
Report = Annotated[Path | None, _flag("FILE", "Also write an HTML report.")]
Json = Annotated[bool, Option("--json", help="Print JSON on standard output.")]
Weights = Annotated[
    str | None, _flag("W,W,...", "One weight for each member, or for each table of features.")
]


@dataclass(frozen=True)
class TableFlags:
    """The table options that apply to labels and to features alike."""

    title: ClassVar[str] = "Reading the table"

    id_column: Annotated[str | None, _flag("COLUMN", "The column of ids. Default: found.")] = None
    no_ids: Annotated[bool, Option("--no-ids", help="The first column is data, not ids.")] = False
    columns: Annotated[Names, _flag("COLUMN", "Use only these, such as a,b or 'res.*'.")] = None
    exclude: Annotated[Names, _flag("COLUMN", "Leave out; repeat, or join by commas.")] = None
    where: Annotated[Names, _flag("COLUMN=VALUE", "Use only the rows that match.")] = None
    long: Annotated[
        Names, _flag("OBJECT,MEMBER,LABEL", "The columns of a long table. Default: found.")
    ] = None
    sheet: Annotated[str | None, _flag("NAME", "A workbook's sheet, if it has several.")] = None
    header: Annotated[bool | None, Option(help="The first row names the columns.")] = None
    header_rows: Annotated[int | None, _flag("N", "Rows in the header. Default: found.")] = None
    transpose: Annotated[bool | None, Option(help="Each column is an object.")] = None
    skip_rows: Annotated[int | None, _flag("N", "Lines above the table. Default: found.")] = None
    separator: Annotated[str | None, _flag("S", ", ; | tab or space. Default: found.")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The file's character set.")] = "utf-8"
    missing: Annotated[Names, _flag("CODE", "Another code for no value; repeatable.")] = None
    keep: Annotated[Names, _flag("NAME", "A doubtful label or column that is meant.")] = None

    def options(self) -> "TableOptions":
        from comitia.protocol.tables import TableOptions
        from comitia.protocol.validation import refusing_invalid

        spare_pandas()
        if any("=" not in condition for condition in self.where or []):
            raise BadParameter("write it as COLUMN=VALUE", param_hint="--where")
        spelled = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)
        with refusing_invalid(TableOptions):
            return TableOptions(**_given(asdict(self) | {"separator": spelled}))


@dataclass(frozen=True)
class LabelTableFlags(TableFlags):
    case: Annotated[
        Literal["fold", "keep"] | None, Option(help="For labels that differ only in case.")
    ] = None

    def labels(self, paths: str | list[str]) -> "LabelTable":
        from comitia.cli.display import described
        from comitia.tables.labels.read import read_labels
        from comitia.tables.source import ANY_SIZE

        return described(read_labels(one_or_several(paths), self.options(), ANY_SIZE))


@dataclass(frozen=True)
class FeatureTableFlags(TableFlags):
    decimal: Annotated[str | None, _flag("MARK", "The decimal mark. Default: found.")] = None
    obsm: Annotated[str | None, _flag("KEY", "Use this entry of an .h5ad, and not X.")] = None
    categories: Annotated[
        Names, _flag("COLUMN", "Read as categories, such as numeric codes; join by commas.")
    ] = None
    batch: Annotated[
        str | None, _flag("COLUMN", "The column of batches, whose shifts are removed.")
    ] = None

    def features(self, path: str) -> "FeatureTable":
        from comitia.cli.display import described
        from comitia.tables.features.read import read_features

        return described(read_features(path, self.options()))


@dataclass(frozen=True)
class AnyTableFlags(FeatureTableFlags, LabelTableFlags):
    """For the commands that take labels, features or both."""


@dataclass(frozen=True)
class AnnotationFlags:
    title: ClassVar[str] = "Comparing the clusters with other variables"

    annotations: Annotated[
        str | None, _flag("FILE", "A table of variables, such as a clinical one, with the ids.")
    ] = None
    annotate: Annotated[
        Names,
        _flag(
            "COLUMN,...", "Compare only these. Without a file: columns of the input to set aside."
        ),
    ] = None
    survival: Annotated[
        str | None, _flag("TIME,EVENT", "The columns for survival curves. An event is 0 or 1.")
    ] = None

    @property
    def files(self) -> list[str]:
        return [self.annotations] if self.annotations else []


@dataclass(frozen=True)
class ConsensusFlags:
    title: ClassVar[str] = "Finding the consensus"

    k: Annotated[int | None, _flag("K", "How many clusters. Default: chosen.", "-k", "--k")] = None
    k_min: Annotated[int | None, _flag("K", "The least k to try.")] = None
    k_max: Annotated[int | None, _flag("K", "The greatest k to try.")] = None
    sweep: Annotated[str | None, _flag("2-8", "Also give the consensus at each of these k.")] = None
    align: Annotated[
        str | None, _flag("FILE", "An earlier result, whose clusters' numbers are to be kept.")
    ] = None
    method: Annotated[str, Option(metavar="NAME", help="See `comitia methods`.")] = "auto"
    option: Annotated[Names, _flag("NAME=VALUE", "One of the method's own options.")] = None
    weights: Weights = None
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same answer.")] = 0
    confidence: Annotated[bool, Option(help="Estimate each object's confidence.")] = True
    exact: Annotated[bool | None, Option(help="Fit on every object, or on a sample.")] = None
    prune: Annotated[float, _flag("SHARE", "Set the sparsest cells aside while fitting.")] = 0
    include: Annotated[
        Names, _flag("EXTRA", "runner_up, memberships, tree, diagnostics or coassociation.")
    ] = None

    def parameters(self, *, diagnostics: bool) -> dict[str, Any]:
        extras = [extra for extras in self.include or [] for extra in extras.split(",")]
        given = asdict(self) | {
            "option": None,
            "sweep": parse_sweep(self.sweep),
            "options": dict(map(_method_option, self.option or [])),
            "weights": parse_weights(self.weights),
            "include": [*extras, "diagnostics"] if diagnostics else extras,
        }
        return _given(given)


@dataclass(frozen=True)
class ConnectionFlags:
    title: ClassVar[str] = "Using a service"

    url: Annotated[
        str | None,
        _flag("URL", "The service; or set COMITIA_URL. The key is COMITIA_API_KEY.", "--url"),
    ] = None
    ca_file: Annotated[Path | None, _flag("FILE", "A private CA's certificate.")] = None
    allow_http: Annotated[
        bool, Option("--allow-http", help="Allow plain http to another machine.")
    ] = False

    def client(self) -> "LabelClient":
        from comitia.client.label_client import LabelClient

        return LabelClient(self.url, ca_file=self.ca_file, allow_http=self.allow_http)


@dataclass(frozen=True)
class CommitteeFlags:
    title: ClassVar[str] = "Making the committee"

    generator: Annotated[
        Names,
        _flag(
            "NAME",
            "kmeans, hyperplanes, grid, valley-hyperplanes or fukunaga. Default: a mixture.",
        ),
    ] = None
    members: Annotated[int | None, _flag("B", "How many clusterings. Default: 50 or 100.")] = None
    member_k: Annotated[
        str | None, _flag("K|LOW-HIGH", "Clusters in each member. Default: up to 25-50.")
    ] = None
    resample: Annotated[
        Literal["bootstrap", "subsample", "none"] | None,
        Option(help="The rows that a member is fitted on."),
    ] = None
    fraction: Annotated[float | None, _flag("SHARE", "The share of rows to draw.")] = None
    max_rows: Annotated[int | None, _flag("N", "Fit a member on at most this many rows.")] = None
    sampled_only: Annotated[
        bool, Option("--sampled-only", help="A member labels only its own sample.")
    ] = False
    feature_share: Annotated[
        float | None, _flag("SHARE", "The share of features that a member sees.")
    ] = None
    projection: Annotated[int | None, _flag("D", "Project at random to D dimensions.")] = None
    bins: Annotated[int | None, _flag("N", "grid: the intervals of each feature.")] = None
    neighbours: Annotated[int | None, _flag("N", "fukunaga: how many neighbours vote.")] = None
    find_wild: Annotated[
        bool | None, Option(help="Set wild cells and rows aside. Default: yes.")
    ] = None
    impute: Annotated[
        Literal["regression", "mean"] | None, Option(help="How to fill gaps. Default: regression.")
    ] = None
    normalize: Annotated[
        bool | None, Option(help="Divide each row by its total. Default: decided.")
    ] = None
    max_features: Annotated[
        int | None, _flag("N", "Keep the most variable features; 0 for all. Default: 5,000.")
    ] = None
    standardize: Annotated[
        bool | None, Option(help="Divide each feature by its standard deviation. Default: decided.")
    ] = None
    log: Annotated[
        bool | None, Option(help="Take log(1 + x), or arcsinh if negative. Default: decided.")
    ] = None
    components: Annotated[
        int | None, _flag("N", "Principal components to keep; 0 for none. Default: decided.")
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same answer.")] = 0

    def keywords(self) -> Any:
        """The options that were given, as `make_committee` takes them."""
        given = asdict(self) | {"sampled_only": self.sampled_only or None}
        given["generator"] = [name for names in self.generator or [] for name in names.split(",")]
        given["k"] = given.pop("member_k") and _k_range(self.member_k or "", "--member-k")
        return _given(given)

    def make(self, features: "Source", **more: Any) -> "FittedCommittee":
        from comitia.cli.display import say
        from comitia.committees.make import make_committee

        committee = make_committee(features, **self.keywords(), **more)
        say(" ".join([*committee.decisions, f"Made {len(committee.members):,} members."]))
        return committee


def one_or_several(paths: str | list[str]) -> str | list[Path]:
    """One file is a table, whose columns name the members. Several are named after themselves."""
    if isinstance(paths, str):
        return paths
    return paths[0] if len(paths) == 1 else [Path(path) for path in paths]


def parse_weights(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(weight) for weight in text.split(",")]
    except ValueError:
        raise BadParameter("give numbers joined by commas", param_hint="--weights") from None


def parse_sweep(text: str | None) -> list[int]:
    """`2-8`, `2,4,8` or a mixture."""
    ranges = [_k_range(part, "--sweep") for part in text.split(",")] if text else []
    # One more than the limit is enough to be refused.
    return [k for low, high in ranges for k in range(low, min(high, low + 50) + 1)]


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [])}


def _method_option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise BadParameter("write it as NAME=VALUE", param_hint="--option")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _k_range(text: str, flag: str) -> tuple[int, int]:
    low, _, high = text.strip().replace("..", "-").partition("-")
    if not (low.isdecimal() and (high or low).isdecimal() and int(low) <= int(high or low)):
        raise BadParameter("give a number, or a range such as 10-20", param_hint=flag)
    return int(low), int(high or low)
