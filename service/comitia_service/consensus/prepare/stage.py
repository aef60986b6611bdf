"""One method on one committee: sample, fit, extend to every object, and number the clusters."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Labels, Mask
from comitia.protocol.answers import Assignment, KChoice
from comitia.protocol.errors import LimitExceeded
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.answer.confidence import memberships
from comitia_service.consensus.answer.extension import regression_table, side_by_side
from comitia_service.consensus.answer.k_choice import choose_k
from comitia_service.consensus.answer.model import Placing
from comitia_service.consensus.graph.dendrogram import Dendrogram
from comitia_service.consensus.methods.registry import METHODS, PAIRS, PASSES, Method
from comitia_service.consensus.prepare.checks import Plan, check_memberships
from comitia_service.consensus.prepare.population import Population
from comitia_service.consensus.prepare.sample import Sample, fit
from comitia_service.consensus.prepare.weights import NO_VOTE, voters
from comitia_service.consensus.scores.information import Information, compare

DEFAULT_K_MAX = 40
MOST_TABLE_ENTRIES = 10_000_000
MOST_EXACT_ENTRIES = 120_000_000


@dataclass(frozen=True)
class Task:
    """What every method is asked, and what they share."""

    population: Population
    chance: Mask
    """The members that agree with the rest no more than chance."""
    pruned: Mask
    """The cells set aside."""
    parameters: ConsensusParameters
    keep_model: bool

    @property
    def committee(self) -> Committee:
        return self.population.committee

    @cached_property
    def eligible(self) -> Mask:
        return self.population.labelled & ~self.pruned

    @cached_property
    def n_cells(self) -> int:
        return int(self.eligible.sum())

    def weights(self, *, screened: bool) -> Floats:
        """Screened, a member at chance keeps just enough to place the objects only it labels."""
        weights = self.committee.weights
        if not screened or self.chance[weights > 0].all():
            return weights
        return np.where(self.chance, weights * NO_VOTE / 100, weights)

    def can_redraw(self, *, screened: bool) -> bool:
        return self.parameters.confidence and len(voters(self.weights(screened=screened))) > 1

    def rng(self, stream: int) -> np.random.Generator:
        """Each step has its own stream, so that asking for more never changes the labels."""
        return np.random.default_rng([self.parameters.seed, stream])

    def sample(self, size: int, *, screened: bool = False) -> Sample:
        key = min(size, self.n_cells), screened and bool(self.chance.any())
        if key not in self._samples:
            weights = self.weights(screened=screened)
            self._samples[key] = Sample.draw(self.population, self.eligible, size, weights)
        return self._samples[key]

    @cached_property
    def _samples(self) -> dict[tuple[int, bool], Sample]:
        return {}

    @cached_property
    def chosen(self) -> tuple[int, KChoice | None]:
        """The k to fit, which is the same for every method and never more than the cells."""
        asked = self.parameters
        if asked.k is not None:
            return min(asked.k, self.n_cells), None
        least = asked.k_min or min(2, asked.k_max or 2)
        most = min(asked.k_max or max(DEFAULT_K_MAX, least), self.n_cells)
        ks = range(min(least, most), most + 1)
        return choose_k(self.sample(METHODS["auto"].reach.sample, screened=True).completed, ks)


@dataclass(frozen=True)
class Solution:
    task: Task
    plan: Plan
    cells: Integers
    """The cells that `placing` holds."""
    placing: Placing
    objects: Assignment
    exact: bool
    tree: Dendrogram | None = None

    @cached_property
    def information(self) -> Information:
        return compare(self.task.committee, self.objects.labels, self.placing.k)

    @property
    def anmi(self) -> float:
        return self.information.anmi(self.task.committee.weights)

    def numbered(self) -> "Solution":
        """Clusters from 0, largest first, ties by first row."""
        objects, k = self.objects, self.placing.k
        first = np.full(k + 1, len(objects.labels), np.int32)
        np.minimum.at(first, objects.labels, np.arange(len(objects.labels), dtype=np.int32))
        order = np.lexsort((first[:k], -np.bincount(objects.labels + 1, minlength=k + 1)[1:]))
        rank: Labels = np.append(np.argsort(order), -1).astype(np.int32)
        objects = replace(
            objects,
            labels=rank[objects.labels],
            runner_up=None if objects.runner_up is None else rank[objects.runner_up],
            memberships=None if objects.memberships is None else objects.memberships[:, order],
        )
        return replace(self, placing=self.placing.renumbered(order), objects=objects)


def solve(task: Task, plan: Plan, *, confidence: bool) -> Solution:
    asked, population, k = task.parameters, task.population, task.chosen[0]
    check_memberships(asked, len(task.committee), k)
    sample = task.sample(cells_to_fit(task, plan.method, k), screened=plan.method.screens)
    labels, tree = fit(plan, sample.completed, k, task.rng(0))
    confidence = confidence and task.can_redraw(screened=plan.method.screens)
    shares = memberships(plan, sample, labels, k, task.rng(1)) if confidence else None

    others = {name: name in asked.include for name in ("runner_up", "memberships")}
    if task.keep_model or set(asked.include) - {"tree"} or len(labels) < population.labelled.sum():
        targets = [np.eye(k, dtype=np.float32)[labels], *([] if shares is None else [shares])]
        tables = blocks.run(lambda target: regression_table(sample.given, target), targets)
        placing = Placing(k, labels, shares, reduce(side_by_side, tables))
    else:
        own = None if shares is None else np.take_along_axis(shares, labels[:, None], axis=1)
        placing = Placing(k, labels, own, None)
    objects = placing.place(population.committee, population.positions(sample.cells), **others)
    exact = len(labels) == task.n_cells
    return Solution(task, plan, sample.cells, placing, objects, exact, tree).numbered()


def cells_to_fit(task: Task, method: Method, k: int) -> int:
    """How many cells to fit on; or a refusal, before any work, of what would not fit in memory."""
    committee, cells, reach = task.committee, task.n_cells, method.reach
    if method.tables and k * len(committee.member_of) > MOST_TABLE_ENTRIES:
        raise LimitExceeded(
            "too_large_for_method",
            f"{method.name} holds tables of base clusters x k, and here they would pass "
            f"{MOST_TABLE_ENTRIES:,} entries. Use auto or average, which hold none.",
        )
    most = min(reach.most, max(reach.exact, MOST_EXACT_ENTRIES // (committee.n_members + 8 * k)))
    if committee.n_labels.min() < committee.n_members:
        most = min(most, PAIRS.most)  # Completing missing labels compares every pair.
    if task.parameters.exact and cells > most:
        larger = ", ".join(name for name, other in METHODS.items() if other.reach == PASSES)
        raise LimitExceeded(
            "too_large_for_exact",
            f"This committee has {cells:,} cells, and {method.name} can be exact on at most "
            f"{most:,} of them. Leave exact out to fit on a sample"
            + (f", or use one of: {larger}." if reach != PASSES else "."),
        )
    if task.parameters.exact or (task.parameters.exact is None and cells <= reach.exact):
        return cells
    return max(reach.sample, min(8 * k, reach.most))
