"""A consensus (a small summary, and arrays with one entry an object), and the list of methods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BaseModel, Field, JsonValue

from comitia.protocol.messages import Notice
from comitia.protocol.parameters import KRange

if TYPE_CHECKING:  # The API process uses these models, and starts faster without NumPy.
    import numpy as np
    from numpy.typing import NDArray


_ALIGNED = Field(description="Only after `align`.", exclude_if=lambda label: label is None)


# Not a model, which is slower to make: `cells` can give a million of these.
@dataclass(frozen=True, slots=True)
class Cluster:
    size: int
    stability: Annotated[float | None, Field(description="Its objects' mean confidence.")] = None
    label: Annotated[int | None, _ALIGNED] = None


class Member(BaseModel):
    name: str
    nmi: float = Field(description="With the consensus, on the objects that both label.")
    coverage: float = Field(description="The share of objects that it labels.")
    weight: float = Field(description="Its share of the vote.")
    chance: bool = Field(description="It agrees with the other members no more than chance.")
    k: int | None = Field(default=None, description="How many clusters it has.")


class Asked(BaseModel):
    """The parameters that shaped the answer, beside its method, options, seed and sweep."""

    k: int | None = None
    k_min: int | None = None
    k_max: int | None = None
    weighted: bool = Field(default=False, description="The caller gave weights.")
    confidence: bool = True
    exact: bool | None = None
    prune: float = 0

    @classmethod
    def of(cls, parameters: KRange) -> Self:
        given = dict(parameters)
        return cls(**given, weighted=bool(given.get("weights")))


class Provenance(BaseModel):
    version: str
    seed: int
    options: dict[str, JsonValue]
    cells: int = Field(description="The distinct rows of labels.")
    fitted_cells: int = Field(description="The cells that the method saw.")
    asked: Asked | None = None
    description: str | None = Field(default=None, description="What the method does.")
    paper: str | None = Field(default=None, description="Where the method comes from.")


class KScore(BaseModel):
    k: int
    score: float = Field(description="Its cut's expected adjusted Rand index with the right one.")
    evidence: float = Field(description="The share of the evidence that is for exactly this k.")


class KChoice(BaseModel):
    scores: list[KScore] = Field(description="Every k tried; the highest score wins.")
    near_ties: list[int] = Field(description="Other values of k with almost as much evidence.")
    favoured: int | None = Field(None, description="What would win without `k_min` and `k_max`.")
    widest_gap: int | None = Field(None, description="The k that the eigengaps alone favour.")
    normalised: bool = Field(True, description="The evidence adds up to 1 over all values of k.")

    def evidence(self, k: int) -> float:
        return next(tried.evidence for tried in self.scores if tried.k == k)


class SweepStep(BaseModel):
    k: int
    anmi: float
    stability: float | None = Field(description="The mean confidence of the fitted objects.")
    pac: float | None = Field(description="As for the whole answer.")


class Candidate(BaseModel):
    method: str
    anmi: float


class Tree(BaseModel):
    """A dendrogram on the fitted cells. The answer's `leaves` gives each object's leaf."""

    merges: list[tuple[int, int, float, int]] = Field(description="SciPy's linkage matrix.")
    rows: list[int] = Field(description="The first object of each leaf.")
    sizes: list[int] = Field(description="The objects in each leaf.")


class UncertainObject(BaseModel):
    row: int
    label: int
    confidence: float
    runner_up: int | None


class ObjectMap(BaseModel):
    """Cells, or a sample of them, laid out so that those which members join lie together."""

    x: list[float] = Field(description="From 0 to 1, on the same scale as `y`.")
    y: list[float]
    rows: list[int] = Field(description="The first object of each cell, from 0.")
    sizes: list[int] = Field(description="The objects that each point stands for.")
    labels: list[int]
    confidence: list[float] | None


class SweepLevel(BaseModel):
    """The clusters at one k, and where their objects were at the level before."""

    k: int
    clusters: list[int]
    sizes: list[int]
    flows: list[tuple[int, int, int]] = Field(
        description="The cluster before, the cluster here and the objects that they share, if "
        "those are at least 5% of the cluster here."
    )


class Diagnostics(BaseModel):
    """What the report plots. Its size does not grow with the number of objects."""

    coassociation: list[list[float]] = Field(description="The mean between bands of objects.")
    band_clusters: list[int] = Field(description="The cluster of each band, for up to 80 clusters.")
    band_shares: list[float] = Field(description="The share of objects in each band.")
    confidence_histograms: list[list[int]] = Field(description="Ten bins for each cluster.")
    least_certain: list[UncertainObject]
    map: ObjectMap | None = None
    splits: list[SweepLevel] = Field(default=[], description="With a sweep, by rising k.")


class Summary(BaseModel):
    k: int
    method: str
    anmi: float
    exact: bool = Field(description="false: fitted on a sample and extended to the rest.")
    clusters: list[Cluster]
    members: list[Member]
    warnings: list[Notice]
    provenance: Provenance
    pac: float | None = Field(
        None, description="The share of pairs that 10% to 90% of redrawn committees put together."
    )
    sweep: list[SweepStep] | None = None
    k_choice: KChoice | None = None
    candidates: list[Candidate] | None = Field(None, description="What `best` tried.")
    tree: Tree | None = None
    diagnostics: Diagnostics | None = None

    @property
    def numbers(self) -> list[int]:
        """The number of each of `clusters`."""
        if self.clusters and self.clusters[0].label is not None:
            return [each.label or 0 for each in self.clusters]
        return list(range(len(self.clusters)))


@dataclass(frozen=True)
class Assignment:
    """One entry an object, in input order. -1 and NaN stand for JSON's `null`."""

    labels: NDArray[np.int32]
    confidence: NDArray[np.float32] | None
    n_labels: NDArray[np.int32]
    runner_up: NDArray[np.int32] | None = None
    memberships: NDArray[np.float32] | None = None
    pruned: NDArray[np.bool_] | None = None
    leaves: NDArray[np.int32] | None = None
    coassociation: NDArray[np.float32] | None = None
    sweep: dict[int, NDArray[np.int32]] | None = None
    """The labels at each k."""
    cluster_numbers: list[int] | None = None
    """The clusters' numbers in rising order, where they are not 0, 1, 2 and so on."""

    @property
    def membership_clusters(self) -> list[int]:
        """The cluster that each column of `memberships` belongs to."""
        if self.memberships is None:
            return []
        return self.cluster_numbers or list(range(self.memberships.shape[1]))


@dataclass(frozen=True)
class Answer:
    summary: Summary
    objects: Assignment


class MethodInfo(BaseModel):
    name: str
    description: str
    paper: str
    cost: str = Field(description="For n cells, B members, M base clusters and k clusters.")
    takes_k: bool
    tree: bool = Field(description="It can return a dendrogram.")
    exact_cells: int | None = Field(description="Exact by default up to this many cells.")
    max_exact_cells: int | None = Field(description="The same with `exact: true`; null: no limit.")
    options: dict[str, JsonValue] = Field(description="A JSON Schema.")


class Methods(BaseModel):
    methods: list[MethodInfo]
