"""The keywords of the client's calls, for editors and type checkers. Models validate them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from comitia.protocol.errors import InvalidInput
from comitia.protocol.parameters import ConsensusParameters, Extra
from comitia.protocol.tables import TableOptions
from comitia.protocol.validation import checked


class FitKeywords(TypedDict, total=False):
    k: int | None
    k_min: int | None
    k_max: int | None
    method: str
    seed: int


class ConsensusKeywords(FitKeywords, total=False):
    sweep: Sequence[int]
    options: Mapping[str, Any]
    weights: Sequence[float] | None
    confidence: bool
    exact: bool | None
    prune: float
    include: Sequence[Extra]


class RunKeywords(FitKeywords, total=False):
    sweep: Sequence[int]
    weights: Mapping[str, float]


class TermsKeywords(TypedDict, total=False):
    min_cell: int
    min_owners: int
    k_max: int
    fold_case: bool
    days: float
    max_uploads: int
    max_runs: int
    epsilon: float | Literal["none"] | None


class TableKeywords(TypedDict, total=False):
    id_column: str | None
    no_ids: bool
    columns: Sequence[str]
    exclude: Sequence[str]
    where: Sequence[str]
    long: Sequence[str]
    sheet: str | None
    header: bool | None
    header_rows: int | None
    transpose: bool | None
    skip_rows: int | None
    separator: Literal[",", ";", "\t", "|", " "] | None
    encoding: str
    missing: Sequence[str | int] | None
    keep: Sequence[str]
    case: Literal["fold", "keep"] | None
    decimal: Literal[".", ","] | None
    obsm: str | None
    categories: Sequence[str]
    batch: str | None


TableChoices = TableOptions | TableKeywords | None
"""What `table=` takes."""


class GeneratorKeywords(TypedDict, total=False):
    feature_share: float | None
    k: int | tuple[int, int] | None
    resample: Literal["bootstrap", "subsample", "none"]
    fraction: float | None
    max_rows: int | None
    sampled_only: bool
    projection: int | None
    bins: int | None
    neighbours: int | None
    steps: int
    bandwidth: float
    grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None


class PreparationKeywords(TypedDict, total=False):
    find_wild: bool | None
    impute: Literal["regression", "mean"] | None
    normalize: bool | None
    log: bool | None
    standardize: bool | None
    max_features: int | None
    components: int | None


class CommitteeKeywords(GeneratorKeywords, PreparationKeywords, total=False):
    generator: Any
    members: int | None
    seed: int
    finest: int | None
    progress: bool


def committee_keywords(given: object, **more: Any) -> CommitteeKeywords:
    """The options that a caller gave as `committee=`. `make_committee` checks their values."""
    if not isinstance(given, Mapping | None):
        raise InvalidInput(
            "bad_options",
            "`committee` takes a dict of options for `make_committee`, such as "
            f"{{'members': 20}}, not a {type(given).__name__}. To combine a committee that you "
            "have made already, give it to `consensus`.",
            option="committee",
        )
    options = {**(given or {}), **more}
    if "table" in options:
        cause = "`table` is not an option of the committee. Give it beside `committee`."
        raise InvalidInput("bad_options", cause, option="table")
    return cast("CommitteeKeywords", options)


def consensus_parameters(given: Mapping[str, Any]) -> ConsensusParameters:
    """The parameters of a consensus. An option that belongs elsewhere is pointed to its place."""
    others = given.keys() - ConsensusParameters.model_fields.keys()
    refuse_misplaced(others, "table", TableKeywords)
    refuse_misplaced(others, "committee", CommitteeKeywords)
    weights: Any = given.get("weights")
    if hasattr(weights, "keys") and any(isinstance(key, str) for key in dict(weights)):
        cause = "`weights` are matched to the members by position, not by name. Give a list."
        raise InvalidInput("invalid_request", cause, option="weights")
    return checked(ConsensusParameters, given)


def refuse_misplaced(names: Iterable[str], place: str, keywords: type) -> None:
    """Refuse the first of `names` that belongs in the dict `place`, which has these `keywords`."""
    for name in sorted(names):
        if name in keywords.__annotations__:
            cause = (
                f"`{name}` is an option of the {place}, so give it as {place}={{{name!r}: ...}}."
            )
            raise InvalidInput("unknown_field", cause, option=name)
