"""The whole computation, whether it came as a request, a job or a study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from comitia.labelspace.cells import row_hashes
from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import code_labels
from comitia.protocol.answers import Answer, Candidate
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.answer.concatenation import concatenate
from comitia_service.consensus.answer.model import Model
from comitia_service.consensus.answer.summary import summarise
from comitia_service.consensus.blas import single_threaded
from comitia_service.consensus.methods.best import Best, best
from comitia_service.consensus.methods.registry import METHODS
from comitia_service.consensus.prepare.chance import members_at_chance
from comitia_service.consensus.prepare.checks import Plan, check_request
from comitia_service.consensus.prepare.population import Population
from comitia_service.consensus.prepare.stage import Solution, Task, cells_to_fit, solve
from comitia_service.consensus.prepare.weights import check_linked, voting_weights

__all__ = ["Outcome", "check_request", "find_consensus"]


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    model: Model | None


def find_consensus(
    labels: Integers,
    parameters: ConsensusParameters,
    *,
    names: Sequence[str] | None = None,
    limits: Limits | None = None,
    scratch: Path | None = None,
    progress: Callable[[str, float], None] | None = None,
    keep_model: bool = False,
) -> Outcome:
    """The consensus of an integer matrix, objects x members, where negative means "no label".

    `progress` hears each stage and the share of the work done. Large codes spill into `scratch`.
    """
    limits, report = limits or Limits(), progress or (lambda stage, done: None)
    plan = check_request(parameters, len(labels), labels.shape[1], limits)
    names = names or [str(member) for member in range(labels.shape[1])]
    with single_threaded():
        report("coding", 0.05)
        committee, values = code_labels(labels, limits.max_clusters, scratch)
        committee = committee.weighted(voting_weights(committee, parameters.weights))
        check_linked(committee, names)

        report("finding cells", 0.2)
        population = Population.of(committee, parameters.seed)
        pruned = population.sparsest(parameters.prune, keep=parameters.k or parameters.k_min or 2)
        task = Task(population, members_at_chance(population), pruned, parameters, keep_model)

        report("fitting", 0.4)
        solution, candidates = _solve(task, plan)

        report("scoring", 0.9)
        summary = summarise(solution, plan, names, candidates)

    objects, model = solution.objects, None
    if parameters.prune:
        objects = replace(objects, pruned=pruned[population.cells.of_row])
    if keep_model:
        voting = committee.weights > 0
        hashes = row_hashes(committee.take(population.cells.rows[solution.cells]), voting)
        model = Model(values, voting, hashes, solution.placing)
    return Outcome(Answer(summary, objects), model)


def _solve(task: Task, plan: Plan) -> tuple[Solution, list[Candidate] | None]:
    if plan.method.name == "cells":
        return concatenate(task, plan), None
    if not isinstance(plan.options, Best):
        return solve(task, plan, confidence=True), None
    for name in plan.options.methods:  # One that must refuse does so before the others have run.
        cells_to_fit(task, METHODS[name], task.chosen[0])
    winner, table = best(
        plan.options, lambda name: solve(task, Plan.of(name, {}), confidence=False)
    )
    if task.parameters.confidence:
        winner = solve(task, winner.plan, confidence=True)
    return winner, table
