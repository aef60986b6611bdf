"""From a table of features to findings: are there groups, how many, and what are they?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from comitia.client.result import Result
from comitia.clustering import structure
from comitia.clustering.model import Model
from comitia.clustering.profiles import Profile, profiles
from comitia.committees.fitted import FittedCommittee
from comitia.committees.generator import fine_k
from comitia.committees.make import make_committee
from comitia.protocol.answers import Asked, Assignment, Summary
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.parameters import ConsensusParameters
from comitia.report.context import FromFeatures
from comitia.report.tallies import clusters_of, tally
from comitia.report.verdict import LEVEL
from comitia.tables.feature_table import FeatureTable

FEWEST_ROWS = 10

Consensus = Callable[[FittedCommittee, ConsensusParameters, Any], Result]
"""Asks the service, given a committee, the parameters and any earlier result to align with."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(Result):
    """A consensus, with what only the features can add."""

    p_value: float | None
    """The chance that data with no groups would look this grouped. None: it was not tested."""
    committee: FittedCommittee
    table: FeatureTable

    @cached_property
    def profiles(self) -> list[Profile]:
        return profiles(self.table, self.committee.labeller, self)

    @cached_property
    def model(self) -> Model:
        return Model.fit(self.table, self.committee, self)

    def _described(self) -> FromFeatures | None:
        return self.from_features and replace(self.from_features, profiles=self.profiles)

    def __repr__(self) -> str:
        tested = "" if self.p_value is None else f", p = {self.p_value:.2f}"
        return (
            super().__repr__().replace("<Result", "<Findings").replace(", ANMI", f"{tested}, ANMI")
        )


def find(
    consensus: Consensus,
    table: FeatureTable,
    asked: ConsensusParameters,
    recipe: CommitteeKeywords,
    *,
    test: bool,
    align: Any,
) -> Findings:
    count = table.values.shape[0]
    if count < FEWEST_ROWS:
        cause = f"Finding groups takes at least {FEWEST_ROWS} rows, and the table has {count}."
        raise InvalidInput("too_few_objects", cause)
    # Members must be finer than the consensus, even when many clusters are asked for.
    most = max([asked.k or asked.k_min or 0, *asked.sweep])
    usual: CommitteeKeywords = {
        "seed": asked.seed,
        "finest": most if fine_k(count)[0] < most <= count else None,
    }
    committee = make_committee(table, **usual | recipe)

    p_value, notices, given = None, [], Asked.of(asked)
    if test:
        scaling, progress = committee.labeller.scaling, recipe.get("progress", True)
        p_value = structure.p_value(table.values, scaling, asked.seed, progress=progress)
    if p_value is not None and p_value > LEVEL:
        brief = ConsensusParameters(
            k_min=asked.k_min, k_max=asked.k_max, seed=asked.seed, confidence=False
        )
        notices = [_no_structure(p_value, consensus(committee, brief, None).k, asked.k)]
        asked = asked.model_copy(update={"k": asked.k or 1, "k_min": None, "k_max": None})

    asked = asked.model_copy(update={"include": [*asked.include, "diagnostics"]})
    result = consensus(committee, asked, align)
    result.summary.warnings[:0] = notices
    result.summary.provenance.asked = given
    objects = table.doubted(result.objects, result.k)
    if objects is not result.objects:
        _recount(result.summary, objects)
    options = {
        name: repr(value)
        for name, value in recipe.items()
        if value is not None and name != "progress"
    }
    return Findings(
        objects,
        result.id_array,
        result.summary,
        p_value=p_value,
        committee=committee,
        table=table,
        index=table.index,
        from_features=FromFeatures(
            p_value, committee.decisions, features=len(table.columns), recipe=options
        ),
    )


def _recount(summary: Summary, objects: Assignment) -> None:
    """The service summed up a confidence that took no account of the gaps in the features."""
    summary.clusters = [
        replace(cluster, stability=counted.stability)
        for cluster, counted in zip(summary.clusters, clusters_of(objects), strict=True)
    ]
    found, counted = summary.diagnostics, tally(objects, summary)
    assert found is not None
    assert objects.confidence is not None
    runners_up = {each.row: each.runner_up for each in found.least_certain}
    for each in counted.least_certain:
        each.runner_up = runners_up.get(each.row, each.runner_up)
    found.least_certain = counted.least_certain
    found.confidence_histograms = counted.confidence_histograms
    if found.map:
        found.map.confidence = objects.confidence[found.map.rows].astype(float).round(4).tolist()


def _no_structure(p_value: float, closest: int, k: int | None) -> Notice:
    cause = (
        f"There is no evidence of groups (p = {p_value:.2f}): data that has none often looks as "
        f"grouped as this. k = {closest} came closest."
    )
    if k is None:
        return Notice.of(
            "no_structure", cause, Cure("To divide the objects all the same", "k", closest)
        )
    return Notice.of("no_structure", f"{cause} These clusters may be slices of one cloud.")
