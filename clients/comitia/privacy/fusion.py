"""Cell fusion: give neighbouring objects one row of labels, until no row singles anybody out."""

from dataclasses import replace

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee, Labels
from comitia.labelspace.compiled import kernel
from comitia.labelspace.kernels import Array
from comitia.protocol.errors import InvalidInput

BLOCK_CELLS = 512
"""Cells look for neighbours among about this many, which keeps the cost linear."""


def fuse(committee: Committee, min_cell: int) -> Committee:
    """The same rows and codes, changed so that at least `min_cell` objects share each row.

    This is microaggregation under Hamming distance. Cells are sorted by their labels and cut into
    blocks; within a block, small groups merge with their nearest, and a group takes each member's
    commonest label. A cell that was large enough keeps its row. O(cells x BLOCK_CELLS x members).
    """
    if len(committee) < min_cell:
        raise InvalidInput(
            "too_few_objects",
            f"Cells must hold at least {min_cell} objects (min_cell), and only {len(committee)} "
            "objects have labels. Contribute more objects.",
        )
    cells = find_cells(committee)
    if cells.sizes.min() >= min_cell:
        return committee
    distinct = committee.take(cells.rows, cells.sizes.astype(np.float64))
    order = np.lexsort(distinct.codes.T[::-1]).astype(np.int32)
    fused = np.empty_like(distinct.codes)

    def fuse_block(rows: Labels) -> None:
        block = distinct.take(rows)
        distances = block.n_members - block.agreement(np.ones(len(block.member_of)))
        groups = np.arange(len(block), dtype=np.int32)
        merge_small_groups(distances, block.sizes.copy(), min_cell, groups)
        fused[rows] = shared_rows(block, groups, min_cell)

    n_blocks = max(1, len(order) // max(BLOCK_CELLS, 2 * min_cell))
    blocks.run(fuse_block, np.array_split(order, n_blocks))
    return replace(committee, codes=fused[cells.of_row])


def shared_rows(cells: Committee, groups: Labels, min_cell: int) -> Array:
    """For each cell, the row of its group."""
    order = np.argsort(groups, kind="stable").astype(np.int32)
    bounds = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1)).astype(np.int32)
    rows = cells.codes.astype(np.uint16)
    vote(rows, cells.sizes, order, bounds, min_cell, np.zeros(cells.widths.max() + 1))
    return rows


@kernel("f32:2! f64:1! i64 i32:1!")
def merge_small_groups(distances: Array, sizes: Array, min_cell: int, groups: Array) -> None:
    """Merge the smallest group with its nearest by average link, until none is small.

    As in Ward's method, a large partner costs more, so that groups stay near `min_cell`.
    """
    n = len(sizes)
    for size in range(1, min_cell):
        for small in range(n):
            if sizes[small] != size:
                continue
            nearest, least = small, np.inf
            for other in range(n):
                if other != small and sizes[other] > 0:
                    cost = distances[small, other] * sizes[other] / (size + sizes[other])
                    if cost < least:
                        nearest, least = other, cost
            share = size / (size + sizes[nearest])
            for other in range(n):
                distances[nearest, other] += share * (
                    distances[small, other] - distances[nearest, other]
                )
                distances[other, nearest] = distances[nearest, other]
                if groups[other] == small:
                    groups[other] = nearest
            sizes[nearest] += size
            sizes[small] = 0


@kernel("u16:2! f64:1 i32:1 i32:1 i64 f64:1!")
def vote(
    rows: Array, sizes: Array, order: Array, bounds: Array, min_cell: int, tally: Array
) -> None:
    """Overwrite each group's rows by its vote. Missing labels abstain; a large cell decides."""
    for group in range(len(bounds) - 1):
        cells = order[bounds[group] : bounds[group + 1]]
        largest = cells[np.argmax(sizes[cells])]
        for member in range(rows.shape[1]):
            winner = rows[largest, member]
            if sizes[largest] < min_cell:
                for cell in cells:
                    label = rows[cell, member]
                    tally[label] += sizes[cell] if label else 0
                    if tally[label] > tally[winner]:
                        winner = label
            for cell in cells:
                tally[rows[cell, member]] = 0
                rows[cell, member] = winner
