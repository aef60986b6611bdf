"""Weights for the sources of a committee: the tables of one cohort, or the owners of a study.

A source's weight is in proportion to

    w(s) = the sum over all sources t, s included, of max(agreement(s, t), 0)

`agreement(s, t)` is the mean correlation between a member of s and a member of t, in whether they
put a pair of objects together.
That correlation is Hubert's Gamma statistic (Hubert and Arabie 1985), a close relative of the
adjusted Rand index.
A source keeps weight for groups that it alone shows, and gains weight for groups that others
confirm.

Noise agrees with no other source. But if it has only a few features, its members do agree with each
other, since they cut one cloud in similar places.
So a source that is known to have no groups of its own does not count its agreement with itself.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Positions, places_among

PAIRS = 20_000
"""So many random pairs of objects give each agreement a standard error below 0.01."""
LEAST_AGREEMENT = 0.01
"""Every source keeps some weight, in order to place the objects that it alone has."""


class LabelledRows(NamedTuple):
    """One source's members."""

    labels: Integers
    """The source's own objects x its members, negative for no label."""
    rows: Positions
    """The positions of those objects among the objects of all sources."""
    may_have_groups: bool = True


def source_weights(sources: Sequence[LabelledRows]) -> Floats:
    """One weight for each source. They add up to 1."""
    agreement = np.zeros((len(sources), len(sources)))
    for s, t in combinations_with_replacement(range(len(sources)), 2):
        if s != t or sources[s].may_have_groups:
            agreement[s, t] = agreement[t, s] = _agreement(sources[s], sources[t])
    weights = np.maximum(agreement.clip(min=0).sum(axis=1), LEAST_AGREEMENT)
    return np.asarray(weights / weights.sum())


def member_weights(weights: Sequence[float] | Floats, members: Sequence[int]) -> list[float]:
    """The members of each source share its weight. The heaviest member has the weight 1."""
    each = np.repeat(np.divide(weights, members), members)
    return list((each / (each.max() or 1)).tolist())


def _agreement(one: LabelledRows, other: LabelledRows) -> float:
    places = places_among(other.rows, one.rows)
    in_one, in_other = np.flatnonzero(places >= 0), places[places >= 0]
    if len(in_one) < 3:
        return 0.0
    rng = np.random.default_rng(0)
    first = rng.integers(len(in_one), size=PAIRS)
    second = (first + rng.integers(1, len(in_one), size=PAIRS)) % len(in_one)
    scores = [
        _togetherness(source.labels[rows[first]], source.labels[rows[second]])
        for source, rows in ((one, in_one), (other, in_other))
    ]
    return float(np.mean(scores[0] * scores[1]))


def _togetherness(first: Integers, second: Integers) -> Floats:
    """For each pair of objects, the mean over the members of the z-score of "they are together".

    The mean product of two sources' values is the mean correlation between their members.
    """
    is_labelled = (first >= 0) & (second >= 0)
    together = (first == second) & is_labelled
    share = together.sum(axis=0) / np.maximum(is_labelled.sum(axis=0), 1)
    deviations = np.sqrt(share * (1 - share))
    scales = np.divide(1, deviations, np.zeros(len(share)), where=deviations > 0)
    return np.asarray(((together - share) * is_labelled) @ scales / len(scales))
