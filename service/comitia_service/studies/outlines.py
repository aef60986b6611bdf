"""What a run on counted cells tells besides their labels. This runs in a worker."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from comitia.labelspace.committee import Labels
from comitia.protocol.messages import Notice
from comitia.protocol.studies import CONFIDENCE_STEPS, Outline
from comitia_service.studies.outcome import Outcome

FEWEST_CELLS = 3
"""A label is told only if this many cells have it, so that it is no one group's."""
FEWEST_LABELS = 16
LITTLE_OVERLAP = 0.1


def outlines(outcome: Outcome, owner: str, sweep: dict[int, Labels]) -> list[Outline]:
    """For each cluster, the commonest label from each member among the other owners' cells.

    That places the cluster about as its mean would. A table of all its labels would show its
    parts, as would leaving in the owner's own cells, which they can subtract. Counts are ignored,
    or one large group would speak for the cluster.
    """
    others = [outcome.kept(name) for name in outcome.files.names if name != owner]
    if not outcome.files.inputs.counted or not others:
        return []
    cells, found, confidence = np.concatenate(others), [], outcome.objects.confidence
    assert confidence is not None
    for label in outcome.clusters:
        inside = cells[outcome.labels[cells["row"]] == label]
        row = [_commonest(column, FEWEST_CELLS) for column in inside["labels"].T]
        if sum(code >= 0 for code in row) >= FEWEST_LABELS:
            steps = round(float(confidence[inside["row"]].mean()) * CONFIDENCE_STEPS)
            swept = [_commonest(labels[inside["row"]], 1) for labels in sweep.values()]
            found.append(
                Outline(label=label, row=row, confidence=steps / CONFIDENCE_STEPS, sweep=swept)
            )
    return found


def batch_warnings(outcome: Outcome) -> list[Notice]:
    """Two owners mix if their shares of the clusters overlap. All should, through others."""
    if (counts := outcome.counts) is None or outcome.summary.k < 2:
        return []
    names, width = np.array([*outcome.files.inputs.owners]), max(outcome.clusters) + 1
    rows = [outcome.rows(name) for name in names]
    shares = np.array([np.bincount(outcome.labels[own], counts[own], width) for own in rows])
    shares = shares / shares.sum(axis=1, keepdims=True)
    mixed = np.minimum(shares[:, None], shares).sum(axis=2) >= LITTLE_OVERLAP
    count, side = connected_components(mixed)
    sides = " against ".join(", ".join(names[side == each]) for each in range(count))
    cause = (
        f"The clusters follow the owners, who have next to none in common: {sides}. That may be a "
        "batch effect, such as other instruments or units, and not a difference between objects."
    )
    return [Notice.of("clusters_follow_owners", cause)] * (count > 1)


def _commonest(labels: NDArray[Any], fewest: int) -> int:
    counts = np.bincount(labels, minlength=1)
    return int(counts.argmax()) if counts.max() >= fewest else -1
