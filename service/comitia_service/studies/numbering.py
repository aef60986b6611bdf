"""A cluster that persists from one run to the next keeps its number. This runs in a worker."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.cells import Hashes
from comitia.labelspace.committee import Labels
from comitia.protocol.studies import FixedTerms
from comitia_service.consensus.answer.alignment import kept_numbers
from comitia_service.studies.contribution import NAMED_ROW
from comitia_service.studies.finished_run import FinishedRun
from comitia_service.studies.run_inputs import RunFiles, Stored
from comitia_service.studies.shared_rows import link_by_rows


def number_clusters(run: RunFiles, earlier: RunFiles | None, terms: FixedTerms) -> list[int]:
    now = FinishedRun.to_tell(run)
    if earlier is None:
        return now.clusters
    before = FinishedRun.of(earlier)
    (names, labels), (old_names, old_labels) = (_by_name(each, terms) for each in (now, before))
    _, here, there = np.intersect1d(names, old_names, assume_unique=True, return_indices=True)
    # The row added last has no cluster now. It keeps the highest earlier number from being reused.
    labels, old_labels = (
        np.append(labels[here], -1),
        np.append(old_labels[there], max(before.clusters)),
    )
    return list(kept_numbers(labels, np.array(now.clusters), old_labels).tolist())


def _by_name(finished: FinishedRun, terms: FixedTerms) -> tuple[Hashes, Labels]:
    def named(owner: str, source: Path | Stored) -> NDArray[Any]:
        if isinstance(source, Path):
            return np.asarray(finished.kept(owner)[["name", "row"]].astype(NAMED_ROW))
        return link_by_rows(terms).named_rows(source, finished.rows(owner))

    parts = [named(*each) for each in finished.files.names.items()]
    everyone = np.concatenate([np.empty(0, NAMED_ROW), *parts])
    names, first = np.unique(everyone["name"], return_index=True)
    return names, finished.labels[everyone["row"][first]]
