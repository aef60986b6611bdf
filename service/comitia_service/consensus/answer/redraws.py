"""Imitating another draw of the committee, by refitting the method on halves of the members.

The mean of half of B members, drawn without replacement, has the variance `s^2 / B`. So has the
mean of a bootstrap sample of all of them, which costs twice as much.

Each draw also yields its other half, so that every member is used equally often and an evenly
divided object comes out at one half.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from numpy.random import SeedSequence

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.cells import row_hashes
from comitia.labelspace.committee import Committee
from comitia.labelspace.extension import vote_table
from comitia.labelspace.kernels import greatest
from comitia_service.consensus.methods.call import Cutter
from comitia_service.consensus.methods.fitting import Fit
from comitia_service.consensus.prepare.population import thin
from comitia_service.consensus.prepare.sample import Sample
from comitia_service.consensus.prepare.weights import voters

DRAWS = 20
FAINT = 1e-3
"""The weight of the other half, relative to its own, where it must stay to keep objects linked."""


@dataclass(frozen=True)
class Half:
    """The method on half of the members, and on some of the sample's cells."""

    observed: Committee
    """Every cell, with the labels that this half gave."""
    rows: Integers
    cutter: Cutter
    fitted: Integers
    """Each cell's row in the refit, or -1 for a cell that is placed by its members' votes instead.

    Those are the cells that were not drawn, and the cells that the refit knew by imputed labels.
    """

    def labels(self, k: int) -> Labels:
        """Each cell's cluster, or -1 where none of the half labels it."""
        subset, found = self.cutter.committee, np.empty(len(self.observed), np.int32)
        fitted = self.cutter.cut(min(k, len(subset))).labels

        def place(block: slice, votes: Floats) -> None:
            best = greatest(votes)
            found[block] = np.where(votes[np.arange(len(best)), best] > 0, best, -1)

        half = self.observed.take(self.rows, subset.sizes)
        self.observed.scan(vote_table(half, fitted, k), place)
        return np.where(self.fitted >= 0, fitted[self.fitted], found)


@dataclass(frozen=True)
class Redraws:
    """The refits of one method. Those that are fitted once serve every k of a sweep."""

    fit: Fit
    _halves: dict[tuple[int, int], list[Half]] = field(default_factory=dict)

    def labels(self, k: int) -> Labels:
        """Cells x `DRAWS`: the consensus of each half."""
        sample, reach = self.fit.at(k)[0], self.fit.call.method.reach
        cells = len(sample.cells)
        # A refit takes half of the cells, within the method's budget, but enough for k clusters
        # and for several cells in each base cluster.
        size = max(3 * k, min(max(cells // 2, 8 * k, 300), reach.redrawn))
        size = max(size, min(cells, self.fit.prepared.population.enough // 2))
        if (key := (cells, size)) not in self._halves:
            self._halves[key] = self._draw(sample, size)
        return np.stack(blocks.run(lambda half: half.labels(k), self._halves[key]), axis=1)

    def _draw(self, sample: Sample, size: int) -> list[Half]:
        call, seed = self.fit.call, self.fit.prepared.seed(1)
        call = replace(call, options=call.options.for_redraws())
        fitted_on = sample.observed if call.method.as_given else sample.completed

        def half(draw: tuple[Floats, SeedSequence]) -> Half:
            weights, seed = draw
            observed = sample.observed.weighted(weights).select(weights > 0)
            if call.method.as_given and not fitted_on.codes.all():
                # If members label different objects, the objects may be linked only through a chain
                # of members. Leaving out half would break that chain, which a whole new committee
                # would not do. So the other half stays, with next to no weight.
                weights = weights + FAINT * fitted_on.weights
            seen = fitted_on.weighted(weights).select(weights > 0)
            first, kinds, distinct = _distinct(seen)
            drawn, subset = thin(distinct, size, np.random.default_rng(seed))
            places, given = np.full(len(first), -1), observed.codes > 0
            places[drawn] = np.arange(len(drawn))
            trusted = given.any(axis=1) if call.method.as_given else given.all(axis=1)
            return Half(
                observed, first[drawn], call.fit(subset, seed), np.where(trusted, places[kinds], -1)
            )

        weights = (_per_place(sample, each) for each in halves(sample.given.weights, sample, seed))
        return blocks.run(half, list(zip(weights, seed.spawn(DRAWS), strict=True)))


def _distinct(committee: Committee) -> tuple[Integers, Integers, Committee]:
    """Merge the rows that this half of the members cannot tell apart.

    Returns the first row of each distinct kind, each row's kind, and the committee of the kinds.
    """
    first, kinds = np.unique(row_hashes(committee), return_index=True, return_inverse=True)[1:]
    order, repeats = np.argsort(first), committee.repeats
    merged = committee.take(first[order], committee.totals(kinds)[order])
    if repeats is not None:
        merged = replace(merged, repeats=np.bincount(kinds, repeats).astype(int)[order])
    return first[order], np.argsort(order)[kinds], merged


def halves(weights: Floats, sample: Sample, seed: SeedSequence) -> Iterator[Floats]:
    """`DRAWS` sets of weights, each zero for half of the members."""
    members, rng = voters(weights), np.random.default_rng(seed)
    # Sorting by content makes the draws independent of the order in which the members were sent.
    members = members[np.lexsort((weights[members], sample.observed.places[members]))]
    # Up to six members can be split in at most ten ways, and chance would favour some of them.
    every = list(combinations(members, len(members) // 2)) if len(members) < 7 else []
    for draw in range(DRAWS // 2):
        first = every[draw % len(every)] if every else rng.permutation(members)[1::2]
        chosen = np.bincount(first, minlength=len(weights))[members] > 0
        for half in (members[chosen], members[~chosen]):
            drawn = np.zeros(len(weights))
            # Doubling keeps the total weight, and the jitter breaks tied votes fairly.
            drawn[half] = weights[half] * rng.uniform(1.98, 2.02, len(half))
            yield drawn


def _per_place(sample: Sample, weights: Floats) -> Floats:
    """The weights of the members as sent, summed over the copies that the sample holds as one."""
    places = sample.observed.places
    summed = np.bincount(places[places >= 0], weights[places >= 0], sample.observed.n_members)
    return np.asarray(summed, np.float64)
