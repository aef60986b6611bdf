"""Gaussian mixtures with one common variance, fitted to each column by itself.

Groups make a column skewed and wide, so its skewness and its standard deviation say little about
the noise within the groups. A mixture separates the two.
"""

from typing import NamedTuple

import numpy as np

from comitia.labelspace.arrays import Floats

LEVELS = (np.arange(200) + 0.5) / 200
"""A column is represented by its quantiles at these levels, whatever its length."""
ROUNDS = 12
LEAST_VARIANCE = 1e-4
"""The least variance of a component, as a share of the column's, since ties could make it 0."""


class Mixtures(NamedTuple):
    """One value for each column."""

    log_likelihood: Floats
    """The mean over the column's values, up to a constant."""
    within: Floats
    """The variance within the components, as a share of the column's variance."""
    smallest_share: Floats
    """The weight of the smallest component."""


def fit_mixtures(columns: Floats, components: int) -> Mixtures:
    """Fit by expectation maximisation, from means that are evenly spaced over each column's range.

    The columns must have no gaps, and must not be constant.
    """
    spreads = columns.std(axis=0)
    scores = (columns - columns.mean(axis=0)) / spreads
    spacing = (np.arange(components)[:, None] + 0.5) / components
    centres = scores.min(axis=0) + np.ptp(scores, axis=0) * spacing
    shares = np.full(centres.shape, 1 / components)
    variance = np.full(len(spreads), 1 / components**2)
    # These arrays are components x values x columns.
    squares = np.square(scores - centres[:, None])
    for _ in range(ROUNDS):
        densities = shares[:, None] * np.exp(-squares / (2 * variance)) / np.sqrt(variance) + 1e-300
        likelihoods = densities.sum(axis=0)
        responsibilities = densities / likelihoods
        shares = responsibilities.mean(axis=1)
        centres = (responsibilities * scores).mean(axis=1) / shares
        squares = np.square(scores - centres[:, None])
        variance = (responsibilities * squares).sum(axis=0).mean(axis=0) + LEAST_VARIANCE
    return Mixtures(np.log(likelihoods / spreads).mean(axis=0), variance, shares.min(axis=0))
