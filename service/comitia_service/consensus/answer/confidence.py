"""How often each cell stays in its cluster when the committee is drawn again.

Half of the members, drawn without replacement, vary as much as a bootstrap sample of all of them
and cost half as much. Each draw also yields its other half, so that every member is heard equally
often and an evenly divided object comes out at one half.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from numpy.random import SeedSequence

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.cells import find_cells, row_hashes
from comitia.labelspace.committee import Committee, scale_rows
from comitia.labelspace.extension import inverse_sizes, vote_table
from comitia.labelspace.kernels import greatest
from comitia.labelspace.shares import shrink_to_chance
from comitia_service.consensus.graph.matching import hungarian
from comitia_service.consensus.methods.call import Cutter
from comitia_service.consensus.methods.fitting import Fit
from comitia_service.consensus.prepare.population import thin
from comitia_service.consensus.prepare.sample import Sample
from comitia_service.consensus.prepare.weights import voters

DRAWS = 20
NEIGHBOURS = 0.25
TEMPER = 0.85
"""Halves helped to make the consensus, so they keep closer to it than new members would."""
FAINT = 1e-3
PAC_CELLS = 3_000


@dataclass(frozen=True)
class Half:
    """The method on half of the members, and on some of the sample's cells."""

    observed: Committee
    """Every cell, with the labels that this half gave."""
    rows: Integers
    cutter: Cutter
    fitted: Integers
    """Each cell's row in the refit, or -1. Completed labels are no evidence, so also -1."""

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
                # Without the other half a chain of overlaps would break, which a committee drawn
                # again at full size would not. So that half stays, with next to no weight.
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
    """Fewer members tell fewer rows apart: the first rows, each row's kind, and the kinds."""
    first, kinds = np.unique(row_hashes(committee), return_index=True, return_inverse=True)[1:]
    order, repeats = np.argsort(first), committee.repeats
    merged = committee.take(first[order], committee.totals(kinds)[order])
    if repeats is not None:
        merged = replace(merged, repeats=np.bincount(kinds, repeats).astype(int)[order])
    return first[order], np.argsort(order)[kinds], merged


def memberships(sample: Sample, labels: Labels, k: int, redrawn: Labels) -> Floats:
    """Cells x k: the share of the redrawn committees that put each cell in each cluster."""
    votes, sizes = np.zeros((len(labels), k), np.float32), sample.observed.sizes
    for found in redrawn.T:
        placed = np.flatnonzero(found >= 0)
        votes[placed, _matched(found, labels, sizes, k)[placed]] += 1
    votes += np.count_nonzero(redrawn < 0, axis=1)[:, None] / np.float32(k)
    shares = _smoothed(sample.observed, labels, votes / DRAWS) ** TEMPER
    return _discounted(sample, labels, shares / np.maximum(shares.sum(axis=1)[:, None], 1e-30))


def ambiguous_pairs(redrawn: Labels, sizes: Floats) -> float:
    """PAC: the share of pairs of objects that over 10% and under 90% of the redraws put together.

    Şenbabaoğlu, Michailidis and Li 2014. Only redraws that label both objects count.
    """
    draws = Committee.from_labels(redrawn[:PAC_CELLS])
    cells = find_cells(draws)
    draws = draws.take(cells.rows, np.bincount(cells.of_row, sizes[:PAC_CELLS]).astype(float))
    together, labelled = draws.agreement(draws.cluster_weights), (draws.codes > 0).astype("f4")
    compared = labelled @ labelled.T
    ambiguous = (10 * together > compared) & (10 * together < 9 * compared)
    objects = draws.sizes.sum()
    return float(draws.sizes @ ambiguous @ draws.sizes / max(objects * (objects - 1), 1))


def _discounted(sample: Sample, labels: Labels, shares: Floats) -> Floats:
    """Where a cluster holds groups that no member joins, every redraw may merge them alike.

    Nothing supports that, so a group is no surer than its share of the cluster, or than 1 / k.
    """
    k, sizes = shares.shape[1], sample.observed.sizes
    if k == 1 or not sample.groups.any():
        return shares
    parts = np.unique(sample.groups.astype(np.int64) * k + labels, return_inverse=True)[1]
    share = np.bincount(parts, sizes)[parts] / np.bincount(labels, sizes)[labels]
    kept = ((share * k - 1) / (k - 1)).clip(0, 1).astype(np.float32)[:, None]
    return shrink_to_chance(shares, kept, k)


def _smoothed(sample: Committee, labels: Labels, shares: Floats) -> Floats:
    """`0.75 shares + 0.25 neighbours' labels`, n x k, since 20 draws are noisy for one cell."""
    table = sample.counts(labels, shares.shape[1], or_sparse=True)
    nearby = sample.look_up(scale_rows(table, inverse_sizes(sample)))
    # Sharpened, since even a sure cell has some neighbours elsewhere when members are noisy.
    nearby = (nearby / np.maximum(nearby.max(axis=1, keepdims=True), 1e-30)) ** 1.5
    nearby /= np.maximum(nearby.sum(axis=1, keepdims=True), 1e-30)
    return np.asarray(shares + NEIGHBOURS * (nearby - shares)).clip(0, 1)


def halves(weights: Floats, sample: Sample, seed: SeedSequence) -> Iterator[Floats]:
    """`DRAWS` sets of weights, each zero for half of the members."""
    members, rng = voters(weights), np.random.default_rng(seed)
    members = members[np.lexsort((weights[members], sample.observed.places[members]))]
    # Up to six members can be split in only ten ways, and chance would favour some of them.
    every = list(combinations(members, len(members) // 2)) if len(members) < 7 else []
    for draw in range(DRAWS // 2):
        first = every[draw % len(every)] if every else rng.permutation(members)[1::2]
        chosen = np.bincount(first, minlength=len(weights))[members] > 0
        for half in (members[chosen], members[~chosen]):
            drawn = np.zeros(len(weights))
            # The jitter breaks tied votes, and does so fairly.
            drawn[half] = weights[half] * rng.uniform(1.98, 2.02, len(half))
            yield drawn


def _per_place(sample: Sample, weights: Floats) -> Floats:
    places = sample.observed.places
    summed = np.bincount(places[places >= 0], weights[places >= 0], sample.observed.n_members)
    return np.asarray(summed, np.float64)


def _matched(found: Labels, labels: Labels, sizes: Floats, k: int) -> Labels:
    """`found`, renamed by the Hungarian method to agree with `labels` on the most objects."""
    overlap = np.bincount((found + 1) * k + labels, sizes, (k + 1) * k).reshape(k + 1, k)[1:]
    return np.asarray(np.append(hungarian(overlap), -1)[found])
