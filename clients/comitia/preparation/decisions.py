"""The fixed rules that prepare features for a named generator and for a study's schema.

They must give the same numbers in every release, so that a published analysis can be repeated and a
study under way is not split. The default committee has the fuller preparation of `default.py`.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from comitia.labelspace.arrays import Rows, dense
from comitia.preparation.components import principal_axes
from comitia.preparation.kinds import MANY_FEATURES
from comitia.preparation.magnitudes import constant_notices, extremes, usable_features
from comitia.preparation.reduction import COMPONENTS, WIDE
from comitia.preparation.scales import (
    CATEGORY,
    LEAST_RELEVANCE,
    MOST_COMPARED,
    STANDARDIZED,
    UNLIKE,
    one_dominates,
    relevance,
)
from comitia.preparation.scaling import Scaling
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed

SAMPLE_VALUES, SAMPLE_ROWS = 10**7, (500, 5_000)
COUNTS = 50
"""Many non-negative features are counts if their maximum is this many times their median."""


@dataclass(frozen=True)
class Decided:
    scaling: Scaling
    decisions: list[str]
    notices: list[Notice]


def decide(
    table: FeatureTable,
    rng: Generator,
    standardize: bool | None,
    log: bool | None,
    components: int | None,
) -> Decided:
    """Decide each option that is None, and fit the scaling. `components=0` skips the PCA."""
    count, width = table.values.shape
    size = min(count, int(np.clip(SAMPLE_VALUES // width, *SAMPLE_ROWS)))
    sample = dense(table.values[np.sort(rng.choice(count, size, replace=False))])
    numbers, varies = table.is_number, usable_features(table)
    notices = constant_notices(table, varies)
    low, high = extremes(table)
    measured = numbers & varies

    if log is None:
        positive = sample[sample > 0] if numbers.all() and low.min() >= 0 else sample[:0]
        log = bool(
            measured.sum() > MANY_FEATURES
            and positive.size
            and positive.max() > COUNTS * np.median(positive)
        )
    elif log and low.min() < 0:
        raise InvalidInput(
            "bad_options", "A feature is negative, so it has no logarithm.", option="log"
        )
    values = np.log1p(sample, dtype=np.float64) if log else sample.astype(np.float64)
    # A feature that varies only outside the sample gets the spread that one such row would give it.
    spreads = _spreads(values, measured)
    spreads = np.where(spreads > 0, spreads, np.where(varies, (high - low) / size**0.5, 1))
    if standardize is None:
        standardize = spreads_differ(spreads[measured])
    typical = float(np.sqrt(np.mean(spreads[measured] ** 2))) if measured.any() else 1.0
    scale = np.where(numbers, spreads if standardize else typical, 1 / CATEGORY)
    if (
        width <= MOST_COMPARED
        and (switches := varies & (~numbers | standardize & _two_valued(values))).any()
    ):
        weights = relevance(values, table.source_columns, switches).clip(LEAST_RELEVANCE, 1)
        scale[switches] = np.ptp(values[:, switches], axis=0).clip(min=1e-12) / CATEGORY / weights
    scaling = Scaling(False, values.mean(axis=0), np.where(varies, scale, np.inf), log)

    if components is None:
        components = min(COMPONENTS, max(count // 3, 2)) if varies.sum() > WIDE else 0
    if components := min(components, size, width):
        scaling = replace(scaling, axes=principal_axes(scaling.rescale(sample), components))

    categories = [column.name for column in table.columns if column.categories]
    decisions = ["Took log(1 + x) of each feature."] if log else []
    decisions.append(STANDARDIZED if standardize else "Kept the features' own spreads.")
    if categories:
        decisions.append(f"Read {listed(categories)} as categories.")
    if components:
        decisions.append(f"Reduced {varies.sum():,} features to {components} principal components.")
    return Decided(scaling, decisions, notices)


def only_standardized(table: FeatureTable, *, standardize: bool) -> Decided:
    """The preparation for a named generator, which decides nothing from the data."""
    usable_features(table)
    scaling = Scaling.fit(table.values, standardize=standardize)
    return Decided(scaling, [STANDARDIZED] if standardize else [], [])


def _spreads(values: Rows, measured: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each feature's standard deviation, or its pooled within-group one if the feature is bimodal.

    A feature counts as bimodal if one cut explains 95% of its variance. Its overall standard
    deviation would mostly measure the gap between two groups, and scaling by it would shrink that
    gap.
    """
    spreads, count = np.asarray(values.std(axis=0)), len(values)
    widest = np.argsort(-spreads * measured)[: min(MANY_FEATURES, measured.sum())]
    ordered = np.sort(values[:, widest] - values[:, widest].mean(axis=0), axis=0)
    below = np.arange(1, count)[:, None]
    between = ordered.cumsum(axis=0)[:-1] ** 2 / (below * (count - below))
    within = spreads[widest] ** 2 - between[
        np.minimum(below, count - below)[:, 0] >= max(count / 20, 5)
    ].max(axis=0, initial=0)
    # Codes and counts with few values fall apart whether or not there are groups.
    clean = (within < spreads[widest] ** 2 / 20) & (
        np.count_nonzero(np.diff(ordered, axis=0), axis=0) > count**0.5
    )
    clean &= within > 1e-12 * spreads[widest] ** 2
    spreads[widest[clean]] = np.sqrt(within[clean])
    return spreads


def _two_valued(values: Rows) -> NDArray[np.bool_]:
    return np.asarray(((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0))


def spreads_differ(spreads: NDArray[np.float64]) -> bool:
    """Whether the standard deviations differ so much that features should be standardised.

    A schema's committee also depends on this rule, so changing it would split studies under way.
    """
    if len(spreads) > MANY_FEATURES:
        return one_dominates(spreads)
    return bool(
        len(spreads) and spreads.max() > UNLIKE * np.quantile(spreads, 0.25, method="lower")
    )
