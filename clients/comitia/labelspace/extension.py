"""From the fitted cells to any row of labels, as tables that one look-up pass applies."""

import numpy as np
from scipy.sparse import csr_array, issparse

from comitia.labelspace.arrays import Floats, Integers
from comitia.labelspace.committee import Committee, Table, scale_rows

ROUNDS = 20


def inverse_sizes(committee: Committee) -> Floats:
    """Each base cluster's weight divided by its size. Sharing a small base cluster says more."""
    return committee.cluster_weights / np.maximum(committee.cluster_sizes, 1)


def vote_table(sample: Committee, labels: Integers, k: int) -> Table:
    """Base clusters x k: the vote that each base cluster gives to each cluster of `labels`.

    With p the shares of the base cluster's objects in the clusters, and w its member's weight, the
    vote is `w p (sum p^2)^2`. So a base cluster that straddles clusters has little say.
    """
    counts = sample.counts(labels, k, or_sparse=True)
    totals = np.maximum(counts.sum(axis=1), 1e-30)
    purity = (counts**2).sum(axis=1) / totals**2
    return scale_rows(counts, sample.cluster_weights * purity**2 / totals)


def regression_table(sample: Committee, targets: Floats) -> Table:
    """The table whose look-up best predicts each cell's `targets`: logistic regression on H.

    Unlike a plain vote it can follow a boundary of any shape, and a confidence that dips near it.
    Stopping early is its only penalty. If k is so large that a dense table would not fit, a sparse
    table of votes is returned instead.
    """
    if not sample.fits_densely(2 * targets.shape[1]):
        table = sample.one_hot().T @ csr_array(targets * sample.sizes[:, None])
        return scale_rows(table, inverse_sizes(sample))

    # Each base cluster's learning rate is inversely proportional to its size, so that small ones
    # learn as fast as large ones. The rates are then scaled so that one step changes a typical
    # cell's log odds by about twice its error.
    counts = np.sqrt(sample.sizes, dtype=np.float32)[:, None]
    rates = sample.cluster_weights[:, None] / np.maximum(sample.soft_counts(counts), 1e-9)
    coverage = sample.look_up(sample.cluster_weights[:, None])
    rates = (rates * 2 * (counts * coverage).sum() / (counts * coverage**2).sum()).astype(
        np.float32
    )
    table = ahead = np.zeros((len(rates), targets.shape[1]), np.float32)
    for done in range(ROUNDS):  # Nesterov's accelerated gradient.
        errors = targets - to_shares(sample.look_up(ahead), ahead)
        previous, table = table, ahead + rates * sample.soft_counts(counts * errors)
        ahead = table + done / (done + 3) * (table - previous)
    return table


def to_shares(sums: Floats, table: Table) -> Floats:
    """The look-up of a regression table, as shares that add up to 1 in each row."""
    if issparse(table):
        odds = sums + 1e-20
    else:
        # Taken across rows: NumPy is slow to reduce along a short axis.
        peak = np.ascontiguousarray(sums.T).max(axis=0)
        odds = np.exp(np.maximum(sums - peak[:, None], -30))
    return np.asarray(odds / (odds @ np.ones(sums.shape[1], np.float32))[:, None])
