"""From a table of features to findings: are there groups, how many, and what are they?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from comitia.client.label_client import LabelClient
from comitia.client.partitions import Partition
from comitia.client.result import Result
from comitia.committees.fitted import FittedCommittee
from comitia.committees.generator import fine_k
from comitia.committees.recipe import Recipe
from comitia.findings import structure
from comitia.findings.distinct_objects import distinct_objects
from comitia.findings.k_from_features import checked_against_features
from comitia.findings.model import Model
from comitia.findings.profiles import Profile, profiles
from comitia.labelspace.process_settings import single_threaded
from comitia.labelspace.shares import doubt_imputed_rows
from comitia.labelspace.tallies import clusters_of, tally
from comitia.preparation.default import prepare
from comitia.preparation.prepared import PreparedSample
from comitia.protocol.answers import Asked, Assignment, Summary
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import (
    CommitteeKeywords,
    ConsensusKeywords,
    TableChoices,
    committee_keywords,
    consensus_parameters,
)
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.parameters import ConsensusParameters
from comitia.report.context import FromFeatures, StructureTest
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.read import read_with_roles
from comitia.tables.label_table import LabelTable
from comitia.tables.source import Source

FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(Result):
    """The groups in a table of features: a `Result`, with what only the features can add.

    Attributes:
        p_value: The chance that data without groups would look this grouped, or None if untested.
        profiles: For each cluster, its most distinctive features and its most typical objects.
        model: The `Model` that places new rows in these clusters.
        committee: The clusterings that were combined, and how the features were prepared.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).data
        >>> found = comitia.cluster(wine, k=3)
        >>> len(found.profiles), found.profiles[0].markers[0].feature in wine
        (3, True)
    """

    p_value: float | None
    committee: FittedCommittee
    table: FeatureTable

    @cached_property
    def profiles(self) -> list[Profile]:
        return profiles(self.table, self.committee, self)

    @cached_property
    def model(self) -> Model:
        return Model.fit(self.table, self.committee, self)

    def _about_features(self) -> FromFeatures | None:
        return self.from_features and replace(self.from_features, profiles=self.profiles)

    def __repr__(self) -> str:
        tested = "" if self.p_value is None else f", p = {self.p_value:.2f}"
        return (
            super().__repr__().replace("<Result", "<Findings").replace(", ANMI", f"{tested}, ANMI")
        )


def find_groups(
    client: LabelClient,
    features: Source,
    *,
    table: TableChoices = None,
    categories: Sequence[str] | None = None,
    batch: str | ArrayLike | None = None,
    committee: CommitteeKeywords | None = None,
    test: bool = True,
    align: Partition | None = None,
    **parameters: Unpack[ConsensusKeywords],
) -> Findings:
    """What `comitia.cluster` does, with `client` to combine the committee's labels."""
    asked, options = consensus_parameters(parameters), committee_keywords(committee)
    data = read_with_roles(features, table, categories, batch)
    if len(data) < FEWEST_ROWS:
        cause = f"Finding groups takes at least {FEWEST_ROWS} rows, and the table has {len(data)}."
        raise InvalidInput("too_few_objects", cause)
    recipe = Recipe.of(_suited_to(asked, len(data)) | options, _most_clusters(asked))
    made, sample = recipe.fit(data)

    distinct = tested = None
    if test or asked.k is None:
        distinct = distinct_objects(sample or _default_sample(data, recipe), asked.seed)
    notices = [] if distinct is None else list(distinct.notices)
    if test:
        p_value = structure.p_value(distinct, asked.seed, progress=recipe.choices.progress)
        tested = StructureTest(p_value, p_value <= structure.SIGNIFICANCE_LEVEL)
    request: dict[str, Any] = asked.model_dump()
    request |= {"include": [*asked.include, "diagnostics"], "align": align}
    if tested and not tested.has_groups:
        closest = client.consensus(
            made, k_min=asked.k_min, k_max=asked.k_max, seed=asked.seed, confidence=False
        ).k
        is_divided = bool(asked.k) or (asked.k_min or 1) > 1
        notices.insert(0, _no_structure(tested.p_value, closest, is_divided))
        if not is_divided:
            request |= {"k": 1, "k_min": None, "k_max": None}

    def consensus(labels: LabelTable, **changes: Any) -> Result:
        return client.consensus(labels, **request | changes)

    result = consensus(made)
    if distinct is not None:
        result = checked_against_features(result, made, distinct, consensus)
    result.summary.warnings[:0] = notices
    result.summary.provenance.asked = Asked.of(asked)
    objects = doubt_imputed_rows(result.objects, made.wild.observed_shares(data), result.k)
    if objects is not result.objects:
        _recount(result.summary, objects)
    shown = {
        name: repr(value)
        for name, value in options.items()
        if value is not None and name != "progress"
    }
    return Findings(
        objects,
        result.id_array,
        result.summary,
        p_value=tested.p_value if tested else None,
        committee=made,
        table=data,
        index=data.index,
        from_features=FromFeatures(
            tested, made.decisions, n_features=len(data.columns), committee_options=shown
        ),
    )


def _default_sample(data: FeatureTable, recipe: Recipe) -> PreparedSample:
    """The sample to test when a named generator made the committee, and so prepared none."""
    with single_threaded():
        rng = np.random.default_rng(recipe.choices.seed)
        return prepare(data, recipe.steps, rng, several_views=False).sample


def _most_clusters(asked: ConsensusParameters) -> int:
    return max([asked.k or asked.k_min or 0, *asked.sweep])


def _suited_to(asked: ConsensusParameters, objects: int) -> CommitteeKeywords:
    """Members must be finer than the consensus, so many clusters call for finer members."""
    most = _most_clusters(asked)
    needs_finer = fine_k(objects)[0] < most <= objects
    return {"seed": asked.seed, "finest": most if needs_finer else None}


def _recount(summary: Summary, objects: Assignment) -> None:
    """Bring the summary in line with a confidence that was lowered for imputed rows."""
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


def _no_structure(p_value: float, closest: int, is_divided: bool) -> Notice:
    cause = (
        f"There is no evidence of groups (p = {p_value:.2f}): data that has none often looks as "
        f"grouped as this. k = {closest} came closest."
    )
    if not is_divided:
        return Notice.of(
            "no_structure", cause, Cure("To divide the objects all the same", "k", closest)
        )
    return Notice.of("no_structure", f"{cause} These clusters may be slices of one cloud.")
