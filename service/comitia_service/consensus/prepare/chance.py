"""How far each member agrees with the others, and whether chance could explain it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers
from comitia.labelspace.coding import Codes
from comitia.labelspace.committee import Committee
from comitia.labelspace.compiled import kernel
from comitia_service.consensus.prepare.population import Population, canonical

COMPARED_CELLS = 2_000
SCREENING_WORK, SCORING_WORK = 10**7, 10**8
FEWEST_PARTNERS, MOST_PARTNERS = 48, 256
SIGNIFICANT = 5.0
"""Standard deviations above chance. Generous, since the statistic is skewed for coarse members."""
EVIDENT = 0.1
"""A mean correlation that counts as agreement even where there are too few objects to test it."""
FAR_BEHIND = 0.25
NEGLIGIBLE = 0.03
"""This share of a good member's correlation is as good as none, however significant."""
TESTABLE = SIGNIFICANT / 0.3
"""No member is judged unless a mean correlation of 0.3 would be significant."""
VOUCHED = 2.5
"""A member is never dropped if its weight, summed over its copies, is this many times the median.
"""


@dataclass(frozen=True)
class PairCounts:
    """The contingency tables between each of B members and each of P partners, as sums.

    A partner is a member that the others are compared with. Only objects that both label count.
    """

    sums: Floats
    """4 x 3 x B x P: sums of n, n^2, n^3 and n log n over the member's margin, the partner's margin
    and the entries of the table."""
    partners: Integers
    """Every member, unless there are very many."""
    weights: Floats

    @classmethod
    def of(cls, sample: Committee, *, whole: bool, entropies: bool) -> "PairCounts":
        """O(n B P). Unless the sample is the `whole` committee, each cell is one observation."""
        sizes = np.ascontiguousarray(sample.sizes) if whole else np.ones(len(sample))
        columns = np.ascontiguousarray(sample.codes.T, np.uint16)
        members, budget = sample.n_members, SCORING_WORK if entropies else SCREENING_WORK
        count = min(members, max(FEWEST_PARTNERS, min(budget // columns.size, MOST_PARTNERS)))
        partners = np.arange(count) * members // count
        others, sums = columns[partners], np.zeros((members, count, 3, 4))
        # Two partners are compared once, and mirrored below.
        earlier = np.full(members, count)
        earlier[partners] = np.arange(count)

        def compare(block: slice) -> None:
            for j in range(block.start, block.stop):
                order = np.argsort(columns[j], kind="stable").astype(np.uint32)
                _tabulate(columns[j], order, others[: earlier[j]], sizes, entropies, sums[j])

        blocks.run(compare, blocks.row_blocks(members, 4 * others.size))
        sums[partners] += sums[partners].transpose(1, 0, 2, 3)[:, :, [1, 0, 2]]
        return cls(sums.transpose(3, 2, 0, 1), partners, sample.weights)

    def at_chance(self) -> NDArray[np.bool_]:
        """Members whose pairs of objects the others join no more often than chance would.

        With p, q and r the shares of pairs that a member, a partner and both join, their
        correlation is `(r - p q) / sqrt(p (1 - p) q (1 - q))`, which is 0 under independence.
        """
        objects = self.sums[0, 0]
        pairs = np.maximum(objects * (objects - 1), 1)
        own, other, both = (self.sums[1] - objects) / pairs
        spread = np.sqrt(np.maximum(own * (1 - own) * other * (1 - other), 0))
        compared = spread > 1e-12
        spread = np.where(compared, spread, np.inf)
        correlation = (both - own * other) / spread
        # Unequal cluster sizes add a term of order 1/n to the variance under independence.
        n = np.maximum(objects, 1)
        unequal = np.maximum(self.sums[2, :2] / n**3 - (self.sums[1, :2] / n**2) ** 2, 0)
        deviation = np.sqrt(2 / pairs + 4 * unequal[0] * unequal[1] / (n * spread**2))
        partners = compared.sum(axis=1)
        # The variance of a sum of P z-scores is P plus their correlations with each other.
        alike = np.maximum(correlation[self.partners], 0)
        witnesses = partners + ((compared @ alike) * compared).sum(axis=1)
        z = (correlation / deviation).sum(axis=1) / np.sqrt(np.maximum(witnesses, 1))
        mean = correlation.sum(axis=1) / np.maximum(partners, 1)
        supported = (z > SIGNIFICANT) | (mean > EVIDENT)
        weak = np.ones(len(mean), np.bool_)
        if supported.sum() > 1:
            # Missing the test narrowly is not enough: a member must also be far behind the rest.
            good = np.quantile(mean[supported], 0.75)
            # A fine member correlates little with a coarse one, even if it nests in it.
            most = np.where(compared, np.minimum(own, other) - own * other, np.inf)
            nested = ((both - own * other) / most).sum(axis=1) / np.maximum(partners, 1)
            negligible = np.maximum(mean, nested) < good * NEGLIGIBLE
            weak = np.where(supported, negligible, mean < good * FAR_BEHIND)
        # Among a handful of objects even good agreement would not stand out.
        testable = (1 / deviation).sum(axis=1, where=compared) > TESTABLE * np.sqrt(partners)
        vouched = self.weights >= VOUCHED * np.quantile(self.weights, 0.5, method="lower")
        return np.asarray(weak & testable & ~vouched)


def compare_members(
    population: Population, *, entropies: bool = False
) -> tuple[PairCounts, Integers]:
    """The members' agreement, and each of the caller's columns' place in it (-1: no vote)."""
    cells, sizes = population.draw(population.labelled, max(COMPARED_CELLS, population.enough))
    sample = canonical(population.committee.take(population.cells.rows[cells], sizes))
    whole = len(cells) == population.labelled.sum()
    return PairCounts.of(sample, whole=whole, entropies=entropies), sample.places


def members_at_chance(population: Population) -> NDArray[np.bool_]:
    agreement, places = compare_members(population)
    return np.asarray(agreement.at_chance()[places] & (places >= 0))


@kernel("u16:1 u32:1 u16:2 f64:1 i64 f64:3!")
def _tabulate(
    own: Codes, order: Integers, others: Codes, sizes: Floats, entropies: int, out: Floats
) -> None:
    """Add up the sums against each of `others`, a row of the table at a time, to save memory."""
    # A sample's codes are numbered as they appear, so there are no more of them than rows.
    line, margin = np.zeros(len(own) + 1), np.zeros(len(own) + 1)
    touched = np.empty(len(own) + 1, np.uint16)

    def add(sums: Floats, count: float) -> None:
        sums[0] += count
        sums[1] += count * count
        sums[2] += count * count * count
        if entropies and count > 1:
            sums[3] += count * np.log2(count)

    for partner, other in enumerate(others):
        start, top = 0, 0
        while start < len(order):
            code, used, total = own[order[start]], 0, 0.0
            while start < len(order) and own[order[start]] == code:
                label = other[order[start]]
                touched[used] = label
                used += line[label] == 0
                line[label] += sizes[order[start]]
                start += 1
            for at in range(used):
                label = touched[at]
                if code and label:
                    add(out[partner, 2], line[label])
                    total += line[label]
                    margin[label] += line[label]
                    top = max(top, label)
                line[label] = 0
            add(out[partner, 0], total)
        for label in range(top + 1):
            add(out[partner, 1], margin[label])
            margin[label] = 0
