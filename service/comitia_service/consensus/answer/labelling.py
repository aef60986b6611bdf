"""From a fitted method to a label and a confidence for every object."""

from dataclasses import replace

import numpy as np
from scipy.sparse import hstack, issparse

from comitia.labelspace import blocks
from comitia.protocol.answers import Candidate
from comitia_service.consensus.answer.concatenation import concatenate
from comitia_service.consensus.answer.confidence import memberships
from comitia_service.consensus.answer.extension import regression_table
from comitia_service.consensus.answer.k_choice import choose_k
from comitia_service.consensus.answer.model import Placing
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.methods.call import MethodCall
from comitia_service.consensus.methods.fitting import Fit, cells_to_fit
from comitia_service.consensus.prepare.checks import check_memberships


def label_objects(fit: Fit) -> Solution:
    if not fit.call.method.takes_k:
        return concatenate(fit)
    k, choice = choose_k(fit.prepared)
    check_memberships(fit.prepared.request.parameters, len(fit.prepared.committee), k)
    solution = _best(fit, k) if fit.call.options.candidates() else _solve(fit, k, confidence=True)
    return replace(solution, k_choice=choice)


def _best(fit: Fit, k: int) -> Solution:
    """The candidate with the highest ANMI."""
    fits = [Fit(fit.prepared, MethodCall.of(name, {})) for name in fit.call.options.candidates()]
    for each in fits:  # One that must refuse does so before the others have run.
        cells_to_fit(each.prepared, each.call.method, k)
    scores = [_solve(each, k, confidence=False).anmi for each in fits]
    table = [
        Candidate(method=f.call.method.name, anmi=s) for f, s in zip(fits, scores, strict=True)
    ]
    winner = _solve(fits[int(np.argmax(scores))], k, confidence=True)
    return replace(winner, call=fit.call, candidates=table)


def _solve(fit: Fit, k: int, *, confidence: bool) -> Solution:
    prepared, call, (sample, (labels, tree)) = fit.prepared, fit.call, fit.cut(k)
    population, extras = prepared.population, set(prepared.request.parameters.include) - {"tree"}
    confidence = confidence and prepared.can_redraw(screened=call.method.screens)
    shares = memberships(call, sample, labels, k, prepared.rng(1)) if confidence else None

    if prepared.request.keep_model or extras or len(labels) < population.labelled.sum():
        targets = [np.eye(k, dtype=np.float32)[labels], *([] if shares is None else [shares])]
        tables = blocks.run(lambda target: regression_table(sample.given, target), targets)
        placing = Placing(
            k, labels, shares, (hstack(tables, "csr") if issparse(tables[0]) else np.hstack(tables))
        )
    else:
        own = None if shares is None else np.take_along_axis(shares, labels[:, None], axis=1)
        placing = Placing(k, labels, own, None)
    others = {name: name in extras for name in ("runner_up", "memberships")}
    objects = placing.place(population.committee, population.positions(sample.cells), **others)
    exact = len(labels) == prepared.n_cells
    return Solution(prepared, call, sample.cells, placing, objects, exact, tree).numbered()
