"""From the fitted cells to any row of labels, as tables that one look-up pass applies."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

from comitia.labelspace import blocks
from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats
from comitia_service.consensus.information import DENSE_TABLE

Table = Any
"""Base clusters x columns: a NumPy array, or a SciPy one when that would be too large."""

RIDGE = 0.5
ROUNDS = 12


def vote_table(sample: Committee, labels: Integers, k: int) -> Table:
    """Each base cluster votes as its objects are divided, and counts for more the purer it is."""
    if k * len(sample.member_of) <= DENSE_TABLE:
        counts = sample.counts(labels, k)
    else:
        members = csr_array((sample.sizes, (np.arange(len(labels)), labels)), (len(labels), k))
        counts = sample.one_hot().T @ members
    totals = np.maximum(counts.sum(axis=1), 1e-30)
    purity = (counts**2).sum(axis=1) / totals**2
    return _scale_rows(counts, sample.cluster_weights * purity**2 / totals)


def regression_table(sample: Committee, targets: Floats) -> Table:
    """The table whose look-up best reproduces `targets`, one row a cell: ridge regression on H.

    Unlike a plain vote it can follow a boundary of any shape, and a confidence that dips near it.
    A few rounds of conjugate gradients get close enough.
    """
    strengths = sample.cluster_weights / sample.weights.sum()
    shares = (sample.sizes / sample.sizes.mean()) ** 0.5
    if targets.shape[1] * len(strengths) > DENSE_TABLE:
        rows = sample.one_hot()
        sums = rows.T @ csr_array(targets * shares[:, None])
        return _scale_rows(sums, strengths / np.maximum(rows.T @ shares, 1e-30))

    # Dividing by size makes small base clusters count most, and the system well conditioned.
    shares = shares.astype(np.float32)[:, None]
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


def scan(committee: Committee, table: Table, visit: Callable[[slice, Floats], None]) -> None:
    """`Committee.scan`, for either kind of table."""
    if not issparse(table):
        return committee.scan(table, visit)
    blocks.run(
        lambda rows: visit(rows, (committee.one_hot(rows) @ table).toarray()),
        blocks.row_blocks(len(committee), table.shape[1]),
    )


def _scale_rows(table: Table, factors: Floats) -> Table:
    if issparse(table):
        return csr_array(diags_array(factors) @ table, dtype=np.float32)
    return table * factors[:, None]
