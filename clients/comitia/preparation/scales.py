"""Scaling: deciding what each feature is divided by, and so how much it counts in a distance."""

from typing import NamedTuple

import numpy as np

from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.preparation.column_statistics import (
    centred,
    distinct_counts,
    quantiles,
    standard_deviations,
)
from comitia.preparation.mixtures import LEVELS, fit_mixtures

STANDARDIZED = "Gave each feature the same spread."
ALIKE, UNLIKE = 2, 10
"""Standard deviations within the first factor share a unit, and beyond the second they do not."""
CATEGORY = 0.5**0.5
"""The greatest weight of an indicator. At this weight, two categories are one standard deviation
apart.
"""
LEAST_RELEVANCE = 0.1
FULL_RELEVANCE = 0.5
"""A category counts in full if it has this correlation with another column, beyond chance."""
MOST_COMPARED = 1_000
"""With more indicators than this, no single one can split the groups, and all count in full."""
MOST_MODES = 6
CLEAR_MODES = 0.6
"""Modes are clear if the variance within them is less than this share of a uniform column's."""


class Scales(NamedTuple):
    """What each feature is divided by. A constant feature is divided by infinity."""

    usual: Floats
    is_standardized: bool
    alternative: Floats | None = None
    """The standardising scales, if the data cannot say whether the features share a unit."""


def choose_scales(
    values: Floats,
    sources: Positions,
    is_number: Mask,
    is_transformed: Mask,
    *,
    standardize: bool | None,
    is_one_assay: bool,
) -> Scales:
    """The scales of a sample with NaN in its gaps. `sources` gives each feature's own column.

    Numbers that share a unit keep their relative spreads, because a feature that separates groups
    has a wider spread for that very reason. Numbers in different units are standardised.
    """
    spreads = standard_deviations(values)
    varies = spreads > 0
    # A switch is an indicator or a number with two values. Its scale is set by its relevance.
    is_switch = varies & ~is_number
    if not is_one_assay:
        is_switch |= varies & (distinct_counts(values) == 2) & (standardize is not False)
    measured = varies & ~is_switch

    # `shared` gives all the measurements one scale, and `own` gives each its standard deviation.
    shared = np.full(len(spreads), np.inf)
    if is_switch.any():
        ranges = np.nanmax(values[:, is_switch], axis=0) - np.nanmin(values[:, is_switch], axis=0)
        weights: Floats = np.ones(len(ranges))
        if len(ranges) <= MOST_COMPARED:
            weights = relevance(values, sources, is_switch) / FULL_RELEVANCE
        shared[is_switch] = ranges / CATEGORY / weights.clip(LEAST_RELEVANCE, 1)
    own = np.where(measured, spreads, shared)
    # A transformed column has lost its unit, so it is compared only with others that have.
    families = [
        each for each in (measured & is_transformed, measured & ~is_transformed) if any(each)
    ]
    for family in families:
        shared[family] = np.sqrt(np.mean(spreads[family] ** 2))

    if is_one_assay:
        if standardize is None:
            standardize = one_dominates(spreads[measured]) or _differ_in_unit(
                spreads[measured & ~is_transformed]
            )
        return Scales(own if standardize else shared, standardize)

    narrowing = np.ones(len(spreads))
    narrowing[measured & ~is_transformed] = _within_modes(values[:, measured & ~is_transformed])
    own *= narrowing
    if standardize is not None:
        return Scales(own if standardize else shared, standardize)
    # A feature that is nearly always the same has a small spread in any unit.
    lower, upper = quantiles(values, [0.25, 0.75])
    ratio = max((_ratio(spreads[each], (upper > lower)[each]) for each in families), default=1)
    hides_groups = (narrowing < 1) & (ALIKE * spreads < shared)
    if ratio > UNLIKE or hides_groups.any():
        return Scales(own, True)
    # The alternative magnifies no feature by more than `ratio`, which spares nearly constant ones.
    return Scales(shared, False, np.maximum(own, shared / ratio) if ratio > ALIKE else None)


def one_dominates(spreads: Floats) -> bool:
    """Whether one feature has more variance than all the others together."""
    return bool(len(spreads) and 2 * spreads.max() ** 2 > (spreads**2).sum())


def _differ_in_unit(spreads: Floats) -> bool:
    """Whether the spreads of many features differ more than those of one assay ever do."""
    return bool(len(spreads) and np.quantile(spreads, 0.9) > UNLIKE**2 * np.quantile(spreads, 0.1))


def relevance(values: Floats, sources: Positions, chosen: Mask) -> Floats:
    """Each chosen feature's greatest correlation with another column, less the part due to chance.

    The result is at most 1, and weights an indicator. A category divides the rows cleanly, so at
    full weight one that is unrelated to the other features would split every group.
    """
    unit = centred(values)
    unit /= np.maximum(np.linalg.norm(unit, axis=0), 1e-300)
    correlations = np.abs(unit[:, chosen].T @ unit) * (sources[chosen, None] != sources)
    # The greatest of a few chance correlations is about 2.5 standard errors.
    chance = min(2.5 / len(values) ** 0.5, 0.5)
    return np.asarray((correlations.max(axis=1) - chance) / (1 - chance))


def _ratio(spreads: Floats, varies_widely: Mask) -> float:
    """The widest spread over the narrowest of those that `varies_widely` marks, or else of all."""
    return float(spreads.max() / spreads[varies_widely if varies_widely.any() else ...].min())


def _within_modes(values: Floats) -> Floats:
    """The factor, at most 1, by which each column's scale is narrower than its standard deviation.

    The standard deviation of a column with clear modes mostly measures the gaps between them, so
    dividing by it would shrink those gaps. Cutting a uniform column into k parts leaves `1 / k^2`
    of its variance. The further a mixture of k Gaussians falls below that, the nearer the scale
    comes to the standard deviation within the modes.
    """
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    points = quantiles(values, LEVELS)
    # Codes and counts with few values fall apart whether or not there are groups.
    tried = (distinct_counts(values) > np.sqrt(counts)) & (counts > 10)
    tried &= points[len(points) // 4] < points[3 * len(points) // 4]
    # In a small sample, modes also arise by chance.
    clear = CLEAR_MODES * (1 - 2 / np.sqrt(counts[tried]))
    factors = np.ones(len(tried))
    for modes in range(2, MOST_MODES + 1):
        mixtures = fit_mixtures(points[:, tried], modes)
        narrowing = np.maximum(modes**2 * mixtures.within / clear, np.sqrt(mixtures.within))
        are_groups = mixtures.smallest_share >= np.maximum(0.05, 5 / counts[tried])
        factors[tried] = np.minimum(factors[tried], np.where(are_groups, narrowing, 1))
    return factors
