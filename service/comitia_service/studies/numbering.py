"""A cluster that persists from one run to the next keeps its number. This runs in a worker."""

import numpy as np

from comitia.labelspace.arrays import Labels
from comitia.labelspace.cells import Hashes
from comitia_service.consensus.answer.alignment import kept_numbers
from comitia_service.studies.contribution import NAMED_ROW
from comitia_service.studies.finished_run import FinishedRun
from comitia_service.studies.run_inputs import RunFiles


def number_clusters(run: RunFiles, earlier: RunFiles | None) -> list[int]:
    now = FinishedRun.to_tell(run)
    if earlier is None:
        return now.clusters
    before = FinishedRun.of(earlier)
    (names, labels), (old_names, old_labels) = _by_name(now), _by_name(before)
    _, here, there = np.intersect1d(names, old_names, assume_unique=True, return_indices=True)
    # The row added last has no cluster now. It keeps the highest earlier number from being reused.
    labels, old_labels = (
        np.append(labels[here], -1),
        np.append(old_labels[there], max(before.clusters)),
    )
    return list(kept_numbers(labels, np.array(now.clusters), old_labels).tolist())


def _by_name(finished: FinishedRun) -> tuple[Hashes, Labels]:
    """The sorted names of a run's rows, and the cluster of each."""
    parts = [
        finished.kept(owner)[["name", "row"]].astype(NAMED_ROW) for owner in finished.files.names
    ]
    everyone = np.concatenate([np.empty(0, NAMED_ROW), *parts])
    names, first = np.unique(everyone["name"], return_index=True)
    return names, finished.labels[everyone["row"][first]]
