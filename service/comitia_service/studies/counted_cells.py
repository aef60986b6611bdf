"""Owners who share a committee and no object: each sends cells and their counts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.cells import mix
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.studies import COUNT, FixedTerms, Overlap, RunParameters
from comitia_service.studies.contribution import NAMED_ROW, Contributed, Joined, sides
from comitia_service.studies.run_inputs import RunInputs, Stored

MOST_ROWS = 200_000
MOST_CODES = 1_024


def kept_cell(members: int) -> np.dtype[Any]:
    """What a run keeps of a cell, since the contribution may be replaced."""
    return np.dtype([*NAMED_ROW.descr, ("count", COUNT), ("labels", "<i2", (members,))])


@dataclass(frozen=True)
class BySchema:
    terms: FixedTerms

    def check(self, path: Path, members: int, limits: Limits) -> dict[str, int]:
        sent = Contributed.open(path, members, COUNT, 0)
        if sent.heads.min() < self.terms.min_cell:
            cause = f"A cell stands for fewer than {self.terms.min_cell} objects (min_cell)."
            raise InvalidInput("cell_too_small", f"{cause} Group them first, as the client does.")
        objects = int(sent.heads.sum(dtype=np.int64))
        limits.check_shape(objects, members)
        if sent.labels.min() < 0 or sent.labels.max() >= MOST_CODES:
            cause = f"Every member must give every cell a code from 0 to {MOST_CODES - 1:,}."
            raise InvalidInput("invalid_contribution", cause)
        return {"objects": objects, "cells": len(sent.heads)}

    def overlaps(self, stored: dict[str, Stored]) -> list[Overlap]:
        return []

    def join(self, stored: dict[str, Stored], asked: RunParameters) -> Joined:
        """One owner's cells after another's. A cell weighs its count by being there that often.

        Past `MOST_ROWS` objects all counts are scaled down alike, and no cell is dropped.
        """
        if differing := sides(stored, lambda sent: (sent.fingerprint, sent.members)):
            raise Conflict(
                "committees_differ",
                f"The owners derived different committees: {differing}. They must contribute "
                "again with the same schema, the same secret and the same release of Comitia.",
            )
        owners = {name: Contributed.of(each, COUNT, 0) for name, each in stored.items()}
        counts = np.concatenate([own.heads for own in owners.values()])
        if len(counts) < (k := asked.least_k):
            cause = f"The owners' objects make too few cells for {k} clusters. Ask for fewer."
            raise InvalidInput("too_few_objects", cause)
        labels = np.vstack([own.labels for own in owners.values()])
        lengths = [len(own.heads) for own in owners.values()]
        weights = counts * np.repeat([asked.weights.get(name, 1.0) for name in owners], lengths)
        repeats = np.rint(weights * min(1, MOST_ROWS / weights.sum())).clip(min=1).astype(np.intp)
        cells = np.repeat(np.arange(len(counts)), repeats)

        kept = np.empty(len(counts), kept_cell(labels.shape[1]))
        kept["row"], kept["count"], kept["labels"] = repeats.cumsum() - repeats, counts, labels
        kept["name"] = labels.astype(np.uint64) @ mix(np.arange(labels.shape[1]))
        objects = np.zeros(len(cells), np.int32)
        objects[kept["row"]] = counts
        parts = dict(zip(owners, np.split(kept, np.cumsum(lengths)[:-1]), strict=True))

        def rows(block: slice) -> NDArray[np.int16]:
            return np.asarray(labels[cells[block]])

        return Joined(
            inputs=RunInputs(
                format=2,
                parameters=asked,
                owners={name: each.contribution for name, each in stored.items()},
                left_out=[],
                objects=len(cells),
                link=None,
            ),
            shape=(len(cells), labels.shape[1]),
            highest=int(labels.max()),
            labels=rows,
            weights=None,
            rows={name: part["row"] for name, part in parts.items()},
            kept=parts.__getitem__,
            counts=objects,
        )
