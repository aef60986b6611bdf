"""k-means members (Minaei-Bidgoli, Topchy and Punch; Montalvão and Canuto)."""

from sklearn import cluster

from comitia.committees.generator import GeneratorWithK, Random, draw_seed
from comitia.committees.rules import Nearest, Rows, Rule

# Members are meant to differ, so polishing each to its local optimum only costs time.
ROUNDS = 25


class KMeans(GeneratorWithK):
    """One run of k-means a member, on a bootstrap sample by default."""

    name = "kmeans"

    def fit(self, rows: Rows, rng: Random) -> Rule:
        k = self.draw_k(rows.shape[0], rng)
        model = cluster.KMeans(k, n_init=1, max_iter=ROUNDS, random_state=draw_seed(rng))
        return Nearest(model.fit(rows).cluster_centers_)
