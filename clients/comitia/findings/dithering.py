"""Making a table complete and continuous by random draws, as the null tables are.

Imputed values pile up where the imputer puts them, and discrete values leave empty space between
their levels. Neither is evidence of groups.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.lloyd import group_means
from comitia.preparation.components import principal_axes
from comitia.preparation.prepared import PreparedSample

DITHERED_FEATURES = 100
"""Only the features with the most variance are dithered. The components blur the others' ties."""
MOST_ANSWERS = 7
"""A feature with at most this many evenly spaced values is taken for answers on a scale."""
WIDE_STEP = 2
"""A step between values that is over this many times as long as another may be a real gap."""


def dithered(sample: PreparedSample, rng: Generator) -> Floats:
    """The sample's values, with the gaps redrawn and with the ties and categories spread out."""
    values = sample.values + _imputation_errors(sample, rng)
    trend = None
    widest = np.argsort(-sample.values.var(axis=0))[:DITHERED_FEATURES]
    for source in np.unique(sample.source_columns[widest]):
        features = np.flatnonzero(sample.source_columns == source)
        if len(features) == 1:
            observed = ~sample.gaps[:, features[0]]
            values[observed, features[0]] = spread_ties(values[observed, features[0]], rng)
            continue
        if trend is None:
            trend = sample.values @ principal_axes(sample.values, 1)
        scores = _category_scores(values[:, features], trend, rng)
        values[:, features] = 0
        values[:, features[0]] = scores
    return values


def spread_ties(values: Floats, rng: Generator) -> Floats:
    """One feature, with each tied value moved at random among the values that it may stand for.

    Answers on a short scale stand for intervals of a normal variable, as in an ordered probit
    model. Other ties come from rounding, so they stand for the values up to halfway to each
    adjacent level, except across a step that may be a real gap.
    """
    levels, level_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) in (1, len(values)):
        return values
    steps = np.diff(levels)
    if len(levels) <= MOST_ANSWERS and steps.max() <= WIDE_STEP * steps.min():
        return np.asarray(values.mean() + values.std() * _normal_scores(level_of, rng))
    steps = np.pad(steps, 1, mode="edge")
    below = np.minimum(steps[:-1], WIDE_STEP * steps[1:])
    above = np.minimum(steps[1:], WIDE_STEP * steps[:-1])
    offsets = rng.uniform(-below[level_of] / 2, above[level_of] / 2)
    return np.where(counts[level_of] > 1, values + offsets, values)


def _imputation_errors(sample: PreparedSample, rng: Generator) -> Floats | float:
    """The errors that imputation makes on a table without groups that has the same gaps.

    Adding these errors turns each conditional mean into a draw from the conditional distribution.
    """
    if not sample.gaps.any():
        return 0.0
    imputer = sample.imputer
    factors = rng.standard_normal((len(sample.values), imputer.loadings.shape[1]))
    scores = rng.normal(factors @ imputer.loadings.T, np.sqrt(imputer.noise))
    null = (imputer.centre + imputer.spreads * scores).astype(np.float32)
    return null - sample.with_same_gaps(null)


def _category_scores(indicators: Floats, trend: Floats, rng: Generator) -> Floats:
    """One normal score in place of a column's indicators, with the indicators' total variance.

    Indicators put the rows at the corners of a simplex, and no small noise joins those corners.
    The categories are therefore treated as answers on a scale, in the order of their rows' means
    of `trend`, the first principal component.
    """
    categories = indicators.argmax(axis=1)
    places = group_means(trend, categories)[:, 0].argsort().argsort()
    spread = np.sqrt(indicators.var(axis=0).sum())
    return np.asarray(spread * _normal_scores(places[categories], rng))


def _normal_scores(levels: Positions, rng: Generator) -> Floats:
    """The normal quantiles of the rows' ranks, with ties broken at random."""
    ranks = np.argsort(levels + rng.random(len(levels))).argsort()
    return np.asarray(ndtri((ranks + 0.5) / len(levels)))
