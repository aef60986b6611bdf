"""What `include` may add to an answer, beside the runner-up and the memberships."""

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.committee import Committee
from comitia.protocol.answers import Tree
from comitia_service.consensus.answer.solution import Solution


def tree_and_leaves(solution: Solution) -> tuple[Tree, Labels]:
    """An object that was not fitted gets the leaf of the fitted cell that it agrees with most."""
    assert solution.tree is not None
    population, cells = solution.prepared.population, solution.prepared.population.cells
    committee, nearest = population.committee, np.full(len(cells), -1, np.int32)
    nearest[solution.cells] = np.arange(len(solution.cells))
    others = np.flatnonzero((nearest < 0) & population.labelled)
    fitted = committee.take(cells.rows[solution.cells])

    def place(block: slice) -> None:
        rows = committee.take(cells.rows[others[block]])
        nearest[others[block]] = rows.agreement(committee.cluster_weights, fitted).argmax(axis=1)

    blocks.run(place, blocks.row_blocks(len(others), len(fitted)))
    if solution.tree.leaves is not None:
        nearest = np.append(solution.tree.leaves, -1).astype(np.int32)[nearest]
    leaves = nearest[cells.of_row]
    used, first, sizes = np.unique(leaves, return_index=True, return_counts=True)
    rows, sizes = first[used >= 0].tolist(), sizes[used >= 0].tolist()
    return Tree(merges=solution.tree.merges(), rows=rows, sizes=sizes), leaves


def coassociation(committee: Committee) -> Floats:
    """Objects x objects: of the members that label both, the weighted share that joins them."""
    labelled = (committee.codes > 0).astype(np.float32)
    together = committee.agreement(committee.cluster_weights)
    with np.errstate(invalid="ignore"):  # NaN where no member labels both.
        together /= (labelled * committee.weights.astype(np.float32)) @ labelled.T
    return together.round(4, out=together)
