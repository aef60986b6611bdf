"""The answer, with its summary: the part that does not grow with the number of objects."""

from dataclasses import dataclass, replace

import numpy as np

from comitia.labelspace.cells import row_hashes
from comitia.labelspace.co_occurrence import CoOccurrence
from comitia.labelspace.placing import LabelModel
from comitia.protocol.answers import Answer, Asked, Cluster, Member, Provenance, Summary
from comitia.version import VERSION
from comitia_service.consensus.answer.diagnostics import diagnose
from comitia_service.consensus.answer.extras import coassociation, tree_and_leaves
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.answer.warnings import warnings


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    model: LabelModel | None


def conclude(solution: Solution) -> Outcome:
    prepared, objects, model = solution.prepared, solution.objects, None
    committee, cells = prepared.committee, prepared.population.cells
    if prepared.request.parameters.prune:
        objects = replace(objects, pruned=prepared.pruned[cells.of_row])
    if prepared.request.with_model:
        hashes = row_hashes(committee.take(cells.rows[solution.cells]), committee.weights > 0)
        voting, co_occurrence = committee.weights > 0, CoOccurrence.of(committee)
        model = LabelModel(prepared.values, voting, hashes, solution.placing, co_occurrence)
    summary, include = _summary(solution), prepared.request.parameters.include
    if "tree" in include:
        summary.tree, leaves = tree_and_leaves(solution)
        objects = replace(objects, leaves=leaves)
    if "coassociation" in include:
        objects = replace(objects, coassociation=coassociation(committee))
    return Outcome(Answer(summary, solution.placing.with_numbers(objects)), model)


def _summary(solution: Solution) -> Summary:
    prepared, call, asked = solution.prepared, solution.call, solution.prepared.request.parameters
    description, paper, _ = call.method.about
    summary = Summary(
        k=solution.placing.k,
        method=call.method.name,
        anmi=solution.anmi,
        exact=solution.exact,
        clusters=_clusters(solution),
        members=_members(solution),
        warnings=list(warnings(solution)),
        provenance=Provenance(
            version=VERSION,
            seed=asked.seed,
            options=call.options.model_dump(by_alias=True),
            cells=int(prepared.population.labelled.sum()),
            fitted_cells=len(solution.cells),
            asked=Asked.of(asked),
            description=description,
            paper=paper,
        ),
        k_choice=solution.k_choice,
        candidates=solution.candidates,
        pac=solution.pac,
        sweep=solution.sweep,
    )
    if "diagnostics" in asked.include:
        summary.diagnostics = diagnose(solution, summary)
    return summary


def _clusters(solution: Solution) -> list[Cluster]:
    slots, confidence = solution.objects.labels + 1, solution.objects.confidence
    sizes = np.bincount(slots)[1:]
    stability = [None] * len(sizes)
    if confidence is not None:
        stability = (np.bincount(slots, confidence)[1:] / sizes).round(3).tolist()
    if (numbers := solution.placing.numbers) is not None:
        return list(map(Cluster, sizes.tolist(), stability, numbers.tolist()))
    # `cells` can make a million clusters, but few different ones, and equal ones can be shared.
    kinds = list(zip(sizes.tolist(), stability, strict=True))
    models = {kind: Cluster(size=kind[0], stability=kind[1]) for kind in set(kinds)}
    return [models[kind] for kind in kinds]


def _members(solution: Solution) -> list[Member]:
    committee, chance = solution.prepared.committee, solution.prepared.chance
    coverage = committee.per_member(committee.cluster_sizes) / len(committee)
    weights = (committee.weights / committee.weights.sum()).round(6)
    names, nmis = solution.prepared.request.names, solution.information.nmi
    ks = committee.widths.tolist()
    columns = zip(names, nmis, coverage, weights, chance.tolist(), ks, strict=True)
    return [
        Member(name=name, nmi=nmi, coverage=covered, weight=weight, chance=flag, k=k)
        for name, nmi, covered, weight, flag, k in columns
    ]
