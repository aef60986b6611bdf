"""Whether a model's clusters are found again in a new cohort.

A model puts new objects in its clusters whether or not they form groups. So each cluster's
in-group proportion is measured: the share of its new objects' nearest neighbours that are in the
same cluster (Kapp and Tibshirani 2007). The same model then places 99 Gaussian clouds that have the
cohort's mean and covariance, and no groups. A cluster is found again if at most 5% of all 100
cohorts give it so high a proportion.
"""

from dataclasses import replace

import numpy as np

from comitia.committees.progress import in_parallel
from comitia.findings.model_file import ModelParts
from comitia.findings.table_model import COHORT
from comitia.labelspace.arrays import Floats, Labels, Mask, Positions, dense
from comitia.protocol.descriptions import SIGNIFICANCE_LEVEL, Replication
from comitia.tables.features.several import FeatureTables

NULL_COHORTS = 99
NEIGHBOURS = 10
FEWEST_OBJECTS = 5
"""A cluster with fewer of the sampled objects is not tested."""
SAMPLED_OBJECTS, SAMPLED_A_CLUSTER = 300, 20
"""The test samples the first number of objects, or the second for each cluster if that is more."""


def replication(
    model: ModelParts, new: FeatureTables, labels: Labels, novel: Mask
) -> list[Replication]:
    """A verdict for each of the model's clusters, given the new objects' labels."""
    placing = model.placer.placing
    numbers, usable = placing.shown(np.arange(placing.k)), np.flatnonzero(~novel & (labels >= 0))
    objects, points = _sample(model, new, usable)
    if len(objects) < COHORT or placing.k < 2:
        return []

    def null(rng: np.random.Generator) -> Floats:
        # Gaussian combinations of the centred rows have exactly the covariance of those rows.
        count = len(objects)
        mixture = rng.standard_normal((count, count), np.float32) / np.float32(count**0.5)
        cloud = {
            name: each.mean(axis=0) + mixture @ (each - each.mean(axis=0))
            for name, each in points.items()
        }
        return _in_group(cloud, _place(model, cloud, count), numbers)

    generators = np.random.default_rng(0).spawn(NULL_COHORTS)
    nulls = np.array(in_parallel(null, generators, "Testing the clusters", progress=False))
    own = _in_group(points, labels[objects], numbers)
    p_values = (1 + np.count_nonzero(nulls >= own, axis=0)) / (NULL_COHORTS + 1)

    verdicts = []
    for at, number in enumerate(numbers.tolist()):
        size = int(np.count_nonzero(labels[usable] == number))
        fitted_share = None if model.shares is None else float(model.shares[at])
        found = Replication(number, size, size / len(labels), fitted_share)
        if np.count_nonzero(labels[objects] == number) >= FEWEST_OBJECTS:
            is_found = p_values[at] <= SIGNIFICANCE_LEVEL
            found = replace(
                found,
                in_group=float(own[at]),
                p_value=float(p_values[at]),
                verdict="found again" if is_found else "not distinct",
            )
        verdicts.append(found)
    return verdicts


def _sample(
    model: ModelParts, new: FeatureTables, usable: Positions
) -> tuple[Positions, dict[str, Floats]]:
    """Some objects that have the commonest set of tables, and their coordinates in those tables."""
    own_rows = np.full((len(new), len(new.tables)), -1)
    for at, rows in enumerate(new.rows.values()):
        own_rows[rows, at] = np.arange(len(rows))
    if not len(usable):
        return usable, {}
    patterns, counts = np.unique(own_rows[usable] >= 0, axis=0, return_counts=True)
    has_table = patterns[counts.argmax()]
    complete = usable[(own_rows[usable][:, has_table] >= 0).all(axis=1)]
    size = max(SAMPLED_OBJECTS, SAMPLED_A_CLUSTER * model.placer.placing.k)
    objects = np.random.default_rng(0).permutation(complete)[:size]
    return objects, {
        name: dense(model.tables[name].labeller.preparation.apply(table, own_rows[objects, at]))
        for at, (name, table) in enumerate(new.tables.items())
        if has_table[at]
    }


def _place(model: ModelParts, points: dict[str, Floats], count: int) -> Labels:
    codes = [
        part.labeller.label_reduced(points[name])
        if name in points
        else np.full((count, len(part.labeller.members)), -1, np.int8)
        for name, part in model.tables.items()
    ]
    return model.placer.assign(np.hstack(codes)).labels


def _in_group(points: dict[str, Floats], labels: Labels, numbers: Labels) -> Floats:
    """Each cluster's in-group proportion. Every table counts equally towards the distances."""
    distances = np.zeros((len(labels), len(labels)), np.float32)
    for each in points.values():
        centred = each - each.mean(axis=0)
        products = centred @ centred.T
        squares = products.diagonal()
        distances += (squares[:, None] + squares - 2 * products) / (squares.mean() + 1e-30)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : min(NEIGHBOURS, len(labels) - 1)]
    proportions = np.zeros(len(numbers))
    for at, number in enumerate(numbers):
        if (size := np.count_nonzero(labels == number)) > 1:
            # A small cluster cannot fill a neighbourhood, however far it is from the rest.
            proportions[at] = np.mean(labels[nearest[labels == number, : size - 1]] == number)
    return proportions
