"""The tools that Comitia is timed against, each called in process as its own docs show.

They are no dependency of Comitia: `pip install --no-deps -r benchmarks/peers.txt` adds them.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import OneHotEncoder


def cchbgf(labels, k):
    from ccHBGF import find_consensus

    if labels.min() < 0:
        labels = np.where(labels < 0, np.nan, labels)
    return find_consensus(labels, n_clusters=k, random_state=0)


def sparse_kmeans(labels, k):
    return KMeans(k, random_state=0).fit_predict(OneHotEncoder(dtype="f4").fit_transform(labels))


def iterative_voting(labels, k):
    from ivc.algorithms import iterative_voting_consensus

    np.random.seed(0)
    return iterative_voting_consensus(labels, k, verbose=False)


def fastcluster_average(labels, k):
    import fastcluster

    return fcluster(fastcluster.linkage(pdist(labels, "hamming"), "average"), k, "maxclust")


def nmi_loop(labels, partition):
    scores = [
        normalized_mutual_info_score(partition, member, average_method="geometric")
        for member in labels.T
    ]
    return np.mean(scores)
