"""Whether the clusters of a run on counted cells follow the owners. This runs in a worker."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from comitia.protocol.messages import Notice
from comitia_service.studies.finished_run import FinishedRun

LITTLE_OVERLAP = 0.1


def batch_warnings(finished: FinishedRun) -> list[Notice]:
    """Two owners mix if their shares of the clusters overlap. All should, through others."""
    if (counts := finished.counts) is None or not finished.files.inputs.counted:
        return []
    names, width = np.array([*finished.files.inputs.owners]), max(finished.clusters) + 1
    rows = [own[own < len(counts)] for own in map(finished.rows, names)]
    shares = np.array([np.bincount(finished.labels[own], counts[own], width) for own in rows])
    names, shares = names[shares.any(axis=1)], shares[shares.any(axis=1)]
    shares = shares / shares.sum(axis=1, keepdims=True)
    mixed = np.minimum(shares[:, None], shares).sum(axis=2) >= LITTLE_OVERLAP
    count, side = connected_components(mixed)
    sides = " against ".join(", ".join(names[side == each]) for each in range(count))
    cause = (
        f"The clusters follow the owners, who have next to none in common: {sides}. That may be a "
        "batch effect, such as other instruments or units, and not a difference between objects."
    )
    return [Notice.of("clusters_follow_owners", cause)] if count > 1 else []
