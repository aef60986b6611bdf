"""The count and look-up passes for any k: tables too large to hold whole are kept sparse."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

from comitia.labelspace import blocks
from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats

Table = Any
"""Base clusters x columns, as a NumPy or a SciPy array."""

DENSE_ENTRIES = 2**22


def fits_densely(committee: Committee, columns: int) -> bool:
    return columns * len(committee.member_of) <= DENSE_ENTRIES


def count_table(sample: Committee, labels: Integers, k: int) -> Table:
    if fits_densely(sample, k):
        return sample.counts(labels, k)
    partition = csr_array((sample.sizes, labels, np.arange(len(labels) + 1)), (len(labels), k))
    return sample.one_hot().T @ partition


def shared_between(sample: Committee, groups: Integers, strengths: Floats) -> Floats:
    """For each two groups, the strengths of the base clusters that their pairs of objects share."""
    counts = scale_rows(count_table(sample, groups, int(groups.max()) + 1), np.sqrt(strengths))
    shared = counts.T @ counts
    shared = shared.toarray() if issparse(shared) else shared
    return np.asarray((shared + shared.T) / 2)


def soft_table(sample: Committee, shares: Floats) -> Table:
    if fits_densely(sample, shares.shape[1]):
        return sample.soft_counts(shares)
    return sample.one_hot().T @ csr_array(shares)


def scale_rows(table: Table, factors: Floats) -> Table:
    if isinstance(table, np.ndarray):
        return table * factors[:, None]
    return csr_array(diags_array(factors) @ table, dtype=np.float32)


def scan(committee: Committee, table: Table, visit: Callable[[slice, Floats], None]) -> None:
    if issparse(table):
        blocks.run(
            lambda rows: visit(rows, (committee.one_hot(rows) @ table).toarray()),
            blocks.row_blocks(len(committee), table.shape[1]),
        )
    else:
        committee.scan(table, visit)


def look_up(sample: Committee, table: Table) -> Floats:
    out = np.empty((len(sample), table.shape[1]), np.float32)
    scan(sample, table, out.__setitem__)
    return out
