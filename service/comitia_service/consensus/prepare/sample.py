"""A sample of cells in the three forms that the pipeline needs, and fitting a method to one."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Labels, Mask
from comitia_service.consensus.graph.dendrogram import Dendrogram
from comitia_service.consensus.graph.partitions import with_k_clusters
from comitia_service.consensus.prepare.checks import Plan
from comitia_service.consensus.prepare.completion import complete
from comitia_service.consensus.prepare.population import Population, canonical


@dataclass(frozen=True)
class Sample:
    cells: Integers
    given: Committee
    """With the whole committee's members and codes."""
    observed: Committee
    """In canonical form."""
    completed: Committee
    """The same, with its gaps filled: what methods see."""

    @classmethod
    def draw(cls, population: Population, eligible: Mask, size: int, weights: Floats) -> "Sample":
        cells, sizes = population.draw(eligible, size)
        given = population.committee.take(population.cells.rows[cells], sizes).weighted(weights)
        observed = canonical(given)
        return cls(cells, given, observed, complete(observed))


def fit(
    plan: Plan, committee: Committee, k: int, rng: Generator
) -> tuple[Labels, Dendrogram | None]:
    """Exactly k clusters of at least k cells, and the method's dendrogram if it builds one."""
    if k in (1, len(committee)) and not plan.method.gives_tree:
        return np.arange(len(committee), dtype=np.int32) % k, None
    found = plan.method.fit(committee, k, rng, plan.options)
    if isinstance(found, Dendrogram):
        return found.cut(k), found
    return with_k_clusters(committee, found, k), None
