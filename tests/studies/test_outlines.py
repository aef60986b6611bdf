"""What an owner is told of the other owners' clusters."""

import numpy as np
from scipy.spatial.distance import cdist

from comitia.studies.agreed.schema import Feature, Schema
from comitia.studies.by_schema.partitions import Partitions
from comitia_service.studies.outlines_v2 import core_labels

PLANE = Partitions.of(b"key", Schema(features=[Feature(name=n, centre=0, spread=1) for n in "xy"]))


def test_an_outline_shows_no_more_of_a_long_cluster_than_the_labels_of_its_mean():
    angles = np.random.default_rng(0).uniform(0, np.pi, 60)
    groups = 1.5 * np.c_[np.cos(angles), np.sin(angles)].astype(np.float32)

    def error(row):
        """Of guessing each group at the nearest of the centres that the row names."""
        named = [each[code] for each, code in zip(PLANE.centres(), row, strict=True) if code >= 0]
        return cdist(groups, named, "sqeuclidean").min(axis=1).mean()

    cells = PLANE.label(groups)
    bound = error(PLANE.label(groups.mean(axis=0, keepdims=True))[0])
    commonest = [np.bincount(column).argmax() for column in cells.T]
    assert error(commonest) < bound / 10
    assert error(outline := core_labels(cells)) > bound
    assert cdist(PLANE.locate(np.array([outline], np.int16)), groups).min() < 0.3


def test_cells_that_are_all_equally_alike_have_every_commonest_label_told():
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((30, 256)) < 0.4, 0, rng.integers(1, 32, (30, 256)))
    assert np.mean(np.array(core_labels(cells)) == 0) > 0.99


def test_two_groups_have_no_outline():
    assert core_labels(np.zeros((2, 256), np.int16)) is None
    assert core_labels(np.zeros((3, 256), np.int16)) == [0] * 256


def test_an_outline_is_known_to_be_vague_among_many_features():
    def signal(width):
        features = [Feature(name=f"x{at}", centre=0, spread=1) for at in range(width)]
        partitions = Partitions.of(b"key", Schema(features=features))
        point = np.random.default_rng(0).normal(size=(1, width)).astype(np.float32)
        rows = partitions.label(point)
        located = partitions.locate(rows)[0]
        cosine = located @ point[0] / np.linalg.norm(located) / np.linalg.norm(point)
        return partitions.signal(rows)[0], cosine**2

    (few, few_true), (many, many_true) = signal(4), signal(800)
    assert abs(few - few_true) < 0.05
    assert abs(many - many_true) < 0.1
    assert many < 0.75 < few
