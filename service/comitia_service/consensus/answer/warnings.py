"""Warnings: what a caller should know before trusting an answer. None holds a label."""

from collections.abc import Iterator

import numpy as np

from comitia.protocol.answers import KChoice
from comitia.protocol.messages import Cure, Notice
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.prepare.weights import about_members

STANDS_OUT = 0.9
"""A chosen k with less evidence than this comes with the warning `k_uncertain`."""


def warnings(solution: Solution) -> Iterator[Notice]:
    prepared, k = solution.prepared, solution.placing.k
    asked, method = prepared.request.parameters, solution.call.method
    yield from about_members(
        prepared.committee.weighted(prepared.weights), prepared.chance, prepared.request.names
    )
    if unlabelled := np.count_nonzero(solution.objects.labels < 0):
        yield Notice.of(
            "unlabelled_objects",
            f"Objects with no cluster, since no voting member labelled them: {unlabelled:,}.",
        )
    if not method.takes_k and (asked.k or asked.k_min or asked.k_max):
        yield Notice.of("k_ignored", f"{method.name} takes no k, so none was used.")
    if method.takes_k and k < (wanted := asked.k or asked.k_min or 1):
        yield Notice.of(
            "fewer_clusters",
            f"There are {k} clusters rather than {wanted}: the members tell only {k} kinds "
            "of object apart, and identical rows are never split.",
        )
    ks = [k, *asked.sweep] if method.takes_k else []
    if merged := sorted({each for each in ks if 1 < each < solution.groups}):
        yield Notice.of(
            "arbitrary_merge",
            f"The objects fall into {solution.groups:,} groups that no member joins, so the labels "
            f"cannot say which to merge at k = {', '.join(map(str, merged))}.",
            Cure("To keep them apart", "k", solution.groups),
        )
    if solution.k_choice:
        yield from about_k(k, solution.k_choice, swept=bool(asked.sweep))


def about_k(k: int, choice: KChoice, *, swept: bool) -> Iterator[Notice]:
    cures = [] if swept else [Cure("To compare several", "sweep")]
    if choice.favoured and choice.favoured != k:
        cause = f"The labels point to {choice.favoured:,} clusters, outside the range allowed."
        bound = "k_min" if choice.favoured < k else "k_max"
        yield Notice.of("k_at_edge", cause, Cure("To allow that many", bound, choice.favoured))
    elif len(choice.scores) > 1 and choice.evidence(k) < STANDS_OUT:
        others = ", ".join(map(str, choice.near_ties))
        cause = f"No number of clusters stands out. {k} is the safest choice"
        cause += f"; others with support are {others}." if others else "."
        yield Notice.of("k_uncertain", cause, *cures)
    elif len(choice.scores) > 1 and choice.widest_gap != k:
        cause = (
            f"The objects divide most sharply into {choice.widest_gap} clusters. The choice of {k} "
            "may only repeat the number that the members were asked for."
        )
        yield Notice.of("k_uncertain", cause, *cures)
