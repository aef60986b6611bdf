"""Whether new labels can have come from the committee that a consensus was made from.

A committee that is fitted afresh has the same member names and the same label values, but its
labels stand for other clusters. The difference shows in which labels of neighbouring members occur
together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Mask
from comitia.labelspace.committee import Committee
from comitia.protocol.errors import InvalidInput

MOST_ROWS, MOST_MEMBERS = 4_000, 100
FEWEST_ROWS = 20
DEVIATIONS = 6


@dataclass(frozen=True)
class CoOccurrence:
    keys: Integers
    """The sorted keys of the label pairs, of members j and j + 1, that occur in the fitted rows."""
    scores: Floats
    """For each pair, `log(1 + count / count expected under independence)`."""
    usual: Floats
    """The mean, standard deviation and 2nd percentile of the rows' leave-one-out scores."""

    @classmethod
    def of(cls, committee: Committee) -> Self | None:
        """The co-occurrences in a committee, or None if too few of its rows have two labels."""
        pairs, first, second = _pairs(committee)
        given = pairs >= 0
        if given.any(axis=1).sum() < FEWEST_ROWS:
            return None
        keys, places, counts = np.unique(pairs[given], return_inverse=True, return_counts=True)
        rows = np.broadcast_to(given.sum(axis=0), given.shape)[given]
        margins = [np.bincount(side[given])[side[given]] for side in (first, second)]
        expected, scores = margins[0] * margins[1] / rows, np.empty(len(keys))
        scores[places] = np.log1p(counts[places] / expected)
        own = _row_means(given, np.log1p((counts[places] - 1) / expected))
        return cls(keys, scores, np.array([own.mean(), own.std(), np.quantile(own, 0.02)]))

    def check(self, committee: Committee) -> None:
        """Refuse new rows whose median score is far below that of the fitted rows.

        The median must be below the fitted rows' 2nd percentile, and also `DEVIATIONS` standard
        errors below their mean. A pair that was never seen scores 0.
        """
        pairs = _pairs(committee)[0]
        given = pairs >= 0
        at = np.searchsorted(self.keys, pairs[given]).clip(max=len(self.keys) - 1)
        found = _row_means(given, self.scores[at] * (self.keys[at] == pairs[given]))
        mean, deviation, low = self.usual
        if (
            len(found)
            and np.median(found)
            < min(low, mean - DEVIATIONS * deviation / len(found) ** 0.5) - 1e-9
        ):
            raise InvalidInput(
                "other_committee",
                "These labels go together in ways that the job's labels do not, so they cannot "
                "have come from its committee. Label the new objects with the very members that "
                "were fitted then: a committee made afresh numbers its clusters differently.",
            )


def _pairs(committee: Committee) -> tuple[Integers, Integers, Integers]:
    """Three matrices of rows x member pairs: the pair's key (or -1), and its two base clusters."""
    rows = np.linspace(0, len(committee) - 1, min(len(committee), MOST_ROWS)).astype(int)
    clusters = committee.take(rows).clusters()[:, committee.weights > 0][:, :MOST_MEMBERS]
    first, second = clusters[:, :-1], clusters[:, 1:]
    keys = np.where((first < 0) | (second < 0), -1, first * len(committee.member_of) + second)
    return keys, first, second


def _row_means(given: Mask, values: Floats) -> Floats:
    counts = given.sum(axis=1)
    return np.asarray(
        np.bincount(given.nonzero()[0], values, len(given))[counts > 0] / counts[counts > 0]
    )
