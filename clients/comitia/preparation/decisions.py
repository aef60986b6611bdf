"""Deciding from the data how to prepare it for the default committee."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from comitia.labelspace.arrays import Rows, dense
from comitia.preparation.scaling import Scaling
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed

SAMPLE_VALUES, SAMPLE_ROWS = 10**7, (500, 5_000)
MANY_FEATURES = 100
"""More features than this are taken for one kind of measurement, such as gene expression.

Their standard deviations then carry information, and are not made equal.
"""
UNLIKE = 10
"""Standard deviations that differ by this factor are taken for different units."""
COUNTS = 50
"""Many non-negative features are counts if their maximum is this many times their median."""
WIDE, COMPONENTS = 50, 30
MOST_COMPARED = 1_000
STANDARDIZED = "Gave each feature the same spread."
CATEGORY = 0.5**0.5
"""An indicator's greatest weight, at which two categories are one standard deviation apart."""


@dataclass(frozen=True)
class Preparation:
    scaling: Scaling
    decisions: list[str]
    notices: list[Notice]


def decide(
    table: FeatureTable,
    rng: Generator,
    standardize: bool | None,
    log: bool | None,
    components: int | None,
) -> Preparation:
    """Decide each option that is None, and fit the scaling. `components=0` skips the PCA."""
    count, width = table.values.shape
    size = min(count, int(np.clip(SAMPLE_VALUES // width, *SAMPLE_ROWS)))
    sample = dense(table.values[np.sort(rng.choice(count, size, replace=False))])
    numbers = np.array([not column.categories for column in table.columns for _ in column.names])
    low, high = (
        dense(each).ravel() for each in (table.values.min(axis=0), table.values.max(axis=0))
    )
    varies = high > low
    if count > 1 and not varies.any():
        raise InvalidInput(
            "constant_features", "Every row is the same, so there is nothing to cluster."
        )
    if max(-float(low.min()), float(high.max())) > 1e150:
        raise InvalidInput("feature_too_large", "A feature is too large to square. Rescale it.")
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
        scale[switches] = (
            np.ptp(values, axis=0).clip(min=1e-12) / CATEGORY / _relevance(values, table)
        )[switches]
    scaling = Scaling(False, values.mean(axis=0), np.where(varies, scale, np.inf), log)

    if components is None:
        components = min(COMPONENTS, max(count // 3, 2)) if varies.sum() > WIDE else 0
    if components := min(components, size, width):
        axes = randomized_svd(scaling.rescale(sample), components, n_iter=5, random_state=0)[2]
        scaling = replace(scaling, axes=np.ascontiguousarray(axes.T))

    categories = [column.name for column in table.columns if column.categories]
    decisions = ["Took log(1 + x) of each feature."] if log else []
    decisions.append(STANDARDIZED if standardize else "Kept the features' own spreads.")
    if categories:
        decisions.append(f"Read {listed(categories)} as categories.")
    if components:
        decisions.append(f"Reduced {varies.sum():,} features to {components} principal components.")
    return Preparation(scaling, decisions, _left_out(table, varies))


def only_standardized(table: FeatureTable, *, standardize: bool) -> Preparation:
    """The preparation for a named generator, which decides nothing from the data."""
    scaling = Scaling.fit(table.values, standardize=standardize)
    return Preparation(scaling, [STANDARDIZED] if standardize else [], [])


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


def _relevance(values: Rows, table: FeatureTable) -> NDArray[np.float64]:
    """Each feature's greatest correlation with another column, less the part due to chance.

    The result is from 0.1 to 1, and weights an indicator. A category divides the rows cleanly, so
    at full weight one that is unrelated to the other features would split every group.
    """
    owners = np.repeat(
        np.arange(len(table.columns)), [len(column.names) for column in table.columns]
    )
    unit = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
    strongest = (np.abs(unit.T @ unit) * (owners[:, None] != owners)).max(axis=0) / len(values)
    chance = min(2.5 / len(values) ** 0.5, 0.5)
    return np.asarray(((strongest - chance) / (1 - chance)).clip(0.1, 1))


def spreads_differ(spreads: NDArray[np.float64]) -> bool:
    """Whether the standard deviations differ so much that features should be standardised.

    A schema's committee also depends on this rule, so changing it would split studies under way.
    """
    if len(spreads) > MANY_FEATURES:
        # Among many features, standardise only if one has more variance than all the rest together.
        return bool(2 * spreads.max() ** 2 > (spreads**2).sum())
    return bool(
        len(spreads) and spreads.max() > UNLIKE * np.quantile(spreads, 0.25, method="lower")
    )


def _left_out(table: FeatureTable, varies: NDArray[np.bool_]) -> list[Notice]:
    starts = np.cumsum([0, *(len(column.names) for column in table.columns[:-1])])
    used = np.logical_or.reduceat(varies, starts)
    names = [column.name for column, kept in zip(table.columns, used, strict=True) if not kept]
    cause = f"Left out, for having one value or none: {listed(names)}."
    return [Notice.of("constant_features", cause)] if names else []
