"""Valley seeking (Fukunaga 1990; Montalvão and Canuto, section 5)."""

import math

import numpy as np
from pydantic import PositiveInt
from sklearn.neighbors import NearestNeighbors

from comitia.committees.generator import GeneratorWithK, Random, Resample
from comitia.committees.rules import Nearest, Points, Rule
from comitia.labelspace.arrays import Rows

ROUNDS = 100


class Fukunaga(GeneratorWithK):
    """From a k-way start, each row takes the commonest label among its neighbours until none moves.

    A boundary is pushed from the denser side, so it comes to rest in a valley. A cluster can be
    swallowed whole, leaving fewer than k. The start gives each row to the nearest of k random
    rows; a row that was not fitted takes the label of the nearest that was.
    """

    name = "fukunaga"

    resample: Resample = "none"
    max_rows: PositiveInt | None = 2_000
    neighbours: PositiveInt | None = None
    """Absent: the square root of the number of rows."""

    def fit(self, rows: Rows, rng: Random) -> Rule:
        count = rows.shape[0]
        k = self.draw_k(count, rng)
        labels = Points(rows[rng.choice(count, k, replace=False)]).nearest(rows)

        voters = min((self.neighbours or math.isqrt(count)) + 1, count)
        # scikit-learn's tree search resets the warning filters, which is not safe across threads.
        search = NearestNeighbors(n_neighbors=voters, algorithm="brute")
        near = search.fit(rows).kneighbors(rows, return_distance=False)
        each = np.arange(count)
        for _ in range(ROUNDS):
            ballots = each[:, None] * k + labels[near]
            votes = 2 * np.bincount(ballots.ravel(), minlength=count * k).reshape(count, k)
            votes[each, labels] += 1  # A tie leaves the row where it is.
            previous, labels = labels, votes.argmax(axis=1)
            if np.array_equal(labels, previous):
                break
        return Nearest(Points(rows, are_rows=True), labels)
