"""From features to findings: are there groups, how many, and which?"""

from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from comitia.client.label_client import LabelClient
from comitia.client.partitions import Partition
from comitia.client.result import Result
from comitia.committees.fitted import FittedCommittee
from comitia.committees.generator import fine_k
from comitia.committees.joined import FittedTable, JoinedCommittee, fitted_tables, join_committees
from comitia.committees.recipe import Recipe
from comitia.findings import structure
from comitia.findings.annotating import with_annotations
from comitia.findings.distinct_objects import DistinctObjects, distinct_objects
from comitia.findings.doubts import Observed, trust
from comitia.findings.findings import Findings, Fitted
from comitia.findings.k_from_features import checked_against_features
from comitia.findings.table_votes import TableVotes
from comitia.labelspace.process_settings import single_threaded
from comitia.labelspace.shares import doubted
from comitia.labelspace.tallies import clusters_of, tally
from comitia.preparation.default import prepare
from comitia.preparation.prepared import PreparedSample
from comitia.protocol.answers import Asked, Assignment, Summary
from comitia.protocol.descriptions import SIGNIFICANCE_LEVEL, TableSupport
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import (
    CommitteeKeywords,
    ConsensusKeywords,
    committee_keywords,
    consensus_parameters,
)
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.parameters import ConsensusParameters
from comitia.report.context import FromFeatures, StructureTest
from comitia.tables.annotations.read import Annotations
from comitia.tables.arrangement.overlap import in_table, naming
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.several import FeatureTables
from comitia.tables.grid import quoted
from comitia.tables.label_table import LabelTable

FEWEST_ROWS = 10


def find_groups(
    client: LabelClient,
    data: FeatureTables,
    annotations: Annotations,
    *,
    committee: CommitteeKeywords | None = None,
    test: bool = True,
    align: Partition | None = None,
    **parameters: Unpack[ConsensusKeywords],
) -> Findings:
    """What `comitia.cluster` does with the tables, with `client` to combine the members' labels."""
    asked, options = consensus_parameters(parameters), committee_keywords(committee)
    _check_weights(asked.weights, len(data.tables))
    examined = []
    for name, features in data.tables.items():
        with naming(name and quoted(name)):
            examined.append(_examine(features, asked, options, len(data.tables), test=test))
    has_groups = [(each.p_value or 1) <= SIGNIFICANCE_LEVEL for each in examined]
    tables = fitted_tables(data, [each.committee for each in examined], has_groups, asked.weights)
    request: dict[str, Any] = asked.model_dump()
    request |= {"include": [*asked.include, "diagnostics"], "align": align}
    made: FittedCommittee | JoinedCommittee = tables[0].committee
    if len(tables) > 1:
        made = join_committees(data, tables)
        request["weights"] = made.weights

    def consensus(labels: LabelTable, **changes: Any) -> Result:
        return client.consensus(labels, **request | changes)

    notices, points, p_values = [], [], []
    for table, each in zip(tables, examined, strict=True):
        if each.p_value is not None and table.weight:
            p_values.append(each.p_value)
        if each.distinct is not None and table.weight:
            notices += in_table(table.name, each.distinct.notices)
            points.append((each.distinct.points, table.rows[each.distinct.positions]))
    tested = None
    if test:
        p_value = structure.p_value_of_any(p_values)
        tested = StructureTest(p_value, p_value <= SIGNIFICANCE_LEVEL)
    if tested and not tested.has_groups:
        closest = client.consensus(
            made,
            k_min=asked.k_min,
            k_max=asked.k_max,
            seed=asked.seed,
            weights=request["weights"],
            confidence=False,
        ).k
        is_divided = bool(asked.k) or (asked.k_min or 1) > 1
        notices.insert(0, _no_structure(tested.p_value, closest, is_divided))
        if not is_divided:
            request |= {"k": 1, "k_min": None, "k_max": None}

    result = consensus(made)
    if points:
        result = checked_against_features(result, made, points, consensus)
    result.summary.warnings[:0] = notices
    result.summary.provenance.asked = Asked.of(asked)

    votes = TableVotes.fit(tables, result.labels) if len(tables) > 1 else None
    observed: list[Observed | None] = [
        Observed(each.rows, each.committee.wild.observed_shares(each.features)) for each in tables
    ]
    kept = trust(result.objects, observed, votes, result.k)
    objects = doubted(result.objects, kept, result.k)
    if objects is not result.objects:
        _recount(result.summary, objects)
    about = FromFeatures(
        tested,
        made.decisions,
        n_features=sum(len(each.features.columns) for each in tables),
        committee_options={
            name: repr(value)
            for name, value in options.items()
            if value is not None and name != "progress"
        },
        support=[] if votes is None else _support(tables, examined, votes),
    )
    found = Findings(
        objects,
        result.id_array,
        result.summary,
        index=data.index,
        from_features=about,
        p_value=tested.p_value if tested else None,
        committee=made,
        fitted=Fitted(
            tables,
            annotations.variables,
            asked.model_copy(update={"weights": request["weights"]}),
            kept,
        ),
    )
    return with_annotations(found, annotations)


class _Examined(NamedTuple):
    """What is learnt from one table by itself."""

    committee: FittedCommittee
    distinct: DistinctObjects | None
    p_value: float | None


def _examine(
    data: FeatureTable,
    asked: ConsensusParameters,
    options: CommitteeKeywords,
    tables: int,
    *,
    test: bool,
) -> _Examined:
    if len(data) < FEWEST_ROWS:
        cause = f"Finding groups takes at least {FEWEST_ROWS} rows, and the table has {len(data)}."
        raise InvalidInput("too_few_objects", cause)
    recipe = Recipe.of(_suited_to(asked, len(data)) | options, _most_clusters(asked))
    made, sample = recipe.fit(data)
    distinct = p_value = None
    # The weights of several tables depend on their tests, even if no verdict is wanted.
    test = test or (tables > 1 and asked.weights is None)
    if test or asked.k is None:
        distinct = distinct_objects(sample or _default_sample(data, recipe), asked.seed)
    if test:
        progress = recipe.choices.progress
        p_value = structure.p_value(distinct, asked.seed, progress=progress, tables=tables)
    return _Examined(made, distinct, p_value)


def _check_weights(weights: list[float] | None, tables: int) -> None:
    if tables > 1 and weights is not None and not (len(weights) == tables and any(weights)):
        cause = f"Give one weight for each of the {tables} tables, and some of them above 0."
        raise InvalidInput("bad_options", cause, option="weights")


def _support(
    tables: list[FittedTable], examined: list[_Examined], votes: TableVotes
) -> list[TableSupport]:
    return [
        TableSupport(
            table.name,
            len(table.features),
            len(table.features.columns),
            table.weight,
            each.p_value,
            *votes.recovered(at),
            table.committee.decisions,
        )
        for at, (table, each) in enumerate(zip(tables, examined, strict=True))
    ]


def _default_sample(data: FeatureTable, recipe: Recipe) -> PreparedSample:
    """The sample to test when a named generator made the committee, and so prepared none."""
    with single_threaded():
        rng = np.random.default_rng(recipe.choices.seed)
        return prepare(data, recipe.steps, rng, several_views=False).sample


def _most_clusters(asked: ConsensusParameters) -> int:
    return max([asked.k or asked.k_min or 0, *asked.sweep])


def _suited_to(asked: ConsensusParameters, objects: int) -> CommitteeKeywords:
    """Members must have more clusters than the consensus, so a large k raises theirs."""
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
