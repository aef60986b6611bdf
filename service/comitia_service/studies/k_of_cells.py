"""Choosing the number of clusters among a private study's cells. This runs in a worker.

A cell stands for many objects that all have its labels, so to the engine every cell looks like a
tight group of its own. The same rule (`k_choice`) is therefore applied to a graph in which no cell
is joined to itself. Two cells are joined by the square of the share of members that put them
together, times the geometric mean of their counts. The clusters are taken to be of equal size, and
the random members cast no vote.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from comitia.labelspace.arrays import Floats
from comitia.labelspace.committee import Committee
from comitia.labelspace.process_settings import single_threaded
from comitia_service.consensus.answer.k_choice import COST, eigengaps, rand_indices
from comitia_service.consensus.answer.warnings import STANDS_OUT

MOST_CELLS = 1_000
FAINT = 1e-8
"""The link between cells that no member joins, which keeps the graph connected."""


def choose_k(labels: NDArray[np.int16], counts: Floats, least: int, most: int) -> tuple[int, bool]:
    """The k from `least` to `most`, and whether it stands out from the others."""
    some = np.random.default_rng(0).permutation(len(labels))[: max(MOST_CELLS, most + 1)]
    committee, ks = Committee.from_labels(labels[some]), np.arange(least, most + 1)
    with single_threaded():
        together = committee.agreement(np.ones(len(committee.member_of))) / committee.n_members
        graph = (together.astype(float) ** 2 + FAINT) * np.sqrt(
            np.outer(counts[some], counts[some])
        )
        np.fill_diagonal(graph, 0)
        degrees = graph.sum(axis=1)
        eigenvalues = 1 - np.linalg.eigvalsh(graph / np.sqrt(np.outer(degrees, degrees)))[::-1]
    evidence = softmax(eigengaps(eigenvalues, ks, committee.n_members) - COST * eigenvalues[ks - 1])
    chosen = (rand_indices(1 / ks) @ evidence).argmax()
    return int(ks[chosen]), len(ks) > 1 and bool(evidence[chosen] >= STANDS_OUT)
