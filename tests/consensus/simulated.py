"""Seeded k-means committees of any size, with the groups that they were made from."""

import numpy as np
from sklearn.cluster import KMeans

FITTED_ROWS = 3_000
BLOCK_ROWS = 50_000


def kmeans_committee(
    objects,
    members,
    *,
    groups=10,
    member_k=(10, 40),
    spread=1.6,
    unequal=False,
    missing=0.0,
    seed=0,
):
    """Labels (objects x members, -1 where missing) and the truth, for overlapping Gaussians."""
    rng = np.random.default_rng(seed)
    shares = 0.6 ** np.arange(groups) if unequal else np.ones(groups)
    truth = rng.choice(groups, objects, p=shares / shares.sum())
    centres = rng.normal(0, spread, (groups, 8)).astype(np.float32)
    points = centres[truth] + rng.standard_normal((objects, 8), np.float32)
    labels = np.empty((objects, members), np.int8 if member_k[1] < 128 else np.int16)
    prototypes = [
        KMeans(rng.integers(*member_k, endpoint=True), n_init=1, max_iter=20, random_state=member)
        .fit(points[rng.integers(objects, size=min(objects, FITTED_ROWS))])
        .cluster_centers_
        for member in range(members)
    ]
    for start in range(0, objects, BLOCK_ROWS):
        block = labels[start : start + BLOCK_ROWS]
        for member, means in enumerate(prototypes):
            nearness = points[start : start + BLOCK_ROWS] @ means.T - (means**2).sum(axis=1) / 2
            block[:, member] = nearness.argmax(axis=1)
        if missing:
            block[rng.random(block.shape, np.float32) < missing] = -1
    return labels, truth


def separated_groups(seed, *, unequal=False):
    """30 k-means members with k to 3k clusters, on k Gaussians at least 10 deviations apart.

    There are 3 to 25 groups of 20 to 60 objects. With `unequal`, one group of several hundred
    objects stands beside up to six small ones.
    """
    rng = np.random.default_rng(seed)
    groups, width = rng.integers(*(2, 8) if unequal else (3, 26)), rng.choice([2, 3, 5, 10])
    centres = []
    while len(centres) < groups:
        centre = rng.uniform(0, 16 * groups ** (1 / width), width)
        if all(np.linalg.norm(centre - other) >= 10 for other in centres):
            centres.append(centre)
    sizes = rng.integers(20, 61, groups)
    if unequal:
        sizes[0] = rng.integers(300, 700)
    truth = np.repeat(np.arange(groups), sizes)
    points = np.array(centres)[truth] + rng.normal(size=(len(truth), width))
    members = [
        KMeans(k, n_init=1, random_state=rng.integers(2**31)).fit_predict(points)
        for k in rng.integers(groups, 3 * groups, 30, endpoint=True)
    ]
    return np.transpose(members), truth
