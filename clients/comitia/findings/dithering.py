"""Making a table complete and continuous by random draws, as the null tables are.

Imputed values pile up where the imputer puts them, and discrete values leave empty space between
their levels. Neither is evidence of groups.
"""

import numpy as np
from numpy.random import Generator

from comitia.labelspace.arrays import Floats
from comitia.labelspace.lloyd import group_means
from comitia.preparation.components import principal_axes
from comitia.preparation.prepared import PreparedSample

DITHERED_FEATURES = 100
"""Only this many features, those with the most variance, can leave steps in the components."""


def dithered(sample: PreparedSample, rng: Generator) -> Floats:
    """The sample's values, with the gaps redrawn and with the ties and categories spread out."""
    values = sample.values + _imputation_errors(sample, rng)
    widest = np.argsort(-sample.values.var(axis=0))[:DITHERED_FEATURES]
    has_categories = len(np.unique(sample.source_columns)) < values.shape[1]
    trend = values @ principal_axes(values, 1)[:, 0] if has_categories else values[:, 0]
    for source in np.unique(sample.source_columns[widest]):
        features = np.flatnonzero(sample.source_columns == source)
        if len(features) > 1:
            scores = _category_scores(values[:, features], trend, rng)
            values[:, features] = 0
            values[:, features[0]] = scores
        else:
            observed = ~sample.gaps[:, features[0]]
            values[observed, features[0]] = spread_ties(values[observed, features[0]], rng)
    return values


def spread_ties(values: Floats, rng: Generator) -> Floats:
    """Each tied value, moved at random within the interval that would be rounded to it.

    The interval reaches halfway to each adjacent level. A step more than twice as long as the step
    on the level's other side may be a real gap, so such a step is not filled.
    """
    levels, level_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) < 2:
        return values
    steps = np.pad(np.diff(levels), 1, mode="edge")
    below, above = np.minimum(steps[:-1], 2 * steps[1:]), np.minimum(steps[1:], 2 * steps[:-1])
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
    """One uniformly distributed score in place of a column's indicators, with their total variance.

    Indicators put the rows at the corners of a simplex, and no small noise joins those corners.
    The categories are therefore laid end to end, in the order of their rows' means of `trend`,
    each with a length in proportion to its frequency.
    """
    categories = indicators.argmax(axis=1)
    means = group_means(trend[:, None], categories)[:, 0]
    ranks = np.lexsort((rng.random(len(trend)), categories, means[categories])).argsort()
    return np.asarray((ranks - ranks.mean()) / ranks.std() * np.sqrt(indicators.var(axis=0).sum()))
