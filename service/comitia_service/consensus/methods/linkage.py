"""Evidence accumulation: agglomerative clustering of the co-association matrix."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.dendrogram import Dendrogram, Linkage, link
from comitia_service.consensus.methods.options import Options

TIE = np.float32(1e-6)
"""Just above the rounding error of a co-association."""


def single(committee: Committee, k: int, rng: Generator, options: Options) -> Dendrogram:
    """Merge the two clusters with the highest co-association between any two of their objects."""
    return _tree(committee, "single", k)


def average(committee: Committee, rng: Generator, options: Options) -> Dendrogram:
    """Merge the two clusters with the highest mean of `H diag(w) H' / sum(w)`."""
    return link(_coassociation(committee), committee.sizes)


def complete(committee: Committee, k: int, rng: Generator, options: Options) -> Dendrogram:
    """Merge the two clusters whose least co-association is highest."""
    return _tree(committee, "complete", k)


def _tree(committee: Committee, linkage: Linkage, k: int) -> Dendrogram:
    """Co-association takes few values, so extremes often tie; ties go as average link would."""
    hint = link(_coassociation(committee), committee.sizes).cut(k)
    together = _coassociation(committee)
    for rows in blocks.row_blocks(len(hint), 8 * len(hint)):
        together[rows] += TIE * (hint[rows, None] == hint)
    tree = link(together, committee.sizes, linkage)
    return replace(tree, similarities=tree.similarities - TIE)


def _coassociation(committee: Committee) -> Floats:
    return committee.agreement(committee.cluster_weights / committee.weights.sum())
