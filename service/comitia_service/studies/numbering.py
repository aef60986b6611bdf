"""A cluster that persists from one run to the next keeps its number. This runs in a worker."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.cells import Hashes
from comitia.labelspace.committee import Labels
from comitia.protocol.studies import FixedTerms
from comitia_service.consensus.answer.alignment import kept_numbers
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.linkage import Rows
from comitia_service.studies.links import link_of
from comitia_service.studies.outcome import Outcome
from comitia_service.studies.run_inputs import RunFiles, Stored

NAMED_ROW = np.dtype([("name", "<u8"), ("row", "<i4")])


def named_rows(names: Hashes, rows: Rows) -> NDArray[Any]:
    """What a run keeps of an owner's rows, since their contribution may be replaced."""
    named = np.empty(len(names), NAMED_ROW)
    named["name"], named["row"] = names, rows[: len(names)]
    return named


def number_clusters(run: RunFiles, earlier: RunFiles | None, terms: FixedTerms) -> list[int]:
    now = Outcome.to_tell(run)
    if earlier is None:
        return now.clusters
    before = Outcome.of(earlier)
    (names, labels), (old_names, old_labels) = (_by_name(each, terms) for each in (now, before))
    _, here, there = np.intersect1d(names, old_names, assume_unique=True, return_indices=True)
    # The row added last has no cluster now. It keeps the highest earlier number from being reused.
    labels, old_labels = (
        np.append(labels[here], -1),
        np.append(old_labels[there], max(before.clusters)),
    )
    return list(kept_numbers(labels, np.array(now.clusters), old_labels).tolist())


def _by_name(outcome: Outcome, terms: FixedTerms) -> tuple[Hashes, Labels]:
    def named(owner: str, source: Path | Stored) -> NDArray[Any]:
        if isinstance(source, Path):
            return np.fromfile(source, NAMED_ROW)
        rows = outcome.rows(owner)
        names = link_of(terms).names(Contributed.of(source, terms), source.contribution)
        return named_rows(names[: len(rows)], rows)

    parts = [named(*each) for each in outcome.files.names.items()]
    everyone = np.concatenate([np.empty(0, NAMED_ROW), *parts])
    names, first = np.unique(everyone["name"], return_index=True)
    return names, outcome.labels[everyone["row"][first]]
