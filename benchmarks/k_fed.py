"""k-FED: one-shot federated k-means (Dennis, Li and Smith 2021), the rival of a schema study."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans


def k_fed(parts, local_ks, k, seed):
    """Everyone's labels. As in the paper, each owner knows how many of the clusters they hold.

    The server starts from one owner's centres, adds the farthest of the rest until it has k, and
    gives every centre to the nearest of those.
    """
    local = [_awasthi_sheffet(own, count, seed) for own, count in zip(parts, local_ks, strict=True)]
    centres = np.vstack([each.cluster_centers_ for each in local])
    chosen = local[np.argmax(local_ks)].cluster_centers_
    while len(chosen) < k:
        chosen = np.vstack([chosen, centres[cdist(centres, chosen).min(axis=1).argmax()]])
    return np.concatenate(
        [cdist(each.cluster_centers_, chosen).argmin(axis=1)[each.labels_] for each in local]
    )


def _awasthi_sheffet(rows, k, seed):
    """k-means on the top k singular vectors, and Lloyd's from the rows that it is sure of."""
    axes = np.linalg.svd(rows, full_matrices=False).Vh[:k]
    projected = rows @ axes.T @ axes
    rough = KMeans(k, n_init=10, random_state=seed).fit(projected).cluster_centers_
    distances = cdist(projected, rough)
    sure = (3 * distances[:, :, None] > distances[:, None]).sum(axis=2) <= 1
    starts = [
        projected[own].mean(axis=0) if own.any() else centre
        for own, centre in zip(sure.T, rough, strict=True)
    ]
    return KMeans(k, init=np.array(starts), n_init=1).fit(rows)
