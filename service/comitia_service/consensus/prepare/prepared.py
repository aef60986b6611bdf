"""A request, and the same once its labels are coded, checked and gathered into cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Mask
from comitia.labelspace.committee import Committee, code_labels
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.prepare.chance import members_at_chance
from comitia_service.consensus.prepare.population import Population
from comitia_service.consensus.prepare.sample import Sample
from comitia_service.consensus.prepare.weights import check_linked, voters, voting_weights


@dataclass(frozen=True)
class Request:
    labels: Integers
    parameters: ConsensusParameters
    names: Sequence[str]
    limits: Limits
    scratch: Path | None
    with_model: bool
    earlier: Integers | None
    """Each object's cluster in an earlier result, whose numbers are to be kept."""


@dataclass(frozen=True)
class Prepared:
    request: Request
    population: Population
    values: list[Integers]
    """For each member, the label that each code stands for."""
    weights: Floats
    """The caller's, with 0 for a member that tells no objects apart. Scores use these."""
    chance: Mask
    """The members that agree with the rest no more than chance."""
    _samples: dict[int, Sample] = field(default_factory=dict)

    @property
    def committee(self) -> Committee:
        return self.population.committee

    @property
    def screened(self) -> "Prepared":
        """Without the votes of the members at chance, unless they all are."""
        return self._screened or self  # Caching `self` would keep the labels past the request.

    @cached_property
    def _screened(self) -> "Prepared | None":
        weights = self.committee.weights * ~self.chance
        if not weights.any() or np.array_equal(weights, self.committee.weights):
            return None
        population = Population.of(self.committee.weighted(weights), self.request.parameters.seed)
        return replace(self, population=population, _samples={})

    @cached_property
    def pruned(self) -> Mask:
        """The cells set aside."""
        asked = self.request.parameters
        return self.population.sparsest(asked.prune, leaving=asked.k or asked.k_min or 2)

    @cached_property
    def eligible(self) -> Mask:
        return self.population.labelled & ~self.pruned

    @cached_property
    def n_cells(self) -> int:
        return int(self.eligible.sum())

    @property
    def can_redraw(self) -> bool:
        return self.request.parameters.confidence and len(voters(self.committee.weights)) > 1

    def seed(self, stream: int) -> np.random.SeedSequence:
        """Each step has its own stream, so that asking for more never changes the labels."""
        return np.random.SeedSequence([self.request.parameters.seed, stream])

    def sample(self, size: int) -> Sample:
        if (size := min(size, self.n_cells)) not in self._samples:
            # Two threads may draw the same sample, and must then both use the first.
            self._samples.setdefault(size, Sample.draw(self.population, self.eligible, size))
        return self._samples[size]


def prepare(request: Request) -> Prepared:
    asked = request.parameters
    committee, values = code_labels(request.labels, request.limits.max_clusters, request.scratch)
    committee = committee.weighted(voting_weights(committee, asked.weights))
    check_linked(committee, request.names)
    population = Population.of(committee, asked.seed)
    return Prepared(request, population, values, committee.weights, members_at_chance(population))
