"""Entropy and mutual information, in bits, between a partition and every member."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers
from comitia.labelspace.committee import Committee

Term = Callable[[Floats], Floats]


def plogp(counts: Floats) -> Floats:
    return np.asarray(counts * np.log2(counts, out=np.zeros_like(counts), where=counts > 0))


def entropy(total: Floats, summed_plogp: Floats) -> Floats:
    """From a distribution's total count and its sum of `count * log2(count)`."""
    bits = (plogp(total) - summed_plogp) / np.maximum(total, 1e-300)
    return np.where(bits > 1e-12, bits, 0.0)


@dataclass(frozen=True)
class Information:
    """Each array has one entry a comparison, taken on the objects that both sides label."""

    objects: Floats
    own: Floats
    other: Floats
    joint: Floats

    @classmethod
    def of(cls, objects: Floats, own: Floats, other: Floats, joint: Floats) -> "Information":
        """From the three sums of `count * log2(count)`."""
        return cls(objects, entropy(objects, own), entropy(objects, other), entropy(objects, joint))

    @property
    def mutual(self) -> Floats:
        return np.maximum(self.own + self.other - self.joint, 0)

    @property
    def nmi(self) -> Floats:
        """`I / sqrt(H H')`. As in scikit-learn: 1 if both entropies are 0, and 0 if one is."""
        scale = np.sqrt(self.own * self.other)
        undefined = ((self.joint == 0) & (self.objects > 0)).astype(np.float64)
        return np.asarray(np.divide(self.mutual, scale, out=undefined, where=scale > 0).clip(max=1))

    def mean(self, values: Floats, weights: Floats) -> float:
        """Over the members, each counted by its weight times the objects compared."""
        shares = weights * self.objects
        return float(shares @ values / shares.sum()) if shares.any() else 0.0

    def anmi(self, weights: Floats) -> float:
        return self.mean(self.nmi, weights)


def summed_tables(committee: Committee, labels: Integers, k: int, *terms: Term) -> Floats:
    """Terms x 3 x members: each summed over the clusters, the base clusters and their pairs."""
    if committee.fits_densely(k):
        return _summed(committee, committee.counts(labels, k), *terms)

    def sparse(member: int) -> list[list[float]]:
        column = committee.codes[:, member]
        both = (column > 0) & (labels >= 0)
        own, other = labels[both].astype(np.int64), column[both]
        joint, sizes = np.unique(own << 16 | other, return_inverse=True)[1], committee.sizes[both]
        tables = [np.bincount(index, sizes).astype(float) for index in (own, other, joint)]
        return [[term(table).sum() for table in tables] for term in terms]

    return np.stack(blocks.run(sparse, range(committee.n_members)), axis=-1)


def compare(committee: Committee, labels: Integers, k: int) -> Information:
    totals, sums = summed_tables(committee, labels, k, np.asarray, plogp)
    return Information.of(totals[0], *sums)


def compare_each(committee: Committee, partitions: Sequence[Integers]) -> list[Information]:
    """Partitions that are alike cut the objects into few parts, and one pass counts them all."""
    parts, named = np.zeros(len(committee), np.int32), np.zeros((1, 0), np.int32)
    for labels in partitions:
        slots = int(labels.max()) + 2
        if not (committee.fits_densely(len(named)) and committee.fits_densely(slots)):
            break
        pairs = parts * np.int64(slots) + labels + 1
        used = np.bincount(pairs) > 0
        part, label = np.divmod(np.flatnonzero(used), slots)
        parts, named = (np.cumsum(used) - 1)[pairs], np.column_stack([named[part], label - 1])
    if named.shape[1] < len(partitions) or not committee.fits_densely(len(named)):
        return [compare(committee, labels, int(labels.max()) + 1) for labels in partitions]
    table = committee.counts(parts, len(named))
    joints = (table @ (labels[:, None] == np.arange(labels.max() + 1)) for labels in named.T)
    summed = (_summed(committee, joint, np.asarray, plogp) for joint in joints)
    return [Information.of(totals[0], *sums) for totals, sums in summed]


def _summed(committee: Committee, joint: Floats, *terms: Term) -> Floats:
    own, other = committee.per_member(joint), joint.sum(axis=1)
    sums = [(term(own).sum(axis=1), term(other), term(joint).sum(axis=1)) for term in terms]
    return np.array([[a, committee.per_member(b), committee.per_member(c)] for a, b, c in sums])
