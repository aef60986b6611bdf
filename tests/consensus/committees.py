"""Small committees, and a short way to ask for their consensus."""

import numpy as np
from sklearn.cluster import KMeans

from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.tables.label_table import LabelTable, positions
from comitia_service.consensus.pipeline import find_consensus
from comitia_service.consensus.scores import scoring

_ = -1
P = [0, 0, 0, 1, 1, 1]
STREHL_GHOSH = np.array(
    [[1, 1, 1, 2, 2, 3, 3], [2, 2, 2, 3, 3, 1, 1], [1, 1, 2, 2, 3, 3, 3], [1, 2, _, 1, 2, _, _]]
).T


def members(*columns):
    return np.array(columns).T


def ask(labels, **parameters):
    return find_consensus(np.asarray(labels), ConsensusParameters(**parameters)).answer


def score(labels, partitions, truth=None, weights=None):
    table = LabelTable(np.asarray(labels), positions(labels.shape[1]))
    names, weights = positions(partitions.shape[1]), None if weights is None else list(weights)
    return scoring.score(scoring.ScoresInput(table, partitions, names, truth, weights), Limits())


def codes(answer):
    return {warning.code for warning in answer.summary.warnings}


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def noisy(sizes, count, flip=0.2, seed=0):
    """Members that give the truth, but a random label to a share of the objects."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    shape = len(truth), count
    guesses = rng.integers(len(sizes), size=shape)
    return np.where(rng.random(shape) < flip, guesses, truth[:, None]), truth


def pieces(objects, size, count, groups=5, seed=0):
    """Members that each cut every group at random into pure pieces of `size`."""
    rng, truth = np.random.default_rng(seed), np.arange(objects) % groups
    orders = (np.lexsort((rng.random(objects), truth)) for _ in range(count))
    return members(*(np.argsort(order) // size for order in orders)), truth


def windows(objects, count, width, groups=6, flip=0.02, seed=0):
    """Members that each label a run of `width` objects, under names of their own."""
    rng = np.random.default_rng(seed)
    truth, labels = rng.integers(groups, size=objects), np.full((objects, count), -1)
    for member, start in enumerate(np.linspace(0, objects - width, count).astype(int)):
        seen, guesses = truth[start : start + width], rng.integers(groups, size=width)
        called = np.where(rng.random(width) < flip, guesses, seen)
        labels[start : start + width, member] = rng.permutation(groups)[called]
    return labels, truth


def blobs(sizes, apart=8.0, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = apart * np.eye(len(sizes), max(len(sizes), 4))
    return centres[truth] + np.random.default_rng(seed).normal(size=centres[truth].shape), truth


def kmeans_members(points, count, k_range, seed=0):
    rng = np.random.default_rng(seed)
    models = (
        KMeans(k, n_init=1, random_state=rng.integers(2**31))
        for k in rng.integers(*k_range, size=count, endpoint=True)
    )
    return members(
        *(model.fit(rng.choice(points, len(points))).predict(points) for model in models)
    )
