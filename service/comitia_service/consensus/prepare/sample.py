"""A sample of cells in the three forms that the pipeline needs."""

from dataclasses import dataclass, replace
from functools import cached_property

from comitia.labelspace.arrays import Integers, Labels, Mask
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.connectivity import components
from comitia_service.consensus.prepare.completion import complete
from comitia_service.consensus.prepare.population import Population, canonical


@dataclass(frozen=True)
class Sample:
    cells: Integers
    given: Committee
    """With the whole committee's members and codes."""
    observed: Committee
    """In canonical form."""

    @classmethod
    def draw(cls, population: Population, eligible: Mask, size: int) -> "Sample":
        cells, sizes = population.draw(eligible, size)
        given = population.committee.take(population.cells.rows[cells], sizes)
        return cls(cells, given, replace(canonical(given), repeats=population.cells.sizes[cells]))

    @cached_property
    def completed(self) -> Committee:
        """With its gaps filled, for the methods that cannot take any."""
        return complete(self.observed)

    @cached_property
    def groups(self) -> Labels:
        """Each cell's group, where no member joins any two of the groups."""
        return components(self.observed)
