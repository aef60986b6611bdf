"""Adjustments to an object's shares in the clusters, and so to its confidence."""

from dataclasses import replace

import numpy as np

from comitia.labelspace.arrays import Floats, Integers
from comitia.protocol.answers import Assignment

TIE_BREAK = 1e-6
"""Too small to matter as a probability, and large enough to survive single precision and JSON."""


def shrink_to_chance(shares: Floats, kept: Floats | float, k: int) -> Floats:
    """`kept * shares + (1 - kept) / k`, which is no better than a guess where `kept` is 0."""
    return np.asarray(kept * shares + (1 - kept) / k)


def with_label_first(shares: Floats, labels: Integers) -> Floats:
    """The nearest memberships, in least squares, in which each row's label has the largest share.

    The label comes from the whole committee and the shares from halves of it, so on a boundary the
    shares can favour another cluster. The label's share is then pooled with the shares above it, as
    in isotonic regression. A row of NaN stays as it is.
    """
    own = shares[np.arange(len(shares)), labels]
    rows = np.flatnonzero(np.count_nonzero(shares >= own[:, None], axis=1) > 1)
    if not len(rows):
        return shares
    each, rivals = np.arange(len(rows)), shares[rows].astype(np.float64)
    rivals[each, labels[rows]] = 0
    # Pooling takes in the rivals from the largest down, for as long as that raises the mean.
    totals = own[rows, None] + np.sort(rivals, axis=1)[:, ::-1].cumsum(axis=1)
    level = (totals / np.arange(2, shares.shape[1] + 2)).max(axis=1)
    pooled = np.minimum(rivals, level[:, None] - TIE_BREAK)
    pooled[each, labels[rows]] = level
    shares = shares.copy()
    shares[rows] = pooled
    return shares


def trust_in_imputed(observed: Floats) -> Floats:
    """From each row's share of values that were present, the `kept` for `doubted`.

    Members agree about a row that was mostly imputed, but they agree only about the imputed values.
    As the share falls from a half to 0, the confidence falls to 1 / k.
    """
    return np.minimum(2 * observed, 1).astype(np.float32)


def trust_below(ceilings: Floats, confidence: Floats, k: int) -> Floats:
    """The `kept` for `doubted` that lowers each confidence to its ceiling, or at most to 1 / k."""
    above_chance = np.maximum(np.nan_to_num(confidence) - 1 / k, 1e-6)
    return np.where(ceilings < confidence, (ceilings - 1 / k) / above_chance, 1).clip(0, 1)


def doubted(objects: Assignment, kept: Floats, k: int) -> Assignment:
    """The objects with confidence and memberships moved towards chance, by `shrink_to_chance`."""
    if objects.confidence is None or (kept == 1).all():
        return objects
    kept = kept.astype(np.float32)
    objects = replace(objects, confidence=shrink_to_chance(objects.confidence, kept, k).round(4))
    if objects.memberships is None:
        return objects
    shares = shrink_to_chance(objects.memberships, kept[:, None], k)
    columns = np.searchsorted(objects.membership_clusters, objects.labels)
    return replace(objects, memberships=with_label_first(shares, columns))


def doubt_imputed_rows(objects: Assignment, observed: Floats | None, k: int) -> Assignment:
    """Lower the confidence of each row that had fewer than half of its values."""
    return objects if observed is None else doubted(objects, trust_in_imputed(observed), k)
