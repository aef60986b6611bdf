"""A sample of cells in the three forms that the pipeline needs."""

from dataclasses import dataclass

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Mask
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
