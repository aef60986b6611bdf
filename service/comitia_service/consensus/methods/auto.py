"""The default: a tree on the evidence that the members confirm, refined by learning their errors.

Two objects are similar when they share small base clusters that the other members leave unbroken.
Average link makes one tree of that, which serves every k. A cut of the tree then starts a model of
how each member labels each cluster, under which every object goes where it is likeliest.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.lazy import lazy
from comitia_service.consensus.graph.connectivity import NEIGHBOURS, coarsen
from comitia_service.consensus.graph.dendrogram import Dendrogram, link
from comitia_service.consensus.graph.mixture import Mixture
from comitia_service.consensus.graph.partitions import chained_vote
from comitia_service.consensus.graph.similarity import fineness, similarity, trust
from comitia_service.consensus.graph.spectrum import Spectrum
from comitia_service.consensus.methods.options import Options

STRAY = 0.35
"""A branch under this share of an average cluster must be further away to count as one."""
COARSE = 1.4
"""Members with fewer than this many times k clusters are taken to be looking for the k groups."""
CLEARLY = 0.05
"""The spectral cut wins if its normalised cut is this much lower: the tree split a large group."""
DENSE_ROWS, LEAVES = 5_000, 2_000
"""Above `DENSE_ROWS` rows in small base clusters, the tree is built on `LEAVES` groups of rows."""
MOST_DENSE = 12_000
BRANCHES = 100
MANY_ROWS, MOST_BRANCHES = 1_000, 500
"""Above `MANY_ROWS` rows the spectral cut has up to `MOST_BRANCHES`, to see small groups."""


@dataclass(frozen=True)
class AutoFit:
    committee: Committee
    strengths: Floats
    tree: Dendrogram
    _spectra: dict[int, Spectrum] = field(default_factory=dict)

    def cut(self, k: int) -> Labels:
        committee, refine = self.committee, self._mixture.refine
        labels, likelihood = refine(self.tree.without(self.splits(k)), k)
        few = 1 < k <= min(len(self.tree.pairs), BRANCHES / 2)
        # The mixture model suits members that have about k clusters, and its likelihood can then
        # choose among several starts. With finer members the likelihood favours clusters of equal
        # size, whatever the groups' shapes, so the normalised cut chooses instead.
        if self._fineness < COARSE * k:
            starts = [self._to_cut.cut(k)] if few else []
            if not few or not committee.codes.all():
                starts.append(chained_vote(committee, k))
            rivals = [(labels, likelihood), *(refine(start, k) for start in starts)]
            labels = max(rivals, key=lambda rival: rival[1])[0]
            largest = committee.totals(labels + 1).max() / committee.sizes.sum()
            if largest > 2 * committee.cluster_shares.max():
                # No member has so large a cluster. With very noisy members, the model cannot learn
                # small clusters, and one cluster swallows the rest. A plain vote does not do that.
                vote = chained_vote(committee, k)
                if labels.min() >= 0 and self._cost(vote, k) < self._cost(labels, k):
                    labels = vote
        # No cut costs less than the mean of the k least eigenvalues.
        elif (
            few
            and (to_beat := self._cost(labels, k) - CLEARLY) > self._to_cut.eigenvalues[:k].mean()
        ):
            spectral = self._to_cut.cut(k)
            if self._cost(spectral, k) < to_beat:
                labels = refine(spectral, k)[0]
        # A row with no label in common with any cluster goes to the smallest cluster.
        smallest = self.committee.totals(labels + 1)[1:].argmin()
        return np.where(labels < 0, smallest, labels).astype(np.int32)

    @lazy
    def _mixture(self) -> Mixture:
        return Mixture.of(self.committee)

    @lazy
    def _fineness(self) -> float:
        return fineness(self.committee)[1]

    @lazy
    def _to_cut(self) -> Spectrum:
        if (rows := len(self.committee)) <= MANY_ROWS:
            return self.spectrum(1)
        branches = self.tree.cut(min(rows // 4, MOST_BRANCHES))
        return Spectrum.of(self.committee, branches, self.strengths)

    def _cost(self, labels: Labels, k: int) -> float:
        """The normalised cut: the mean chance that a step to another object leaves a cluster."""
        committee = self.committee
        counts, strengths = committee.counts(labels, k), self.strengths
        inside = strengths @ counts**2 - strengths @ counts
        volume = (strengths * (committee.cluster_sizes - 1)) @ counts
        return float(1 - np.mean(inside / np.maximum(volume, 1e-30)))

    def splits(self, k: int) -> Integers:
        """The k - 1 merges with the least `similarity * (1 + (STRAY N / k / smaller side)^3)`."""
        small = STRAY * self.committee.sizes.sum() / k / self.tree.sides.min(axis=1)
        # The floor lets size decide between branches that share nothing.
        return np.argsort((self.tree.similarities + 1e-30) * (1 + small**3), kind="stable")[: k - 1]

    def spectrum(self, k: int) -> Spectrum:
        """The spectrum on enough of the tree's branches to show k clusters."""
        count = BRANCHES * -(-2 * k // BRANCHES)
        if count not in self._spectra:
            self._spectra[count] = Spectrum.of(self.committee, self.tree.cut(count), self.strengths)
        return self._spectra[count]


def auto(committee: Committee, rng: Generator, options: Options) -> AutoFit:
    strengths, leaves = trust(committee), None
    held = np.diff(committee.cluster_rows[0]) if len(committee) > DENSE_ROWS else None
    if held is not None and (np.median(held) <= NEIGHBOURS or len(committee) > MOST_DENSE):
        leaves = coarsen(committee, strengths, LEAVES)
    graph = similarity(committee, strengths, leaves)
    top = graph.max()
    tree = link(graph, committee.sizes if leaves is None else committee.totals(leaves))
    levels = tree.similarities.astype(np.float64) / top
    return AutoFit(committee, strengths, replace(tree, similarities=levels, leaves=leaves))
