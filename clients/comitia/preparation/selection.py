"""Selecting the most variable features of a very wide table, without making a copy of it."""

from collections.abc import Sequence

import numpy as np

from comitia.labelspace.arrays import Positions
from comitia.labelspace.blocks import row_blocks
from comitia.preparation.block import Block, Step
from comitia.preparation.column_statistics import quantiles
from comitia.tables.feature_table import FeatureTable

MOST_FEATURES = 5_000
BLOCK_VALUES = 2**19


def most_variable(
    table: FeatureTable, rows: Positions, pilot: Block, steps: Sequence[Step], count: int
) -> Positions:
    """The `count` numbers that vary most among `rows` after `steps`, and all the categories.

    `pilot` holds a few rows to which the steps have been applied. Any row that is further from
    their median than they typically are is weighted down to that distance, so that no wild row can
    decide the selection.
    """
    is_number = table.is_number[pilot.features]
    origin = np.nan_to_num(quantiles(pilot.values, [0.5])[0])
    usual = np.median(np.nansum(np.square(pilot.values - origin), axis=1)) + 1e-300
    weights, sums, squares = np.full((3, len(origin)), 1e-300)
    for part in row_blocks(len(rows), len(origin), block_work=BLOCK_VALUES):
        block = Block.of(table, rows[part], pilot.features)
        for step in steps:
            step.apply(block)
        deviations, observed = block.values - origin, ~np.isnan(block.values)
        deviations[~observed] = 0
        squared = np.square(deviations)
        row_weights = usual / np.maximum(squared.sum(axis=1), usual)
        weights += row_weights @ observed
        sums += row_weights @ deviations
        squares += row_weights @ squared
    variances = squares / weights - np.square(sums / weights)
    ranking = np.argsort(-np.where(is_number, variances, np.inf), kind="stable")
    return pilot.features[np.sort(ranking[: count + np.count_nonzero(~is_number)])]
