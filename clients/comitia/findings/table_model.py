"""The part of a model that belongs to one table of features."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from comitia.committees.fitted import Labeller
from comitia.committees.progress import in_parallel
from comitia.findings.novelty import Novelty
from comitia.labelspace.arrays import Floats, Integers, Mask, Positions
from comitia.preparation.block import Step
from comitia.preparation.clipping import Clipping
from comitia.preparation.kinds import MANY_FEATURES
from comitia.preparation.prepared import Wild
from comitia.preparation.rescaling import QuantileMap, Rescaling, quantiles
from comitia.protocol.errors import InvalidInput
from comitia.tables.feature_table import FeatureTable

SAMPLE_VALUES, FEWEST_SAMPLED = 10**7, 500
"""Novelty and quantiles are fitted on about this many values, and at least this many rows."""
COHORT = 20
"""Fewer new rows say too little about their scale, or about which clusters they hold."""


class LabelledTable(NamedTuple):
    codes: Integers
    novel: Mask
    wild: Wild


@dataclass(frozen=True)
class TableModel:
    labeller: Labeller
    novelty: Novelty
    quantiles: Floats | None = None
    """The fitted cohort's quantiles of each feature. A model that saw no rows has none."""
    batch: str | None = None
    """If the cohort had batches, the largest one, from which alone the quantiles were taken."""

    @classmethod
    def fit(cls, table: FeatureTable, labeller: Labeller, rows: Positions) -> Self:
        """Fit on these rows of the table, which must be in random order."""
        preparation, batch = labeller.preparation, None
        rows = rows[: _sample_size(labeller, table)]
        novelty = Novelty.fit(preparation.rescale(table, rows)[0])
        if table.batches is not None:
            batch = Counter(table.batches.labels[rows].tolist()).most_common(1)[0][0]
            rows = rows[table.batches.labels[rows] == batch]
        return cls(labeller, novelty, quantiles(table, rows, preparation.features), batch)

    def rescaling(self, new: FeatureTable, *, is_linear: bool = False) -> Self:
        """This model, with a first step that puts the new rows on the fitted cohort's scale.

        A table of a few features is always mapped linearly. Matching every quantile misplaces some
        values, and those errors cancel only among many features.
        """
        if (fitted := self.quantiles) is None:
            cause = "A model from release 0.2.0, or from a private study, cannot rescale."
            raise InvalidInput("cannot_rescale", cause, option="rescale")
        if len(new) < COHORT:
            cause = f"Rescaling takes at least {COHORT} new rows, and there are {len(new)}."
            raise InvalidInput("too_few_objects", cause, option="rescale")
        preparation, features = self.labeller.preparation, self.labeller.preparation.features
        is_number = new.is_number if features is None else new.is_number[features]
        is_linear = is_linear or is_number.sum() <= MANY_FEATURES
        order = np.random.default_rng(0).permutation(len(new))

        def quantile_map(rows: Positions) -> QuantileMap:
            own = quantiles(new, rows[: _sample_size(self.labeller, new)], features)
            return QuantileMap.between(own, fitted, is_number, is_linear=is_linear)

        by_batch = {}
        if new.batches is not None:
            labels = new.batches.labels[order]
            large = (name for name, size in Counter(labels.tolist()).items() if size >= COHORT)
            by_batch = {name: quantile_map(order[labels == name]) for name in large}
        steps: list[Step] = [
            Rescaling(quantile_map(order), by_batch, self.batch),
            # A named generator's preparation has no step that fills the gaps.
            *(preparation.steps or [Clipping.unbounded(np.nan_to_num(np.median(fitted, axis=0)))]),
        ]
        labeller = replace(self.labeller, preparation=replace(preparation, steps=steps))
        return replace(self, labeller=labeller)

    def label(self, new: FeatureTable, *, progress: bool) -> LabelledTable:
        labeller, preparation = self.labeller, self.labeller.preparation

        def label_block(block: slice) -> tuple[Integers, Mask, Wild]:
            scaled, wild = preparation.rescale(new, block)
            return labeller.label_scaled(scaled), self.novelty.flags(scaled), wild

        parts = in_parallel(label_block, preparation.blocks(new), "Placing", progress=progress)
        codes, flags, wilds = zip(*parts, strict=True)
        novel, wild = np.concatenate(flags), Wild.joined(wilds)
        novel[wild.rows] = novel[wild.cells[:, 0]] = True
        if new.unseen is not None:
            novel |= new.unseen
        if self.quantiles is not None and len(new) >= COHORT:
            spaced = np.arange(0, len(new), len(new) // (2 * COHORT) or 1)
            novel |= self.novelty.is_bunched(preparation.rescale(new, spaced)[0])
        return LabelledTable(np.concatenate(codes), novel, wild)


def _sample_size(labeller: Labeller, table: FeatureTable) -> int:
    return max(SAMPLE_VALUES // labeller.preparation.width(table), FEWEST_SAMPLED)
