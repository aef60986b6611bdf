"""Montalvão and Canuto's Jb/Jw in feature space. `Client.scores` gives it in label space."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.metrics import pairwise_distances_chunked

from comitia.protocol.errors import InvalidInput
from comitia.tables.features.read import read_features
from comitia.tables.labels.read import read_labels
from comitia.tables.source import Source

EXACT_PAIRS = 10**8
WORKING_MEGABYTES = 64


class Separation(NamedTuple):
    within: float
    """Jw: the mean distance between two objects of one class."""
    between: float
    """Jb: the mean distance between objects of different classes."""
    exact: bool

    @property
    def ratio(self) -> float:
        return self.between / self.within if self.within else float("inf")


def euclidean_separation(X: Source, classes: Source, *, seed: int = 0) -> Separation:
    """Mean distances over all pairs, on the features as they are given.

    Past 10,000 objects, every object is paired with a random sample of the others, which keeps
    the cost linear. Objects without a class are left out.
    """
    rows = read_features(X).values
    labels = read_labels(np.asarray(classes)).codes
    if labels.shape != (rows.shape[0], 1):
        raise InvalidInput("bad_shape", "Give one class for each row of features.")
    known = labels[:, 0] >= 0
    rows, labels = rows[known].astype(np.float64), labels[known, 0]
    if not scipy.sparse.issparse(rows):
        rows -= rows.mean(axis=0)  # The distances come from dot products, which offsets blur.

    count = len(labels)
    size = min(count, max(EXACT_PAIRS // max(count, 1), 200))
    chosen = np.random.default_rng(seed).choice(count, size, replace=False)
    same_pairs = int((np.bincount(labels)[labels[chosen]] - 1).sum())
    other_pairs = size * (count - 1) - same_pairs
    if not (same_pairs and other_pairs):
        raise InvalidInput("bad_shape", "Jb/Jw needs two classes, one of them with two objects.")

    total = within = 0.0
    start = 0
    for block in pairwise_distances_chunked(rows, rows[chosen], working_memory=WORKING_MEGABYTES):
        total += block.sum()
        within += block.sum(where=labels[start : start + len(block), None] == labels[chosen])
        start += len(block)
    return Separation(
        float(within / same_pairs), float(total - within) / other_pairs, size == count
    )
