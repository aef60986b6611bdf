"""A cluster that persists from one run to the next keeps its number. This runs in a worker."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from comitia.labelspace.cells import Hashes
from comitia.labelspace.committee import Labels
from comitia.protocol.studies import FixedTerms
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.linkage import Rows
from comitia_service.studies.links import link_of
from comitia_service.studies.outcome import Outcome
from comitia_service.studies.run_inputs import RunFiles, Stored

NAMED_ROW = np.dtype([("name", "<u8"), ("row", "<i4")])
PERSISTS = 0.4
"""The least Jaccard index with its earlier self. The larger half of a split cluster has 0.5."""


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
    return carried_numbers(labels[here], now.summary.k, old_labels[there], max(before.clusters) + 1)


def carried_numbers(labels: Labels, k: int, earlier: Labels, unused: int) -> list[int]:
    """For each of k clusters, the number of its earlier self, or else a number from `unused` up."""
    both = (labels >= 0) & (earlier >= 0)
    table = np.zeros((k, unused))
    np.add.at(table, (labels[both], earlier[both]), 1)
    jaccard = table / np.maximum(table.sum(axis=0) + table.sum(axis=1, keepdims=True) - table, 1)
    jaccard[jaccard < PERSISTS] = 0
    pairs = zip(*linear_sum_assignment(jaccard, maximize=True), strict=True)
    kept = {int(new): int(old) for new, old in pairs if jaccard[new, old]}
    fresh = iter(range(unused, unused + k))
    return [kept[cluster] if cluster in kept else next(fresh) for cluster in range(k)]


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
