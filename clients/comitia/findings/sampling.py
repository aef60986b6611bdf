"""The objects that stand for all of them, where a step need not see every one."""

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Labels

FITTED_ROWS, EACH_CLUSTER = 10_000, 50
"""The sample has this many random rows, and at least this many of each cluster."""


def fitted_rows(labels: Labels) -> NDArray[np.intp]:
    """A sample of the labelled rows, in random order, with some from every cluster."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    by_cluster = np.argsort(labels[rows], kind="stable")
    ordered = labels[rows[by_cluster]]
    chosen = np.arange(len(rows)) < FITTED_ROWS
    chosen[by_cluster[np.arange(len(rows)) - ordered.searchsorted(ordered) < EACH_CLUSTER]] = True
    return rows[chosen]
