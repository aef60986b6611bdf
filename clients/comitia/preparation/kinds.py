"""Recognising counts and intensities, whose rows differ in size for technical reasons.

The statistics are medians and majorities, so that a few wild rows cannot change the answer.
"""

from typing import Literal

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.preparation.column_statistics import centred, quantiles

Kind = Literal["counts", "intensities", "measurements"]

MANY_FEATURES = 100
"""More numbers than this in a row are taken for one assay, such as gene expression.

Their standard deviations then carry information, and are not made equal.
"""
FEWEST_COUNTS = 20
"""With fewer features, a row's total is more likely to be a finding than a nuisance."""
JUDGED_ROWS = 200
LONG_TAIL = 8
"""The ratio of a row's 99th percentile to its median that logarithms do not reach."""
MOST_NEGATIVE = 0.38
"""Subtracting a background leaves negative intensities, but far fewer than half."""
UNEVEN = 0.4
"""The least coefficient of variation within a row of counts. Genes differ in abundance."""


def kind_of_values(numbers: Floats) -> Kind:
    """What a sample of a table's numeric features holds.

    - Counts are non-negative whole numbers without a ceiling. If there are few features, they must
      also rise and fall with the row's total, as they do when sequencing depth varies.
    - Intensities are many features on a linear scale, on which every row has a long upper tail.
    - Anything else, including values that are logarithms already, is a measurement.
    """
    rows = numbers[:JUDGED_ROWS]
    rows = rows[(np.abs(rows) > 0).any(axis=1)]
    width = rows.shape[1]
    if width < FEWEST_COUNTS or len(rows) < 2:
        return "measurements"
    if _are_counts(rows) and (width > MANY_FEATURES or _follow_totals(rows)):
        return "counts"
    if width > MANY_FEATURES and _have_long_tails(rows):
        return "intensities"
    return "measurements"


def _are_counts(rows: Floats) -> bool:
    not_counts = (rows < 0) | (rows % 1 > 0)
    if np.median(not_counts.any(axis=1)) > 0:
        return False
    # Most rows of ratings, genotypes or pixels reach the top of their scale.
    _, sharing_a_maximum = np.unique(np.nanmax(rows, axis=1), return_counts=True)
    if sharing_a_maximum.max() > len(rows) / 2:
        return False
    return bool(np.median(np.nanstd(rows, axis=1) / np.abs(np.nanmean(rows, axis=1))) > UNEVEN)


def _follow_totals(rows: Floats) -> bool:
    """Whether the median feature has a correlation above 0.5 with the row's mean, in logarithms."""
    deviations = centred(np.log1p(np.abs(rows)))
    sizes = deviations.mean(axis=1)
    norms = np.linalg.norm(deviations, axis=0) * np.linalg.norm(sizes)
    return bool(np.median(sizes @ deviations / np.maximum(norms, 1e-300)) > 0.5)


def _have_long_tails(rows: Floats) -> bool:
    nonzero = np.where(rows == 0, np.nan, rows).T
    low, high = quantiles(nonzero, [MOST_NEGATIVE, 0.99])
    (typical,) = quantiles(np.abs(nonzero), [0.5])
    return bool(np.median((high > LONG_TAIL * typical) & (low > 0)) > 0.5)
