"""k-means members (Minaei-Bidgoli, Topchy and Punch; Montalvão and Canuto)."""

import numpy as np
from numpy.typing import NDArray
from sklearn import cluster

from comitia.committees.generator import GeneratorWithK, Random, draw_seed
from comitia.committees.rules import Nearest, Points, Rule
from comitia.labelspace.arrays import Rows

# Members are meant to differ, so polishing each to its local optimum only costs time.
ROUNDS = 25


class KMeans(GeneratorWithK):
    """One run of k-means a member, on a bootstrap sample by default."""

    name = "kmeans"

    def fit(self, rows: Rows, rng: Random) -> Rule:
        centres, alone = k_means(rows, self.draw_k(rows.shape[0], rng), ROUNDS, rng)
        return Nearest(Points(centres, are_rows=bool(alone.any())))


def k_means(rows: Rows, k: int, rounds: int, rng: Random) -> tuple[Rows, NDArray[np.bool_]]:
    """The centres of one run of k-means, and for each whether all of its rows are identical."""
    model = cluster.KMeans(k, n_init=1, max_iter=rounds, random_state=draw_seed(rng)).fit(rows)
    # Identical rows have the same projection on a fixed direction, and other rows hardly ever do.
    marks = rows @ np.cos(np.arange(rows.shape[1]))
    low, high = np.full(k, np.inf), np.full(k, -np.inf)
    np.minimum.at(low, model.labels_, marks)
    np.maximum.at(high, model.labels_, marks)
    return model.cluster_centers_, ~(high - low > 1e-9 * np.abs(marks).max())
