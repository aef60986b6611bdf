"""A request, and the same once its labels are coded, checked and gathered into cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Mask, code_labels
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.prepare.chance import members_at_chance
from comitia_service.consensus.prepare.population import Population
from comitia_service.consensus.prepare.sample import Sample
from comitia_service.consensus.prepare.weights import NO_VOTE, check_linked, voters, voting_weights


@dataclass(frozen=True)
class Request:
    labels: Integers
    parameters: ConsensusParameters
    names: Sequence[str]
    limits: Limits
    scratch: Path | None
    keep_model: bool


@dataclass(frozen=True)
class Prepared:
    request: Request
    population: Population
    values: list[Integers]
    """For each member, the label that each code stands for."""
    chance: Mask
    """The members that agree with the rest no more than chance."""
    pruned: Mask
    """The cells set aside."""
    _samples: dict[tuple[int, bool], Sample] = field(default_factory=dict)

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
        return (
            self.request.parameters.confidence and len(voters(self.weights(screened=screened))) > 1
        )

    def rng(self, stream: int) -> np.random.Generator:
        """Each step has its own stream, so that asking for more never changes the labels."""
        return np.random.default_rng([self.request.parameters.seed, stream])

    def sample(self, size: int, *, screened: bool = False) -> Sample:
        key = min(size, self.n_cells), screened and bool(self.chance.any())
        if key not in self._samples:
            weights = self.weights(screened=screened)
            self._samples[key] = Sample.draw(self.population, self.eligible, size, weights)
        return self._samples[key]


def prepare(request: Request) -> Prepared:
    asked = request.parameters
    committee, values = code_labels(request.labels, request.limits.max_clusters, request.scratch)
    committee = committee.weighted(voting_weights(committee, asked.weights))
    check_linked(committee, request.names)
    population = Population.of(committee, asked.seed)
    pruned = population.sparsest(asked.prune, keep=asked.k or asked.k_min or 2)
    return Prepared(request, population, values, members_at_chance(population), pruned)
