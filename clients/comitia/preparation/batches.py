"""Removing the shift of each known batch."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Integers, Mask, Positions
from comitia.labelspace.lloyd import group_means, lloyd, nearest_centres
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import centred, means, standard_deviations
from comitia.preparation.components import principal_axes

FEWEST_ROWS = 3
"""A smaller batch is left as it is. The model stores each shift, which would then reveal a row."""
LARGE_BATCH = 10
"""A smaller batch's mean owes much to chance, so its shift is shrunk and is not refined."""
COMPONENTS = 20
CLUSTERS = (2, 3, 4, 6, 8, 12)
"""The numbers of provisional clusters within which the shifts are refined, in turn."""
ROWS_A_CLUSTER = 10
ROUNDS = 10


@dataclass(frozen=True)
class BatchShifts:
    """Subtracts its batch's shift from each number, in the model `x = group + batch + noise`.

    The first estimate of a shift is the batch's mean less the overall mean. That estimate is biased
    if the batch has more than its share of one group, and the bias would split every group by
    batch. So the shifts are refined within provisional clusters, as in Harmony (Korsunsky et al.
    2019). A group that has a batch to itself is still removed with that batch's shift.
    """

    names: NDArray[np.str_]
    shifts: Floats
    """Batches x features."""

    @classmethod
    def fit(cls, values: Floats, batches: NDArray[np.str_], is_number: Mask) -> Self:
        names = _large_batches(batches)
        is_known = np.isin(batches, names)
        shifts = np.zeros((len(names), len(is_number)))
        if len(names) < 2:
            return cls(names, shifts)
        codes = np.searchsorted(names, batches[is_known])
        numbers = values[np.ix_(is_known, is_number)]
        numbers -= means(numbers)
        first = np.array([means(numbers[codes == code]) for code in range(len(names))])
        sizes = np.bincount(codes)
        is_small = sizes < LARGE_BATCH
        first[is_small] *= _reliabilities(first, sizes, numbers - first[codes])[is_small]
        numbers -= first[codes]
        shifts[:, is_number] = first + _shifts_within_clusters(numbers, codes, ~is_small)
        return cls(names, shifts)

    def apply(self, block: Block) -> None:
        if block.batches is not None:
            for name, shift in zip(self.names, self.shifts, strict=True):
                block.values[block.batches == name] -= shift


def with_equal_batch_means(values: Floats, batches: NDArray[np.str_] | None) -> Floats:
    """The values, shifted so that all batches have the same mean. That is a rough correction."""
    if batches is None:
        return values
    moved = values - means(values)
    for name in _large_batches(batches):
        moved[batches == name] -= means(moved[batches == name])
    return moved


def _large_batches(batches: NDArray[np.str_]) -> NDArray[np.str_]:
    names, sizes = np.unique(batches[batches != ""], return_counts=True)
    return names[sizes >= FEWEST_ROWS]


def _reliabilities(batch_means: Floats, sizes: Integers, residuals: Floats) -> Floats:
    """Batches x features: the share of the variance of a batch's mean that is not due to chance.

    The variance between batches comes from a one-way analysis of variance with random effects.
    """
    within = standard_deviations(residuals) ** 2 * len(residuals) / (len(residuals) - len(sizes))
    by_chance = within / sizes[:, None]
    between = np.maximum(batch_means.var(axis=0, ddof=1) - by_chance.mean(axis=0), 0)
    return np.asarray(between / (between + by_chance + 1e-300))


def _shifts_within_clusters(values: Floats, batches: Positions, is_refined: Mask) -> Floats:
    """Batches x features: the shifts that remain within clusters, once the batches are centred.

    A round of k-means alternates with moving each batch by its mean residual. The clusters start
    coarse, because fine ones would follow the remaining shifts and hide them. The bias of centring
    lies along the differences between groups, so the leading principal components hold it.
    """
    # scikit-learn is slow to import, and placing rows with a saved model does not need it.
    from sklearn.cluster import kmeans_plusplus

    spreads = standard_deviations(values)
    shifts = np.zeros((batches.max() + 1, len(spreads)))
    if not (spreads.any() and is_refined.any()):
        return shifts
    scores = centred(values) / np.where(spreads > 0, spreads, 1)
    axes = principal_axes(scores, min(COMPONENTS, *scores.shape))
    points = scores @ axes
    for k in (k for k in CLUSTERS if k * ROWS_A_CLUSTER <= len(points)):
        centres, _ = kmeans_plusplus(points, k, random_state=0)
        for _ in range(ROUNDS):
            centres, _sizes = lloyd(points, centres, 2, fewest_points=1)
            residuals = group_means(points - centres[nearest_centres(points, centres)], batches)
            residuals[~is_refined] = 0
            points -= residuals[batches]
            shifts += residuals @ axes.T * spreads
    return shifts
