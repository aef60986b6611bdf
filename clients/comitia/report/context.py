"""What a report can be told beside the answer: things that the service never knew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comitia.labelspace.arrays import Floats
from comitia.protocol.descriptions import TableSupport
from comitia.tables.annotations.variables import Variable


class StructureTest(NamedTuple):
    """The outcome of the test of whether a table has groups at all."""

    p_value: float
    has_groups: bool


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Some markers, on objects that are ordered by cluster."""

    features: list[str]
    marks: list[int]
    """The cluster that each feature marks."""
    scores: Floats
    """Features x objects: z-scores, with NaN where an object has no value."""
    labels: list[int]
    confidence: list[float] | None
    bars: list[Variable]
    """The annotations of the same objects."""


@dataclass(frozen=True)
class FromFeatures:
    """What is known only where the features are."""

    test: StructureTest | None
    decisions: list[str]
    profiles: Sequence[Any] = ()
    n_features: int | None = None
    """How many features the members were made from, if they were made from this table."""
    committee_options: Mapping[str, str] = field(default_factory=dict)
    """The committee's options that were not left to their defaults."""
    heat_map: HeatMap | None = None
    support: Sequence[TableSupport] = ()
    """How much each table supports the clusters, if there were several."""


@dataclass(frozen=True)
class FromStudy:
    """The answer is one owner's part of a run: their objects and their members."""

    run: int
    owners: list[str]
