"""From the fitted cells to any row of labels, as tables that one look-up pass applies."""

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats
from comitia_service.consensus.products import (
    Table,
    count_table,
    fits_densely,
    scale_rows,
    soft_table,
)

RIDGE = 0.5
ROUNDS = 12


def vote_table(sample: Committee, labels: Integers, k: int) -> Table:
    """Each base cluster votes as its objects are divided, and counts for more the purer it is."""
    counts = count_table(sample, labels, k)
    totals = np.maximum(counts.sum(axis=1), 1e-30)
    purity = (counts**2).sum(axis=1) / totals**2
    return scale_rows(counts, sample.cluster_weights * purity**2 / totals)


def regression_table(sample: Committee, targets: Floats) -> Table:
    """The table whose look-up best reproduces `targets`, one row a cell: ridge regression on H.

    Unlike a plain vote it can follow a boundary of any shape, and a confidence that dips near it.
    A few rounds of conjugate gradients get close enough. For very large k it is a plain vote.
    """
    strengths = sample.cluster_weights / sample.weights.sum()
    if not fits_densely(sample, targets.shape[1]):
        means = strengths / np.maximum(sample.cluster_sizes, 1e-30)
        return scale_rows(soft_table(sample, targets * sample.sizes[:, None]), means)

    # Dividing by size makes small base clusters count most, and the system well conditioned.
    shares = np.sqrt(sample.sizes / sample.sizes.mean(), dtype=np.float32)[:, None]
    steps = (strengths[:, None] / np.maximum(sample.soft_counts(shares), 1e-9)).astype(np.float32)
    ridge = RIDGE * np.mean(shares * sample.look_up(steps))
    solution, residual = np.zeros_like(targets), targets.copy()
    direction, norm = residual.copy(), (shares * residual**2).sum(axis=0)
    for _ in range(ROUNDS):
        image = sample.look_up(steps * sample.soft_counts(shares * direction)) + ridge * direction
        stride = norm / ((shares * direction * image).sum(axis=0) + 1e-20)
        solution += stride * direction
        residual -= stride * image
        previous, norm = norm, (shares * residual**2).sum(axis=0)
        direction = residual + norm / (previous + 1e-20) * direction
    return steps * sample.soft_counts(shares * solution)
