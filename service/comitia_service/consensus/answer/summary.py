"""The part of an answer that does not grow with the number of objects."""

from collections.abc import Sequence

import numpy as np

from comitia.protocol.answers import Candidate, Cluster, Member, Notice, Provenance, Summary, Tree
from comitia.version import VERSION
from comitia_service.consensus.answer import warnings
from comitia_service.consensus.answer.diagnostics import diagnose
from comitia_service.consensus.prepare.checks import Plan
from comitia_service.consensus.prepare.stage import Solution


def summarise(
    solution: Solution,
    plan: Plan,
    names: Sequence[str],
    candidates: list[Candidate] | None,
) -> Summary:
    task, asked, k = solution.task, solution.task.parameters, solution.placing.k
    takes_k = plan.method.name != "cells"
    choice = task.chosen[1] if takes_k else None
    tried = [score.k for score in choice.scores] if choice else []
    warnings = [
        *warnings.about_members(task.committee, task.chance, names),
        *warnings.about_objects(int(np.count_nonzero(solution.objects.labels < 0))),
        *warnings.about_k(k, (asked.k or asked.k_min) if takes_k else None, tried, task.n_cells),
    ]
    if not takes_k and (asked.k or asked.k_min or asked.k_max):
        warnings.append(Notice(code="k_ignored", message="cells takes no k, so none was used."))
    return Summary(
        k=k,
        method=plan.method.name,
        anmi=solution.anmi,
        exact=solution.exact,
        clusters=_clusters(solution),
        members=_members(solution, names),
        warnings=warnings,
        provenance=Provenance(
            version=VERSION,
            seed=asked.seed,
            options=plan.options.model_dump(by_alias=True),
            cells=int(task.population.labelled.sum()),
            fitted_cells=len(solution.cells),
        ),
        k_choice=choice,
        candidates=candidates,
        tree=_tree(solution) if "tree" in asked.include else None,
        diagnostics=diagnose(solution) if "diagnostics" in asked.include else None,
    )


def _clusters(solution: Solution) -> list[Cluster]:
    slots, confidence = solution.objects.labels + 1, solution.objects.confidence
    sizes = np.bincount(slots)[1:]
    stability = [None] * len(sizes)
    if confidence is not None:
        stability = (np.bincount(slots, confidence)[1:] / sizes).round(3).tolist()
    # `cells` can make a million clusters, but few different ones, and equal ones can be shared.
    kinds = list(zip(sizes.tolist(), stability, strict=True))
    models = {kind: Cluster(size=kind[0], stability=kind[1]) for kind in set(kinds)}
    return [models[kind] for kind in kinds]


def _members(solution: Solution, names: Sequence[str]) -> list[Member]:
    committee, chance = solution.task.committee, solution.task.chance
    weights = solution.task.weights(screened=solution.plan.method.screens)
    coverage = committee.per_member(committee.cluster_sizes) / len(committee)
    weights = (weights / weights.sum()).round(6)
    columns = zip(names, solution.information.nmi, coverage, weights, chance.tolist(), strict=True)
    return [
        Member(name=name, nmi=nmi, coverage=covered, weight=weight, chance=flag)
        for name, nmi, covered, weight, flag in columns
    ]


def _tree(solution: Solution) -> Tree:
    assert solution.tree is not None
    cells = solution.task.population.cells
    rows, sizes = cells.rows[solution.cells], cells.sizes[solution.cells]
    return Tree(merges=solution.tree.merges(), rows=rows.tolist(), sizes=sizes.tolist())
