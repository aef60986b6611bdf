"""Evidence accumulation: agglomerative clustering of the co-association matrix."""

import numpy as np
from numpy.random import Generator

from comitia.labelspace import blocks
from comitia.labelspace.committee import Committee, Floats
from comitia.protocol.parameters import Strict
from comitia_service.consensus.graph.dendrogram import Dendrogram, Linkage, link

TIE = np.float32(1e-6)
"""Just above the rounding error of a co-association."""


def single(committee: Committee, k: int, rng: Generator, options: Strict) -> Dendrogram:
    """Merge the clusters with the closest pair of objects. Follows any shape, and any outlier.

    Fred and Jain 2002. O(n^2 B).
    """
    return _tree(committee, "single", k)


def average(committee: Committee, k: int, rng: Generator, options: Strict) -> Dendrogram:
    """Merge the clusters with the highest mean co-association.

    Fred and Jain 2002. O(n^2 B).
    """
    return link(_coassociation(committee), committee.sizes)


def complete(committee: Committee, k: int, rng: Generator, options: Strict) -> Dendrogram:
    """Merge the clusters whose furthest objects are closest. Needs coarse members.

    Minaei-Bidgoli, Topchy and Punch 2004. O(n^2 B).
    """
    return _tree(committee, "complete", k)


def _tree(committee: Committee, linkage: Linkage, k: int) -> Dendrogram:
    """Co-association takes few values, so extremes often tie; ties go as average link would."""
    hint = link(_coassociation(committee), committee.sizes).cut(k)
    together = _coassociation(committee)
    for rows in blocks.row_blocks(len(hint), 8 * len(hint)):
        together[rows] -= TIE * (hint[rows, None] != hint)
    return link(together, committee.sizes, linkage)


def _coassociation(committee: Committee) -> Floats:
    return committee.agreement(committee.cluster_weights / committee.weights.sum())
