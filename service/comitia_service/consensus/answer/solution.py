"""A consensus on every object, before it is summarised."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from comitia.labelspace.arrays import Integers, Labels
from comitia.labelspace.placing import Placing
from comitia.protocol.answers import Assignment, Candidate, KChoice, SweepStep
from comitia_service.consensus.answer.alignment import kept_numbers
from comitia_service.consensus.graph.dendrogram import Dendrogram
from comitia_service.consensus.methods.call import MethodCall
from comitia_service.consensus.prepare.prepared import Prepared
from comitia_service.consensus.scores.information import Information, compare


@dataclass(frozen=True)
class Solution:
    prepared: Prepared
    call: MethodCall
    cells: Integers
    """The cells that `placing` holds."""
    placing: Placing
    objects: Assignment
    exact: bool
    tree: Dendrogram | None = None
    k_choice: KChoice | None = None
    candidates: list[Candidate] | None = None
    groups: int = 1
    """How many groups of the fitted cells there are that no member joins."""
    stability: float | None = None
    pac: float | None = None
    sweep: list[SweepStep] | None = None

    @cached_property
    def information(self) -> Information:
        return compare(self.prepared.committee, self.objects.labels, self.placing.k)

    @property
    def anmi(self) -> float:
        return self.information.anmi(self.prepared.weights)

    def numbered(self) -> "Solution":
        """Clusters from 0, largest first, ties by first row; or in the order of earlier numbers."""
        objects, k = self.objects, self.placing.k
        first = np.full(k + 1, len(objects.labels), np.int32)
        np.minimum.at(first, objects.labels, np.arange(len(objects.labels), dtype=np.int32))
        order = np.lexsort((first[:k], -np.bincount(objects.labels + 1, minlength=k + 1)[1:]))
        numbers = None
        if (earlier := self.prepared.request.earlier) is not None:
            numbers = kept_numbers(objects.labels, order, earlier)
            order, numbers = np.argsort(numbers), np.sort(numbers)
        rank: Labels = np.append(np.argsort(order), -1).astype(np.int32)
        objects = replace(
            objects,
            labels=rank[objects.labels],
            runner_up=None if objects.runner_up is None else rank[objects.runner_up],
            memberships=None if objects.memberships is None else objects.memberships[:, order],
        )
        placing = replace(self.placing.renumbered(order), numbers=numbers)
        return replace(self, placing=placing, objects=objects)
