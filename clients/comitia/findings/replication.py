"""Whether a model's clusters are found again in a new cohort.

A model puts new objects in its clusters whether or not they form groups. So each cluster's in-group
proportion is measured: the share of its new objects' nearest neighbours that are in the same
cluster (Kapp and Tibshirani 2007). The same is done in 99 uniform clouds that have the cohort's
mean and covariance, in which each point goes to the nearest of the clusters' means. A cluster is
found again if at most 5% of all 100 cohorts give it so high a proportion.

The clouds are uniform because an even gradient has no groups, yet would pass against Gaussian ones.
"""

from dataclasses import replace

import numpy as np

from comitia.findings.model_file import ModelParts
from comitia.findings.table_model import COHORT
from comitia.labelspace.arrays import Floats, Integers, Labels, Mask, Positions, dense
from comitia.labelspace.lloyd import group_means, nearest_centres
from comitia.labelspace.process_settings import single_threaded
from comitia.protocol.descriptions import SIGNIFICANCE_LEVEL, Replication
from comitia.tables.features.several import FeatureTables

NULL_COHORTS = 99
NEIGHBOURS = 10
FEWEST_OBJECTS = 5
"""A cluster is not tested unless so many of the sampled objects are in it and are not novel."""
SAMPLED_OBJECTS, SAMPLED_A_CLUSTER = 300, 20
"""The test samples the first number of objects, or the second for each cluster if that is more."""


def replication(
    model: ModelParts, new: FeatureTables, labels: Labels, novel: Mask, *, rescale: bool
) -> list[Replication]:
    """A verdict for each of the model's clusters, given the new objects' labels."""
    placing = model.placer.placing
    if placing.k < 2 or len(labels) < COHORT:
        return []
    # Novel objects stay in the sample, or the space between the clusters would be emptied.
    objects, points = _sample(model, new, rescale=rescale)
    present, places = np.unique(labels[objects], return_inverse=True)
    with single_threaded():
        own, p_values = _tested(points, places)

    verdicts = []
    for at, number in enumerate(placing.shown(np.arange(placing.k)).tolist()):
        is_member = (labels == number) & ~novel
        fitted_share = None if model.shares is None else float(model.shares[at])
        found = Replication(number, int(is_member.sum()), float(is_member.mean()), fitted_share)
        if is_member[objects].sum() >= FEWEST_OBJECTS:
            place = present.searchsorted(number)
            found = replace(
                found,
                in_group=float(own[place]),
                p_value=float(p_values[place]),
                verdict="found again" if p_values[place] <= SIGNIFICANCE_LEVEL else "not distinct",
            )
        verdicts.append(found)
    return verdicts


def _sample(model: ModelParts, new: FeatureTables, *, rescale: bool) -> tuple[Positions, Floats]:
    """Some objects that have the commonest set of tables, and their centred coordinates in those.

    Every table has the same total variance, so that each counts equally towards a distance.
    """
    own_rows = np.full((len(new), len(new.tables)), -1)
    for at, rows in enumerate(new.rows.values()):
        own_rows[rows, at] = np.arange(len(rows))
    size = max(SAMPLED_OBJECTS, SAMPLED_A_CLUSTER * model.placer.placing.k)
    order = np.random.default_rng(0).permutation(len(new))
    patterns, counts = np.unique(own_rows[order[:size]] >= 0, axis=0, return_counts=True)
    has_table = patterns[counts.argmax()]
    objects = order[own_rows[order][:, has_table].min(axis=1) >= 0][:size]

    parts = []
    for at, (name, table) in enumerate(new.tables.items()):
        if has_table[at]:
            # Matching every quantile would give even one cloud the fitted cohort's separate modes.
            part = model.tables[name]
            part = part.rescaling(table, is_linear=True) if rescale else part
            points = dense(part.labeller.preparation.apply(table, own_rows[objects, at]))
            points = points - points.mean(axis=0)
            parts.append(points / (np.linalg.norm(points) + 1e-30))
    return objects, np.hstack(parts).astype(np.float32)


def _tested(points: Floats, labels: Integers) -> tuple[Floats, Floats]:
    """Each cluster's in-group proportion, and its p-value."""
    # Principal components keep the distances, and are no more than the objects.
    left, lengths, _ = np.linalg.svd(points, full_matrices=False)
    points = left * lengths
    means, deviations = group_means(points, labels), points.std(axis=0)

    def null(rng: np.random.Generator) -> Floats:
        cloud = (rng.random(points.shape, np.float32) - 0.5) * 12**0.5 * deviations
        return _in_group(cloud, nearest_centres(cloud, means), len(means))

    own = _in_group(points, labels, len(means))
    nulls = np.array([null(rng) for rng in np.random.default_rng(0).spawn(NULL_COHORTS)])
    return own, (1 + np.count_nonzero(nulls >= own, axis=0)) / (NULL_COHORTS + 1)


def _in_group(points: Floats, labels: Integers, k: int) -> Floats:
    # A point's own squared length would not change the order of its neighbours.
    distances = np.square(points).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, :NEIGHBOURS]
    proportions = np.zeros(k)
    for cluster, size in enumerate(np.bincount(labels)):
        if size > 1:
            # A small cluster cannot fill a neighbourhood, however far it is from the rest.
            proportions[cluster] = np.mean(
                labels[nearest[labels == cluster, : size - 1]] == cluster
            )
    return proportions
