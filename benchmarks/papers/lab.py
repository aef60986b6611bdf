"""What every experiment needs: data as the papers prepared it, committees, and error counts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import scale

import comitia
from benchmarks.datasets import load

# Neither paper says how it scaled. With these two standardised and the others as they are, our
# single runs of k-means and of the linkages come closest to theirs.
STANDARDISED = {"Wine", "WDBC"}
SCALED = ", standardised"


def misplaced(labels, truth):
    """Objects in the wrong cluster, after Hungarian matching."""
    table = contingency_matrix(truth, labels)
    return len(truth) - table[linear_sum_assignment(table, maximize=True)].sum()


def committee(X, generator, seed, **options):
    return comitia.make_committee(
        X, generator, seed=seed, standardize=False, progress=False, **options
    )


@dataclass
class Lab:
    client: comitia.Client
    folder: Path
    most_repeats: int | None = None

    def seeds(self, count):
        return range(min(count, self.most_repeats or count))

    def data(self, name):
        X, truth = load(name.removesuffix(SCALED), self.folder)
        return scale(X) if name in STANDARDISED or name.endswith(SCALED) else X, truth

    def consensus(self, labels, truth, method, seed=0, **parameters):
        """`method` is a name, followed by any options as NAME=VALUE."""
        k = len(set(truth))
        method, *options = method.split()
        parameters["options"] = dict(option.split("=") for option in options)
        return self.client.consensus(
            labels, k=k, method=method, seed=seed, confidence=False, **parameters
        )

    def errors(self, committees, truth, method):
        """The mean number of misplaced objects, at the true k."""
        results = (self.consensus(c, truth, method, seed) for seed, c in enumerate(committees))
        return np.mean([misplaced(result.labels, truth) for result in results])

    def kmeans_errors(self, X, truth, runs):
        """The same for single runs of k-means from random starts."""
        k = len(set(truth))
        models = (KMeans(k, init="random", n_init=1, random_state=s) for s in self.seeds(runs))
        return np.mean([misplaced(model.fit_predict(X), truth) for model in models])

    def hamming(self, labels, truth):
        """Jb and Jw in label space."""
        (scores,) = self.client.scores(labels, {"truth": truth}).partitions
        return scores.hamming_between, scores.hamming_within
