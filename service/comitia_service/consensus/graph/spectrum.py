"""Spectra and spectral cuts of the bipartite graph between objects and base clusters."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.linalg import eigh
from scipy.sparse.linalg import lobpcg

from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.lazy import lazy
from comitia.labelspace.process_settings import ignoring_warnings
from comitia.labelspace.spectral import spectral_labels
from comitia_service.consensus.graph.partitions import consecutive
from comitia_service.consensus.graph.similarity import shared_between

DENSE_CELLS = 300
ROUNDS = 40


def bipartite_cut(committee: Committee, strengths: Floats, k: int, rng: Generator) -> Labels:
    """k-means on the k leading singular vectors; base cluster c's edges have `strengths[c]`."""
    return spectral_labels(_leading_vectors(committee, strengths, k, rng), committee.sizes)


@dataclass(frozen=True)
class Spectrum:
    """The normalised Laplacian of the graph `H diag(strengths) H'`, pooled over groups of rows."""

    groups: Labels
    sizes: Floats
    degrees: Floats
    graph: Floats
    """Groups x groups, scaled on both sides by the inverse root of the degree."""

    @classmethod
    def of(cls, committee: Committee, groups: Labels, strengths: Floats) -> Self:
        graph = shared_between(committee, groups, strengths).astype(np.float64)
        degrees = np.maximum(graph.sum(axis=1), 1e-150)
        return cls(
            groups, committee.totals(groups), degrees, graph / np.sqrt(np.outer(degrees, degrees))
        )

    @lazy
    def eigenvalues(self) -> Floats:
        """The eigenvalues, rising from 0. The i-th is about the cost of cutting off an i-th
        cluster."""
        return np.asarray(1 - np.linalg.eigvalsh(self.graph)[::-1]).clip(0, 1)

    def cut(self, k: int) -> Labels:
        """A low normalised cut that keeps the groups whole: twice k spectral clusters, merged to k.

        With only k vectors, a small group that is weakly separated gets none, and a large one two.
        """
        parts = consecutive(spectral_labels(self._vectors[:, -2 * k :], self.sizes))
        roots = np.eye(parts.max() + 1)[parts] * np.sqrt(self.degrees)[:, None]
        links, names = roots.T @ self.graph @ roots, np.arange(parts.max() + 1)
        while len(links) > k:
            inside, volume = links.diagonal(), links.sum(axis=1) + 1e-300
            merged = (np.add.outer(inside, inside) + 2 * links) / np.add.outer(volume, volume)
            gain = merged - np.add.outer(inside / volume, inside / volume)
            np.fill_diagonal(gain, -np.inf)
            kept, gone = sorted(divmod(int(gain.argmax()), len(links)))
            links[kept] += links[gone]
            links[:, kept] += links[:, gone]
            links = np.delete(np.delete(links, gone, axis=0), gone, axis=1)
            names = np.where(names == gone, kept, names - (names > gone))
        return names.astype(np.int32)[parts][self.groups]

    @lazy
    def _vectors(self) -> Floats:
        return np.linalg.eigh(self.graph)[1]


def _leading_vectors(committee: Committee, strengths: Floats, k: int, rng: Generator) -> Floats:
    """Eigenvectors of the two-step walk from object to base cluster to object."""
    n = len(committee)
    spread = strengths / np.maximum(committee.cluster_sizes, 1)
    degrees = committee.look_up(strengths[:, None])[:, 0]
    scale = np.sqrt(committee.sizes / np.maximum(degrees, 1e-30))[:, None]
    if n <= max(DENSE_CELLS, 12 * k):
        graph = committee.agreement(spread) * scale * scale.T
        return np.asarray(eigh(graph, subset_by_index=(n - k, n - 1))[1])

    def walk(vectors: Floats) -> Floats:
        return scale * committee.look_up(spread[:, None] * committee.soft_counts(scale * vectors))

    # A block method, since separate groups repeat an eigenvalue and Lanczos would miss the copies.
    start = walk(rng.normal(size=(n, k + 4)))
    # The cut settles long before the vectors do, so LOBPCG may stop short of its tolerance.
    with ignoring_warnings("Exited |Failed at ", __name__):
        values, vectors = lobpcg(walk, start, tol=2e-3, maxiter=ROUNDS)
    return np.asarray(vectors[:, np.argsort(-values)[:k]])
