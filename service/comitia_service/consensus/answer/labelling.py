"""From a fitted method to a label and a confidence for every object."""

from dataclasses import replace

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.placing import Placing
from comitia.protocol.answers import Candidate, SweepStep
from comitia_service.consensus.answer.concatenation import concatenate
from comitia_service.consensus.answer.confidence import ambiguous_pairs, memberships
from comitia_service.consensus.answer.k_choice import choose_k
from comitia_service.consensus.answer.redraws import Redraws
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.methods.fitting import Fit, cells_to_fit
from comitia_service.consensus.prepare.checks import check_memberships
from comitia_service.consensus.scores.information import compare_each


def label_objects(fit: Fit) -> Solution:
    if not fit.call.method.takes_k:
        return concatenate(fit)
    prepared, asked = fit.prepared, fit.prepared.request.parameters
    k, choice = choose_k(fit)
    check_memberships(asked, len(prepared.committee), k)
    names = fit.call.options.candidates()
    rivals = [Redraws(Fit.of(prepared, name, {})) for name in names] or [Redraws(fit)]
    solution = replace(_best(rivals, k, full=True), call=fit.call, k_choice=choice)
    return _with_sweep(solution, k, rivals) if asked.sweep else solution


def _with_sweep(solution: Solution, k: int, rivals: list[Redraws]) -> Solution:
    def solve(each: int) -> Solution:
        return solution if each == k else _best(rivals, each, full=False)

    prepared, ks = solution.prepared, solution.prepared.request.parameters.sweep
    # Much of a step runs on one thread, so steps share the threads if there are enough to go round.
    found = blocks.run(solve, ks) if len(ks) > blocks.threads() else list(map(solve, ks))
    compared = compare_each(prepared.committee, [each.objects.labels for each in found])
    steps, columns = [], {}
    for each, step, shared in zip(ks, found, compared, strict=True):
        anmi = shared.anmi(prepared.weights)
        steps.append(SweepStep(k=each, anmi=anmi, stability=step.stability, pac=step.pac))
        columns[each] = step.placing.shown(step.objects.labels)
    return replace(solution, sweep=steps, objects=replace(solution.objects, sweep=columns))


def _best(rivals: list[Redraws], k: int, *, full: bool) -> Solution:
    """The only method, or the candidate with the highest ANMI."""
    fits = [rival.fit for rival in rivals]
    if fits[0].call.method.name == fits[0].prepared.request.parameters.method:
        return _solve(fits[0], k, rivals[0], full=full)
    for fit in fits:  # One that must refuse does so before the others have run.
        cells_to_fit(fit.prepared, fit.call.method, k)
    scores = [_solve(fit, k, None, full=False).anmi for fit in fits]
    table = [
        Candidate(method=f.call.method.name, anmi=s) for f, s in zip(fits, scores, strict=True)
    ]
    winner = rivals[int(np.argmax(scores))]
    return replace(_solve(winner.fit, k, winner, full=full), candidates=table)


def _solve(fit: Fit, k: int, redraws: Redraws | None, *, full: bool) -> Solution:
    """Unless it is `full`, objects get a label and nothing else."""
    prepared, k = fit.prepared, min(k, fit.prepared.n_cells)
    population, (sample, cutter) = prepared.population, fit.at(k)
    labels, tree = cutter.cut(k)
    shares = stability = pac = None
    if redraws and prepared.can_redraw:
        redrawn, sizes = redraws.labels(k), sample.observed.sizes
        shares = memberships(sample, labels, k, redrawn)
        if prepared.chance[prepared.committee.weights > 0].all():
            shares[:] = 1 / k  # Noise has no clusters to stay in, however alike the refits are.
        stability = round(
            float(np.average(shares[np.arange(len(labels)), labels], weights=sizes)), 4
        )
        pac = round(ambiguous_pairs(redrawn, sizes, prepared.seed(3)), 4)

    include = prepared.request.parameters.include if full else []
    others = {name: name in include for name in ("runner_up", "memberships")}
    needs_table = (full and prepared.request.with_model) or {"diagnostics", *others} & {*include}
    extends = bool(needs_table) or len(labels) < population.labelled.sum()
    placing = Placing.fit(sample.given if extends else None, labels, k, shares if full else None)
    objects = placing.place(population.committee, population.positions(sample.cells), **others)
    solution = Solution(
        prepared, fit.call, sample.cells, placing, objects, len(labels) == prepared.n_cells, tree
    )
    groups = int(sample.groups.max()) + 1
    return replace(solution, groups=groups, stability=stability, pac=pac).numbered()
