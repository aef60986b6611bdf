"""Evidence accumulation: agglomerative clustering of the co-association matrix."""

from numpy.random import Generator

from comitia.labelspace.committee import Committee
from comitia.protocol.parameters import Strict
from comitia_service.consensus.dendrogram import Dendrogram, Linkage, link


def single(committee: Committee, k: int, rng: Generator, options: Strict) -> Dendrogram:
    """Merge the clusters with the closest pair of objects. Follows any shape, and any outlier.

    Fred and Jain 2002. O(n^2 B).
    """
    return _tree(committee, "single")


def average(committee: Committee, k: int, rng: Generator, options: Strict) -> Dendrogram:
    """Merge the clusters with the highest mean co-association.

    Fred and Jain 2002. O(n^2 B).
    """
    return _tree(committee, "average")


def complete(committee: Committee, k: int, rng: Generator, options: Strict) -> Dendrogram:
    """Merge the clusters whose furthest objects are closest. Needs coarse members.

    Minaei-Bidgoli, Topchy and Punch 2004. O(n^2 B).
    """
    return _tree(committee, "complete")


def _tree(committee: Committee, linkage: Linkage) -> Dendrogram:
    shares = committee.cluster_weights / committee.weights.sum()
    return link(committee.agreement(shares), committee.sizes, linkage)
