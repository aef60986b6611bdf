"""The keywords of the client's calls, for editors and type checkers. The models validate them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from comitia.protocol.parameters import Extra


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


class GeneratorKeywords(TypedDict, total=False):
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


class CommitteeKeywords(GeneratorKeywords, total=False):
    generator: Any
    members: int | None
    seed: int
    standardize: bool | None
    log: bool | None
    components: int | None
    finest: int | None
    progress: bool
