"""The `cells` method on every object. It takes no k, so it has no fit to extend."""

from dataclasses import replace

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Labels, Mask
from comitia.labelspace.cells import find_cells, group, row_hashes
from comitia.labelspace.committee import Committee
from comitia.labelspace.placing import Placing
from comitia_service.consensus.answer.redraws import halves
from comitia_service.consensus.answer.solution import Solution
from comitia_service.consensus.methods.fitting import Fit
from comitia_service.consensus.prepare.completion import complete
from comitia_service.consensus.prepare.prepared import Prepared
from comitia_service.consensus.prepare.sample import Sample

STAND_INS = 256
"""The cells that complete the rows, and take in the pruned ones, of a large committee."""


def concatenate(fit: Fit) -> Solution:
    prepared, population = fit.prepared, fit.prepared.population
    labelled = np.flatnonzero(population.labelled)
    rows = population.committee.take(population.cells.rows[labelled])
    rows = replace(rows, sizes=population.cells.sizes[labelled].astype(np.float64))
    gaps = not rows.codes[:, rows.weights > 0].all()
    small = prepared.n_cells <= fit.call.method.reach.exact
    sample = prepared.sample(prepared.n_cells if small else STAND_INS)
    filled = (
        _completed(rows, prepared.pruned[labelled], sample)
        if gaps or prepared.pruned.any()
        else rows
    )
    labels = find_cells(filled.select(rows.weights > 0)).of_row
    shares = _kept_share(prepared, rows, filled, labels, sample) if prepared.can_redraw else None
    placing = Placing(int(labels.max()) + 1, labels, shares, None)
    fitted = population.positions(labelled)
    objects = placing.place(population.committee, fitted, runner_up=False, memberships=False)
    exact = small or not (gaps or prepared.pruned.any())
    return Solution(prepared, fit.call, labelled, placing, objects, exact).numbered()


def _completed(rows: Committee, pruned: Mask, sample: Sample) -> Committee:
    """Each gap, and each pruned row, filled from the nearest completed cell of the sample."""
    donors, codes = complete(sample.given), rows.codes.copy()
    # Agreement with a donor's given labels settles ties, so that a cell is its own nearest.
    weights = rows.cluster_weights

    def fill(block: slice) -> None:
        part = rows.take(np.arange(block.start, block.stop))
        shared = part.agreement(weights, donors) + 1e-3 * part.agreement(weights, sample.given)
        replaced = (part.codes == 0) | pruned[block, None]
        codes[block] = np.where(replaced, donors.codes[shared.argmax(axis=1)], part.codes)

    blocks.run(fill, blocks.row_blocks(len(rows), len(donors)))
    return replace(rows, codes=codes)


def _kept_share(
    prepared: Prepared, rows: Committee, filled: Committee, labels: Labels, sample: Sample
) -> Floats:
    """Each cell's confidence: its mean share of the larger cell that half of the members make.

    Half of the members tell fewer rows apart, so some cells merge.
    """
    own, objects = np.bincount(labels, rows.sizes)[labels], rows.sizes.sum()

    def share(weights: Floats) -> Floats:
        hashes = row_hashes(filled, weights > 0)
        merged = group(hashes).of_row
        # A row that none of this half labels could be anywhere.
        seen = (hashes if filled is rows else row_hashes(rows, weights > 0)) != 0
        return (own / np.where(seen, np.bincount(merged, rows.sizes)[merged], objects)).astype("f4")

    drawn = list(halves(rows.weights, sample, prepared.seed(1)))
    return np.asarray(sum(blocks.run(share, drawn)) / len(drawn))[:, None]
