"""Cell fusion: give neighbouring objects one row of labels, until no row singles anybody out."""

from dataclasses import replace

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Labels
from comitia.labelspace.cells import find_cells, mix
from comitia.labelspace.coding import Codes
from comitia.labelspace.committee import Committee
from comitia.studies.contributions.grouping import check_enough, tight_groups

PAIRS = 2**28
BLOCK_CELLS = (256, 2_048)
"""Cells look for neighbours within blocks, which are as large as comparing `PAIRS` allows."""
GOLDEN = (5**0.5 - 1) / 2


def fuse(committee: Committee, min_cell: int) -> Committee:
    """The same rows and codes, changed so that at least `min_cell` objects share each row.

    This is microaggregation under Hamming distance. Cells are sorted by their labels and cut into
    blocks. Within a block, small cells form tight groups or join a large cell, which keeps its row.
    O(cells x block x members).
    """
    check_enough(len(committee), min_cell)
    cells = find_cells(committee)
    if cells.sizes.min() >= min_cell:
        return committee
    distinct = committee.take(cells.rows, cells.sizes.astype(np.float64))
    order = np.lexsort(distinct.codes.T[::-1]).astype(np.int32)
    fused = np.empty_like(distinct.codes)

    def fuse_block(rows: Labels) -> None:
        block = distinct.take(rows)
        # The square root gives close neighbours more weight, which makes the consensus more
        # accurate.
        distances = np.sqrt(block.n_members - block.agreement(np.ones(len(block.member_of))))
        np.fill_diagonal(distances, 0)
        groups = tight_groups(distances, block.sizes, min_cell)
        fused[rows] = _group_rows(block, groups, min_cell)[groups]

    block_cells = max(int(np.clip(PAIRS // len(order), *BLOCK_CELLS)), 2 * min_cell)
    blocks.run(fuse_block, np.array_split(order, max(1, len(order) // block_cells)))
    return replace(committee, codes=fused[cells.of_row])


def _group_rows(cells: Committee, groups: Labels, min_cell: int) -> Codes:
    """The row of labels that each group shares. Each member's label comes from one of its objects.

    A different object supplies the label of each member, in a golden-ratio sequence that uses the
    objects about equally often. A majority vote would change fewer labels, but all members would
    then drop the same minority, and with it the evidence of which groups are neighbours. A group
    around a large cell keeps that cell's row.
    """
    order = np.argsort(groups, kind="stable")
    totals = np.bincount(groups, cells.sizes)[:, None]
    members = np.arange(cells.n_members)
    turns = (mix(np.arange(len(totals)))[:, None] / 2**64 + GOLDEN * members) % 1
    objects = totals.cumsum(axis=0) - totals + np.floor(turns * totals)
    donors = order[cells.sizes[order].cumsum().searchsorted(objects, side="right")]
    rows: Codes = cells.codes[donors, members]
    blank = ~rows.any(axis=1)
    rows[blank] = cells.codes[donors[blank, 0]]
    large = cells.sizes >= min_cell
    rows[groups[large]] = cells.codes[large]
    return rows
