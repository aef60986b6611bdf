"""Statistics of each column of a matrix that has NaN in its gaps.

NumPy's own functions for NaN warn about empty columns, and its quantiles loop over the columns.
"""

from collections.abc import Sequence

import numpy as np

from comitia.labelspace.arrays import Floats, Integers


def means(values: Floats) -> Floats:
    """The mean of each column's values, or 0 if it has none."""
    observed = ~np.isnan(values)
    return np.asarray(values.sum(axis=0, where=observed) / np.maximum(observed.sum(axis=0), 1))


def centred(values: Floats) -> Floats:
    """The deviations from the column means, with 0 in the gaps."""
    deviations = values - means(values)
    deviations[np.isnan(deviations)] = 0
    return deviations


def standard_deviations(values: Floats) -> Floats:
    """The standard deviation of each column's values. It is exactly 0 if they are all equal."""
    deviations = centred(values)
    counts = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
    spreads = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / counts)
    # The mean of equal values can differ from them by a rounding error.
    return np.where(np.fmax.reduce(values) > np.fmin.reduce(values), spreads, 0)


def quantiles(values: Floats, levels: Sequence[float] | Floats) -> Floats:
    """Levels x columns: the order statistic at each level, or NaN in a column without values."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    ranks = np.outer(np.asarray(levels), counts).astype(np.intp).clip(0, np.maximum(counts - 1, 0))
    return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)


def distinct_counts(values: Floats) -> Integers:
    """The number of different values in each column, and at least 1."""
    ordered = np.sort(values, axis=0)
    return np.asarray(1 + np.count_nonzero(ordered[1:] > ordered[:-1], axis=0))
