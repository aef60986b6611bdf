"""Warnings: what a caller should know before trusting an answer. None holds a label."""

from collections.abc import Iterator

import numpy as np

from comitia.protocol.messages import Cure, Notice
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.prepare.weights import about_members


def warnings(solution: Solution) -> Iterator[Notice]:
    prepared, k = solution.prepared, solution.placing.k
    asked, method = prepared.request.parameters, solution.call.method
    yield from about_members(prepared.committee, prepared.chance, prepared.request.names)
    if unlabelled := np.count_nonzero(solution.objects.labels < 0):
        yield Notice.of(
            "unlabelled_objects",
            f"Objects with no cluster, since no member labelled them: {unlabelled:,}.",
        )
    if not method.takes_k and (asked.k or asked.k_min or asked.k_max):
        yield Notice.of("k_ignored", f"{method.name} takes no k, so none was used.")
    if method.takes_k and k < (wanted := asked.k or asked.k_min or 1):
        yield Notice.of(
            "fewer_clusters",
            f"There are {k} clusters rather than {wanted}: the members tell only {k} kinds "
            "of object apart, and identical rows are never split.",
        )
    tried = [score.k for score in solution.k_choice.scores] if solution.k_choice else []
    if len(tried) > 1 and (2 < k == tried[0] or k == tried[-1] < prepared.n_cells):
        cause = f"The chosen k, {k}, is at the edge of those tried."
        cure = Cure("To see further", "k_min" if k == tried[0] else "k_max")
        yield Notice.of("k_at_edge", cause, cure)
