"""Owners who share a committee and no object: each sends cells and their counts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats
from comitia.labelspace.cells import Hashes, mix
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Notice
from comitia.protocol.studies import (
    COUNT,
    TOO_SMALL_CURES,
    FixedTerms,
    Overlap,
    RunParameters,
    Upload,
)
from comitia_service.studies.contribution import NAMED_ROW, Contributed, Joined, public_rows, sides
from comitia_service.studies.k_of_cells import choose_k
from comitia_service.studies.run_inputs import K_UNCERTAIN, RunInputs, Stored, rounded

MOST_ROWS = 200_000
MOST_CODES = 1_024
CELLS_A_CLUSTER = 2
"""An owner checks a private result by predicting half of each cluster's cells from the others."""


def kept_cell(members: int) -> np.dtype[Any]:
    """What a run keeps of a cell, since the contribution may be replaced."""
    return np.dtype([*NAMED_ROW.descr, ("count", COUNT), ("labels", "<i2", (members,))])


def cell_names(labels: NDArray[np.int16]) -> Hashes:
    return np.asarray(labels.astype(np.uint64) @ mix(np.arange(labels.shape[1])))


def different_committees(stored: dict[str, Stored]) -> str:
    return sides(stored, lambda sent: (sent.fingerprint, sent.committee, sent.members))


@dataclass(frozen=True)
class BySchema:
    terms: FixedTerms

    def check(self, path: Path, upload: Upload, limits: Limits) -> dict[str, int]:
        sent = Contributed.open(path, upload.members, COUNT, public_rows(self.terms))
        if not len(sent.heads) and self.terms.epsilon is None:
            raise InvalidInput("invalid_contribution", "The body holds no cell.")
        if (sent.heads < self.terms.min_cell).any():
            cause = f"A cell stands for fewer than {self.terms.min_cell} objects (min_cell)."
            raise InvalidInput("cell_too_small", f"{cause} Group them first, as the client does.")
        objects = int(sent.heads.sum(dtype=np.int64))
        limits.check_shape(objects, upload.members)
        if ((sent.labels < 0) | (sent.labels >= MOST_CODES)).any():
            cause = f"Every member must give every cell a code from 0 to {MOST_CODES - 1:,}."
            raise InvalidInput("invalid_contribution", cause)
        return {"objects": objects, "cells": len(sent.heads)}

    def _check_enough(self, cells: int, k: int) -> None:
        epsilon, rows = self.terms.epsilon, cells + public_rows(self.terms)
        if epsilon is not None and (not cells or rows < CELLS_A_CLUSTER * k):
            raise InvalidInput(
                "too_small_for_epsilon",
                f"The study is too small or too wide for epsilon {epsilon:g}: the noise left the "
                f"owners {cells} cells, and {k} clusters take {CELLS_A_CLUSTER * k}. "
                f"{TOO_SMALL_CURES}",
            )
        if rows < k:
            cause = f"The owners' objects make too few cells for {k} clusters. Ask for fewer."
            raise InvalidInput("too_few_objects", cause)

    def overlaps(self, stored: dict[str, Stored]) -> list[Overlap]:
        return []

    def join(self, stored: dict[str, Stored], asked: RunParameters) -> Joined:
        """One owner's cells after another's. A cell weighs its count by being there that often.

        Past `MOST_ROWS` objects all counts are scaled down alike, and no cell is dropped. Any
        reference rows come last, once each.
        """
        if differing := different_committees(stored):
            raise Conflict(
                "committees_differ",
                f"The owners derived different committees: {differing}. They must contribute "
                "again with the same schema, the same secret and the same release of Comitia.",
            )
        public = public_rows(self.terms)
        owners = {name: Contributed.of(each, public) for name, each in stored.items()}
        counts = np.concatenate([own.heads for own in owners.values()])
        self._check_enough(len(counts), asked.least_k)
        labels = np.vstack([own.labels[: len(own.heads)] for own in owners.values()])
        lengths = [len(own.heads) for own in owners.values()]
        weights = counts * np.repeat([asked.weights.get(name, 1.0) for name in owners], lengths)
        repeats = np.rint(weights * min(1, MOST_ROWS / weights.sum())).clip(min=1).astype(np.intp)
        cells = np.repeat(np.arange(len(counts)), repeats)

        kept = np.empty(len(counts), kept_cell(labels.shape[1]))
        kept["row"], kept["count"], kept["labels"] = repeats.cumsum() - repeats, counts, labels
        kept["name"] = cell_names(labels)
        objects = np.zeros(len(cells), np.int32)
        objects[kept["row"]] = counts
        parts = dict(zip(owners, np.split(kept, np.cumsum(lengths)[:-1]), strict=True))
        labels = np.vstack([labels, next(iter(owners.values())).reference])
        cells = np.append(cells, len(counts) + np.arange(public))
        reference = len(objects) + np.arange(public)
        k: int | None = None
        warnings: list[Notice] = []
        if self.terms.epsilon is not None and asked.k is None:
            k, warnings = self._chosen_k(labels, np.append(weights, np.ones(public)), asked)

        def rows(block: slice) -> NDArray[np.int16]:
            return np.asarray(labels[cells[block]])

        return Joined(
            inputs=RunInputs(
                parameters=asked,
                owners={name: each.contribution for name, each in stored.items()},
                left_out=[],
                objects=len(objects),
                link=None,
                shared=dict.fromkeys(stored if public else [], rounded(public, self.terms)),
                warnings=warnings,
            ),
            shape=(len(cells), labels.shape[1]),
            highest=int(labels.max()),
            labels=rows,
            weights=None,
            rows={name: np.append(part["row"], reference) for name, part in parts.items()},
            kept=parts.__getitem__,
            counts=objects,
            k=k,
        )

    def _chosen_k(
        self, labels: NDArray[np.int16], counts: Floats, asked: RunParameters
    ) -> tuple[int, list[Notice]]:
        """With fewer than three cells for a cluster, an eigengap would be one of chance."""
        most = min(asked.k_max or self.terms.k_max, max(len(labels) // 3, asked.least_k))
        k, stands_out = choose_k(labels, counts, min(asked.k_min or 2, most), most)
        return k, [] if stands_out else [Notice.of("k_uncertain", K_UNCERTAIN)]
