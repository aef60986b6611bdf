"""The part of a model that belongs to one table of features."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from comitia.committees.fitted import Labeller
from comitia.committees.progress import in_parallel
from comitia.findings.novelty import Novelty
from comitia.labelspace.arrays import Floats, Integers, Mask, Positions
from comitia.preparation.block import Block, Step
from comitia.preparation.kinds import MANY_FEATURES
from comitia.preparation.prepared import Wild
from comitia.preparation.rescaling import QuantileMap, quantiles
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
    quantiles: Floats | None
    """The fitted cohort's quantiles of each feature. A model of format 1 has none."""

    @classmethod
    def fit(cls, table: FeatureTable, labeller: Labeller, rows: Positions) -> Self:
        """Fit on these rows of the table, which must be in random order."""
        preparation = labeller.preparation
        rows = rows[: _sample_size(labeller, table)]
        novelty = Novelty.fit(preparation.rescale(table, rows)[0])
        return cls(labeller, novelty, quantiles(table, rows, preparation.features))

    def rescaling(self, new: FeatureTable, *, is_linear: bool = False) -> Self:
        """This model, with a first step that puts the new rows on the fitted cohort's scale.

        A few features are always mapped linearly. Among many, the errors of a bent map cancel.
        """
        if self.quantiles is None:
            cause = "This model is from release 0.2.0, and cannot rescale. Fit and save it again."
            raise InvalidInput("old_model", cause, option="rescale")
        if len(new) < COHORT:
            cause = f"Rescaling takes at least {COHORT} new rows, and there are {len(new)}."
            raise InvalidInput("too_few_objects", cause, option="rescale")
        preparation, features = self.labeller.preparation, self.labeller.preparation.features
        rows = np.random.default_rng(0).permutation(len(new))[: _sample_size(self.labeller, new)]
        is_number = new.is_number if features is None else new.is_number[features]
        own, is_linear = (
            quantiles(new, rows, features),
            is_linear or is_number.sum() <= MANY_FEATURES,
        )
        steps: list[Step] = [
            QuantileMap.between(own, self.quantiles, is_number, is_linear=is_linear),
            # A named generator's preparation has no step that fills the gaps.
            *(preparation.steps or [_MedianFill(np.nan_to_num(np.median(self.quantiles, axis=0)))]),
        ]
        labeller = replace(self.labeller, preparation=replace(preparation, steps=steps))
        return replace(self, labeller=labeller)

    def label(self, new: FeatureTable, *, progress: bool) -> LabelledTable:
        labeller = self.labeller

        def label_block(block: slice) -> tuple[Integers, Mask, Wild]:
            scaled, wild = labeller.preparation.rescale(new, block)
            return labeller.label_scaled(scaled), self.novelty.flags(scaled), wild

        blocks = labeller.preparation.blocks(new)
        parts = in_parallel(label_block, blocks, "Placing", progress=progress)
        codes, flags, wilds = zip(*parts, strict=True)
        novel, wild = np.concatenate(flags), Wild.joined(wilds)
        novel[wild.rows] = novel[wild.cells[:, 0]] = True
        if new.unseen is not None:
            novel |= new.unseen
        return LabelledTable(np.concatenate(codes), novel, wild)


@dataclass(frozen=True)
class _MedianFill:
    medians: Floats

    def apply(self, block: Block) -> None:
        np.copyto(block.values, self.medians, where=np.isnan(block.values))


def _sample_size(labeller: Labeller, table: FeatureTable) -> int:
    return max(SAMPLE_VALUES // labeller.preparation.width(table), FEWEST_SAMPLED)
