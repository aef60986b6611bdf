"""The outlines of a run on counted cells, under terms of version 2. This runs in a worker.

Later terms give none. They are kept because the owners' results in those older studies rest on
them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from comitia.labelspace.arrays import Labels
from comitia.protocol.studies import CONFIDENCE_STEPS, Outline
from comitia_service.studies.finished_run import FinishedRun

FEWEST_CELLS = 3
"""A label is told only if this many cells have it, so that it is no one group's."""
FEWEST_LABELS = 16
KEPT = 0.8
"""The share of a core's cells that stay in it, each time that it is narrowed."""
COMPARED_CELLS = 200


def outlines(finished: FinishedRun, owner: str, sweep: dict[int, Labels]) -> list[Outline]:
    """For each cluster that the owner hardly has, one place among the other owners' cells.

    With `FEWEST_CELLS` of their own they know where it is, and need be told nothing. Their cells
    are left out, since they could subtract them. Counts are ignored, or one large group would
    speak for the cluster.
    """
    others = [finished.kept(name) for name in finished.files.names if name != owner]
    if not finished.files.inputs.counted or not others:
        return []
    cells, found, confidence = np.concatenate(others), [], finished.objects.confidence
    assert confidence is not None
    own = finished.labels[finished.kept(owner)["row"]]
    for label in finished.clusters:
        if np.count_nonzero(own == label) >= FEWEST_CELLS:
            continue
        inside = cells[finished.labels[cells["row"]] == label]
        if row := core_labels(inside["labels"]):
            steps = round(float(confidence[inside["row"]].mean()) * CONFIDENCE_STEPS)
            swept = [int(np.bincount(labels[inside["row"]]).argmax()) for labels in sweep.values()]
            found.append(
                Outline(label=label, row=row, confidence=steps / CONFIDENCE_STEPS, sweep=swept)
            )
    return found


def core_labels(cells: NDArray[np.int16]) -> list[int] | None:
    """Each member's commonest label in a cluster's core, or -1 where that could show a part of it.

    In a long cluster the commonest labels fall in different parts, and trace its shape. So only
    majorities are told of cells that have parts: any two share a cell, and so name one place. The
    core is all the cells, less the least typical until `FEWEST_LABELS` labels can be told.
    """
    while len(cells) >= FEWEST_CELLS:
        sharing = np.array([np.bincount(column)[column] for column in cells.T]).T
        fewest = max(FEWEST_CELLS, len(cells) // 2 + 1 if _has_parts(cells) else 0)
        told = (sharing == sharing.max(axis=0)) & (sharing >= fewest)
        if np.count_nonzero(told.any(axis=0)) >= FEWEST_LABELS:
            return list(np.where(told, cells, -1).max(axis=0).tolist())
        cells = cells[np.argsort(-sharing.sum(axis=1), kind="stable")[: int(KEPT * len(cells))]]
    return None


def _has_parts(cells: NDArray[np.int16]) -> bool:
    """Near pairs share twice the labels of far ones. Among very many features they seldom do."""
    shared = 1 - pdist(cells[:: len(cells) // COMPARED_CELLS + 1], "hamming")
    far, near = np.quantile(shared, [0.1, 0.9])
    return bool(near >= 2 * far)
